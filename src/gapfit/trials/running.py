"""Running a trial's analysis: the checks, the method, and the notices on what it found."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import DataError, SettingError, some
from gapfit.notices import Log
from gapfit.trials import paths
from gapfit.trials.analysis import Analysis
from gapfit.trials.comparisons import Comparisons, chosen_pairs, require_outcomes_in_each_arm
from gapfit.trials.conditional_mean import ConditionalMean
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import Estimand
from gapfit.trials.imputation_method import Imputation
from gapfit.trials.inference import Answer
from gapfit.trials.layout import Layout
from gapfit.trials.methods import Method, Question
from gapfit.trials.mmrm.method import Mmrm
from gapfit.trials.reach import check_reach
from gapfit.trials.regimes import Regime, branch_sizes, choose_regimes, first_treatments
from gapfit.trials.settings import Settings
from gapfit.trials.weighted_means import WeightedMeans

Result = TypeVar("Result", bound=Analysis)

_METHODS: dict[str, Callable[[Layout, Sequence[Regime], Settings, Log], Method]] = {
    "imputation": Imputation,
    "mmrm": Mmrm,
    "conditional-mean": ConditionalMean,
}
_THIN, _HEAVY = 10, 0.1


def analyse(layout: Layout, settings: Settings, log: Log, result: type[Result]) -> Result:
    if len(wrong := paths.impossible_paths(layout)):
        cases = some([f"{who} {problem}" for who, problem in wrong.itertuples(index=False)], 3)
        raise DataError(
            f"Some paths are impossible under the design: patient {cases}; correct the data or "
            "the design. gapfit.check_trial (--check) lists them all."
        )
    _require_clusters(layout)
    endpoints = _endpoints(layout)
    regimes = first_treatments(layout) if settings.arms_only else choose_regimes(layout)
    pairs = chosen_pairs(regimes, settings)
    estimand = Estimand.of(layout, settings.assume, settings.reference)
    for endpoint in endpoints.values():
        require_outcomes_in_each_arm(estimand, endpoint)
    check_reach(estimand, endpoints, settings, log)
    method = _METHODS[settings.method](layout, regimes, settings, log)
    comparisons = Comparisons(estimand, regimes, pairs, method, log)
    found = comparisons.answers([Question(endpoint) for endpoint in endpoints.values()])
    answers = dict(zip(endpoints, found, strict=True))
    for name, endpoint in endpoints.items():
        _note_outcome(estimand, name, endpoint, answers[name], log)
    if isinstance(main := found[0].means, WeightedMeans):
        _note_weights(layout, regimes, main.combined.heaviest, log)
    return result(layout, settings, comparisons, endpoints, answers, log.notices())


def _endpoints(layout: Layout) -> dict[str, Endpoint]:
    main, further = Endpoint.of(layout), layout.design.outcomes
    if main.label in further:
        raise SettingError(f"The main outcome is called {main.label!r}; rename the further one.")
    return {main.label: main} | {name: Endpoint.of(layout, each) for name, each in further.items()}


def _require_clusters(layout: Layout) -> None:
    if layout.clusters is None:
        return
    for arm in np.unique(layout.arms):
        if np.unique(layout.clusters[layout.arms == arm]).size < 2:
            raise DataError(
                f"{layout.arm_names[arm]!r} has one cluster, so its effect cannot be told from "
                "that cluster's; an arm needs two or more."
            )


def _note_outcome(
    estimand: Estimand, name: str, endpoint: Endpoint, answer: Answer, log: Log
) -> None:
    layout = estimand.layout
    values = endpoint.values(layout, estimand.analysed_values(), completed=False)
    if lacking := int((np.isnan(values) & endpoint.dead(layout)).sum()):
        message = (
            f"{lacking:,} dead patients have no {{}}, so its means are of survivors, who may not "
            "compare between arms; give it if_dead, or make it a composite."
        )
        log.add("outcome-not-applicable", message, [name])
    if endpoint.adjust and isinstance(answer.means, WeightedMeans) and not answer.means.adjusted:
        message = "{} is not adjusted for baseline, since some regime's share is at or near 0 or 1."
        log.add("share-not-adjusted", message, [name])


def _note_weights(layout: Layout, regimes: Sequence[Regime], heaviest: Vector, log: Log) -> None:
    for regime, share, sizes in zip(regimes, heaviest, branch_sizes(layout, regimes), strict=True):
        if np.isnan(share):
            message = "Under two patients follow {} in some imputation, so it has no mean."
            log.add("regime-empty", message, [regime.name])
        elif share > _HEAVY:
            message = "One patient has over a tenth of the weight in {}."
            log.add("extreme-weight", message, [regime.name])
        if (sizes < _THIN).any():
            message = (
                f"Under {_THIN} patients were seen on a branch of {{}}, "
                "so its interval may be too narrow."
            )
            log.add("thin-cell", message, [regime.name])
