"""Values that would be modelled as measurements, and may be something else."""

from collections.abc import Sequence

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.codebook import codebook_of, declaration_of
from gapfit.data.codes import (
    as_code,
    both_ways,
    holds_code,
    is_usual_code,
    likely_codes,
    na_option,
    usual_range,
)
from gapfit.data.schema import Column
from gapfit.data.value_labels import labelled_apart
from gapfit.data.values import Cells, locate
from gapfit.errors import DataError, listed

_FEWEST_FOR_A_TOTAL = 12


def check_numbers(name: str, series: Cells, numbers: Vector, parts: Sequence[str] = ()) -> None:
    """Refuse a likely code, or a total. `parts` names the columns that the series joins, if any."""
    codebook = codebook_of(series)
    own = [codebook[part] for part in parts if part in codebook] or [declaration_of(name, series)]
    if any(declaration.values_are_real for declaration in own):
        return
    labels = {code: label for declaration in own for code, label in declaration.value_labels}
    for code in labelled_apart(labels, numbers):
        if holds_code(numbers, [code]).any():
            raise DataError(
                f"Column {name!r} holds {code}, labelled {labels[code]!r}, unlike its other "
                "values; recode it as the amount that it means, or "
                f"{both_ways(parts or [name], [code])}"
            )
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


class NewValues:
    """Refuses a new patient's usual code that is far from what development had."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        ranges = [
            usual_range(c.low, c.high) if c.low < c.high else (-np.inf, np.inf) for c in columns
        ]
        self.low, self.high = np.reshape(ranges, (-1, 2, 1)).swapaxes(0, 1)

    def check(self, cells: Sequence[Cells], values: Matrix) -> None:
        beyond = (values < self.low) | (values > self.high)
        for place in beyond.any(axis=1).nonzero()[0].tolist():
            name, series = self.columns[place].name, cells[place]
            codes = [
                as_code(x) for x in np.unique(values[place, beyond[place]]) if is_usual_code(x)
            ]
            if codes and not declaration_of(name, series).values_are_real:
                raise DataError(
                    f"{locate(name, series, holds_code(values[place], codes))}, far from anything "
                    f"at development; {both_ways([name], codes)}"
                )
