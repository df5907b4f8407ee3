"""Values that would be modelled as measurements, and may be something else."""

from collections.abc import Sequence

import numpy as np

from gapfit.arrays import Vector
from gapfit.data.codebook import codebook_of, declaration_of
from gapfit.data.codes import as_code, both_ways, codes_beyond, holds_code, likely_codes, na_option
from gapfit.data.schema import Column
from gapfit.data.values import Cells, locate
from gapfit.errors import DataError, listed

_FEWEST_FOR_A_TOTAL = 12


def check_numbers(name: str, series: Cells, numbers: Vector, parts: Sequence[str] = ()) -> None:
    """Refuse a likely code, or a total. `parts` names the columns that the series joins, if any."""
    codebook = codebook_of(series)
    own = [codebook[part] for part in parts if part in codebook] or [declaration_of(name, series)]
    if any(declaration.values_are_real for declaration in own):
        return
    if codes := likely_codes(numbers):
        coded = holds_code(numbers, codes)
        raise DataError(
            f"Column {name!r} holds {listed(codes)} in {coded.sum():,} of its rows, unlike its "
            f"other values; {both_ways(parts or [name], codes)}"
        )
    last, others = numbers[-1], numbers[:-1][~np.isnan(numbers[:-1])]
    stands_out = others.size >= _FEWEST_FOR_A_TOTAL and abs(last) > 5 * np.abs(others).max()
    if stands_out and np.isclose(last, others.sum(), 1e-6, 0):
        raise DataError(
            f"{locate(name, series, np.arange(numbers.size) == numbers.size - 1)}, which is "
            f"the total of the rows above; delete that row, or if it is a patient, give "
            f"gapfit.read {na_option({name: []})}."
        )


def check_new_numbers(column: Column, series: Cells, numbers: Vector) -> None:
    """Refuse a new patient's value that is a usual code, and far from what development had."""
    coded = codes_beyond(numbers, column.low, column.high)
    if coded.any() and not declaration_of(column.name, series).values_are_real:
        codes = [as_code(value) for value in np.unique(numbers[coded])]
        raise DataError(
            f"{locate(column.name, series, coded)}, far from anything at development; "
            f"{both_ways([column.name], codes)}"
        )
