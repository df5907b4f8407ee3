"""Mean imputation, alone or with indicators of what was missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.data.patterns import incomplete_columns
from gapfit.data.schema import Column
from gapfit.models.strategies.filling import FillingStrategy, typical
from gapfit.models.strategies.protocol import Filler
from gapfit.notices import Log


@dataclass(frozen=True)
class MeanImputation(FillingStrategy):
    """Fill each gap with its column's mean, or for a category its commonest level."""

    label: ClassVar[str] = "mean imputation"
    account: ClassVar[str] = (
        "Missing predictors were replaced by their mean, or their commonest level, in the "
        "development data."
    )

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        return Constants(_typical_values(columns, values, log), np.empty(0, np.int64), ())


@dataclass(frozen=True)
class MissingIndicator(FillingStrategy):
    """Mean imputation, with an added predictor for each column that says where it was missing."""

    label: ClassVar[str] = "missing indicators"
    account: ClassVar[str] = (
        "Missing predictors were replaced by their mean, or their commonest level, in the "
        "development data, and an indicator of each gap was added to the model."
    )

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        marked, added = np.flatnonzero(incomplete_columns(values)), []
        taken = {column.name for column in columns}
        for place in marked.tolist():
            name = f"{columns[place].name}_missing"
            while name in taken:
                name += "_"
            taken.add(name)
            added.append(Column(name, "binary", (0, 1)))
        return Constants(_typical_values(columns, values, log), marked, tuple(added))


def _typical_values(columns: Sequence[Column], values: Matrix, log: Log) -> Vector:
    found = np.array([column.low for column in columns])
    for place, column in enumerate(columns):
        if (known := values[place][~np.isnan(values[place])]).size:
            found[place] = typical(column, known[None])[0]
        else:
            log.add(
                "column-empty", "No value of {} was observed, so it had no effect.", [column.name]
            )
    return found


@dataclass(frozen=True)
class Constants:
    constants: Vector
    marked: Indices
    added: tuple[Column, ...]

    def fill(self, values: Matrix) -> Matrix:
        gaps = np.isnan(values)
        return np.vstack([np.where(gaps, self.constants[:, None], values), gaps[self.marked]])
