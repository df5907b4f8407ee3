"""Choosing each column's predictors."""

from collections.abc import Mapping, Sequence

import numpy as np

from gapfit.arrays import Matrix
from gapfit.data.schema import Column
from gapfit.data.table import Table, as_names, as_numbers
from gapfit.errors import require_choice
from gapfit.imputation.options import Options
from gapfit.notices import Log
from gapfit.numerics.pairwise import pairwise_moments

# van Buuren (2018, section 6.3.2) finds that 15 to 25 well-chosen predictors are enough.
_MOST_CHOSEN = 25
_WEAKEST = 0.1
_ROWS_PER_SLOT = 3  # below this, a model of everything mostly fits noise


def choose_predictors(
    table: Table, values: Matrix, targets: Sequence[int], options: Options, log: Log
) -> dict[int, list[int]]:
    """For each target, the indices of its predictors, judged on the rows in `values`."""
    by_hand = options.predictors if isinstance(options.predictors, Mapping) else {}
    if not isinstance(options.predictors, Mapping):
        require_choice("predictors", options.predictors, ["all", "auto", None])
    given = {table.column_index(name): as_names(others) for name, others in by_hand.items()}
    always = {table.column_index(name) for name in as_names(options.auxiliary)}
    slots = sum(_width(column) for column in table.columns)
    chosen, strengths = {}, None
    for target in targets:
        observed = np.count_nonzero(~np.isnan(values[target]))
        too_wide = slots > max(_MOST_CHOSEN, observed / _ROWS_PER_SLOT)
        indices = set(range(len(table.columns)))
        if target in given:
            indices = {table.column_index(name) for name in given[target]}
        elif options.predictors == "auto" or (options.predictors != "all" and too_wide):
            strengths = _strengths(table.columns, values) if strengths is None else strengths
            ranked = np.argsort(-strengths[target], kind="stable")[:_MOST_CHOSEN]
            indices = {int(index) for index in ranked if strengths[target, index] >= _WEAKEST}
            if options.predictors != "auto":
                message = (
                    "There are too few rows to predict {} from every column, so the most related "
                    "were chosen; list the columns of your analysis in auxiliary= to keep them."
                )
                log.add("predictors-chosen", message, [table.names[target]])
        chosen[target] = sorted((indices | always) - {target})
    return chosen


def _width(column: Column) -> int:
    return max(1, len(column.levels) - 1)


def _strengths(columns: Sequence[Column], values: Matrix) -> Matrix:
    """[target, predictor]: the predictor's largest correlation with the target or with its gaps."""
    numbers, owner = as_numbers(columns, values)
    gaps = np.isnan(values).astype(float)
    correlations = np.nan_to_num(np.abs(pairwise_moments(np.vstack([numbers, gaps])).correlation))
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    by_predictor = np.maximum.reduceat(correlations[:, : owner.size], starts, axis=1)
    with_values = np.maximum.reduceat(by_predictor[: owner.size], starts, axis=0)
    strengths = np.maximum(with_values, by_predictor[owner.size :])
    np.fill_diagonal(strengths, 0.0)
    return strengths
