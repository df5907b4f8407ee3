"""How a contrast moves as the values that stand in for dropouts' are shifted."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask
from gapfit.data.expressions import Expression, all_of
from gapfit.data.trees import ColumnReference, Operation, Value
from gapfit.errors import SettingError
from gapfit.imputation.options import Delta, as_deltas
from gapfit.trials.comparisons import Comparisons
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.methods import Question
from gapfit.trials.shifts import VisitShift, amounts, may_move, read_shifts, shiftable


@dataclass(frozen=True, kw_only=True)
class Tipping:
    comparisons: Comparisons
    endpoint: Endpoint
    pair: tuple[int, int] | None  # by default, the first that the shift can move
    variable: str | None
    where: str | None
    visits: Sequence[float | str] | None
    level: float
    simultaneous: bool
    scale: str

    def along(self, deltas: Sequence[float]) -> pd.DataFrame:
        shift = self._shift(deltas)
        table = self._table(self._pair(shift), [shift], [(delta,) for delta in deltas])
        return table.set_axis(pd.Index(deltas, name="delta"))

    def grid(self, first: Sequence[float], second: Sequence[float]) -> pd.DataFrame:
        layout, shift = self.comparisons.estimand.layout, self._shift([*first, *second])
        pair = self._pair(shift)
        starts = [set(self.comparisons.regimes[place].stages[0]) for place in pair]
        if len(starts[0]) > 1 or len(starts[1]) > 1 or starts[0] == starts[1]:
            raise SettingError(
                "A grid shifts two arms, so each regime must start with one treatment of its own; "
                "choose another contrast, or use tipping_point with where."
            )
        arms = [min(codes) for codes in starts]
        shifts = [shift._replace(where=self._in_arm(arm, shift.where)) for arm in arms]
        for arm, own, sizes in zip(arms, shifts, (first, second), strict=True):
            if any(sizes) and not self._moved(own).any():
                raise SettingError(
                    f"The shift moves no outcome in {layout.arm_names[arm]!r}; give that arm the "
                    "one shift 0, or use tipping_point."
                )
        cells = list(itertools.product(first, second))
        table = self._table(pair, shifts, cells)
        table.attrs["arms"] = [layout.arm_names[arm] for arm in arms]
        return table.set_axis(pd.MultiIndex.from_tuples(cells, names=["delta", "delta_less"]))

    def _shift(self, deltas: Sequence[float]) -> VisitShift:
        """By 1, of the chosen variable, visits and patients."""
        layout, variable = self.comparisons.estimand.layout, self.variable or self.endpoint.variable
        if variable is None or not self.endpoint.slots:
            raise SettingError(
                f"No shift of a variable would move {self.endpoint.label!r}; choose an outcome "
                "that is measured at visits."
            )
        if not len(deltas):
            raise SettingError("Give at least one shift to try.")
        as_deltas([Delta(variable, by) for by in deltas])
        return read_shifts(layout, [Delta(variable, 1, where=self.where, visits=self.visits)])[0]

    def _moved(self, shift: VisitShift) -> Mask:
        return may_move(self.comparisons.estimand, shift, self.endpoint)

    def _pair(self, shift: VisitShift) -> tuple[int, int]:
        """A contrast that the shift cannot move would look robust, so it is never analysed."""
        comparisons = self.comparisons
        arms = set(comparisons.estimand.layout.arms[self._moved(shift)].tolist())
        if not arms:
            raise SettingError(
                f"The shift of {shift.variable!r} moves no value that {self.endpoint.label!r} "
                "rests on; choose a variable, visits and patients with gaps after dropout or the "
                "event."
            )
        for first, second in [self.pair] if self.pair else comparisons.pairs.tolist():
            if any(arms.intersection(comparisons.regimes[p].stages[0]) for p in (first, second)):
                return first, second
        raise SettingError(
            "The shift moves no patient in the arms that are contrasted; change where, or choose "
            "another contrast."
        )

    def _family(self, pair: tuple[int, int]) -> Indices:
        """The pair, and then the other contrasts that its limits hold together with."""
        others = self.comparisons.pairs.tolist() if self.simultaneous else []
        return np.array([pair, *(each for each in others if set(each) != set(pair))])

    def _in_arm(self, arm: int, where: Expression | None) -> Expression:
        layout = self.comparisons.estimand.layout
        index = layout.stages[0].treatment
        level = layout.slots[index].column.levels[arm]
        value = Value(level if isinstance(level, bool | str) else float(level))
        parsed = Operation("==", (ColumnReference(0), value)), [index]
        condition = Expression(f"arm {level}", layout.columns, parsed)
        return all_of([condition, where], layout.columns) if where else condition

    def _table(
        self, pair: tuple[int, int], shifts: list[VisitShift], cells: Sequence[Sequence[float]]
    ) -> pd.DataFrame:
        """A row for each cell, which holds a size for each shift."""
        questions = [Question(self.endpoint)]
        for sizes in cells:
            sized = [s._replace(by=float(by)) for s, by in zip(shifts, sizes, strict=True) if by]
            questions.append(Question(self.endpoint, shifts=sized))
        family = self._family(pair)
        answers = self.comparisons.later_answers(questions)
        table = pd.concat(
            [each.contrasts(family, self.level, True, self.scale).iloc[:1] for each in answers]
        )
        none = 0 if self.scale == "difference" else 1
        conclusion = (table["lower"] > none).astype(int) - (table["upper"] < none)
        table = table.assign(tipped=conclusion != conclusion.iloc[0]).iloc[1:]
        table = table[["estimate", "se", "lower", "upper", "p", "tipped"]]
        first, second = self.comparisons.names[list(pair)]
        word = "less" if self.scale == "difference" else "over"
        contrast = f"[{first}] {word} [{second}]"
        table = table.rename_axis(columns=contrast)
        table.attrs = {
            "contrast": contrast,
            "simultaneous": len(family) > 1,
            "regimes": [first, second],
            "outcome": self.endpoint.label,
            "variable": shifts[0].variable,
            "where": self.where,
            "visits": self.visits,
            "scale": self.scale,
            "patients": [self._patients(shift) for shift in shifts],
        }
        return table

    def _patients(self, shift: VisitShift) -> int:
        """How many it is known to move."""
        estimand = self.comparisons.estimand
        moved = amounts(estimand.layout, [shift], estimand.layout.values) * shiftable(estimand)
        return int(moved.any(axis=0).sum())
