"""Keeping censored values within their limits, whatever else acts on a column's draws."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.limits import ends_of, is_censored, limits_of
from gapfit.imputation.chains import Chains
from gapfit.imputation.limits.censored import CensoredNormal
from gapfit.imputation.rules import Derived
from gapfit.imputation.steps import Draw, Step


@dataclass(frozen=True)
class WithinLimits:
    """A column's last rule. A limit was observed, so no bound or identity overrules it."""

    column: CensoredNormal

    def draw(self, model: Draw, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        given = chains.values[self.column.variable.column_index, rows]
        low, high, _ = self.column.possible(given)
        draws = model(chains, rows, uniforms)
        return np.where(is_censored(given), np.clip(draws, low, high), draws)


def _clipped(target: int, draw: Draw, state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
    return draw(state, rows, uniforms).clip(*ends_of(state.values[target, rows]))


def for_followers(
    draw: Draw, chains: Chains, step: Step, followers: Chains, rng: np.random.Generator
) -> Draw:
    """A step's draw, for rows that follow the chains and may be the only ones with limits.

    Any further model is drawn from `rng`, so that the chains and the plain gaps stay as they were.
    """
    if not is_censored(followers.values[step.target]).any():
        return draw
    if any(isinstance(rule, Derived) for rule in step.rules):  # its sources keep to the limit
        return partial(_clipped, step.target, draw)
    own, predictors = chains.values[step.target], step.predictors
    has_above, has_below = (bool(np.isfinite(limits).any()) for limits in limits_of(own))
    if predictors is None:  # a start, which no model gave
        predictors, has_above, has_below = np.zeros(1, np.int64), False, False

    def unserved(given: Vector) -> Mask:
        above, below = limits_of(given)
        return (np.isfinite(above) & (not has_above)) | (np.isfinite(below) & (not has_below))

    if not unserved(followers.values[step.target]).any():
        return draw
    model = CensoredNormal(chains.variables[step.target], own, any_limit=True)
    within = model.fit_aside(chains, step._replace(rng=rng, predictors=predictors))

    def either(state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        draws, mine = draw(state, rows, uniforms), unserved(state.values[step.target, rows])
        draws[:, mine] = within(state, rows[mine], uniforms[:, mine])
        return draws

    return either
