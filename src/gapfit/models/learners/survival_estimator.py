"""A survival estimator in scikit-learn's style, such as scikit-survival's forest."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.errors import SettingError
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.families.survival.outcome import SurvivalOutcome, of_cause
from gapfit.models.learners.estimator import Estimator, as_table
from gapfit.notices import Log
from gapfit.user_code import call_noting_warnings, checked_predictions

_SURVIVAL, _HAZARD = "predict_survival_function", "predict_cumulative_hazard_function"
_EVENT_AND_TIME = np.dtype([("event", bool), ("time", float)])
_ROWS_AT_ONCE = 1000  # since each has a whole curve


def predicts_survival(estimator: Any) -> bool:
    return hasattr(estimator, _SURVIVAL) or hasattr(estimator, _HAZARD)


class SurvivalEstimator(Estimator):
    """It is fitted once for each cause, with the other events censored."""

    kind: ClassVar[str] = "time-to-event"

    @property
    def methods_text(self) -> str:
        return " ".join(repr(self.estimator).split())

    def _require_suitable(self, design: Design, outcome: Outcome) -> None:
        super()._require_suitable(design, outcome)
        if outcome.conditioned_on or design.strata:
            what = "strata()" if design.strata else "delayed entry"
            raise SettingError(
                f"{self.label} cannot allow for {what}; use gapfit.Cox, or gapfit.CustomModel for "
                "a learner of your own that can."
            )

    def _varies(self, cases: Cases) -> bool:
        return bool(cases.y["event"].any())

    def _fitted(
        self, estimator: Any, x: Matrix, design: Design, cases: Cases, log: Log
    ) -> "FittedSurvival":
        from sklearn.base import clone

        assert isinstance(cases.outcome, SurvivalOutcome)
        frame, by_cause = as_table(x, design, self._passes_labels), []
        for cause in np.unique(cases.y["cause"][cases.y["cause"] > 0]):
            own = cases._replace(y=of_cause(cases.y, cause), outcome=cases.outcome.cause_specific)
            y = np.empty(own.y.size, _EVENT_AND_TIME)
            y["event"], y["time"] = own.y["event"], own.y["time"]
            by_cause.append(clone(estimator))
            self._fit(by_cause[-1], frame.copy(), y, own, log)
        times = np.unique(cases.y["time"][cases.y["cause"] > 0])
        return FittedSurvival(self.label, tuple(by_cause), design, self._passes_labels, times)


@dataclass(frozen=True)
class FittedSurvival:
    label: str
    estimators: tuple[Any, ...]  # the chosen cause's first
    design: Design
    labels: bool
    times: Vector  # of the events of any cause, which is where a curve can step

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        frame = as_table(matrix, self.design, self.labels)
        passed = self.times.searchsorted(outcome.horizons, "right")
        risks = np.zeros((outcome.outputs, len(frame)))
        if times := self.times[: passed.max()].tolist():
            for start in range(0, len(frame), _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                curves = [self._curves(e, frame.iloc[rows], times, log) for e in self.estimators]
                risks[:, rows] = _incidence(np.array(curves))[:, passed].T
        return risks[None]

    def _curves(self, estimator: Any, frame: pd.DataFrame, times: list[float], log: Log) -> Matrix:
        """Each row's survival at each time."""
        method = _SURVIVAL if hasattr(estimator, _SURVIVAL) else _HAZARD

        def evaluated(at: Vector) -> Matrix:
            return np.array([curve(at) for curve in getattr(estimator, method)(frame)], float)

        found = call_noting_warnings(self.label, log, evaluated, np.array(times))
        survival = found if method == _SURVIVAL else np.exp(-found)
        cells = len(frame) * len(times)
        # A mean of many curves can pass 1 by rounding error.
        checked = checked_predictions(self.label, survival.ravel().round(12), cells, (0.0, 1.0))
        return checked.reshape(len(frame), -1)


def _incidence(survival: Cube) -> Matrix:
    """From each cause's own curves, (causes, rows, times), to the first's absolute risk before
    any time and by each, as Aalen and Johansen combine them.
    """
    before = np.concatenate([np.ones_like(survival[..., :1]), survival[..., :-1]], axis=2)
    hazards = np.maximum(before - survival, 0.0) / np.maximum(before, 1e-300)
    hazards /= np.maximum(hazards.sum(axis=0), 1.0)  # no more can leave than are left
    left = np.cumprod(np.maximum(1 - hazards.sum(axis=0), 0.0), axis=1)
    steps = hazards[0]
    steps[:, 1:] *= left[:, :-1]
    return np.minimum(np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0))), 1.0)
