"""The models that a trial's values are drawn from: imputation methods, and the mixed model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.errors import DataError
from gapfit.imputation.methods import named_method
from gapfit.imputation.methods.protocol import PRIOR_PRECISION, Conditional, Constant, Training
from gapfit.imputation.steps import ColumnModel, Draw, Prepared, Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.mixed import CrossProducts, Mixed, gibbs
from gapfit.trials.history import History
from gapfit.trials.layout import Slot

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


def fit_method(
    slot: Slot, method: str | None, x: Cube, y: Vector, rng: np.random.Generator
) -> Conditional:
    """Learn from the rows where y is known, which are the same in every imputation."""
    known = ~np.isnan(y)
    if not known.any():
        raise DataError(
            f"No value of {slot.column.name!r} was observed to learn from; "
            "take it out of the design."
        )
    if np.ptp(y[known]) == 0:
        return Constant(float(y[known][0]))
    x[:, 1] = np.nan_to_num((y - slot.centre) / slot.scale)
    rows = np.flatnonzero(known), np.flatnonzero(~known)
    target = CodedVariable(slot.column, 0, range(1, 2), slot.centre, slot.scale, *rows, y[known])
    # A predictor that is 0 in every training row would add only the prior's noise.
    used = np.flatnonzero((x[0] != 0) @ known | (x[-1] != 0) @ known)
    name = method or (None if slot.column.levels else "linear")
    data = Training(x, target, used[used != 1])
    return named_method(slot.column, name, _DONORS).fit(data, None, rng)


@dataclass(frozen=True)
class VisitModel(ColumnModel):
    """A slot's method, fitted to the step's table of predictors unless a fit is given."""

    fitted: Conditional | None = None

    def fit(self, history: History, step: Step) -> Draw:
        layout, x = history.layout, step.predictors
        slot, y = layout.slots[step.target], layout.values[step.target]
        model = self.fitted or fit_method(slot, layout.declared(step.target).method, x, y, step.rng)
        return lambda _, rows, uniforms: model.draw(x, rows, uniforms)


@dataclass(frozen=True)
class MixedCurve:
    """A smooth variable: one mixed model of all its visits after baseline, in each imputation.

    One draw of its parameters serves every visit. Redrawing them would average their uncertainty
    away, and leave a skipped visit uninformed by later ones.
    """

    name: str
    fits: list[Mixed]

    @classmethod
    def fit(
        cls, history: History, name: str, previous: "MixedCurve | None", rng: np.random.Generator
    ) -> "MixedCurve":
        size = 1 + (history.layout.design.variables[name].smooth == "slope")
        rows, xx, zx, zz = _moments(history, name, size)
        order = [0, *range(2, zx.shape[2]), 1]
        fits = []
        for number, start in enumerate(previous.fits if previous else [None] * history.count):
            used = [p for p in order if xx[number, p, p] > 0 or p < 2]
            moments = CrossProducts(
                rows, xx[number][np.ix_(used, used)], zx[number][:, used], zz[number]
            )
            iterations = _LATER_ITERATIONS if start else _FIRST_ITERATIONS
            fit = gibbs(moments, PRIOR_PRECISION, iterations, start, rng)
            beta = np.zeros(len(order))
            beta[used[:-1]] = fit.beta
            fits.append(fit._replace(beta=beta))
        return cls(name, fits)

    def given(self, history: History, period: int | Indices, index: int) -> Prepared:
        from scipy.special import ndtri

        slot = history.layout.slots[index]
        x, time = _fixed(history, self.name, period, index)
        means = np.array(
            [
                fit.beta @ own + fit.effects[0] + (fit.effects[1:] * at).sum(axis=0)
                for fit, own, at in zip(self.fits, x, time, strict=True)
            ]
        )
        spreads = np.sqrt([[fit.residual] for fit in self.fits])

        def draw(_: History, rows: Indices, uniforms: Matrix) -> Matrix:
            errors = spreads * ndtri(np.clip(uniforms, 1e-16, 1 - 1e-16))
            return slot.centre + slot.scale * (means[:, rows] + errors)

        return Prepared(draw)


def _fixed(history: History, name: str, period: int | Indices, index: int) -> tuple[Cube, Matrix]:
    layout = history.layout
    ending = [history(stage.time) for stage in layout.stages if index in stage.asked]
    time = ending[0] if ending else layout.times[period]
    blocks, scaled_time = history.for_curve(name, period, index, time)
    return table(blocks), scaled_time


def _moments(history: History, name: str, size: int) -> tuple[int, Cube, Cube, Cube]:
    """The parts of `CrossProducts`, each with the imputations on a first axis."""
    rows = 0
    xx, zx, zz = np.zeros((3, 1, 1, 1))
    for index, y, x, time in _observed(history, name):
        slot, known = history.layout.slots[index], ~np.isnan(y)
        x[:, 1] = np.nan_to_num((y - slot.centre) / slot.scale)
        x *= known
        z = np.stack([np.broadcast_to(known, time.shape), known * time][:size], axis=1, dtype=float)
        rows += int(known.sum())
        xx = xx + np.array([own @ own.T for own in x])
        crossed = z[:, :, None] * x[:, None]
        zx = np.add(crossed, zx, out=crossed)  # in place, since it is large
        zz = zz + z[:, :, None] * z[:, None]
    if not rows:
        raise DataError(
            f"{name!r} has no value after baseline, so it cannot be smooth; remove that."
        )
    return rows, xx, zx, zz


def _observed(history: History, name: str) -> Iterator[tuple[int, Vector, Cube, Matrix]]:
    """Each visit's slot, values, fixed effects and times, and then each end of a stage's."""
    layout = history.layout
    for index in filter(layout.period_of, layout.series[name]):
        yield index, layout.values[index], *_fixed(history, name, layout.period_of(index), index)
    for stage in layout.stages[1:]:
        times = layout.values[stage.time]
        for index in (p for p in stage.asked if layout.slots[p].variable == name):
            y = np.where(np.isnan(times), np.nan, layout.values[index])
            yield index, y, *_fixed(history, name, layout.entry_period(stage, times), index)
