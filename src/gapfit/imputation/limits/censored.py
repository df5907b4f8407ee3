"""The model of a column that has values beyond a detection limit.

No donor has such a value, so it comes from a censored normal regression on a power scale.

1. The censored likelihood of each power gives their posterior, and each chain draws one.
2. Each chain fits the regression on its own scale, and draws the parameters.
3. A censored value is drawn from the part of its normal that lies within its limit. A plain gap is
   drawn from the whole, and so may fall on either side.

No fit learns from the values that were drawn for censored cells. Those fits would need many
iterations to settle, where these are right at the first.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.data.limits import at_limits, is_censored, is_plain_gap, is_whole, limits_of
from gapfit.imputation.chains import Chains
from gapfit.imputation.limits.power_scale import PowerScale
from gapfit.imputation.limits.tobit import fit_tobit
from gapfit.imputation.rules import UNBOUNDED, PossibleValues
from gapfit.imputation.steps import ColumnModel, Draw, Rule, Step
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.chains import linear_predictors, select

# From a state and some of its rows, to a function of flat indices into (chains, rows) and of
# (candidates, cells) uniforms, which gives values of that shape.
Propose: TypeAlias = Callable[[Chains, Indices], Callable[[Indices, Matrix], Matrix]]

METHOD_NAME = "censored-normal"
_POWERS = np.linspace(-0.5, 2, 11)
_STEPS_BETWEEN_POWERS = 50
_NO_LOSS = 1e-3  # of log-likelihood
_USUAL_POWER, _POWER_SPREAD = 0.5, 1.0  # of the prior, which is halfway from logs to no change


class _Powers(NamedTuple):
    """The posterior of the power, and the fit at each of a few."""

    points: Vector
    cumulative: Vector
    fitted: Vector
    modes: Matrix

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Vector, Matrix]:
        """Powers, and where to start the fit for each."""
        powers = self.points[np.searchsorted(self.cumulative, rng.random(count))]
        starts = [np.interp(powers, self.fitted, parameter) for parameter in self.modes.T]
        return powers, np.transpose(starts)


class CensoredNormal(ColumnModel):
    def __init__(self, variable: CodedVariable, values: Vector, any_limit: bool = False) -> None:
        """With `any_limit`, it also serves other rows, whose limits may be on either side."""
        self.variable = variable
        self.whole = is_whole(values)
        self.censored = is_censored(values).nonzero()[0]
        self.gaps = is_plain_gap(values).nonzero()[0]
        low, high = limits_of(values[self.censored])
        is_below = np.isfinite(high)
        self.sides = np.where(is_below, 1.0, -1.0)
        self.cuts = np.where(is_below, high, low)
        if self.whole:  # under 5 means at most 4, which is whatever rounds to that
            self.cuts = np.where(is_below, np.ceil(high) - 0.5, np.floor(low) + 0.5)
        limits, exact = at_limits(values[self.censored]), variable.values
        self.scale = PowerScale.of(exact, limits[is_below], limits[~is_below])
        # As with donors, a plain gap passes no end of the column that is not censored.
        known = np.concatenate([exact, limits])
        self.ends = (
            -np.inf if is_below.any() else known.min(),
            known.max() if is_below.all() else np.inf,
        )
        # Under a negative power the upper tail has no mean, so it must not be drawn from.
        self.powers = _POWERS if is_below.all() and not any_limit else _POWERS[_POWERS >= 0]
        if not self.scale.takes_powers:
            self.powers = np.ones(1)

    def fit(self, chains: Chains, step: Step) -> Draw:
        x, y = self._training(chains, step, with_gaps=False)
        if not isinstance(chains.fits.get(step.target), _Powers):
            chains.fits[step.target] = self._posterior_of_powers(x, y)
        return self._drawn(x, y, chains.fits[step.target], step).draw

    def fit_aside(self, chains: Chains, step: Step) -> Draw:
        """As `fit`, but leaving the chains as they are, for a column that has another model."""
        x, y = self._training(chains, step, with_gaps=False)
        return self._drawn(x, y, self._posterior_of_powers(x, y), step).draw

    def proposal(self, chains: Chains, step: Step) -> Propose:
        """The model of every row, for predictors that need not explain the plain gaps.

        Those count with their present values. Censored cells still count by their limits, which is
        right whatever the predictors, since the value alone decides that it is censored.
        """
        x, y = self._training(chains, step, with_gaps=step.target in chains.draws)
        return self._drawn(x, y, self._posterior_of_powers(x, y), step).propose

    def possible(self, given: Vector) -> tuple[Vector, Vector, Mask]:
        """The least and the greatest value that each cell can take, and whether it is whole."""
        above, below = limits_of(given)
        low = np.where(np.isinf(above), above, np.nextafter(above, np.inf))
        high = np.where(np.isinf(below), below, np.nextafter(below, -np.inf))
        # A new row's limit may lie under all that the model takes to be possible.
        lowest = self.scale.lowest
        low = np.maximum(low, np.where(high >= lowest, lowest, np.minimum(high / 2, high)))
        whole = self.whole & (np.ceil(low) <= high)
        return np.where(whole, np.ceil(low), low), np.where(whole, np.floor(high), high), whole

    def _training(self, chains: Chains, step: Step, with_gaps: bool) -> tuple[Cube, Matrix]:
        """Each chain's predictors and values, with the censored rows first, at their limits."""
        rows = np.concatenate([self.censored, self.variable.observed])
        y = np.tile(np.concatenate([self.cuts, self.variable.values]), (chains.count, 1))
        if with_gaps:
            present = chains.current(step.target, self.gaps)
            usable = (present >= self.scale.lowest).all(axis=0)  # not where it does not apply
            rows = np.concatenate([rows, self.gaps[usable]])
            y = np.hstack([y, present[:, usable]])
        return select(chains.x, step.predictors, rows), y

    def _posterior_of_powers(self, x: Cube, y: Matrix) -> _Powers:
        """From the first chain, since other columns' imputations hardly bear on it."""
        from scipy.interpolate import CubicSpline, PchipInterpolator

        fitted = self.powers
        fits = fit_tobit(x[:1], self.scale.forward(y[:1], fitted[:, None]), self.sides)
        if fitted.size == 1:
            return _Powers(fitted, np.ones(1), fitted, fits.mode)
        units = (y[0, self.sides.size :] - self.scale.origin) / self.scale.unit
        log_posterior = fits.log_posterior + fitted * np.log(units).sum()  # the Jacobian
        log_posterior -= ((fitted - _USUAL_POWER) / _POWER_SPREAD) ** 2 / 2
        points = np.linspace(fitted[0], fitted[-1], (fitted.size - 1) * _STEPS_BETWEEN_POWERS + 1)
        between = CubicSpline(fitted, log_posterior)(points)
        if self.scale.lowest > 0:  # this loss grows by factors, so its logarithm is interpolated
            loss = np.log(_NO_LOSS - self._log_chance_positive(x[0], fits.mode))
            between -= np.exp(PchipInterpolator(fitted, loss)(points))
        cumulative = np.exp(between - between.max()).cumsum()
        return _Powers(points, cumulative / cumulative[-1], fitted, fits.mode)

    def _log_chance_positive(self, x: Matrix, modes: Matrix) -> Vector:
        """For each power, that the values below a limit are above zero.

        A normal on a positive power's scale reaches past zero. Counting that part as below the
        limit would favour powers that then crowd their draws against zero.
        """
        from scipy.special import log_ndtr

        below = np.flatnonzero(self.sides > 0)
        mean, powers = modes[:, :-1] @ x[:, below], self.powers[:, None]
        under_zero, under_limit = (
            log_ndtr(modes[:, -1:] * self.scale.forward(values, powers) - mean)
            for values in (np.zeros(1), self.cuts[below])
        )
        return np.asarray(
            np.log(np.maximum(-np.expm1(under_zero - under_limit), 1e-300)).sum(axis=1)
        )

    def _drawn(self, x: Cube, y: Matrix, posterior: _Powers, step: Step) -> "_Conditional":
        powers, starts = posterior.draw(len(x), step.rng)
        fits = fit_tobit(x, self.scale.forward(y, powers[:, None]), self.sides, starts)
        beta, spread = fits.draw(step.rng)
        return _Conditional(self, step.predictors, powers, beta, spread, _bounds_in(step.rules))


def _bounds_in(rules: Sequence[Rule]) -> tuple[float, float]:
    supports = (rule for rule in rules if isinstance(rule, PossibleValues))
    return next(((support.low, support.high) for support in supports), UNBOUNDED)


@dataclass(frozen=True)
class _Conditional:
    """Each chain's model, with its parameters drawn."""

    model: CensoredNormal
    predictors: Indices
    powers: Vector
    beta: Matrix
    spread: Vector
    bounds: tuple[float, float]

    def draw(self, state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        drawn = self.propose(state, rows)(np.arange(uniforms.size), uniforms.reshape(1, -1))
        return drawn.reshape(uniforms.shape)

    def propose(self, state: Chains, rows: Indices) -> Callable[[Indices, Matrix], Matrix]:
        from scipy.special import ndtr, ndtri

        model, scale = self.model, self.model.scale
        given = state.values[model.variable.column_index, rows]
        censored = is_censored(given)
        low, high, whole = model.possible(given)
        narrow_low, narrow_high = np.maximum(low, self.bounds[0]), np.minimum(high, self.bounds[1])
        narrows = censored & (narrow_low <= narrow_high)  # bounds yield to a limit that they defy
        low, high = np.where(narrows, narrow_low, low), np.where(narrows, narrow_high, high)
        half = np.where(whole, 0.5, 0.0)
        powers, spread = self.powers[:, None], self.spread[:, None]
        mean = linear_predictors(state.x, self.predictors, self.beta, rows)
        bottom = np.where(
            (low == 0) & (scale.lowest == 0), -np.inf, low - half
        )  # zeros may be heaped
        start = (scale.forward(bottom, powers) - mean) / spread
        stop = (scale.forward(high + half, powers) - mean) / spread
        # Chances are precise only in the lower tail, so an upper one is mirrored.
        mirror = np.where(start > 0, -1.0, 1.0)
        first, last = ndtr(mirror * start), ndtr(mirror * stop)
        low = np.where(censored, low, np.maximum(low, model.ends[0]))
        high = np.where(censored, high, np.minimum(high, model.ends[1]))

        def values(cells: Indices, uniforms: Matrix) -> Matrix:
            chain, row = np.divmod(cells, rows.size)
            level = first.take(cells) + uniforms * (last - first).take(cells)
            normal = mirror.take(cells) * ndtri(np.clip(level, 1e-300, 1 - 1e-16))
            drawn = scale.back(mean.take(cells) + self.spread[chain] * normal, self.powers[chain])
            return np.clip(np.where(whole[row], np.rint(drawn), drawn), low[row], high[row])

        return values
