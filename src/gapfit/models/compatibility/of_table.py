"""An analysis's formula, tied to the table that `impute` works on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Outcomes
from gapfit.data.column_names import find_column
from gapfit.data.expressions import Expression
from gapfit.data.inference import Declared, infer_column
from gapfit.data.limits import at_limits, is_censored
from gapfit.data.schema import Column
from gapfit.data.table import Table, as_names, encode_columns, write_cells
from gapfit.errors import DataError, listed
from gapfit.imputation.chains import Chains
from gapfit.imputation.dependencies import with_derived_columns
from gapfit.imputation.options import AnalysisSettings, Options
from gapfit.imputation.plan import ImputationPlan
from gapfit.models.analysis import analysed_outcome, blamed_on_imputation, transformed_outcome
from gapfit.models.compatibility.choice import WhereNeeded
from gapfit.models.design import Design
from gapfit.models.families.outcome import Outcome
from gapfit.models.formula import Formula
from gapfit.models.predictors import choose_predictors
from gapfit.models.terms import Factor
from gapfit.notices import Log


@dataclass(frozen=True)
class TableAnalysis:
    table: Table  # with every column of the analysis, typed as the analysis has it
    regression: WhereNeeded
    response: Factor | None  # any transformation of the outcome

    @classmethod
    def of(
        cls,
        table: Table,
        options: Options,
        settings: AnalysisSettings,
        types: Mapping[Hashable, Declared],
        imputation_log: Log,
    ) -> "TableAnalysis":
        formula, log = Formula(settings.formula), Log()  # the analysis itself gives the notices
        table = with_derived_columns(table, options)
        frame = _with_known_derivations(table, options)
        exact = _at_their_limits(table, frame)
        outcome = analysed_outcome(formula, settings, exact)
        predictors = choose_predictors(
            formula, frame, outcome.columns, [options.cluster], types, log
        )
        absent = [name for name in outcome.columns if name not in table.names]
        added = [
            infer_column(name, find_column(frame, name), types.get(name), log) for name in absent
        ]
        as_levels = {b.factor.column for b in predictors.design.bases if b.factor.as_levels}
        added += [c for c in predictors.columns if c.name in as_levels or c.name not in table.names]
        table = _with_columns(table, added, frame)

        terms = [tuple(basis.factor for basis in term) for term in predictors.design.terms]
        design = Design.of(terms, table.columns)
        design = design.with_knots(encode_columns(table.columns, frame), log)
        indices = [table.names.index(name) for name in outcome.columns]
        response = formula.response if formula.is_transformed else None
        basis = None
        if response:
            transformed_outcome(response, outcome.name, exact)  # so that imputation is not blamed
            basis = Design.of([(replace(response, column=outcome.name),)], table.columns).bases[0]
        observed = {table.columns[index]: table.values[index] for index in indices}
        reader = _Reader(outcome, response, indices, observed, frame.attrs)
        given, own = indices[: len(outcome.conditioned_on)], indices[len(outcome.conditioned_on) :]
        if given and np.isnan(table.values[indices[:-1]]).any():
            raise DataError(
                f"The times of {outcome.name} have gaps, and an imputed time could come before the "
                "entry; remove those rows."
            )
        regression = WhereNeeded(design, outcome, own, reader, imputation_log, basis, given=given)
        return cls(table, regression, response)

    @property
    def column_names(self) -> list[str]:
        regression = self.regression
        indices = *regression.given, *regression.outcome_columns, *regression.design.column_indices
        return [self.table.names[index] for index in indices]

    def options_for(self, options: Options) -> Options:
        """Its columns all predict each other, whatever else was asked."""
        return replace(options, auxiliary=[*as_names(options.auxiliary), *self.column_names])

    def holds(self, other: "TableAnalysis") -> bool:
        """Whether the other is this regression, or this with fewer terms."""
        outcomes = ((each.regression.outcome, each.response) for each in (self, other))
        return next(outcomes) == next(outcomes) and other._terms <= self._terms

    @property
    def _terms(self) -> set[frozenset[Factor]]:
        return {frozenset(b.factor for b in term) for term in self.regression.design.terms}

    def is_served_by(self, plan: ImputationPlan) -> bool:
        """Whether a plan that was not made for it will do all the same."""
        names = {*self.column_names}
        if not any(plan.table.names[index] in names for index in plan.order):
            return True
        modelled = plan.table.columns[: plan.modelled]
        is_alike = [c.levels for c in self.table.columns] == [c.levels for c in modelled]
        if not is_alike or self.regression.is_needed(plan.sampler):
            return False
        indices = {self.table.names.index(name) for name in names}
        return all(
            indices <= {index, *chosen, *plan.dependencies.downstream(index)}
            for index, chosen in plan.sampler.predictors.items()
            if index in indices
        )


def _with_known_derivations(table: Table, options: Options) -> pd.DataFrame:
    """The data, with each derived column wherever its sources were observed."""
    values = table.values.copy()
    expressions = {
        table.column_index(name): Expression(text, table.columns)
        for name, text in options.derived.items()
    }
    for index in [*expressions] * len(expressions):  # since one may be the source of another
        gaps = np.isnan(values[index])
        values[index, gaps] = expressions[index](values.__getitem__)[gaps]
    rows = {index: np.isnan(table.values[index]).nonzero()[0] for index in expressions}
    cells = ((table.columns[index], gaps, values[index, gaps]) for index, gaps in rows.items())
    return write_cells(table.frame, cells).reset_index(drop=True)


def _at_their_limits(table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    """With numbers for censored cells, so that an outcome can be typed before it is imputed."""
    cells = []
    for column, values in zip(table.columns, table.values, strict=True):
        if (rows := is_censored(values).nonzero()[0]).size:
            cells.append((column, rows, at_limits(values[rows])))
    return write_cells(frame, cells) if cells else frame


def _with_columns(table: Table, added: list[Column], frame: pd.DataFrame) -> Table:
    """They take the place of any of the same name that is no category."""
    columns, values = list(table.columns), list(table.values)
    for column, row in zip(added, encode_columns(added, frame), strict=True):
        if column.name not in table.names:
            if np.isnan(row).any():
                raise DataError(
                    f"{listed([column.name])} has gaps that were not imputed; include it in impute."
                )
            columns.append(column)
            values.append(row)
        elif not columns[index := table.names.index(column.name)].levels:
            columns[index], values[index] = column, row
    return replace(table, columns=tuple(columns), values=np.array(values))


@dataclass(frozen=True)
class _Reader:
    """A state's outcomes, read as the analysis will read them."""

    outcome: Outcome
    response: Factor | None
    indices: list[int]
    observed: dict[Column, Any]
    attributes: dict[Hashable, Any]  # of the data, which hold their codebook

    def __call__(self, state: Chains) -> Outcomes:
        rows = np.arange(state.values.shape[1])
        count = state.count if any(state.missing[index].size for index in self.indices) else 1
        # The observed rows go along, since those of a state need not hold every kind of outcome.
        cells = {}
        for index, (column, known) in zip(self.indices, self.observed.items(), strict=True):
            present = state.current(index, rows)[:count].ravel()
            cells[column.name] = column.labels(np.concatenate([present, at_limits(known)]))
        frame = pd.DataFrame(cells)
        frame.attrs = self.attributes
        try:
            if self.response:
                y = transformed_outcome(self.response, self.outcome.name, frame)
            else:
                y = self.outcome.read(frame)[1]
        except DataError as error:
            raise blamed_on_imputation(error) from None
        return y[: count * rows.size].reshape(count, -1)
