"""Everything that can be said about a table's gaps before any is filled."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from gapfit.data.codes import na_option
from gapfit.data.column_names import column_names
from gapfit.data.inference import Declared
from gapfit.data.limits import at_limits, is_censored, is_plain_gap
from gapfit.data.patients import patients_in
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.data.table import Table
from gapfit.data.values import Level, distinct_values
from gapfit.errors import listed
from gapfit.missingness.amounts import flux, is_monotone, patterns_of
from gapfit.missingness.characteristics import Profile, characteristics
from gapfit.missingness.doubts import codes_in, without_odd_cells
from gapfit.missingness.gap_predictors import gap_predictors
from gapfit.missingness.mechanism import LittleTest, little_test
from gapfit.notices import Log, Notice
from gapfit.sharing import Patients


@dataclass(frozen=True, repr=False, eq=False)
class Overview:
    columns: pd.DataFrame  # type, missing, share, influx, outflux, and censored if any value is
    rows: pd.Series  # the number of gaps in each, on the caller's index
    patterns: pd.DataFrame  # over the incomplete columns
    monotone: bool
    little: LittleTest | None
    gap_predictors: pd.DataFrame
    codes: dict[str, list[Level]]  # values that may stand for a gap
    odd_cells: dict[str, list[Level]]  # text among numbers, which is counted as missing
    profiles: list[tuple[Column, dict[str, Profile]]]  # of complete and incomplete rows
    notices: tuple[Notice, ...]
    _patients: Patients


Result = TypeVar("Result", bound=Overview)


def survey(
    data: pd.DataFrame, types: Mapping[Hashable, Declared] | None, result: type[Result]
) -> Result:
    """Amounts cover every column. The tests use those that can be modelled."""
    log = Log()
    frame, odd_cells = without_odd_cells(data, types or {}, log)
    table = Table.of(frame, types, log, checked=False)
    names = column_names(table.frame)
    typed = dict(zip(table.names, zip(table.columns, table.values, strict=True), strict=True))
    gaps = np.array(
        [
            is_plain_gap(typed[name][1]) if name in typed else distinct_values(series)[0] < 0
            for name, (_, series) in zip(names, table.frame.items(), strict=True)
        ]
    )
    missing, (influx, outflux) = gaps.sum(axis=1), flux(gaps)
    columns = pd.DataFrame(
        {
            "type": [typed[name][0].kind if name in typed else "other" for name in names],
            "missing": missing,
            "share": missing / gaps.shape[1],
            "influx": influx,
            "outflux": outflux,
        },
        pd.Index(names, name="column"),
    )
    censored = {name: int(is_censored(values).sum()) for name, (_, values) in typed.items()}
    if any(censored.values()):
        columns["censored"] = [censored.get(name, 0) for name in names]
    codes = {name: found for name, pair in typed.items() if (found := codes_in(*pair))}
    for name, found in codes.items():
        message = f"{name!r} holds {listed(found)}; if that means missing, declare it with "
        log.add("likely-code", f"{message}{na_option({name: found})}.")
    # The tests compare rows with and without gaps, which any fixed stand-in leaves valid.
    measured = at_limits(table.values)
    complete = complete_rows(measured)
    groups = {"All": complete | True, "Complete": complete, "With a gap": ~complete}
    little = little_test(table.columns, measured, log)
    related = gap_predictors(table.columns, measured, log)
    return result(
        columns=columns,
        rows=pd.Series(gaps.sum(axis=0), table.frame.index, name="missing"),
        patterns=patterns_of(names, gaps),
        monotone=is_monotone(gaps),
        little=little,
        gap_predictors=related,
        codes=codes,
        odd_cells=odd_cells,
        profiles=list(characteristics(table.columns, table.values, groups)),
        notices=log.notices(),
        _patients=patients_in(data),
    )
