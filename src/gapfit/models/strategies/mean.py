"""Mean imputation, alone or with indicators of what was missing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.fields import Columns, Integers, Numbers
from gapfit.data.patterns import incomplete_columns
from gapfit.data.records import Context, Record, require, require_shape, require_within
from gapfit.data.schema import Column
from gapfit.models.strategies.filling import FillingStrategy, typical
from gapfit.models.strategies.indicators import Indicators
from gapfit.models.strategies.protocol import Filler
from gapfit.models.strategies.uncensored import require_uncensored
from gapfit.models.support import Support
from gapfit.notices import Log


@dataclass(frozen=True)
class MeanImputation(FillingStrategy):
    """Fill each gap with its column's mean, or for a category its commonest level.

    Its name for `missing=` is `"mean"`. The fit gives no standard errors, which would be too small.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.MeanImputation()
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> round(fitted.predict({"age": 63, "chol": None}).item(), 1)
        0.4
    """

    label: ClassVar[str] = "mean imputation"
    methods_text: ClassVar[str] = (
        "Missing predictors were replaced by their mean, or their commonest level, in the "
        "development data."
    )

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        return Constants(_typical_values(columns, values, log), np.empty(0, np.int64), Columns())


@dataclass(frozen=True)
class MissingIndicator(FillingStrategy):
    """Mean imputation, with an added predictor for each column that says where it was missing.

    Its name for `missing=` is `"indicator"`. Only columns with gaps at development get one.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.MissingIndicator()
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> fitted.coefficients.index.tolist()
        ['(Intercept)', 'age', 'chol', 'chol_missing']
    """

    label: ClassVar[str] = "missing indicators"
    methods_text: ClassVar[str] = (
        "Missing predictors were replaced by their mean, or their commonest level, in the "
        "development data, and an indicator of each gap was added to the model."
    )

    def filler(
        self, columns: Sequence[Column], values: Matrix, rng: np.random.Generator, log: Log
    ) -> Filler:
        indicators = Indicators.of(np.flatnonzero(incomplete_columns(values)).tolist(), columns)
        return Constants(_typical_values(columns, values, log), indicators.marked, indicators.added)


def _typical_values(columns: Sequence[Column], values: Matrix, log: Log) -> Vector:
    require_uncensored(columns, values, "mean imputation")
    found = np.array([column.low for column in columns])
    for index, column in enumerate(columns):
        if (known := values[index][~np.isnan(values[index])]).size:
            found[index] = typical(column, known[None])[0]
        else:
            log.add(
                "column-empty", "No value of {} was observed, so it had no effect.", [column.name]
            )
    return found


class Constants(Record, tag="constants", frozen=True):
    """Each gap takes its column's value.

    Attributes:
        marked: The columns that have an indicator, which is 1 for a gap.
        added: Those indicators, which follow the predictors.
    """

    values: Numbers
    marked: Integers
    added: Columns

    def fill(self, values: Matrix) -> Matrix:
        gaps = np.isnan(values)
        return np.vstack([np.where(gaps, self.values[:, None], values), gaps[self.marked]])

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        for index in self.marked.tolist():
            part = f"lack {columns[index].name!r}, which has an indicator"
            yield Support(int(np.isnan(values[index]).sum()), part, "use missing='multiple'")

    def check(self, context: Context) -> None:
        require(self.marked.size == len(self.added), "indicators are wrong")
        require_within(self.marked, len(context.columns), "an indicator")
        require_shape(self.values, (len(context.columns),), "the list of constants")
