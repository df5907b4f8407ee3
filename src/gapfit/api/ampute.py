"""`gapfit.ampute`."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.column_names import column_names
from gapfit.data.inference import Declared
from gapfit.data.limits import refuse_censored
from gapfit.data.table import Table, as_names
from gapfit.errors import SettingError, require_choice
from gapfit.missingness.amputation import DIRECTIONS, MECHANISMS, choose_cells
from gapfit.notices import Log
from gapfit.seeds import DEFAULT_SEED, generator


def ampute(
    data: Any,
    rate: float = 0.5,
    mechanism: str = "MAR",
    *,
    patterns: Sequence[Hashable | Sequence[Hashable]] | None = None,
    frequencies: Sequence[float] | None = None,
    weights: Mapping[Hashable, float] | None = None,
    direction: str = "high",
    types: Mapping[Hashable, Declared] | None = None,
    seed: int = DEFAULT_SEED,
) -> pd.DataFrame:
    """A copy of the data with values deleted by a known mechanism.

    Args:
        data: A pandas or polars frame.
        rate: The expected share of rows that lose values.
        mechanism: `"MCAR"`, completely at random; `"MAR"`, depending on values that stay; or
            `"MNAR"`, depending on the deleted values themselves.
        patterns: The columns that go missing together. By default, each column alone.
        frequencies: How common each pattern is. By default they are equally so.
        weights: How much each standardised column drives deletion. By default, equally for the
            columns that stay (MAR) or go (MNAR). Under MAR, a pattern's own columns never count.
        direction: Whether `"high"`, `"low"`, `"tails"` or `"middle"` scores lose their values.
        types: As for `Model`. Levels count as their codes.
        seed: The same seed deletes the same values.

    Returns:
        A frame like the data, with gaps in the deleted cells.

    Example:
        >>> import gapfit as gf
        >>> complete = gf.example("airquality").dropna()
        >>> gappy = gf.ampute(complete, 0.3, patterns=["Ozone"], weights={"Temp": 1})
        >>> gappy.columns[gappy.isna().any()].tolist()
        ['Ozone']
    """
    mechanism = mechanism.upper() if isinstance(mechanism, str) else mechanism
    require_choice("mechanism", mechanism, MECHANISMS)
    require_choice("direction", direction, DIRECTIONS)
    if not (isinstance(rate, Real) and 0 <= rate <= 1):
        raise SettingError(f"rate cannot be {rate!r}; give a share of rows, from 0 to 1.")
    log = Log()
    table = Table.of(data, types, log)
    if mechanism != "MCAR":
        refuse_censored(table.names, table.values, f"deletion under {mechanism}")
    given = table.names if patterns is None else as_names(patterns)
    chosen = [[table.column_index(name) for name in as_names(pattern)] for pattern in given]
    shares = np.ones(len(chosen)) if frequencies is None else np.array(frequencies, float)
    if shares.shape != (len(chosen),) or not (shares >= 0).all() or not shares.sum() > 0:
        raise SettingError("Give at least one pattern, and one positive frequency for each.")
    by_place = weights and {
        table.column_index(name): float(value) for name, value in weights.items()
    }
    deleted = choose_cells(
        table, rate, mechanism, chosen, shares, by_place or None, direction, generator(seed)
    )
    result, names = table.frame.copy(), column_names(table.frame)
    for name, rows in zip(table.names, deleted, strict=True):
        if rows.any():
            series = result.iloc[:, names.index(name)]
            if series.dtype.kind in "iub":  # these hold gaps only in their nullable forms
                series = series.convert_dtypes()
            result.isetitem(names.index(name), series.mask(rows))
    log.warn()
    return result
