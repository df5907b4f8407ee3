"""Drawing a patient's missing values where `completion` has no closed form.

A value beyond a detection limit has none, nor has a missing factor of a square or product that
bears on a known value. Such columns are given evenly spread proposals, each column conditional on
those before it, as in the GHK simulator. A proposal is weighted by the chance of what else is
known, and the draws are picked by weight. The other gaps are then normal, given those.
"""

import math

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, inline, kernel
from gapfit.numerics.completion import (
    MOST_CANDIDATES,
    level_of,
    list_candidates,
    stratified_counts,
    values_at,
)
from gapfit.numerics.elementary import log
from gapfit.numerics.linalg import add_scaled, cholesky, copy, dot, fill, gather, solve_lower

_PROPOSALS_PER_DRAW = 4
_FEWEST_PROPOSALS = 256
_FARTHEST = 30.0  # standard deviations, beyond which a tail's chance would underflow

# The order in which a patient's columns are taken. A bent one waits for its factors.
_KNOWN, _PROPOSED, _KNOWN_BENT, _CENSORED_BENT, _FREE = range(5)


@inline
def _normal_quantile(chance: float) -> float:
    """Hastings' approximation, which is within 0.0005."""
    tail = chance if chance < 0.5 else 1.0 - chance
    t = math.sqrt(-2.0 * log(tail if tail > 1e-300 else 1e-300))
    above = 2.515517 + t * (0.802853 + t * 0.010328)
    size = t - above / (1.0 + t * (1.432788 + t * (0.189269 + t * 0.001308)))
    return -size if chance < 0.5 else size


@helper
def _score_of_limit(limit: float, side: float, quantiles: Vector, grid: Vector) -> float:
    """Where the quantiles cross a limit. `side` is 1 for a value below it, and -1 for one above.

    A value beyond all the quantiles counts as one of the outermost patients.
    """
    step = int(side)
    outermost = 0 if side > 0.0 else grid.size - 1
    g = outermost
    for _ in range(grid.size - 1):
        here, inner = quantiles[g], quantiles[g + step]
        if inner != quantiles[outermost] and side * inner > side * limit:
            share = (limit - here) / (inner - here)
            return grid[g] + (share if share > 0.0 else 0.0) * (grid[g + step] - grid[g])
        g += step
    return side * np.inf


@helper
def _propose_within(
    bound: float, side: float, means: Vector, spread: float, shocks: Vector, log_weights: Vector
) -> None:
    """Turn uniform `shocks` into normals that keep to a bound, and weight each by its chance."""
    last, chance, log_chance = np.nan, 1.0, 0.0
    for i in range(shocks.size):
        if means[i] != last:
            last = means[i]
            room = side * (bound - last) / spread
            chance = 0.5 * math.erfc(-(room if room > -_FARTHEST else -_FARTHEST) * 0.5**0.5)
            log_chance = math.log(chance)
        shocks[i] *= chance
        log_weights[i] += log_chance
    for i in range(shocks.size):
        shocks[i] = side * _normal_quantile(shocks[i])


@helper
def _add_bends(slopes: Vector, factor_values: Matrix, means: Vector) -> None:
    for term in range(slopes.size):
        if slopes[term] != 0.0:
            first, second = factor_values[2 * term], factor_values[2 * term + 1]
            for i in range(means.size):
                means[i] += slopes[term] * first[i] * second[i]


@helper
def _add_tilts(
    tilts: Matrix, candidate: Vector, factor_values: Matrix, first: int, log_weights: Vector
) -> None:
    """To the proposals from `first` on, which share their candidate."""
    for term in range(len(tilts)):
        tilt = dot(tilts[term], candidate)
        left, right = factor_values[2 * term][first:], factor_values[2 * term + 1][first:]
        for i in range(log_weights.size if tilt != 0.0 else 0):
            log_weights[i] += tilt * left[i] * right[i]


@helper
def _keep(picks: Indices, table: Matrix, spare: Vector) -> None:
    for row in range(len(table)):
        gather(table[row], picks, spare)
        copy(spare[: picks.size], table[row])


@kernel
def draw_weighted_completions(
    values: Matrix,
    z: Matrix,
    low: Matrix,
    high: Matrix,
    categorical: Indices,
    levels: Indices,
    logits: Matrix,
    continuous: Indices,
    means: Matrix,
    covariance: Matrix,
    quantiles: Matrix,
    score_tables: Matrix,
    grid: Vector,
    normals: Matrix,
    factors: Indices,
    factor_columns: Indices,
    floors: Vector,
    slopes: Matrix,
    tilts: Matrix,
) -> Cube:
    """Equally weighted completions of each row, shaped (columns, rows, draws).

    A continuous column's draws lie from `low` to `high`, of which at most one is finite.
    """
    columns, rows = values.shape
    size, known = means.shape
    draws = normals.shape[1]
    most = draws * _PROPOSALS_PER_DRAW
    most = most if most > _FEWEST_PROPOSALS else _FEWEST_PROPOSALS
    out = np.empty((columns, rows, draws))
    widest = levels[0] if levels.size else 1
    store, work = np.empty((2, MOST_CANDIDATES, known)), np.empty((3, MOST_CANDIDATES * widest))
    candidates, weights, counts = store[0], work[0], work[2]
    patient, shifts = np.empty(columns), np.empty(size)
    order, stages = np.empty(size, np.int64), np.empty(size, np.int64)
    root, residuals = np.empty((size, size)), np.empty((MOST_CANDIDATES, size))
    # What each proposal has: its candidate, its factors, and its scores in `order`. A score holds
    # its conditional mean until it is drawn.
    state = np.empty((1 + factors.size + size, most))
    owners, factor_values, scores = state[0], state[1 : 1 + factors.size], state[1 + factors.size :]
    spare, shocks, log_weights = np.empty(most), np.empty(most), np.empty(most)
    picks = np.empty(draws, np.int64)
    fill(owners, 0.0)  # weights that overflow pick nothing, and these two are indices
    for d in range(draws):
        picks[d] = d
    for row in range(rows):
        for j in range(columns):
            patient[j] = values[j, row]
            fill(out[j, row], patient[j])

        lacks_factor = lacks_tilt = False
        for f in range(factors.size):
            column = factor_columns[f]
            if column >= 0 and patient[column] != patient[column]:
                lacks_factor = True
                lacks_tilt = lacks_tilt or dot(tilts[f // 2], tilts[f // 2]) > 0.0
        needs_weights = lacks_tilt
        for j in range(size):
            is_bent = dot(slopes[j], slopes[j]) > 0.0
            if patient[continuous[j]] == patient[continuous[j]]:
                stages[j] = _KNOWN_BENT if is_bent and lacks_factor else _KNOWN
                needs_weights = needs_weights or stages[j] == _KNOWN_BENT
            elif low[j, row] > -np.inf or high[j, row] < np.inf:
                stages[j] = _CENSORED_BENT if is_bent else _PROPOSED
                needs_weights = True
            else:
                stages[j] = _FREE
                for factor in factors:
                    stages[j] = _PROPOSED if factor == known + j else stages[j]
        placed = seen = weighed = 0
        for stage in range(_FREE + 1):
            for j in range(size):
                if stages[j] == stage:
                    order[placed] = j
                    placed += 1
            seen = placed if stage == _KNOWN else seen
            weighed = placed if stage == _KNOWN or (needs_weights and stage < _FREE) else weighed
        for a in range(size):
            for b in range(a + 1):
                root[a, b] = covariance[order[a], order[b]]
        cholesky(root)

        count = list_candidates(patient, categorical, levels, logits, store, work)
        weights_are_equal = weighed == seen + 1 and count == 1 and not lacks_tilt
        proposals = draws if weighed == seen or weights_are_equal else most
        for f in range(factors.size):
            value = candidates[0, factors[f]] if factors[f] < known else z[factors[f] - known, row]
            fill(factor_values[f][:proposals], value if value > floors[f] else floors[f])
        for a in range(seen):
            shifts[a] = 0.0
            _add_bends(slopes[order[a]], factor_values, shifts[a : a + 1])
        for c in range(count):
            residual = residuals[c][:seen]
            for a in range(seen):
                residual[a] = z[order[a], row] - shifts[a] - dot(candidates[c], means[order[a]])
            solve_lower(root, residual)
            weights[c] -= 0.5 * dot(residual, residual)
            if not lacks_tilt:
                _add_tilts(tilts, candidates[c], factor_values, 0, weights[c : c + 1])
        stratified_counts(weights[:count], proposals, levels.size + 1, counts)

        start = 0
        for c in range(count):
            stop = start + int(counts[c])
            for i in range(start, stop):
                owners[i] = c
                shocks[i] = (i - start + 0.5) / (stop - start)
            for f in range(factors.size):
                if factors[f] < known:
                    value = candidates[c, factors[f]]
                    fill(factor_values[f][start:stop], value if value > floors[f] else floors[f])
            for a in range(seen, size):
                mean = dot(candidates[c], means[order[a]]) + dot(residuals[c][:seen], root[a])
                fill(scores[a][start:stop], mean)
            start = stop

        fill(log_weights[:proposals], 0.0)
        for a in range(seen, size):
            j, spread = order[a], root[a, a] if root[a, a] > 1e-9 else 1e-9
            own, shock = scores[a][:proposals], shocks[:proposals]
            _add_bends(slopes[j], factor_values, own)
            if a >= weighed:
                copy(normals[a - weighed], shock)
            elif stages[j] == _KNOWN_BENT:
                for i in range(proposals):
                    shock[i] = (z[j, row] - own[i]) / spread
                    log_weights[i] -= 0.5 * shock[i] * shock[i]
            else:
                if a > seen:  # multiples of an irrational number fill the further dimensions
                    step = 2.0 ** ((a - seen) / (weighed - seen))
                    for i in range(proposals):
                        shock[i] = (i + 0.5) * step - np.floor((i + 0.5) * step)
                side = -1.0 if low[j, row] > -np.inf else 1.0
                limit = low[j, row] if side < 0.0 else high[j, row]
                bound = _score_of_limit(limit, side, quantiles[j], grid)
                _propose_within(bound, side, own, spread, shock, log_weights)
            for b in range(a, size):
                add_scaled(shock, root[b, a], scores[b])
            for f in range(factors.size):
                if factors[f] == known + j:
                    least, greatest = score_tables[j, 0], score_tables[j, grid.size - 1]
                    least = least if least > floors[f] else floors[f]
                    for i in range(proposals):
                        score = own[i] if own[i] > least else least
                        factor_values[f, i] = score if score < greatest else greatest
            if a == weighed - 1 and proposals > draws:
                start = 0
                for c in range(count if lacks_tilt else 0):
                    stop = start + int(counts[c])
                    _add_tilts(tilts, candidates[c], factor_values, start, log_weights[start:stop])
                    start = stop
                stratified_counts(log_weights[:proposals], draws, levels.size + 2, spare)
                d = 0
                for i in range(proposals):
                    for _ in range(int(spare[i])):
                        picks[d] = i
                        d += 1
                _keep(picks, state[: 1 + factors.size], spare)
                _keep(picks, scores[seen:], spare)
                proposals = draws

        first = 1
        for k in range(categorical.size):
            if patient[categorical[k]] != patient[categorical[k]]:
                result = out[categorical[k], row]
                for d in range(draws):
                    result[d] = level_of(candidates[int(owners[d])], first, levels[k])
            first += levels[k] - 1
        for a in range(seen, size):
            j = order[a]
            if stages[j] != _KNOWN_BENT:
                result = out[continuous[j], row]
                values_at(scores[a], grid, quantiles[j], result)
                for d in range(draws):
                    value = result[d] if result[d] > low[j, row] else low[j, row]
                    result[d] = value if value < high[j, row] else high[j, row]
    return out
