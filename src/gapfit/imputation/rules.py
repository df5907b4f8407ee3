"""What the analyst knows about columns beyond the data: bounds, identities and conditions.

A rule wraps a column's method, so it works with every method.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.expressions import Expression
from gapfit.imputation.chains import Chains, Variable
from gapfit.imputation.methods import Conditional, Method

_REDRAWS = 30
_CANDIDATES = 50


class Rule(Protocol):
    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        """The model's draws, made to obey the rule."""


class Obeying(NamedTuple):
    """A conditional model under a rule."""

    rule: Rule
    model: Conditional
    target: Variable

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        return self.rule.draw(self.model, chains, self.target, rows, uniforms)


@dataclass(frozen=True)
class Ruled:
    """A method under a rule."""

    rule: Rule
    method: Method

    def fit(
        self,
        chains: Chains,
        target: Variable,
        predictors: Indices,
        previous: Obeying | None,
        rng: np.random.Generator,
    ) -> Obeying:
        start = previous.model if previous else None
        return Obeying(self.rule, self.method.fit(chains, target, predictors, start, rng), target)


def evaluate(
    expression: Expression, chains: Chains, rows: Indices, place: int = -1, values: Any = None
) -> Matrix:
    """The expression at some rows of each chain, with one column's values replaced if given."""
    return expression(lambda other: values if other == place else chains.current(other, rows))


def _redraw_until(
    allowed: Callable[[Indices, Matrix], Mask],
    model: Conditional,
    chains: Chains,
    rows: Indices,
    uniforms: Matrix,
) -> tuple[Matrix, Mask]:
    """Rejection sampling. Returns the draws, and which of them still break the rule."""
    draws = model.draw(chains, rows, uniforms)
    refused = ~allowed(rows, draws)
    rng = np.random.default_rng(int(uniforms[0, 0] * 2**53))
    for _ in range(_REDRAWS):
        if not (open_ := np.flatnonzero(refused.any(axis=0))).size:
            break
        fresh = model.draw(chains, rows[open_], rng.random((chains.count, open_.size)))
        draws[:, open_] = np.where(refused[:, open_], fresh, draws[:, open_])
        refused[:, open_] = ~allowed(rows[open_], draws[:, open_])
    return draws, refused


@dataclass(frozen=True)
class Bounds:
    """Draws are redrawn until they lie within, and the few that will not are moved to the bound."""

    low: float
    high: float

    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        def within(_: Indices, draws: Matrix) -> Mask:
            return (draws >= self.low) & (draws <= self.high)

        return np.clip(_redraw_until(within, model, chains, rows, uniforms)[0], self.low, self.high)


@dataclass(frozen=True)
class Whole:
    """For an integer column. Rounding up by chance keeps the mean."""

    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        return round_at_random(model.draw(chains, rows, uniforms), uniforms * 2**10 % 1)


def round_at_random(values: Matrix, uniforms: Matrix) -> Matrix:
    whole = np.floor(values)
    return whole + (uniforms < values - whole)


@dataclass(frozen=True)
class Applies:
    """The column has a value only where the condition holds, and elsewhere is `otherwise`."""

    condition: Expression
    otherwise: float

    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        applies = evaluate(self.condition, chains, rows) == 1
        return np.where(applies, model.draw(chains, rows, uniforms), self.otherwise)


@dataclass(frozen=True)
class Agrees:
    """Where another column was observed, a condition on this one must come out a certain way.

    A count of cigarettes shows that its owner smokes. `required` gives, from that other column's
    values, 1 or 0 for the condition, and NaN for rows that it leaves free.
    """

    condition: Expression
    witness: int
    required: Callable[[Matrix], Matrix]

    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        def agrees(some: Indices, draws: Matrix) -> Mask:
            truth = evaluate(self.condition, chains, some, target.place, draws)
            return np.abs(truth - self.required(chains.values[self.witness, some])) != 1

        draws, refused = _redraw_until(agrees, model, chains, rows, uniforms)
        if refused.any():  # the model finds every allowed value unlikely: take the nearest
            levels = np.linspace(0, 1, _CANDIDATES)
            options = np.unique(np.quantile(target.values, levels, method="nearest"))
            options = np.unique(target.values) if target.column.levels else options
            distance, unruly = np.where(refused, np.inf, 0.0), draws.copy()
            for option in options:
                better = np.abs(option - unruly) < distance
                better &= agrees(rows, np.full(draws.shape, option))
                draws[better], distance[better] = option, np.abs(option - unruly)[better]
        return draws


@dataclass(frozen=True)
class Solves:
    """Where a derived value was observed, the last of its sources to be drawn is solved for."""

    expression: Expression
    derived: int
    later_sources: Sequence[int]

    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        draws = model.draw(chains, rows, uniforms)
        known = ~np.isnan(chains.values[:, rows][[self.derived, *self.later_sources]])
        if (mine := known.all(axis=0)).any():
            draws[:, mine] = self._solve(chains, target, rows[mine], draws[:, mine])
        return draws

    def _solve(self, chains: Chains, target: Variable, rows: Indices, draws: Matrix) -> Matrix:
        sources = {place: chains.current(place, rows) for place in self.expression.places}

        def excess(values: Matrix) -> Matrix:
            value = self.expression(
                lambda place: values if place == target.place else sources[place]
            )
            return value - chains.values[self.derived, rows]

        # Widen a bracket around the draw until it holds a root, and then halve it.
        at_draw, far = np.sign(excess(draws)), np.full(draws.shape, np.nan)
        for step in target.scale * 1.3 ** np.arange(-12, 12):
            for end in (draws - step, draws + step):
                crosses = np.isnan(far) & (np.sign(excess(end)) * at_draw <= 0)
                far[crosses] = end[crosses]
        near = draws
        for _ in range(60):
            middle = (near + far) / 2
            same_side = np.sign(excess(middle)) == at_draw
            near, far = np.where(same_side, middle, near), np.where(same_side, far, middle)
        solved = np.abs(excess(far)) <= 1e-9 * (1 + np.abs(chains.values[self.derived, rows]))
        return np.where(solved, far, draws)


@dataclass(frozen=True)
class Derived:
    """Passive imputation: the column is computed from the present values of others."""

    expression: Expression

    def draw(
        self, model: Conditional, chains: Chains, target: Variable, rows: Indices, uniforms: Matrix
    ) -> Matrix:
        return evaluate(self.expression, chains, rows)
