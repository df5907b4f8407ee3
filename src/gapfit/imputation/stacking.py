"""Imputing new rows under the development data, without their informing any model.

Because new rows inform nothing, the development chains are the same whoever is stacked under
them, and the new rows need only follow their models. All new rows share their random numbers, and
each column has a stream of its own, so a row's imputations do not depend on the other rows.
"""

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.imputation.chains import Chains
from gapfit.imputation.sampler import Sampler


def impute_stacked(
    sampler: Sampler, new: Matrix, m: int, iterations: int, copies: int, seed: int
) -> Cube:
    """Completions of new rows, `copies` from each of m chains, shaped (columns, rows, draws)."""
    columns, rows = new.shape
    stacked = np.repeat(new, copies, axis=1)
    needed = np.isnan(new).any(axis=1)
    visits = [v for v in sampler.variables if v.missing.size or needed[v.place]]
    shared = _stratified_uniforms(columns * (iterations + 2), m * copies, seed)
    shared = shared.reshape(columns, iterations + 2, m, copies)
    batches, first = [], 0
    for count in sampler.batch_sizes(m):
        development = Chains(sampler.variables, sampler.values, count)
        followers = Chains(sampler.variables, stacked, count)
        numbers = [iter(column[:, first : first + count]) for column in shared]

        def uniforms(place: int, numbers=numbers, gaps=followers.missing) -> Matrix:  # type: ignore[no-untyped-def]
            return np.tile(next(numbers[place]), gaps[place].size // copies)

        for variable in visits:
            if needed[variable.place]:
                known = np.sort(variable.values) if variable.values.size else [variable.column.low]
                picks = (uniforms(variable.place) * len(known)).astype(np.int64)
                followers.store(variable, np.take(known, picks))
        streams = [np.random.default_rng([seed, 1, first, place]) for place in range(columns)]
        for variable, model in sampler.run(development, visits, iterations, streams):
            if needed[variable.place]:
                gaps = followers.missing[variable.place]
                followers.store(variable, model.draw(followers, gaps, uniforms(variable.place)))
        completed = followers.completed().reshape(columns, count, rows, copies)
        batches.append(completed.transpose(0, 2, 1, 3).reshape(columns, rows, -1))
        first += count
    return np.concatenate(batches, axis=2)


def _stratified_uniforms(steps: int, draws: int, seed: int) -> Matrix:
    """For each step, one number from each of `draws` equal slices of (0, 1), shuffled."""
    rng = np.random.default_rng([seed, 0])
    return rng.permuted((np.arange(draws) + rng.random((steps, draws))) / draws, axis=1)
