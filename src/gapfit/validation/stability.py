"""How much predictions depend on the sample that was drawn (Riley and Collins 2023)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix
from gapfit.errors import SettingError
from gapfit.validation.assessment import Assessment, assess
from gapfit.validation.curves import as_thresholds, net_benefit, treating_all
from gapfit.validation.methods import METHODS
from gapfit.validation.refits import Refits, refit
from gapfit.validation.splits import DEFAULT_BOOTSTRAPS, Bootstrap

_FEWEST_MODELS = 50  # so that a share has a standard error of at most 7 points


@dataclass(frozen=True, repr=False, eq=False)
class Stability:
    """The models from bootstrap samples, each applied to the original patients."""

    patients: pd.DataFrame  # predicted, lower, upper, mape and reclassified
    predictions: Matrix  # (models, patients)
    threshold: float | None
    calibration: pd.DataFrame  # what is observed at each predicted value, a column for each model
    net_benefit: pd.DataFrame | None  # at each threshold: a column for each model, and treat_all

    @property
    def mape(self) -> float:
        """The mean absolute difference between a patient's prediction and another sample's."""
        return float(self.patients["mape"].mean())

    def __repr__(self) -> str:
        text = (
            f"Over {len(self.predictions)} bootstrap samples, a patient's prediction moves by "
            f"{self.mape:.2g} on average."
        )
        if self.threshold is not None:
            share = self.patients["reclassified"].mean()
            text += f" {share:.1%} of predictions cross the threshold of {self.threshold:g}."
        return text


def bootstrap_refits(refits: Refits) -> Refits:
    """The validation's own if it drew bootstrap samples, and otherwise new ones.

    Folds share most of their rows, so their models would look far too alike.
    """
    experiment = refits.experiment
    if not experiment.method.uses_folds:
        return refits
    count = min(DEFAULT_BOOTSTRAPS, max(_FEWEST_MODELS, 2 * experiment.count))
    splits = Bootstrap.plan(experiment.development.cohort, count)
    return refit(replace(experiment, method=METHODS["boot_simple"], splits=splits))


def measure_stability(main: Assessment, refits: Refits, threshold: float | None) -> Stability:
    """`refits` are the `bootstrap_refits` of the validation that `main` assesses."""
    experiment = refits.experiment
    cohort = experiment.development.cohort
    if not experiment.count:
        raise SettingError("Stability needs refits; validate with a method that resamples.")
    if "original" not in main.samples:
        refits = replace(refits, experiment=replace(experiment, method=METHODS["boot_simple"]))
        main = assess(refits, main.subject.scorer)

    covered = np.flatnonzero(~np.isnan(experiment.apparent))
    models = np.setdiff1d(np.arange(len(refits.risks)), list(main.tally.failed))
    own, others = experiment.apparent[covered], refits.risks[np.ix_(models, covered)]
    lower, upper = np.quantile(others, [0.025, 0.975], axis=0)
    mape = sum(np.abs(row - own) for row in others) / len(others)
    columns = {"predicted": own, "lower": lower, "upper": upper, "mape": mape}
    benefits = None
    if threshold is not None or cohort.outcome.has_events:
        scorer = net_benefit(main)
        threshold = float(f"{own.mean():.2g}") if threshold is None else as_thresholds(threshold)[0]
        columns["reclassified"] = ((others >= threshold) != (own >= threshold)).mean(axis=0)
        each = assess(refits, scorer).samples["original"][models]
        benefits = pd.DataFrame(each.T, pd.Index(scorer.points, name="threshold"))
        benefits["treat_all"] = treating_all(main, scorer)

    grid, scores = main.subject.grid, main.subject.scorer
    observed = np.clip(grid + main.samples["original"][models, len(scores.names) :], *scores.bounds)
    calibration = pd.DataFrame(observed.T, pd.Index(grid, name="predicted"))
    patients = pd.DataFrame(columns, cohort.labels[covered])
    return Stability(patients, others, threshold, calibration, benefits)
