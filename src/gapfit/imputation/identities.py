"""Drawing the sources of a derived value that is known, such as the parts of a known total.

Chained equations then run on other coordinates. The last missing source of a row is solved for, so
the derived value takes its place among the predictors of the others, and their draws must leave the
last one a possible value. Drawing them without the derived value would put all the slack into the
last source, and tie it to the derived value where the data do not.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.data.expressions import Expression, Lookup
from gapfit.imputation.chains import Chains
from gapfit.imputation.methods.linear import regress
from gapfit.imputation.methods.protocol import Training
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.numerics.matching import match_by_rank, rank_donors

_EXACT = 1e-9  # relative to the derived value


def solve(
    expression: Expression, lookup: Lookup, target: int, wanted: Matrix, scale: float
) -> Matrix:
    """The target's values nearest to its present ones that give the wanted result, or else NaN."""
    sources = {index: lookup(index) for index in expression.column_indices}
    start = sources[target]

    def excess(values: Matrix) -> Matrix:
        return expression((sources | {target: values}).__getitem__) - wanted

    # Widen a bracket around the start until it holds a root, and then halve it.
    at_start, far = np.sign(excess(start)), np.full(start.shape, np.nan)
    for step in scale * 1.3 ** np.arange(-12, 16):
        for end in (start - step, start + step):
            crosses = np.isnan(far) & (np.sign(excess(end)) * at_start <= 0)
            far[crosses] = end[crosses]
        if not np.isnan(far).any():
            break
    near = start
    for _ in range(52):
        middle = (near + far) / 2
        same_side = np.sign(excess(middle)) == at_start
        near, far = np.where(same_side, middle, near), np.where(same_side, far, middle)
    # Counts come out whole, and none is a hair below zero.
    far = np.where(np.abs(far - np.rint(far)) <= _EXACT * scale, np.rint(far) + 0.0, far)
    return np.where(np.abs(excess(far)) <= _EXACT * (1 + np.abs(wanted)), far, np.nan)


def pull(derived: Vector, source: Vector) -> float:
    """How closely a source follows a derived value. The closest is the best one to solve for."""
    pair = np.array([derived, source])
    pair = pair[:, ~np.isnan(pair).any(axis=0)]
    if pair.shape[1] < 3 or not np.ptp(pair, axis=1).all():
        return 0.0
    return abs(float(np.corrcoef(pair)[0, 1]))


class Identity(NamedTuple):
    """A derived column, as one of its sources meets it."""

    derived: int
    expression: Expression
    target: int
    later: Sequence[int]  # the incomplete sources that are visited after the target

    def last_source(self, values: Matrix, rows: Indices) -> Indices:
        """For each of the target's gaps, the source to solve for, or -1 if nothing is known."""
        last = np.full(rows.size, self.target)
        for index in self.later:
            last[np.isnan(values[index, rows])] = index
        return np.where(np.isnan(values[self.derived, rows]), -1, last)


@dataclass(frozen=True)
class Solves:
    """Where a derived value was observed, the last of its sources to be drawn is solved for."""

    identity: Identity
    bounds: tuple[float, float]  # which hold even if the observed values leave no room in them

    def draw(self, model: Draw, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        derived, expression, target, _ = self.identity
        draws = model(chains, rows, uniforms)
        if (mine := self.identity.last_source(chains.values, rows) == target).any():
            solved = solve(
                expression,
                lambda i: draws[:, mine] if i == target else chains.current(i, rows[mine]),
                target,
                chains.values[derived, rows[mine]],
                chains.variables[target].scale,
            )
            draws[:, mine] = np.where(np.isnan(solved), draws[:, mine], solved.clip(*self.bounds))
        return draws


@dataclass(frozen=True)
class LeavesRoom:
    """For `Rejection`: a draw must let the sources still to come reach the derived value."""

    identity: Identity
    extremes: Mapping[int, Vector]  # of each later source: the ends of its range, or all its levels

    def chance(self, chains: Chains, rows: Indices, draws: Matrix) -> Matrix:
        derived, expression, target, later = self.identity
        sources = {index: chains.current(index, rows) for index in expression.column_indices}
        sources[target] = draws
        gaps = {index: np.isnan(chains.values[index, rows]) for index in later}
        wanted = chains.values[derived, rows]
        slack = _EXACT * (1 + np.abs(wanted))
        too_high = self._furthest(sources, gaps, -1) > wanted + slack
        too_low = self._furthest(sources, gaps, 1) < wanted - slack
        if chains.variables[target].column.levels:
            return ~(too_high | too_low)
        is_solved = self.identity.last_source(chains.values, rows) == target
        return is_solved | ~(too_high | too_low)

    def _furthest(self, given: dict[int, Matrix], gaps: dict[int, Mask], sign: int) -> Matrix:
        """The greatest or least result, if the formula runs one way in each source."""
        expression = self.identity.expression
        sources = given | {
            index: np.where(gap, self.extremes[index][-1], given[index])
            for index, gap in gaps.items()
        }
        best = expression(sources.__getitem__)
        for index, gap in gaps.items():
            for option in self.extremes[index]:
                tried = np.where(gap, option, sources[index])
                result = expression((sources | {index: tried}).__getitem__)
                better = np.isnan(best) | (sign * result > sign * best)
                sources[index] = np.where(better, tried, sources[index])
                best = np.where(better, result, best)
        return best


@dataclass(frozen=True)
class BootstrapMatching:
    """Predictive mean matching for a column that its predictors may say nothing of.

    A source that is drawn is the one least related to the derived value. Type 1 matching would
    then send most gaps to the few donors at the ends of the predictions. So donors and gaps are
    predicted alike, and a bootstrap of the donors supplies the variance between imputations.
    """

    donors: int

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> "_Matched":
        x, target, predictors, _ = data
        drawn, ranked = regress(data, rng)[1], []
        for chain in range(len(x)):
            own = slice(chain, chain + 1)
            picks = rng.integers(target.observed.size, size=target.observed.size)
            rows, values = target.observed[picks], target.values[picks]
            ranked.append(rank_donors(x[own], predictors, drawn[own], rows, values))
        means, values = map(np.concatenate, zip(*ranked, strict=True))
        return _Matched(predictors, drawn, means, values, 2 * self.donors)  # since some are copies


class _Matched(NamedTuple):
    predictors: Indices
    beta: Matrix
    means: Matrix
    values: Matrix
    donors: int

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        predictors, beta, means, values, donors = self
        return match_by_rank(x, predictors, beta, rows, uniforms, means, values, donors)


@dataclass(frozen=True)
class GivenDerived(ColumnModel):
    """A column's own model, except in rows where a later source will be solved for."""

    own: ColumnModel
    plain: ColumnModel  # its method alone
    identity: Identity
    displaced: Mapping[int, Indices]  # for each later source, the slots that follow from it
    is_always_derived: bool  # the derived column applies in every row

    def fit(self, chains: Chains, step: Step) -> Draw:
        derived, expression, target, _ = self.identity
        if self.is_always_derived and (gaps := chains.missing[derived]).size:
            # Some of its sources have been drawn again since it was computed.
            chains.store(derived, gaps, chains.evaluate(expression, gaps))
        own = self.own.fit(chains, step)
        resumable = chains.fits.pop(target, None)
        given = {}
        for source, displaced in self.displaced.items():
            kept = np.setdiff1d(step.predictors, displaced)
            slots = np.union1d(kept, chains.variables[derived].slots).astype(np.int64)
            given[source] = self.plain.fit(chains, step._replace(predictors=slots))
            chains.fits.pop(target, None)
        if resumable is not None:
            chains.fits[target] = resumable

        def draw(state: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
            draws = own(state, rows, uniforms)
            last = self.identity.last_source(state.values, rows)
            for source, model in given.items():
                if (mine := last == source).any():
                    draws[:, mine] = model(state, rows[mine], uniforms.compress(mine, axis=1))
            return draws

        return draw
