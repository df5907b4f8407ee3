"""The mixed model that a smooth variable is drawn from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.errors import DataError
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.imputation.steps import Prepared
from gapfit.numerics.mixed import CrossProducts, Mixed, gibbs
from gapfit.trials.history import History
from gapfit.trials.model_terms import ModelTerms
from gapfit.trials.predictors import Predictors
from gapfit.trials.shrinkage import Prior

_FIRST_ITERATIONS, _LATER_ITERATIONS = 12, 4
# Every slope has one prior, so scaling a predictor down shrinks it: here to one residual SD.
_SHRUNK = 0.4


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
        cls, terms: ModelTerms, name: str, previous: "MixedCurve | None", rng: np.random.Generator
    ) -> "MixedCurve":
        history = terms.history
        size = 1 + (history.layout.design.variables[name].smooth == "slope")
        rows, xx, zx, zz = _moments(terms, name, size)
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

    def given(self, terms: ModelTerms, period: int | Indices, index: int) -> Prepared:
        from scipy.special import ndtri

        scale = terms.history.model_of(index).scale
        x, time = _fixed(terms, self.name, period, index)
        means = np.array(
            [
                fit.beta @ own + fit.effects[0] + (fit.effects[1:] * at).sum(axis=0)
                for fit, own, at in zip(self.fits, x, time, strict=True)
            ]
        )
        spreads = np.sqrt([[fit.residual] for fit in self.fits])

        def draw(_: History, rows: Indices, uniforms: Matrix) -> Matrix:
            errors = spreads * ndtri(np.clip(uniforms, 1e-16, 1 - 1e-16))
            return scale.restore(means[:, rows] + errors)

        return Prepared(draw)


def _fixed(terms: ModelTerms, name: str, period: int | Indices, index: int) -> tuple[Cube, Matrix]:
    history, layout = terms.history, terms.layout
    ending = [history(stage.time) for stage in layout.stages if index in stage.asked]
    time = ending[0] if ending else layout.times[period]
    fixed, scaled_time = terms.for_curve(name, period, index, time)
    fixed = [
        term._replace(columns=_SHRUNK * term.columns) if term.prior is Prior.INTERACTION else term
        for term in fixed
    ]
    return Predictors.of(history, fixed).x, scaled_time


def _moments(terms: ModelTerms, name: str, size: int) -> tuple[int, Cube, Cube, Cube]:
    """The parts of `CrossProducts`, each with the imputations on a first axis."""
    rows = 0
    xx, zx, zz = np.zeros((3, 1, 1, 1))
    for index, y, x, time in _observed(terms, name):
        known = ~np.isnan(y)
        x[:, 1] = terms.history.encode(index, y[None])[0]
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


def _observed(terms: ModelTerms, name: str) -> Iterator[tuple[int, Vector, Cube, Matrix]]:
    """Each visit's slot, values, fixed effects and times, and then each end of a stage's."""
    layout = terms.layout
    for index in filter(layout.period_of, layout.series[name]):
        yield index, layout.values[index], *_fixed(terms, name, layout.period_of(index), index)
    for stage in layout.stages[1:]:
        times = layout.values[stage.time]
        for index in (p for p in stage.asked if layout.slots[p].variable == name):
            y = np.where(np.isnan(times), np.nan, layout.values[index])
            yield index, y, *_fixed(terms, name, layout.entry_period(stage, times), index)
