"""A recipe made of the user's own two functions."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.column_names import column_names
from gapfit.data.frames import as_frame
from gapfit.data.records import not_portable
from gapfit.data.table import Table
from gapfit.data.values import Level, loose
from gapfit.errors import DataError, SettingError, require_choice
from gapfit.models.cohort import Cohort, gather_cohort
from gapfit.models.families.lookup import FAMILIES, choose_outcome
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Response
from gapfit.models.recipe import fit_in_full
from gapfit.models.wording import labelled
from gapfit.notices import Log, Notice
from gapfit.seeds import DEFAULT_SEED
from gapfit.user_code import call_noting_warnings, checked_predictions


class CustomModel:
    """Any modelling procedure, missing data included, written as two functions.

    Args:
        outcome: The name of the outcome column, or `"Surv(time, event)"`.
        fit: `fit(data)` returns anything. It gets a pandas frame of training rows.
        predict: `predict(anything, data)` returns a risk per row. Its frame has no outcome column.
        event: The outcome's value that is the event, unless that is 1, true or yes.
        censored: As for `Model`.
        horizon: For a time to event, the time that the risks are for. With a list of times,
            `predict` returns a column for each.
        kind: The kind of outcome, such as `"continuous"`, where its values leave that in doubt.

    Example:
        >>> import gapfit as gf
        >>> model = gf.CustomModel(
        ...     outcome="dead_4y",
        ...     fit=lambda rows: rows.groupby("edema", observed=True)["dead_4y"].mean(),
        ...     predict=lambda risks, rows: risks[rows["edema"]].to_numpy(),
        ... )
        >>> data = gf.example("pbc")
        >>> model.fit(data).predict(data).nunique()
        3
    """

    def __init__(
        self,
        *,
        outcome: Hashable,
        fit: Callable[[pd.DataFrame], Any],
        predict: Callable[[Any, pd.DataFrame], Any],
        event: Level | None = None,
        censored: Level | None = None,
        horizon: float | Sequence[float] | None = None,
        kind: str | None = None,
    ) -> None:
        if not (callable(fit) and callable(predict)):
            raise SettingError("fit and predict must be functions: fit(data), predict(fit, data).")
        require_choice("kind", kind, [*FAMILIES, None])
        self._fit, self._predict = fit, predict
        self._outcome, self._event, self._horizon, self._kind = outcome, event, horizon, kind
        self._censored = censored

    def fit(self, data: Any) -> "FittedCustom":
        """Run your fit function on the rows whose outcome is known.

        Returns:
            A model with `predict(data)`, and as its `state`, whatever your function returned.
        """
        log = Log()
        development = self.develop(data, None, log)
        return development.release(fit_in_full(development, DEFAULT_SEED, log), log)

    def develop(self, data: Any, cluster: Hashable | None, log: Log) -> "_CustomDevelopment":
        response, frame = Response.named(self._outcome), as_frame(data)
        outcome = choose_outcome(
            response, frame, self._event, self._horizon, self._kind, "kind", self._censored
        )
        outcome = outcome.for_prediction()
        cohort = gather_cohort(frame, outcome, cluster, log)
        return _CustomDevelopment(cohort, self._fit, self._predict)


@dataclass(frozen=True, eq=False)
class FittedCustom:
    state: Any  # whatever the user's fit function returned
    outcome: Outcome
    notices: tuple[Notice, ...]
    _predict: Callable[[Any, pd.DataFrame], Any]

    def predict(self, data: Any) -> pd.Series | pd.DataFrame:
        frame, log = as_frame(data), Log()
        risks = labelled(self.risks(frame, log), frame.index, self.outcome)
        risks.attrs["notices"] = log.warn(known=self.notices)
        return risks

    def save(self, path: object, **options: object) -> None:
        raise not_portable("your own functions")

    def risks(self, frame: pd.DataFrame, log: Log) -> Matrix:
        """Shaped (outputs, rows)."""
        names = column_names(frame)
        hidden = self.outcome.columns
        spelling = str if set(hidden) <= set(names) else loose
        visible = [spelling(name) not in map(spelling, hidden) for name in names]
        blind = frame.loc[:, visible].reset_index(drop=True).copy()
        what = "Your predict function"
        returned = call_noting_warnings(what, log, self._predict, self.state, blind)
        is_labelled = isinstance(returned, pd.Series | pd.DataFrame)
        if is_labelled and returned.index.sort_values().equals(blind.index):
            returned = returned.sort_index()  # risks gathered group by group come back reordered
        columns = self._by_horizon(returned, len(blind)) if self.outcome.outputs > 1 else [returned]
        bounds = self.outcome.bounds
        return np.array([checked_predictions(what, each, len(blind), bounds) for each in columns])

    def _by_horizon(self, returned: Any, rows: int) -> list[Any]:
        horizons = list(self.outcome.horizons)
        if isinstance(returned, pd.DataFrame) and set(returned.columns) == set(horizons):
            returned = returned[horizons]
        table = np.asarray(returned, object)
        if table.shape != (rows, len(horizons)):
            raise SettingError(
                f"Your predict function returned the shape {table.shape}; return a row for each of "
                f"the {rows} patients, and a column for each of the {len(horizons)} horizons."
            )
        return table.T.tolist()


@dataclass(frozen=True)
class _CustomDevelopment:
    cohort: Cohort
    user_fit: Callable[[pd.DataFrame], Any]
    user_predict: Callable[[Any, pd.DataFrame], Any]
    hidden: str | None = None
    runs_in_threads: ClassVar[bool] = False
    is_forkable: ClassVar[bool] = False
    is_regression: ClassVar[bool] = False
    resample_m: ClassVar[None] = None
    terms: ClassVar[tuple[str, ...]] = ()
    label: ClassVar[str] = "your own fit and predict functions"
    methods_text: ClassVar[str] = (
        "The model was fitted, and any missing values handled, by the analyst's own code. "
        "[Describe that procedure here.]"
    )

    @property
    def title(self) -> str:
        return f"a custom model of {self.cohort.outcome.name}"

    @cached_property
    def table(self) -> Table:
        """Which columns the functions read is unknown, so any that could be a predictor counts."""
        frame, tables = self.cohort.frame, []
        for index, name in enumerate(column_names(frame)):
            if name not in (*self.cohort.outcome.columns, self.cohort.cluster):
                with suppress(DataError):
                    tables.append(Table.of(frame.iloc[:, [index]], None, Log()))
        values = np.reshape([table.values for table in tables], (len(tables), len(frame)))
        return Table(frame, tuple(table.columns[0] for table in tables), values)

    @property
    def covered(self) -> Mask:
        return np.ones(self.cohort.y.size, bool)

    def fit(self, rows: Indices, rng: np.random.Generator, log: Log, final: bool = False) -> Any:
        training = self.cohort.frame.iloc[rows].reset_index(drop=True)
        return call_noting_warnings("Your fit function", log, self.user_fit, training)

    def predict(self, fit: Any, rows: Indices, log: Log) -> Matrix:
        frame = self.cohort.frame.iloc[rows]
        if self.hidden is not None:
            blank = [name == self.hidden for name in column_names(frame)]
            frame = frame.mask(np.tile(blank, (rows.size, 1)))
        return self.release(fit, Log()).risks(frame, log)

    def chosen(self, fit: Any) -> None:
        return None

    def hiding(self, column: str) -> "_CustomDevelopment":
        return replace(self, hidden=column)

    def on_cores(self, jobs: int | None) -> "_CustomDevelopment":
        return self

    def parameters(self, fit: Any) -> None:
        return None

    def release(self, fit: Any, log: Log) -> FittedCustom:
        return FittedCustom(fit, self.cohort.outcome, log.notices(), self.user_predict)
