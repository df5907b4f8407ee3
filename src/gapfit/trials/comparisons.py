"""The questions that every table of a trial's results asks of its method."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.arrays import Indices
from gapfit.errors import DataError, SettingError, require_choice
from gapfit.notices import Log
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import Estimand
from gapfit.trials.imputation_method import Imputation
from gapfit.trials.inference import FEWEST_DF, Answer
from gapfit.trials.methods import Means, Method, Question
from gapfit.trials.regimes import Regime
from gapfit.trials.settings import Settings
from gapfit.trials.weighted_means import Recorded

UNTESTED = (
    "The interaction with {} has no p, which needs two subgroups with estimates, and a degree of "
    "freedom left over; merge the small subgroups."
)


def find_pair(regimes: Sequence[Regime], pair: object) -> tuple[int, int]:
    if not isinstance(pair, tuple | list) or len(pair) != 2 or pair[0] == pair[1]:
        raise SettingError(f"A contrast cannot be {pair!r}; name two regimes, as in ('a', 'b').")
    names = [regime.name for regime in regimes]
    for name in pair:
        require_choice("A regime of the contrast", str(name), names)
    return names.index(str(pair[0])), names.index(str(pair[1]))


def chosen_pairs(regimes: Sequence[Regime], settings: Settings) -> Indices:
    """The places of each contrast's two regimes, shaped (contrasts, 2). By default, every pair."""
    pairs = [find_pair(regimes, pair) for pair in settings.contrasts]
    if settings.versus is not None:
        names = [regime.name for regime in regimes]
        require_choice("versus", str(settings.versus), names)
        control = names.index(str(settings.versus))
        pairs += [(place, control) for place in range(len(names)) if place != control]
    pairs = list(dict.fromkeys(pairs)) or list(itertools.combinations(range(len(regimes)), 2))
    return np.array(pairs, np.int64).reshape(-1, 2)


def require_outcomes_in_each_arm(estimand: Estimand, endpoint: Endpoint) -> None:
    """Or its mean would come from the prior, or from the other arms."""
    layout = estimand.layout
    observed = endpoint.observed(layout, estimand.analysed_values()) & ~endpoint.dead(layout)
    for arm in np.unique(layout.arms[~endpoint.dead(layout)]):
        if not observed[layout.arms == arm].any():
            raise DataError(
                f"No patient in {layout.arm_names[arm]!r} has a recorded {endpoint.label!r}, so "
                "its mean cannot be estimated; choose an earlier visit, or leave that arm out."
            )


@dataclass(frozen=True, eq=False)
class Comparisons:
    estimand: Estimand
    regimes: Sequence[Regime]
    pairs: Indices
    method: Method
    log: Log  # the method's

    @property
    def names(self) -> pd.Index:
        return pd.Index([regime.name for regime in self.regimes], name="regime")

    def require_pairs(self) -> None:
        if not len(self.pairs):
            raise SettingError("There is only one regime, so nothing to contrast it with.")

    @property
    def pair_names(self) -> pd.MultiIndex:
        self.require_pairs()
        sides = [self.names[side] for side in self.pairs.T]
        return pd.MultiIndex.from_arrays(sides, names=["regime", "less"])

    def answers(self, questions: Sequence[Question]) -> list[Answer]:
        found: Sequence[Means]
        if isinstance(self.method, Imputation):
            found = self.method.means_of_each(questions)
        else:
            found = [self._without_imputing(question) for question in questions]
        return [Answer(means, q.endpoint.binary) for means, q in zip(found, questions, strict=True)]

    def later_answers(self, questions: Sequence[Question]) -> list[Answer]:
        """Once the result's notices are fixed, a new one has to be a warning."""
        known = self.log.notices()
        answers = self.answers(questions)
        self.log.warn(known)
        return answers

    def _without_imputing(self, question: Question) -> Means:
        endpoint, subgroups = question.endpoint, question.subgroups
        if subgroups and (unknown := np.isnan(subgroups.codes(self.estimand.layout.values)).sum()):
            message = f"{unknown:,} patients lack {{}}, so they are in none of its subgroups."
            self.log.add("subgroup-unknown", message, [subgroups.name])
        if not endpoint.slots:  # with one stage, the times of events have no gaps
            return Recorded(self.estimand, self.regimes).everyone(question)
        if endpoint.binary:
            raise SettingError(
                f"{endpoint.label!r} is binary, and this method is for normal outcomes; "
                "use method='imputation'."
            )
        return self.method.means(question)

    def complete_cases(self, endpoint: Endpoint) -> Answer:
        means = Recorded(self.estimand, self.regimes).complete_cases(Question(endpoint))
        return Answer(means, endpoint.binary)

    def summary(self, answer: Answer, level: float) -> pd.DataFrame:
        return answer.summary(level).set_axis(self.names)

    def contrasts(
        self, answer: Answer, level: float, simultaneous: bool, scale: str
    ) -> pd.DataFrame:
        names = self.pair_names
        table = answer.contrasts(self.pairs, level, simultaneous, scale).set_axis(names)
        table.attrs = {"scale": scale}
        return table

    def within_subgroups(
        self, answer: Answer, levels: pd.Index, level: float, simultaneous: bool, scale: str
    ) -> pd.DataFrame:
        names, count = self.pair_names, len(self.regimes)
        places = self.pairs + count * np.arange(len(levels))[:, None, None]
        interactions = [answer.interaction(list(each), scale) for each in places.swapaxes(0, 1)]
        tables = []
        for pairs in places:
            table = answer.contrasts(pairs, level, simultaneous, scale).set_axis(names)
            table.insert(0, "n", answer.means.patients[pairs[:, 0]])
            table.insert(1, "n_less", answer.means.patients[pairs[:, 1]])
            tables.append(table.assign(p_interaction=interactions))
        table = pd.concat(tables, keys=levels, names=[levels.name])
        thin, known = table["df"] < FEWEST_DF, self.log.notices()
        table.loc[thin, ["lower", "upper", "p"]] = np.nan
        if thin.any():
            message = "Some subgroups of {} have under one degree of freedom, so no limits or p."
            self.log.add("subgroup-thin", message, [str(levels.name)])
        if np.isnan(interactions).any():
            self.log.add("interaction-untested", UNTESTED, [str(levels.name)])
        self.log.warn(known)
        return table
