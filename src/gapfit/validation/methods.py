"""The validation methods, and the choice among them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.models.cohort import Cohort

# From here up the optimism bootstrap is close to unbiased; `studies/default_method.py` shows it.
ENOUGH_EVENTS_PER_PARAMETER = 20
_IN_BAG = 0.632


@dataclass(frozen=True)
class ValidationMethod:
    """Each resample gives a score on its `tested_on` rows, less its training score if `paired`.

    The corrected score is a weighted sum of the apparent score and the mean of those.
    """

    name: str
    label: str
    tested_on: Literal["original", "out-of-bag", "held-out"] | None
    paired: bool = False
    weight: float = 1.0
    adapts: bool = False  # the weight grows with overfitting

    @property
    def uses_folds(self) -> bool:
        return self.tested_on == "held-out"

    @property
    def uses_apparent(self) -> bool:
        return self.paired or self.weight < 1

    def correct(self, apparent: Vector, resampled: Matrix, weight: float | None = None) -> Matrix:
        if self.paired:
            return apparent + resampled
        weight = self.weight if weight is None else weight
        return resampled if weight == 1 else (1 - weight) * apparent + weight * resampled


METHODS = {
    method.name: method
    for method in (
        ValidationMethod("boot_optimism", "optimism bootstrap", "original", paired=True),
        ValidationMethod("boot_simple", "simple bootstrap", "original"),
        ValidationMethod(".632", ".632 bootstrap", "out-of-bag", weight=_IN_BAG),
        ValidationMethod(".632+", ".632+ bootstrap", "out-of-bag", weight=_IN_BAG, adapts=True),
        ValidationMethod("cv_optimism", "cross-validated optimism", "held-out", paired=True),
        ValidationMethod("cv_average", "cross-validation", "held-out"),
        ValidationMethod("none", "apparent performance only", None),
    )
}


def overfitting(apparent: Vector, out_of_bag: Matrix, uninformed: Vector) -> tuple[Matrix, Matrix]:
    """The .632+ weight, and what it adds to the .632 estimate (Efron and Tibshirani 1997)."""
    room = uninformed - apparent
    with np.errstate(all="ignore"):
        rate = np.where(np.abs(room) > 1e-9, np.clip((out_of_bag - apparent) / room, 0, 1), 0.0)
    weight = _IN_BAG / (1 - (1 - _IN_BAG) * rate)
    return weight, (weight - _IN_BAG) * rate * np.nan_to_num(room)


def default_method(
    events: int, cohort: Cohort, parameters: int | None
) -> tuple[ValidationMethod, str]:
    """The method that is honest for this model and these data, and why."""
    if parameters is None:
        reason = "the optimism bootstrap can flatter a learner that is not a plain regression"
        return METHODS["cv_average"], reason
    # Events within one cluster may be as good as copies of each other.
    count, what = min(
        (events, cohort.outcome.counted), (cohort.clusters, "clusters"), key=lambda p: p[0]
    )
    ratio = np.floor(10 * count / max(parameters, 1)) / 10  # 19.99 must not be shown as 20
    counted = f"{ratio:g} {what} per parameter ({count} for {parameters})"
    if ratio >= ENOUGH_EVENTS_PER_PARAMETER:
        return METHODS["boot_optimism"], f"{counted} are enough for the optimism bootstrap"
    reason = (
        f"{counted} are under the {ENOUGH_EVENTS_PER_PARAMETER} that the optimism bootstrap needs"
    )
    return METHODS["cv_average"], reason
