"""A fitted model, and its checks on new patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.frames import as_frame
from gapfit.data.patterns import incomplete_columns
from gapfit.data.schema import Column
from gapfit.errors import DataError, SettingError
from gapfit.imputation.pooling import Pooled
from gapfit.models.predictors import Predictors
from gapfit.models.strategies.protocol import Fit
from gapfit.notices import Log, Notice


@dataclass(frozen=True)
class Coverage:
    """The kinds of patient that development saw."""

    ever_missing: Mask
    ever_all_missing: bool
    unseen_levels: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, columns: Sequence[Column], values: Matrix) -> "Coverage":
        unseen = tuple(
            tuple(code for code in range(len(column.levels)) if code not in codes)
            for column, codes in zip(columns, values, strict=True)
        )
        return cls(incomplete_columns(values), bool(np.isnan(values).all(axis=0).any()), unseen)

    def refuse_unseen_levels(self, columns: Sequence[Column], values: Matrix) -> None:
        for column, codes, unseen in zip(columns, values, self.unseen_levels, strict=True):
            if unseen and (strange := np.isin(codes, unseen)).any():
                row = int(strange.argmax())
                raise DataError(
                    f"Column {column.name!r} holds {column.levels[int(codes[row])]!r} in row "
                    f"{row + 1}, a level that the model was never fitted on; refit with such rows."
                )

    def flag(self, columns: Sequence[Column], values: Matrix, log: Log) -> None:
        gaps = np.isnan(values)
        for place, column in enumerate(columns):
            if gaps[place].any() and not self.ever_missing[place]:
                message = "{} was never missing at development; validation did not cover that."
                log.add("pattern-not-covered", message, [column.name])
            if not column.levels and _far_outside(column, values[place]).any():
                message = "{} has values far outside the development range; check the units."
                log.add("out-of-range", message, [column.name])
        if gaps.all(axis=0).any() and not self.ever_all_missing:
            message = "A patient lacks every predictor; validation did not cover that."
            log.add("pattern-not-covered", message)


def _far_outside(column: Column, values: Vector) -> Mask:
    span = column.high - column.low
    # For a measure that keeps well clear of zero, a third of its lowest value is already far.
    lowest = column.low / 3 if 0 < column.high < 50 * column.low else -np.inf
    return (values > column.high + span) | (values < max(lowest, column.low - span))


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    """A model ready for new patients. It never changes, and each patient has one risk."""

    formula: str
    label: str
    notices: tuple[Notice, ...]
    _predictors: Predictors
    _coverage: Coverage
    _fit: Fit

    @property
    def columns(self) -> tuple[Column, ...]:
        """The predictors, with their types and levels."""
        return self._predictors.columns

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        """Pooled over imputations, or for pattern submodels, a row for each pattern."""
        return self._fit.coefficients()

    @property
    def pooled(self) -> Pooled:
        """The coefficients with standard errors and tests, by Rubin's rules."""
        if (pooled := self._fit.pooled()) is None:
            raise SettingError(
                f"With {self.label}, standard errors would mislead; for them, use an unpenalised "
                "or Firth's logistic regression with multiple imputation or complete cases."
            )
        return pooled

    @property
    def specification(self) -> list[str]:
        """What is needed, beside the coefficients, to compute a prediction by hand."""
        said = [
            "A complete patient's risk is 1 / (1 + exp(-sum)), of each term times its coefficient."
        ]
        splines = [basis for basis in self._fit.design.bases if basis.knots]
        said += [
            f"{b.label} has knots at {', '.join(f'{k:.7g}' for k in b.knots)}." for b in splines
        ]
        if splines:
            said.append(
                "With knots t, the term with j primes is (x - t[j])³ - r (x - t[last - 1])³ + "
                "(r - 1) (x - t[last])³, all over (t[last] - t[1])². A negative cube counts as 0, "
                "and r is (t[last] - t[j]) / (t[last] - t[last - 1])."
            )
        return said

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each term, as in `Pooled.summary`."""
        return self.pooled.summary(level)

    def predict(self, data: Any) -> pd.Series:
        """Risks, on the data's index. Only the predictors' columns are read.

        Anything doubtful about the patients is issued as a `GapfitWarning`, and listed in the
        result's `attrs["notices"]`.
        """
        frame, log = as_frame(data), Log()
        values = self._predictors.encode(frame.reset_index(drop=True))
        risks = self._fit.predict(values, log)
        scored = ~np.isnan(risks)
        self._coverage.refuse_unseen_levels(self.columns, np.where(scored, values, np.nan))
        self._coverage.flag(self.columns, values[:, scored], log)
        if not scored.all():
            count = np.count_nonzero(~scored)
            log.add("no-risk", f"{count} of {risks.size} rows are incomplete: no risk.")
        result = pd.Series(risks, frame.index, name="risk")
        result.attrs["notices"] = log.warn(known=self.notices)
        return result

    def __repr__(self) -> str:
        lines = [f"Fitted model: {self.formula}", self.label]
        lines += [repr(pooled)] if (pooled := self._fit.pooled()) else []
        return "\n".join(lines + [f"- {notice}" for notice in self.notices])
