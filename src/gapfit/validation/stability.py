"""How much predictions depend on the sample that was drawn (Riley and Collins 2023)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix
from gapfit.errors import SettingError
from gapfit.models.recipe import Refittable
from gapfit.validation.assessment import Assessment, assess
from gapfit.validation.curves import as_thresholds, net_benefit, treating_all
from gapfit.validation.methods import METHODS
from gapfit.validation.predicted import Predicted
from gapfit.validation.refits import refit
from gapfit.validation.splits import DEFAULT_BOOTSTRAPS, Bootstrap

_FEWEST_MODELS = 50  # so that a share has a standard error of at most 7 points
_MODELS_BY_DEFAULT = 100  # at least, so that some lie beyond each end of a patient's 95% range


@dataclass(frozen=True, repr=False, eq=False)
class Stability:
    """What `Validation.stability` returns: bootstrap models, applied to the original patients.

    Attributes:
        patients: A row for each: the final model's `predicted`, the `lower` and `upper` ends of 95%
            of the others, their `mape`, and for a risk, the share that has them `reclassified`.
        predictions: An array of (models, patients).
        threshold: The risk at which patients were classified, or None if predictions are no risks.
        calibration: What is observed at each predicted value, with a column for each model.
        net_benefit: At each threshold, a column for each model and `treat_all`; or None.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("dead_4y ~ age + log(bili)")
        >>> result = gf.validate(model, gf.example("pbc"), resamples=10)
        >>> stability = result.stability(threshold=0.2)
        >>> len(stability.predictions), list(stability.patients)
        (10, ['predicted', 'lower', 'upper', 'mape', 'reclassified'])
    """

    patients: pd.DataFrame
    predictions: Matrix
    threshold: float | None
    calibration: pd.DataFrame
    net_benefit: pd.DataFrame | None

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


@dataclass(frozen=True, eq=False)
class BootstrapRefits:
    """Fitted when they are first needed, and once for all the horizons."""

    development: Refittable | None
    validated: Predicted

    @cached_property
    def predicted(self) -> Predicted:
        return _bootstrap_refits(self.development, self.validated)


def _bootstrap_refits(development: Refittable | None, predicted: Predicted) -> Predicted:
    """The validation's own bootstrap samples, and as many new ones as are needed.

    Folds share most of their rows, so their models would look far too alike.
    """
    splits = predicted.resampling.splits
    if development is None or not splits.count:
        return predicted
    stopped_early = predicted.resampling.most is not None
    count = min(DEFAULT_BOOTSTRAPS, max(_FEWEST_MODELS, 2 * splits.count)) if splits.folds else 0
    count = max(count, _MODELS_BY_DEFAULT) if stopped_early else count
    resampling = replace(predicted.resampling, method=METHODS["boot_simple"])
    if not splits.folds and splits.count >= count:
        return replace(predicted, resampling=resampling)
    resampling = replace(resampling, splits=Bootstrap.plan(development.cohort, count), most=None)
    return refit(development, predicted.apparent, resampling, None if splits.folds else predicted)


def measure_stability(
    main: Assessment, refits: Predicted, labels: pd.Index, threshold: float | None
) -> Stability:
    """`refits` are the `BootstrapRefits` of the validation that `main` assesses."""
    if not main.samples:
        raise SettingError("Stability needs refits; validate with a method that resamples.")
    if "original" not in main.samples or len(refits.counts) > len(main.task.resampled):
        main = assess(refits, main.task.scorer)

    task = main.task
    covered = np.flatnonzero(~np.isnan(task.apparent))
    models = np.setdiff1d(np.arange(len(task.resampled)), list(main.tally.failed))
    own, others = task.apparent[covered], task.resampled[np.ix_(models, covered)]
    lower, upper = np.quantile(others, [0.025, 0.975], axis=0)
    mape = sum(np.abs(row - own) for row in others) / len(others)
    columns = {"predicted": own, "lower": lower, "upper": upper, "mape": mape}
    benefits = None
    if threshold is not None or refits.outcome.has_events:
        scorer = net_benefit(task)
        threshold = float(f"{own.mean():.2g}") if threshold is None else as_thresholds(threshold)[0]
        columns["reclassified"] = ((others >= threshold) != (own >= threshold)).mean(axis=0)
        each = assess(refits, scorer).samples["original"].scores[models]
        benefits = pd.DataFrame(each.T, pd.Index(scorer.points, name="threshold"))
        benefits["treat_all"] = treating_all(task, scorer)

    observed = np.clip(task.grid + main.samples["original"].gaps[models], *task.scorer.bounds)
    calibration = pd.DataFrame(observed.T, pd.Index(task.grid, name="predicted"))
    patients = pd.DataFrame(columns, labels[covered])
    return Stability(patients, others, threshold, calibration, benefits)
