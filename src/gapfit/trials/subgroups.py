"""Dividing a trial's patients by a baseline category, or by a condition on baseline values."""

from functools import partial
from operator import itemgetter

from gapfit.arrays import Matrix, Vector
from gapfit.data.expressions import Expression
from gapfit.data.values import loose
from gapfit.errors import SettingError
from gapfit.trials.division import Subgroups
from gapfit.trials.layout import Layout


def read_subgroups(layout: Layout, text: str) -> Subgroups:
    """From a column's name, or from a condition such as `age > 65`."""
    if not isinstance(text, str):
        raise SettingError(f"Subgroups cannot be {text!r}; give a column's name, or a condition.")
    layout.require_declared(text)
    names = [loose(column.name) for column in layout.columns]
    if loose(text) in names:
        index = names.index(loose(text))
        column = layout.columns[index]
        _require_baseline(layout, text, {index})
        if not column.levels:
            raise SettingError(
                f"{column.name!r} holds numbers; divide it with a condition, such as "
                f"'{column.name} > {layout.slots[index].centre:.3g}'."
            )
        return Subgroups(column.name, column.levels, itemgetter(index), is_column=True)
    layout.names_in(text)
    condition = Expression.condition(text, layout.columns)
    _require_baseline(layout, text, condition.column_indices)
    return Subgroups(condition.text, ("no", "yes"), partial(_truth, condition), is_column=False)


def _truth(condition: Expression, table: Matrix) -> Vector:
    return condition(table.__getitem__)


def _require_baseline(layout: Layout, text: str, indices: set[int]) -> None:
    if any(index >= len(layout.slots) or layout.slots[index].period != 0 for index in indices):
        raise SettingError(
            f"{text!r} was not known before randomisation, so arms cannot be compared within it; "
            "use a baseline column."
        )
