"""What the analyst knows about columns beyond the data: bounds, identities and conditions.

A rule wraps a model's draws, so it works with every model. `PossibleValues` and `Rejection` serve
any schedule, and the others read the columns of chained equations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.expressions import Expression
from gapfit.data.limits import ends_of, is_plain_gap, is_whole
from gapfit.data.schema import Column
from gapfit.imputation.chains import Chains
from gapfit.imputation.steps import Draw, State

UNBOUNDED = (-np.inf, np.inf)
_REDRAWS = 30
_WEIGHED_REDRAWS = 20  # after these, any value that is possible will do
_CANDIDATES = 50


def differs(computed: Matrix, recorded: Matrix) -> Mask:
    """Where a derived value is further from its formula than rounding would put it."""
    return np.asarray(np.abs(computed - recorded) > 0.01 * np.abs(recorded) + 1e-9)


class PossibleValues:
    """The values that a continuous column can take: within its bounds, and whole if its own are.

    A draw past a bound becomes the nearest observed value within it. That is the bound itself on a
    scale with a floor or a ceiling, and is never zero for a value that is always positive. Drawing
    again instead would push the mean away from the bound (Rodwell et al. 2014).
    """

    def __init__(self, values: Vector, bounds: tuple[float, float] = UNBOUNDED) -> None:
        observed = values[~np.isnan(values)]
        self.whole = is_whole(values)
        self.low, self.high = bounds
        if self.whole and np.ceil(self.low) <= self.high:
            self.low, self.high = np.ceil(self.low), np.floor(self.high)
        below, above = (observed < self.low).any(), (observed > self.high).any()
        self.passed = (self.low if below else -np.inf, self.high if above else np.inf)
        within = observed[(observed >= self.low) & (observed <= self.high)]
        self.ends = (within.min(), within.max()) if within.size else (self.low, self.high)

    def draw(self, model: Draw, state: State, rows: Indices, uniforms: Matrix) -> Matrix:
        draws = self.rounded(model(state, rows, uniforms), uniforms)
        return np.where((draws < self.low) | (draws > self.high), np.clip(draws, *self.ends), draws)

    def chance_within(self, state: State, rows: Indices, draws: Matrix) -> Matrix:
        """For `Rejection`, to condition draws on those bounds that observed values lie beyond."""
        return ((draws >= self.passed[0]) & (draws <= self.passed[1])).astype(float)

    def rounded(self, values: Matrix, uniforms: Matrix) -> Matrix:
        """Rounding up by chance keeps the mean. A uniform's late digits serve as a second one."""
        if not self.whole:
            return values
        below = np.floor(values)
        return below + (uniforms * 2**10 % 1 < values - below)


@dataclass(frozen=True)
class Rejection:
    """Rejection sampling: a draw is kept with the chance that it gives to what else was observed.

    Where the model finds every possible value unlikely, the nearest one is taken.
    """

    chance: Callable[[Any, Indices, Matrix], Matrix]  # from a state, its rows and their draws
    column: Column
    values: Vector  # the column's, with its gaps

    def draw(self, model: Draw, state: State, rows: Indices, uniforms: Matrix) -> Matrix:
        proposals = np.random.default_rng(int(uniforms[0, 0] * 2**53))
        verdicts = proposals.spawn(1)[0]
        draws = model(state, rows, uniforms)
        refused = self.chance(state, rows, draws) <= verdicts.random(draws.shape)
        for attempt in range(_REDRAWS):
            if not (open_ := np.flatnonzero(refused.any(axis=0))).size:
                return draws
            fresh = model(state, rows[open_], proposals.random((state.count, open_.size)))
            draws[:, open_] = np.where(refused[:, open_], fresh, draws[:, open_])
            needed = verdicts.random(fresh.shape) if attempt < _WEIGHED_REDRAWS else 0
            refused[:, open_] &= self.chance(state, rows[open_], draws[:, open_]) <= needed
        distance, impossible = np.where(refused, np.inf, 0.0), draws.copy()
        for option in self._candidates() if refused.any() else ():
            better = np.abs(option - impossible) < distance
            better &= self.chance(state, rows, np.full(draws.shape, option)) > 0
            draws[better], distance[better] = option, np.abs(option - impossible)[better]
        return draws

    def _candidates(self) -> Vector:
        if self.column.levels or np.isnan(self.values).all():
            return np.arange(len(self.column.levels), dtype=float)
        levels = np.linspace(0, 1, _CANDIDATES)
        return np.unique(np.nanquantile(self.values, levels, method="nearest"))


@dataclass(frozen=True)
class Applies:
    """The column has a value only where the condition holds, and elsewhere is `otherwise`."""

    condition: Expression
    otherwise: float
    is_placeholder: bool = (
        False  # `otherwise` means nothing, and only gives a model's terms a value
    )

    def draw(self, model: Draw, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        applies = chains.evaluate(self.condition, rows) == 1
        return np.where(applies, model(chains, rows, uniforms), self.otherwise)

    def is_otherwise(self, values: Matrix) -> Mask:
        """The values that show that the column may not apply."""
        return np.asarray((values == self.otherwise) & (not self.is_placeholder))

    def proved_by(self, values: Matrix) -> Matrix:
        """1 where the column's own value shows that the condition holds, and otherwise NaN."""
        return np.where(is_plain_gap(values) | self.is_otherwise(values), np.nan, 1.0)


@dataclass(frozen=True)
class Agrees:
    """Where another column was observed, a condition on the target must come out a certain way.

    A count of cigarettes shows that its owner smokes. `required` gives, from that other column's
    values, 1 or 0 for the condition, and NaN for rows that it leaves free.
    """

    target: int
    condition: Expression
    witness: int
    required: Callable[[Matrix], Matrix]

    def chance(self, chains: Chains, rows: Indices, draws: Matrix) -> Matrix:
        truth = self.condition(lambda i: draws if i == self.target else chains.current(i, rows))
        is_settled = ~np.isnan(self.condition(lambda i: chains.values[i, rows]))
        return is_settled | (np.abs(truth - self.required(chains.values[self.witness, rows])) != 1)


@dataclass(frozen=True)
class KeepsWithin:
    """For `Rejection`: a source's draw must leave a derived gap within its limit and bounds."""

    target: int
    expression: Expression
    derived: int
    bounds: tuple[float, float]

    def chance(self, chains: Chains, rows: Indices, draws: Matrix) -> Matrix:
        result = self.expression(lambda i: draws if i == self.target else chains.current(i, rows))
        given = chains.values[self.derived, rows]
        low, high = ends_of(given, self.bounds)
        return ~(((result < low) | (result > high)) & np.isnan(given))


@dataclass(frozen=True)
class Derived:
    """Passive imputation: the column is computed from the present values of others."""

    expression: Expression

    def draw(self, model: Draw, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        return chains.evaluate(self.expression, rows)
