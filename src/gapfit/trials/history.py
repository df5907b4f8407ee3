"""The state of some imputations of a trial, and the predictors that a model takes from it.

Predictors are blocks shaped (imputations, columns, patients), and are 0 where nothing applies.
"""

from typing import Any, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.splines import restricted_cubic
from gapfit.trials.layout import Layout, Slot, Stage
from gapfit.trials.paths import last_seen

# Every slope has one prior, so scaling a predictor down shrinks it: here to one residual SD.
_SHRUNK = 0.4
_LEADS = 2
Period: TypeAlias = int | Indices


def encode(slot: Slot, values: Matrix) -> Cube:
    if slot.column.levels:
        return (values[:, None] == np.arange(1, len(slot.column.levels))[:, None]).astype(float)
    return np.nan_to_num((values[:, None] - slot.centre) / slot.scale)


def _crossed(first: Cube, second: Cube) -> Cube:
    """The product of every pair of their columns."""
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1, first.shape[2])


def _spline(x: Matrix, knots: Vector) -> Cube:
    basis = restricted_cubic(x.ravel(), knots if knots.size > 2 else knots[:0])
    return basis.reshape(-1, *x.shape).swapaxes(0, 1)


class History:
    def __init__(self, layout: Layout, count: int, outcome: str | None) -> None:
        self.layout = layout
        self.count = count
        self.outcome = outcome
        self.last = last_seen(layout)
        self.values = [np.tile(row, (count, 1)) for row in layout.values]
        # What later models see, which leaves out any shift that sensitivity analysis adds.
        self.coded = [encode(*pair) for pair in zip(layout.slots, self.values, strict=True)]
        self.unshifted: dict[int, Matrix] = {}  # NaN except where a draw was shifted
        self.pretended: Matrix | None = None  # first treatments, under a reference-based assumption
        self._staged = {p for s in layout.stages for p in (s.time, s.treatment, *s.asked)}
        self._cache: dict[int, tuple[Cube, Cube, list[Cube]]] = {}

    def __call__(self, index: int) -> Matrix:
        return self.values[index]

    def store(self, target: int, rows: Indices, draws: Matrix) -> None:
        self.values[target][:, rows] = draws
        if target in self.unshifted:
            unshifted = self.unshifted[target][:, rows]
            draws = np.where(np.isnan(unshifted), draws, unshifted)
        self.coded[target][:, :, rows] = encode(self.layout.slots[target], draws)
        if target in self._staged:
            self._cache.clear()

    def pretend(self, treatments: Matrix | None) -> None:
        self.pretended = treatments
        self._cache.clear()

    def constant(self, values: Any) -> Cube:
        return np.broadcast_to(values, (self.count, self.layout.patients))[:, None]

    def before(self, name: str, period: int, target: int | None) -> list[int]:
        """A variable's slots that come before a target's, or before a period's transition."""
        layout, order = self.layout, list(self.layout.series)
        last = period - 1
        if target is not None and layout.slots[target].period is not None:
            last += order.index(name) < order.index(layout.slots[target].variable)
        return [p for p in layout.series[name] if layout.period_of(p) <= last]

    def past(self, period: int, target: int) -> list[Cube]:
        """Baseline, each variable's latest value, and more lags of the target and the outcome."""
        layout = self.layout
        indices: list[int] = []
        for name in layout.series:
            earlier = self.before(name, period, target)
            is_lagged = name in (self.outcome, layout.slots[target].variable)
            baseline = [index for index in earlier[:1] if not layout.period_of(index)]
            indices += dict.fromkeys(baseline + earlier[-layout.design.lags if is_lagged else -1 :])
        return [self.coded[index] for index in indices]

    def latest(self, name: str, period: Period, target: int | None) -> Cube:
        """A variable's last value before a period, which may differ between patients."""
        indices = self.layout.series[name]
        if isinstance(period, int):
            earlier = self.before(name, period, target)
            return self.coded[earlier[-1]] if earlier else np.zeros_like(self.coded[indices[0]])
        which = np.searchsorted([self.layout.period_of(index) for index in indices], period)
        found = np.zeros(self.coded[indices[0]].shape)
        for number, index in enumerate(indices, 1):
            now = np.broadcast_to(which == number, (self.count, self.layout.patients))
            found.swapaxes(1, 2)[now] = self.coded[index].swapaxes(1, 2)[now]
        return found

    def steady_past(self, period: Period, target: int | None, without: str = "") -> list[Cube]:
        """The same columns in every period, for a model that pools periods."""
        blocks = []
        for name, indices in self.layout.series.items():
            if not self.layout.period_of(indices[0]):
                blocks.append(self.coded[indices[0]])
            if self.layout.period_of(indices[-1]) and name != without:
                blocks.append(self.latest(name, period, target))
        return blocks

    def future(self, period: int, target: int) -> list[Cube]:
        """What follows a skipped value: the rest of its visit, and the next ones that were made."""
        layout, blocks = self.layout, []
        own = layout.slots[target].variable
        for name, indices in layout.series.items():
            earlier = self.before(name, period, target)
            later = [index for index in indices if index not in earlier and index != target]
            blocks += [self.coded[index] for index in later if layout.period_of(index) == period]
            ahead = [index for index in later if layout.period_of(index) > period]
            others_leads = 0 if period else 1
            for index in ahead[: _LEADS if name in (own, self.outcome) else others_leads]:
                blocks += [self.coded[index], self.constant(self.last >= layout.period_of(index))]
        return blocks

    def treatments(self, time: Matrix | float) -> tuple[Cube, Cube, list[Cube]]:
        """Indicators of the present treatment, the time on it, and the path that led there."""
        layout, span = self.layout, np.ptp(self.layout.times)
        present, path, previous = [self.constant(0.0)[:, :0]], list[Cube](), None
        start = np.full((self.count, layout.patients), layout.times[0])
        for number, stage in enumerate(layout.stages):
            codes = self(stage.treatment) if number or self.pretended is None else self.pretended
            begun = self(stage.time) < time
            levels = np.arange(len(layout.slots[stage.treatment].column.levels))[:, None]
            taken = ((codes[:, None] == levels) & begun[:, None]) * 1.0
            present = [block * ~begun[:, None] for block in present]
            present.append(taken * (_SHRUNK if number else 1))
            start = np.where(begun, self(stage.time), start)
            if previous is not None:
                path.append(_SHRUNK * _crossed(previous[:, 1:], taken))
                path += [reason * begun[:, None] for reason in self._reasons(stage)]
                path.append(begun[:, None].astype(float))
            previous = taken
        return np.concatenate(present, axis=1), np.nan_to_num((time - start) / span)[:, None], path

    def _reasons(self, stage: Stage) -> list[Cube]:
        """What is asked on entering a stage, other than the visit that ends the last."""
        layout = self.layout
        return [self.coded[p] for p in stage.asked if layout.slots[p].variable not in layout.series]

    def treatments_at(self, period: int) -> tuple[Cube, Cube, list[Cube]]:
        if period not in self._cache:
            self._cache = {period: self.treatments(self.layout.times[period])}
        return self._cache[period]

    def _with_history(self, present: Cube, period: Period, name: str | None) -> list[Cube]:
        """Treatments may work differently after a high value than after a low one."""
        latest = self.latest(name, period, None)[:, -1:] if name else present[:, :0]
        return [_SHRUNK * present * latest] if latest.size else []

    def for_visit(self, index: int, ahead: bool) -> list[Cube]:
        layout, period = self.layout, self.layout.period_of(index)
        name = layout.slots[index].variable
        blocks = self.past(period, index)
        earlier = self.before(name, period, None)
        present, exposure, path = self.treatments_at(max(period, 1))
        blocks += [present, exposure, *path, *(self.future(period, index) if ahead else ())]
        blocks += self._with_history(present, period, name if earlier else self.outcome)
        for stage in layout.stages[1:] if earlier else ():
            for end in (p for p in stage.asked if layout.slots[p].variable == name):
                # An end-of-stage value is the latest one, if it was taken since the last visit.
                time, since = self(stage.time)[:, None], layout.time_of(earlier[-1])
                recent = 1.0 * ((time >= since) & (time <= layout.times[period]))
                blocks += [recent, recent * self.coded[end], recent * self.coded[earlier[-1]]]
        return blocks

    def for_transition(self, period: Period, stage: int, earlier: list[int]) -> list[Cube]:
        """For whether a stage is entered in a period, or for what is asked then."""
        layout, blocks = self.layout, self.steady_past(period, None)
        before, span = layout.stages[stage - 1], np.ptp(layout.times)
        levels = np.arange(len(layout.slots[before.treatment].column.levels))[:, None]
        present = 1.0 * (self(before.treatment)[:, None] == levels)
        blocks += [present, *self._with_history(present, period, self.outcome)]
        blocks += [self.coded[other.treatment] for other in layout.stages[: stage - 1]]
        begins, widths = layout.times[:-1], np.diff(layout.times)
        clock = 2 * restricted_cubic((begins - begins[0]) / span, np.array([0.05, 0.3, 0.8]))
        at = np.clip(np.asarray(period) - 1, 0, begins.size - 1)
        blocks += [self.constant(row[at]) for row in (*clock, np.log(widths / widths.mean()))]
        if stage > 1:
            blocks.append(self.constant(np.nan_to_num((begins[at] - self(before.time)) / span)))
        return blocks + [self.coded[index] for index in earlier]

    def for_curve(
        self, name: str, period: Period, target: int, time: Matrix | float
    ) -> tuple[list[Cube], Matrix]:
        """A smooth variable's fixed effects at a visit or at the end of a stage, and the time."""
        layout, series = self.layout, self.layout.series[name]
        times = (layout.times - layout.times[0]) / np.ptp(layout.times)
        scaled = self.constant(np.nan_to_num((time - layout.times[0]) / np.ptp(layout.times)))[:, 0]
        visits = [times[layout.period_of(p)] for p in series if layout.period_of(p)]
        knots = np.quantile(visits, np.linspace(0, 1, min(len(visits), 4)))
        fewer_knots = knots[[0, knots.size // 2 - 1, -1]] if knots.size > 3 else knots
        if layout.slots[target].period is None:
            present, exposure, path = self.treatments(time)
        else:
            present, exposure, path = self.treatments_at(int(period))
        blocks = [*self.steady_past(period, target, name), _spline(scaled, knots), present]
        blocks += [_crossed(present, _spline(exposure[:, 0], fewer_knots)), *path]
        if not layout.period_of(series[0]):
            baseline = self.coded[series[0]]
            blocks += [baseline * scaled[:, None], _SHRUNK * present * baseline]
        for stage in layout.stages[1:]:
            # A stage ends when something has gone wrong, which its last visit may show.
            ending = float(target in stage.asked)
            blocks += [self.constant(ending), *(ending * each for each in self._reasons(stage))]
        return blocks, scaled
