"""An outcome that the design declares, as a number for each patient."""

from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.data.expressions import Expression
from gapfit.errors import SettingError
from gapfit.trials.layout import Layout
from gapfit.trials.linear_form import LinearForm, linear_form


@dataclass(frozen=True)
class Endpoint:
    """What is averaged: an expression of the wide columns, or a variable over time."""

    label: str
    variable: str | None  # the one that it mostly rests on
    expression: Expression | None
    adjust: list[int]  # baseline slots, with those of any randomisation strata

    @classmethod
    def of(cls, layout: Layout) -> "Endpoint":
        outcome, names = layout.design.outcome, [slot.column.name for slot in layout.slots]
        adjust = [names.index(find_name(names, name)) for name in outcome.adjust]
        if any(layout.slots[index].period != 0 for index in adjust):
            raise SettingError(
                "The outcome can be adjusted only for what was measured at baseline."
            )
        if outcome.value is not None:
            expression = Expression(outcome.value, layout.columns)
            last = layout.slots[max(layout.sources(expression), key=layout.period_of)].variable
            return cls(expression.text, last if last in layout.series else None, expression, adjust)
        name = find_name(layout.repeated, outcome.average)
        column = layout.slots[layout.series[name][0]].column
        if len(layout.series[name]) < 2 or (column.levels and not column.has_numeric_levels):
            raise SettingError(
                f"An average over time needs numbers at two or more visits, which {name!r} lacks."
            )
        return cls(f"{name}, averaged over time", name, None, adjust)

    def values(self, layout: Layout, table: Matrix) -> Vector:
        if self.expression:
            return layout.evaluate(self.expression, table.__getitem__, layout.times.size)
        # The area under the line through the known values, over the time that they span.
        area, span = np.zeros((2, layout.patients))
        then, value = np.full((2, layout.patients), np.nan)
        for index in layout.series[str(self.variable)]:
            new = layout.slots[index].column.numbers(table[index])
            now = np.where(np.isnan(new), np.nan, layout.time_of(index))
            area += np.nan_to_num((now - then) * (new + value) / 2)
            span += np.nan_to_num(now - then)
            then, value = np.where(np.isnan(new), [then, value], [now, new])
        return np.where(span > 0, area / np.where(span > 0, span, 1), value)

    def linear(self, layout: Layout) -> LinearForm | None:
        """For a patient who lived, a coefficient for the numbers in each slot, if it is linear."""
        if self.expression:
            slots = [_slot_of(layout, index) for index in self.expression.indices]
            return linear_form(self.expression.tree, slots)
        indices = layout.series[str(self.variable)]
        widths = np.diff([layout.time_of(index) for index in indices])
        shares = (np.append(widths, 0) + np.append(0, widths)) / (2 * widths.sum())
        return LinearForm(0.0, dict(zip(indices, shares.tolist(), strict=True)))


def _slot_of(layout: Layout, column: int) -> int:
    """A repeated variable's bare name stands for its last visit."""
    count = len(layout.slots)
    return column if column < count else layout.series[layout.repeated[column - count]][-1]
