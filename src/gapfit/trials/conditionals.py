"""The models that a trial's values are drawn from: the sampler's own, and the mixed model."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.errors import DataError
from gapfit.imputation.chains import Chains, Variable
from gapfit.imputation.methods import Conditional, choose_method
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.imputation.sampler import Constant
from gapfit.numerics.mixed import Mixed, Moments, gibbs
from gapfit.trials.history import History
from gapfit.trials.layout import Slot

Draw: TypeAlias = Callable[[Indices, Matrix], Matrix]  # rows and uniforms to values
_DONORS = 5
_FIRST_ITERATIONS, _LATER_ITERATIONS = 12, 4


def table(blocks: Sequence[Cube], rows: Indices | slice = slice(None)) -> Cube:
    """An intercept, a slot for the response, and then the predictors."""
    parts = [block[:, :, rows] for block in blocks]
    count, _, size = parts[0].shape
    x = np.empty((count, 2 + sum(part.shape[1] for part in parts), size))
    x[:, 0], x[:, 1] = 1.0, 0.0
    np.concatenate(parts, axis=1, out=x[:, 2:])
    return x


@dataclass(frozen=True)
class Regression:
    model: Conditional

    @classmethod
    def fit(
        cls, slot: Slot, method: str | None, x: Cube, y: Vector, rng: np.random.Generator
    ) -> "Regression":
        """Learn from the rows where y is known, which are the same in every imputation."""
        known = ~np.isnan(y)
        if not known.any():
            raise DataError(
                f"No value of {slot.column.name!r} was observed to learn from; "
                "take it out of the design."
            )
        if np.ptp(y[known]) == 0:
            return cls(Constant(float(y[known][0])))
        x[:, 1] = np.nan_to_num((y - slot.centre) / slot.scale)
        rows = np.flatnonzero(known), np.flatnonzero(~known)
        target = Variable(slot.column, 0, range(1, 2), slot.centre, slot.scale, *rows, y[known])
        # A predictor that is 0 in every teaching row would add only the prior's noise.
        used = [p for p in np.flatnonzero((x[0] != 0) @ known | (x[-1] != 0) @ known) if p != 1]
        chosen = choose_method(
            slot.column, method or (None if slot.column.levels else "linear"), _DONORS
        )
        chains = Chains.of_tables(x, with_products=not slot.column.levels)
        return cls(chosen.fit(chains, target, np.array(used, np.int64), None, rng))

    def given(self, x: Cube) -> Draw:
        chains = Chains.of_tables(x, with_products=False)
        return lambda rows, uniforms: self.model.draw(chains, rows, uniforms)


@dataclass(frozen=True)
class Curve:
    """A smooth variable: one mixed model of all its visits after baseline, in each imputation.

    One draw of its parameters serves every visit. Redrawing them would average their uncertainty
    away, and leave a skipped visit uninformed by later ones.
    """

    name: str
    fits: list[Mixed]

    @classmethod
    def fit(
        cls, history: History, name: str, previous: "Curve | None", rng: np.random.Generator
    ) -> "Curve":
        size = 1 + (history.layout.design.variables[name].smooth == "slope")
        rows, xx, zx, zz = _moments(history, name, size)
        order = [0, *range(2, zx.shape[2]), 1]
        fits = []
        for number, start in enumerate(previous.fits if previous else [None] * history.count):
            used = [p for p in order if xx[number, p, p] > 0 or p < 2]
            moments = Moments(rows, xx[number][np.ix_(used, used)], zx[number][:, used], zz[number])
            fit = gibbs(
                moments,
                PRIOR_PRECISION,
                _LATER_ITERATIONS if start else _FIRST_ITERATIONS,
                start,
                rng,
            )
            beta = np.zeros(len(order))
            beta[used[:-1]] = fit.beta
            fits.append(fit._replace(beta=beta))
        return cls(name, fits)

    def given(self, history: History, period: int | Indices, place: int) -> Draw:
        from scipy.special import ndtri

        slot, (x, time) = history.layout.slots[place], _fixed(history, self.name, period, place)
        means = np.array(
            [
                fit.beta @ own + fit.effects[0] + (fit.effects[1:] * at).sum(axis=0)
                for fit, own, at in zip(self.fits, x, time, strict=True)
            ]
        )
        spreads = np.sqrt([[fit.residual] for fit in self.fits])
        return lambda rows, uniforms: (
            slot.centre
            + slot.scale * (means[:, rows] + spreads * ndtri(np.clip(uniforms, 1e-16, 1 - 1e-16)))
        )


def _fixed(history: History, name: str, period: int | Indices, place: int) -> tuple[Cube, Matrix]:
    layout = history.layout
    ending = [history(stage.time) for stage in layout.stages if place in stage.asked]
    blocks, time = history.for_curve(
        name, period, place, ending[0] if ending else layout.times[period]
    )
    return table(blocks), time


def _moments(history: History, name: str, size: int) -> tuple[int, Cube, Cube, Cube]:
    """The parts of `Moments`, each with the imputations on a first axis."""
    rows, xx, zx, zz = 0, *np.zeros((3, 1, 1, 1))
    for place, y, x, time in _observed(history, name):
        slot, known = history.layout.slots[place], ~np.isnan(y)
        x[:, 1] = np.nan_to_num((y - slot.centre) / slot.scale)
        x *= known
        z = np.stack([known + 0 * time, known * time][:size], axis=1)
        rows, xx = rows + int(known.sum()), xx + np.array([own @ own.T for own in x])
        zx, zz = (
            np.add(crossed := z[:, :, None] * x[:, None], zx, out=crossed),
            zz + z[:, :, None] * z[:, None],
        )
    if not rows:
        raise DataError(
            f"{name!r} has no value after baseline, so it cannot be smooth; remove that."
        )
    return rows, xx, zx, zz


def _observed(history: History, name: str) -> Iterator[tuple[int, Vector, Cube, Matrix]]:
    """Each visit's slot, values, fixed effects and times, and then each end of a stage's."""
    layout = history.layout
    for place in filter(layout.period_of, layout.series[name]):
        yield place, layout.values[place], *_fixed(history, name, layout.period_of(place), place)
    for stage in layout.stages[1:]:
        times = layout.values[stage.time]
        for place in (p for p in stage.asked if layout.slots[p].variable == name):
            y = np.where(np.isnan(times), np.nan, layout.values[place])
            yield place, y, *_fixed(history, name, layout.entry_period(stage, times), place)
