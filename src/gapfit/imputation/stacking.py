"""Imputing new rows under the development data, without their informing any model.

Because new rows inform nothing, the development chains are the same whoever is stacked under
them, and the new rows need only follow their models. All new rows share their random numbers, and
each column has a stream of its own, so a row's imputations do not depend on the other rows.
"""

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.data.patterns import incomplete_columns
from gapfit.imputation.chains import Chains
from gapfit.imputation.limits.within import for_followers
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.steps import run_schedule

_CELLS_PER_BATCH = 1 << 19  # each batch has its own streams, so stored predictions rest on this


def impute_stacked(
    sampler: Sampler, new: Matrix, m: int, iterations: int, copies: int, seed: int
) -> Cube:
    """Completions of new rows, `copies` from each of m chains, shaped (columns, rows, draws)."""
    columns, rows = new.shape
    stacked, needed = np.repeat(new, copies, axis=1), incomplete_columns(new)
    visits = [v for v in sampler.variables if v.left_out.size or needed[v.column_index]]
    shared = _stratified_uniforms(columns * (iterations + 2), m * copies, seed)
    shared = shared.reshape(columns, iterations + 2, m, copies)
    batches, first = [], 0
    for count in sampler.batch_sizes(m, _CELLS_PER_BATCH):
        development = Chains(sampler.variables, sampler.values, count)
        followers = Chains(sampler.variables, stacked, count)
        streams = [np.random.default_rng([seed, 1, first, index]) for index in range(columns)]
        aside = [np.random.default_rng([seed, 3, first, index]) for index in range(columns)]
        numbers = [iter(column[:, first : first + count]) for column in shared]
        steps = sampler.schedule(development, visits, iterations, streams, followed=True)
        for step, draw in run_schedule(development, steps):
            if (gaps := followers.missing[step.target]).size:
                uniforms = np.tile(next(numbers[step.target]), gaps.size // copies)
                theirs = for_followers(draw, development, step, followers, aside[step.target])
                followers.store(step.target, gaps, theirs(followers, gaps, uniforms))
        completed = followers.completed().reshape(columns, count, rows, copies)
        batches.append(completed.transpose(0, 2, 1, 3).reshape(columns, rows, -1))
        first += count
    return np.concatenate(batches, axis=2)


def _stratified_uniforms(steps: int, draws: int, seed: int) -> Matrix:
    """For each step, one number from each of `draws` equal slices of (0, 1), shuffled."""
    rng = np.random.default_rng([seed, 0])
    return rng.permuted((np.arange(draws) + rng.random((steps, draws))) / draws, axis=1)
