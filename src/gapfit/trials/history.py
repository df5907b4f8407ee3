"""The state of some imputations of a trial, and the predictors that a model takes from it.

Predictors are blocks shaped (imputations, columns, patients), and are 0 where nothing applies.
"""

from typing import Any, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.numerics.splines import restricted_cubic
from gapfit.trials.layout import Layout, Slot
from gapfit.trials.paths import last_seen

# Every slope has one prior, so scaling a predictor down shrinks it: here to one residual SD.
_SHRUNK = 0.4
_LEADS = 2
Period: TypeAlias = int | Indices


def encode(slot: Slot, values: Matrix) -> Cube:
    if slot.column.levels:
        return (values[:, None] == np.arange(1, len(slot.column.levels))[:, None]).astype(float)
    return np.nan_to_num((values[:, None] - slot.centre) / slot.scale)


class History:
    def __init__(self, layout: Layout, count: int, outcome: str | None) -> None:
        self.layout, self.count, self.outcome = layout, count, outcome
        self.last = last_seen(layout)
        self.values = [np.tile(row, (count, 1)) for row in layout.values]
        # What later models see, which leaves out any shift that sensitivity analysis adds.
        self.coded = [encode(*pair) for pair in zip(layout.slots, self.values, strict=True)]
        self.pretended: Matrix | None = None  # first treatments, under a reference-based assumption
        self._staged = {p for s in layout.stages for p in (s.time, s.treatment, *s.asked)}
        self._cache: dict[int, tuple[Cube, Cube, list[Cube]]] = {}

    def __call__(self, place: int) -> Matrix:
        return self.values[place]

    def store(
        self, place: int, rows: Indices, where: Mask, draws: Matrix, seen: Matrix | None = None
    ) -> None:
        """Write draws for some rows, in the imputations `where` says. Models will see `seen`."""
        self.values[place][:, rows] = np.where(where, draws, self.values[place][:, rows])
        coded = encode(self.layout.slots[place], draws if seen is None else seen)
        self.coded[place][:, :, rows] = np.where(
            where[:, None], coded, self.coded[place][:, :, rows]
        )
        if place in self._staged:
            self._cache.clear()

    def pretend(self, treatments: Matrix | None) -> None:
        self.pretended = treatments
        self._cache.clear()

    def constant(self, values: Any) -> Cube:
        return np.broadcast_to(values, (self.count, self.layout.patients))[:, None]

    def before(self, name: str, period: int, target: int | None) -> list[int]:
        """A variable's slots that come before a target's, or before a period's transition."""
        layout, order = self.layout, list(self.layout.series)
        same_visit = target is not None and layout.slots[target].period is not None
        same_visit = same_visit and order.index(name) < order.index(
            layout.slots[target or 0].variable
        )
        return [p for p in layout.series[name] if layout.period_of(p) < period + same_visit]

    def past(self, period: int, target: int | None, lags: int) -> list[Cube]:
        """Baseline, each variable's latest value, and more lags of the target and the outcome."""
        layout, places = self.layout, list[int]()
        own = self.outcome, None if target is None else layout.slots[target].variable
        for name in layout.series:
            earlier = self.before(name, period, target)
            places += dict.fromkeys(
                earlier[:1] * (not layout.period_of(layout.series[name][0]))
                + earlier[-(lags if name in own else 1) :]
            )
        return [self.coded[place] for place in places]

    def latest(self, name: str, period: Period, target: int | None) -> Cube:
        """A variable's last value before a period, which may differ between patients."""
        places = self.layout.series[name]
        if isinstance(period, int):
            earlier = self.before(name, period, target)
            return self.coded[earlier[-1]] if earlier else 0 * self.coded[places[0]]
        which = np.searchsorted([self.layout.period_of(place) for place in places], period)
        found = np.zeros(self.coded[places[0]].shape)
        for number, place in enumerate(places, 1):
            now = np.broadcast_to(which == number, (self.count, self.layout.patients))
            found.swapaxes(1, 2)[now] = self.coded[place].swapaxes(1, 2)[now]
        return found

    def steady_past(self, period: Period, target: int | None, without: str = "") -> list[Cube]:
        """The same columns in every period, for a model that pools periods."""
        blocks = []
        for name, places in self.layout.series.items():
            if not self.layout.period_of(places[0]):
                blocks.append(self.coded[places[0]])
            if self.layout.period_of(places[-1]) and name != without:
                blocks.append(self.latest(name, period, target))
        return blocks

    def future(self, period: int, target: int) -> list[Cube]:
        """What follows a skipped value: the rest of its visit, and the next ones that were made."""
        layout, blocks = self.layout, []
        own = layout.slots[target].variable
        for name, places in layout.series.items():
            earlier = self.before(name, period, target)
            later = [place for place in places if place not in earlier and place != target]
            blocks += [self.coded[place] for place in later if layout.period_of(place) == period]
            ahead = [place for place in later if layout.period_of(place) > period]
            for place in ahead[: _LEADS if name in (own, self.outcome) else not period]:
                blocks += [self.coded[place], self.constant(self.last >= layout.period_of(place))]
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
            present = [
                *(block * ~begun[:, None] for block in present),
                taken * (_SHRUNK if number else 1),
            ]
            start = np.where(begun, self(stage.time), start)
            if previous is not None:
                crossed = (previous[:, 1:, None] * taken[:, None]).reshape(
                    self.count, -1, layout.patients
                )
                reasons = [p for p in stage.asked if layout.slots[p].variable not in layout.series]
                path += [_SHRUNK * crossed, *(self.coded[p] * begun[:, None] for p in reasons)]
                path.append(begun[:, None].astype(float))
            previous = taken
        return np.concatenate(present, axis=1), np.nan_to_num((time - start) / span)[:, None], path

    def treatments_at(self, period: int) -> tuple[Cube, Cube, list[Cube]]:
        if period not in self._cache:
            self._cache = {period: self.treatments(self.layout.times[period])}
        return self._cache[period]

    def _with_history(self, present: Cube, period: Period, name: str | None) -> list[Cube]:
        """Treatments may work differently after a high value than after a low one."""
        latest = self.latest(name, period, None)[:, -1:] if name else present[:, :0]
        return [_SHRUNK * present * latest] if latest.size else []

    def for_visit(self, place: int, ahead: bool) -> list[Cube]:
        layout, period = self.layout, self.layout.period_of(place)
        name = layout.slots[place].variable
        blocks, earlier = (
            self.past(period, place, layout.design.lags),
            self.before(name, period, None),
        )
        present, exposure, path = self.treatments_at(max(period, 1))
        blocks += [present, exposure, *path, *(self.future(period, place) if ahead else ())]
        blocks += self._with_history(present, period, name if earlier else self.outcome)
        for stage in layout.stages[1:] if earlier else ():
            for end in (p for p in stage.asked if layout.slots[p].variable == name):
                # An end-of-stage value is the latest one, if it was taken since the last visit.
                time, since = self(stage.time)[:, None], layout.times[layout.period_of(earlier[-1])]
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
        return blocks + [self.coded[place] for place in earlier]

    def for_curve(
        self, name: str, period: Period, target: int, time: Matrix | float
    ) -> tuple[list[Cube], Matrix]:
        """A smooth variable's fixed effects at a visit or at the end of a stage, and the time."""
        layout, at_visit = self.layout, self.layout.slots[target].period is not None
        scaled = np.nan_to_num((time - layout.times[0]) / np.ptp(layout.times)) + np.zeros(
            (self.count, layout.patients)
        )
        visits = [
            layout.times[layout.period_of(p)] for p in layout.series[name] if layout.period_of(p)
        ]
        knots = np.quantile(
            (np.array(visits) - layout.times[0]) / np.ptp(layout.times),
            np.linspace(0, 1, min(len(visits), 4)),
        )

        def spline(x: Matrix, at: Vector) -> Cube:
            basis = restricted_cubic(x.ravel(), at if at.size > 2 else at[:0])
            return basis.reshape(-1, *x.shape).swapaxes(0, 1)

        present, exposure, path = (
            self.treatments_at(int(period)) if at_visit else self.treatments(time)
        )
        on_treatment = spline(
            exposure[:, 0], knots[[0, knots.size // 2 - 1, -1]] if knots.size > 3 else knots
        )
        crossed = (present[:, :, None] * on_treatment[:, None]).reshape(
            self.count, -1, layout.patients
        )
        first = [
            self.coded[p] * scaled[:, None]
            for p in layout.series[name][:1]
            if not layout.period_of(p)
        ]
        blocks = [
            *self.steady_past(period, target, name),
            spline(scaled, knots),
            present,
            crossed,
            *path,
            *first,
        ]
        blocks += [_SHRUNK * present * self.coded[p] for p in layout.series[name][:1] * len(first)]
        for stage in layout.stages[1:]:
            # A stage ends when something has gone wrong, which its last visit may show.
            ending = float(target in stage.asked)
            reasons = [p for p in stage.asked if layout.slots[p].variable not in layout.series]
            blocks += [self.constant(ending), *(ending * self.coded[p] for p in reasons)]
        return blocks, scaled
