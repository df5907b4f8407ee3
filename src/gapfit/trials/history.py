"""The state of some imputations of a trial: their values, and those values as models see them.

Coded values are blocks shaped (imputations, columns, patients), and are 0 where nothing applies.
"""

from bisect import bisect_right
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.trials.estimand import Estimand
from gapfit.trials.layout import Slot
from gapfit.trials.paths import last_seen
from gapfit.trials.scales import VariableModel, variable_models

Period: TypeAlias = int | Indices


def encode(slot: Slot, values: Matrix) -> Cube:
    if slot.column.levels:
        return (values[:, None] == np.arange(1, len(slot.column.levels))[:, None]).astype(float)
    return np.nan_to_num((values[:, None] - slot.centre) / slot.scale)


class Treatments(NamedTuple):
    """What patients have been given by some time."""

    taken: list[Cube]  # for each stage, an indicator of each treatment; 0 until it begins
    present: Cube  # the same side by side, but 0 again once a later stage begins
    exposure: Cube  # the time on the present one, as a share of the trial's


class History:
    def __init__(self, estimand: Estimand, count: int) -> None:
        self.layout = layout = replace(estimand.layout, values=estimand.modelled_values())
        self.count = count
        self.last = last_seen(layout)
        self.arms = layout.arms  # whose models the patients follow
        self.models = variable_models(estimand)
        self.values = [row[None].repeat(count, axis=0) for row in layout.values]
        # Later models see neither the shifts of a sensitivity analysis, nor the offsets by which
        # an estimand moves a patient's means from those of the arm that they follow.
        self.coded = [
            self.encode(index, row[None]).repeat(count, axis=0)
            for index, row in enumerate(layout.values)
        ]
        self.unshifted: dict[int, Matrix] = {}  # NaN except where a draw was shifted
        self.offsets: dict[int, Matrix] = {}  # standardised
        self._staged = {p for s in layout.stages for p in (s.time, s.treatment)}
        self._treatments: dict[int, Treatments] = {}
        self._order = {name: place for place, name in enumerate(layout.series)}
        self._periods = {n: list(map(layout.period_of, own)) for n, own in layout.series.items()}

    def __call__(self, index: int) -> Matrix:
        return self.values[index]

    def model_of(self, index: int) -> VariableModel:
        return self.models[self.layout.slots[index].variable]

    def encode(self, index: int, values: Matrix) -> Cube:
        if (slot := self.layout.slots[index]).column.levels:
            return encode(slot, values)
        standardised = self.model_of(index).scale.standardise(values)
        return np.where(np.isnan(values), 0.0, standardised)[:, None]

    def as_drawn(self, index: int) -> Matrix:
        """A slot's values, before any shift."""
        if (unshifted := self.unshifted.get(index)) is None:
            return self(index)
        return np.where(np.isnan(unshifted), self(index), unshifted)

    def store(self, target: int, rows: Indices, draws: Matrix) -> None:
        self.values[target][:, rows] = draws
        coded = self.encode(target, self.as_drawn(target)[:, rows])
        if target in self.offsets:
            coded -= np.where(np.isnan(draws), 0.0, self.offsets[target][:, rows])[:, None]
        self.coded[target][:, :, rows] = coded
        if target in self._staged:
            self._treatments.clear()

    def follow(self, arms: Indices) -> None:
        """From now on, predictors are as if these had been the first treatments."""
        self.arms = arms
        self._treatments.clear()

    def constant(self, values: Any) -> Cube:
        return np.full((self.count, self.layout.patients), values, float)[:, None]

    def before(self, name: str, period: int, target: int | None) -> list[int]:
        """A variable's slots that come before a target's, or before a period's transition."""
        layout, last = self.layout, period - 1
        if target is not None and layout.slots[target].period is not None:
            last += self._order[name] < self._order[layout.slots[target].variable]
        return layout.series[name][: bisect_right(self._periods[name], last)]

    def mean(self, indices: list[int]) -> Cube:
        total = self.coded[indices[0]].copy()
        for index in indices[1:]:
            total += self.coded[index]
        return total / len(indices)

    def latest(self, name: str, period: Period, target: int | None) -> Cube:
        """A variable's last value before a period, which may differ between patients."""
        indices = self.layout.series[name]
        if isinstance(period, int):
            earlier = self.before(name, period, target)
            return self.coded[earlier[-1]] if earlier else np.zeros_like(self.coded[indices[0]])
        found, counts = np.zeros_like(self.coded[indices[0]]), self._count_before(name, period)
        for number, index in enumerate(indices, 1):
            np.copyto(found, self.coded[index], where=counts == number)
        return found

    def mean_so_far(self, name: str, period: Period) -> Cube:
        """Of all a variable's values before a period."""
        indices, counts = self.layout.series[name], self._count_before(name, period)
        total = np.zeros_like(self.coded[indices[0]])
        for number, index in enumerate(indices[: counts.max()], 1):
            total += self.coded[index] * (counts >= number)
        return np.asarray(total / counts.clip(1))

    def _count_before(self, name: str, period: Period) -> Any:
        return np.searchsorted(self._periods[name], np.atleast_2d(period))[:, None]

    def treatments(self, time: Matrix | float) -> Treatments:
        layout, taken, present = self.layout, [], [self.constant(0.0)[:, :0]]
        start = np.full((self.count, layout.patients), layout.times[0])
        for number, stage in enumerate(layout.stages):
            codes = self(stage.treatment)[:, None] if number else self.constant(self.arms)
            begun = self(stage.time) < time
            levels = np.arange(len(layout.slots[stage.treatment].column.levels))[:, None]
            taken.append(((codes == levels) & begun[:, None]).astype(float))
            present = [*(block * ~begun[:, None] for block in present), taken[-1]]
            start = np.where(begun, self(stage.time), start)
        exposure = np.nan_to_num((time - start) / np.ptp(layout.times))
        return Treatments(taken, np.concatenate(present, axis=1), exposure[:, None])

    def treatments_at(self, period: int) -> Treatments:
        if period not in self._treatments:
            self._treatments = {period: self.treatments(self.layout.times[period])}
        return self._treatments[period]
