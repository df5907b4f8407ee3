"""A fitted model."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix, Vector
from gapfit.data.codebook import Declaration
from gapfit.data.fields import Columns
from gapfit.data.frames import as_frame, one_row
from gapfit.data.outputs import MODEL
from gapfit.data.reading import open_source
from gapfit.data.schema import Column
from gapfit.errors import SettingError
from gapfit.imputation.pooling import Pooled
from gapfit.imputation.stored import StoredImputer
from gapfit.models import cox_tables
from gapfit.models.coverage import Coverage
from gapfit.models.details import for_screening, patient_details
from gapfit.models.families.outcome import Outcome
from gapfit.models.file.format import ModelFile
from gapfit.models.in_parts import predict_in_parts
from gapfit.models.predictors import Predictors
from gapfit.models.recalibration import Line, Lines, composed, lines_for, put_through
from gapfit.models.saving import Provenance, write_model
from gapfit.models.strategies.averaging import indicators_of
from gapfit.models.strategies.protocol import Fit, Note
from gapfit.models.support import Support
from gapfit.models.wording import by_hand, labelled, titled
from gapfit.notices import Log, Notice
from gapfit.sharing import MIN_CELL, Patients, require_min_cell, shared_notices
from gapfit.workers import ONE_CORE, Workers

_ONE_ROW = pd.RangeIndex(1)


@dataclass(frozen=True, repr=False, eq=False)
class Fitted:
    """A model ready for new patients. It never changes, and each patient has one risk.

    It comes from `Model.fit`, from a validation's `fitted`, or from `load`.

    Attributes:
        formula: As it was given, with any horizon.
        label: The learner and the strategy for missing data, in words.
        notices: What was decided, dropped or rescued while it was fitted.
        outcome: What it predicts.

    Example:
        >>> import gapfit as gf
        >>> fitted = gf.Model("dead_4y ~ age + log(bili) + chol").fit(gf.example("pbc"))
        >>> patient = {"age": 58, "bili": 3.1, "chol": None}
        >>> round(fitted.predict(patient).item(), 1)
        0.5
        >>> fitted.predict(patient, details=True)["measure_next"].item()
        'chol'
    """

    formula: str
    label: str
    notices: tuple[Notice, ...]
    outcome: Outcome
    _predictors: Predictors
    _coverage: Coverage
    _fit: Fit
    _unknowns: StoredImputer  # what a missing value may turn out to be
    _provenance: Provenance
    _lines: Lines = ()
    _outcome_declared: tuple[Declaration, ...] = ()  # for each of its columns
    _cluster: str | None = None  # the column that it allowed for at development

    @property
    def _patients(self) -> Patients:
        return self._provenance.patients

    @property
    def columns(self) -> tuple[Column, ...]:
        """The predictors, with their types and levels."""
        return self._predictors.columns

    @property
    def recalibration(self) -> Line | Lines | None:
        """Any intercept and slope that predictions are put through: a pair for each horizon."""
        return self._lines[0] if len(self._lines) == 1 else self._lines or None

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        """Pooled over imputations, or for pattern submodels, a row for each pattern.

        A competing cause's follow the chosen cause's, with names such as `[status=2] age`.
        """
        coefficients = self._fit.coefficients(self.outcome)
        if self._lines and self.outcome.has_one_equation:
            intercept, slope = self._lines[0]
            coefficients *= slope
            coefficients["(Intercept)"] += intercept
        return coefficients

    @property
    def pooled(self) -> Pooled:
        """The coefficients with standard errors and tests, by Rubin's rules."""
        if self.recalibration or (pooled := self._fit.pooled()) is None:
            raise SettingError(
                f"With {self.label}, standard errors would mislead; for them, use an unpenalised "
                "regression with multiple imputation or complete cases."
            )
        return pooled

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The coefficients with their errors and tests, as in `Pooled.summary`.

        Args:
            level: That of the confidence intervals.

        Returns:
            A frame with a row for each term.
        """
        return self.pooled.summary(level)

    @property
    def specification(self) -> list[str]:
        """What is needed, beside the coefficients, to compute a prediction by hand."""
        said = by_hand(self.outcome, self._predictors.rules, self._fit.design)
        if self._lines and not self.outcome.has_one_equation:
            intercept, slope = self._lines[0]
            said.append(
                f"That risk r is recalibrated to 1 - exp(-exp({intercept:.7g} + {slope:.7g} "
                "log(-log(1 - r))))."
            )
        return said

    def predict(
        self,
        data: Any,
        *,
        horizon: Any = None,
        details: bool = False,
        level: float = 0.95,
        jobs: int | None = None,
    ) -> Any:
        """Predict for new patients, with or without gaps. Only the predictors' columns are read.

        Anything doubtful about the patients is issued as a `GapfitWarning`, and listed in the
        result's `attrs["notices"]`.

        Args:
            data: A frame, a file's path, or one patient as a dict with None for a gap.
            horizon: For a time to event, another time within follow-up to give the risk by. A
                list of them gives a frame, with a column for each.
            details: Return a frame that also says what is `missing`, the `lower` and `upper` ends
                of the risk once that is measured, what to `measure_next`, the share that the range
                `narrows_by` then, and any `warning`.
            level: The chance that the measured risk will lie in that range.
            jobs: Cores to share a large table among. By default, all.

        Returns:
            A Series of predictions on the data's index, or a frame for `details` or several
            horizons. A patient whom the strategy does not serve gets NaN.
        """
        if horizon is not None and not np.ndim(horizon):
            return self.at(horizon).predict(data, details=details, level=level, jobs=jobs)
        outcome = self.outcome if horizon is None else self.outcome.at(horizon)
        if details and (horizon is not None or outcome.outputs > 1):
            raise SettingError(
                "details are for one horizon; ask for each with horizon= (--horizon)."
            )
        log = Log()
        if isinstance(data, Mapping):
            index, values = _ONE_ROW, self._predictors.encode_cells(*one_row(data))
        else:
            if isinstance(data, str | os.PathLike):
                data = open_source(data).with_blank_patients([c.name for c in self.columns]).typed()
            frame = as_frame(data)
            index, values = frame.index, self._predictors.encode(frame.reset_index(drop=True))
        by_output = self.checked_predictions(values, log, outcome=outcome, jobs=jobs)
        if details:
            described = self._details(values, by_output[0], level)
            result: Any = pd.DataFrame({outcome.heading: by_output[0], **described}, index)
        else:
            result = labelled(by_output, index, outcome, as_frame=horizon is not None)
        result.attrs["notices"] = log.warn(known=self.notices)
        return result

    def _details(self, values: Matrix, predictions: Vector, level: float) -> dict[str, object]:
        return patient_details(
            values,
            predictions,
            level,
            predictors=self._predictors,
            coverage=self._coverage,
            unknowns=self._unknowns,
            indicators=indicators_of(self._fit),
            predict=self._predict_one,
        )

    def at(self, horizon: float | Sequence[float]) -> "Fitted":
        """For a time to event, the same model giving risks by another time.

        Args:
            horizon: A time within follow-up, or a list of them.

        Returns:
            A `Fitted` model with that horizon.
        """
        if (outcome := self.outcome.at(horizon).for_prediction()) == self.outcome:
            return self
        formula = titled(self.formula.rpartition(", by ")[0], outcome)
        lines = lines_for(self._lines, self.outcome, outcome)
        return replace(self, formula=formula, outcome=outcome, _lines=lines)

    @property
    def baseline(self) -> pd.Series | pd.DataFrame:
        """A Cox model's survival for a reference patient, at the times that it keeps.

        That patient has each number's rounded median and each category's first level, which the
        heading and `attrs["reference"]` state. Strata and competing causes each get a column.
        """
        return cox_tables.baseline_table(self._fit, self.outcome, self._coverage, bool(self._lines))

    def check_hazards(self, *, by_period: bool = False, level: float = 0.95) -> pd.DataFrame:
        """Test whether a Cox model's hazards are proportional. `gapfit.plot_hazards` draws them.

        Args:
            by_period: Give each term's effect in a few periods of follow-up instead.
            level: That of the limits of those effects.

        Returns:
            A row for each term, and one for all: `chisq`, `df`, `p`, and the `change`, which is
            about how many-fold the hazard ratio for one standard deviation drifts over follow-up.

        Example:
            >>> import gapfit as gf
            >>> model = gf.Model("Surv(days, died) ~ age + log(bili)", horizon=1461)
            >>> model.fit(gf.example("pbc")).check_hazards().index.tolist()
            ['age', 'log(bili)', '(overall)']
        """
        checks = cox_tables.require_checks(self._fit, self.outcome)
        if by_period:
            return cox_tables.table_of_periods(checks, level)
        return cox_tables.table_of_tests(checks)

    def checked_predictions(
        self,
        values: Matrix,
        log: Log,
        rows: Any = None,
        outcome: Outcome | None = None,
        jobs: int | None = None,
    ) -> Matrix:
        """From encoded (columns, rows) to (outputs, rows). `rows` are their indices in the data."""
        coded = self._predictors.for_prediction(values)
        predictions = self._predict(coded, outcome or self.outcome, log, Workers(jobs, False))
        scored = ~np.isnan(predictions[0])
        rows = range(scored.size) if rows is None else rows
        self._coverage.screen(for_screening(self._predictors, values), scored, rows, log)
        if self._predictors.rules:
            self._predictors.rules.screen(values, log)
        if count := np.count_nonzero(~scored):
            name = self.outcome.heading
            log.add("no-risk", f"{count} of {scored.size} rows are incomplete: no {name}.")
        return predictions

    def _predict(self, values: Matrix, outcome: Outcome, log: Log, workers: Workers) -> Matrix:
        lines = lines_for(self._lines, self.outcome, outcome)
        predictions = predict_in_parts(self._fit, values, outcome, log, workers)
        return put_through(lines, predictions, outcome)

    def _predict_one(self, values: Matrix) -> Vector:
        return self._predict(values, self.outcome, Log(), ONE_CORE)[0]

    def recalibrated(
        self, intercept: float | Sequence[float], slope: float | Sequence[float], notice: Notice
    ) -> "Fitted":
        """A new model whose predictions, on the equation's scale, are put through a line.

        A model with several horizons needs an intercept and a slope for each.
        """
        added = tuple(zip(np.atleast_1d(intercept), np.atleast_1d(slope), strict=True))
        if len(added) != self.outcome.outputs:
            raise SettingError("Give one intercept and one slope for each of the model's horizons.")
        label = f"{self.label.removesuffix('; recalibrated')}; recalibrated"
        notices = (*self.notices, notice)
        return replace(self, label=label, notices=notices, _lines=composed(self._lines, added))

    def resting_on_few(self, min_cell: int) -> Support | None:
        """The first part of the model that rests on too few patients to be shared, if any does."""
        return self._provenance.resting_on_few(min_cell)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        allow_patient_rows: bool = False,
        min_cell: int = MIN_CELL,
        force: bool = False,
    ) -> None:
        """Write the model file, which `gapfit.load` opens. Only `force` replaces another kind.

        A model is refused if some part of it, such as a level, rests on under `min_cell` patients.
        For a `min_cell` above five, give the same to `Model.fit`.

        Args:
            path: Where to write it, as JSON.
            allow_patient_rows: Let a model that is stacked under the real rows be saved with them.
            min_cell: The fewest patients that any number in the file may rest on.
            force: Replace a file that is no model file.
        """
        MODEL.check(path, force)
        require_min_cell(min_cell)
        if allow_patient_rows and self._fit.holds_patient_rows:
            min_cell = 1  # the rows themselves are in the file
        log = Log()
        write_model(self._file(min_cell), self._provenance, path, allow_patient_rows, force, log)
        log.warn()

    def _file(self, min_cell: int) -> ModelFile:
        fewest_rows = self._patients.fewest_rows(min_cell)
        notices = shared_notices(self.notices, fewest_rows)
        return ModelFile(
            format="gapfit-model",
            version=2,
            written_by=f"gapfit {version('gapfit')}",
            min_cell=min_cell,
            formula=self.formula,
            recipe=self.label,
            outcome=self.outcome,
            predictors=Columns(self.columns),
            strategy=self._fit,
            recalibration=self._lines[0] if self._lines else None,
            later_recalibrations=self._lines[1:],
            unknowns=self._unknowns,
            development=self._coverage,
            notices=tuple(Note(each.code, each.message, each.subjects) for each in notices),
            outcome_declared=tuple(each.shared(fewest_rows) for each in self._outcome_declared),
            rules=self._predictors.rules,
            cluster=self._cluster,
        )

    def __repr__(self) -> str:
        lines = [f"Fitted model: {self.formula}", self.label]
        if not self.recalibration and (pooled := self._fit.pooled()):
            lines.append(repr(pooled))
        return "\n".join(lines + [f"- {notice}" for notice in self.notices])
