"""`gapfit.fill`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from gapfit.api.impute import impute
from gapfit.data.column_names import column_names
from gapfit.data.inference import Declared
from gapfit.data.limits import refuse_censored
from gapfit.data.table import Table, write_cells
from gapfit.errors import DataError, SettingError
from gapfit.models.strategies import as_strategy
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.models.strategies.complete_case import CompleteCase
from gapfit.models.strategies.protocol import Strategy
from gapfit.models.strategies.regression import RegressionImputation
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED, generator


def fill(
    data: Any,
    missing: str | Strategy,
    *,
    exclude: Sequence[Hashable] = (),
    types: Mapping[Hashable, Declared] | None = None,
    seed: int = DEFAULT_SEED,
) -> pd.DataFrame:
    """One table without gaps. An analysis of it will be surer than it should be.

    Args:
        data: A pandas or polars frame.
        missing: `"mean"`, `"indicator"`, `"regression"`, `"em"`, `"complete-case"`, or one of
            their objects.
        exclude: Columns to leave as they are, neither filled nor used.
        types: As for `Model`.
        seed: For `RegressionImputation(noise=True)`, and restarts of EM.

    Returns:
        A frame like the data, with its notices in `attrs["notices"]`.

    Example:
        >>> import gapfit as gf
        >>> air = gf.example("airquality")
        >>> gf.fill(air, "mean")["Ozone"].round(1).tolist()[3:6]
        [18.0, 42.1, 28.0]
    """
    strategy, log = as_strategy(missing), Log()
    if isinstance(strategy, ChainedStrategy):
        raise SettingError("Multiple imputation makes several tables; use gapfit.impute.")
    table = Table.of(data, types, log, exclude)
    if isinstance(strategy, CompleteCase):
        refuse_censored(table.names, table.values, strategy.label)
        result = table.frame[strategy.covers(table.values)].copy()
    elif isinstance(strategy, RegressionImputation) and strategy.noise:
        everywhere: dict[Hashable, None] = dict.fromkeys(table.names)  # so that no gap is left
        result = impute(
            data, 1, methods="linear", exclude=exclude, only_if=everywhere, types=types, seed=seed
        )[0]
    else:
        filler = strategy.filler(table.columns, table.values, generator(seed), log)
        filled, gaps = filler.fill(table.values), map(np.flatnonzero, np.isnan(table.values))
        cells = zip(table.columns, gaps, filled, strict=False)
        result = write_cells(table.frame, ((c, rows, values[rows]) for c, rows, values in cells))
        for column, marks in zip(filler.added, filled[len(table.columns) :], strict=True):
            if column.name in column_names(result):
                raise DataError(f"The data already have a column {column.name!r}; rename it.")
            result[column.name] = marks.astype(int)
    result.attrs["notices"] = log.warn()
    return result
