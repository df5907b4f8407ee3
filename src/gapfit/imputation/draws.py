"""Running a plan's chains, and keeping only the cells that they imputed."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.chains import Chains, Variable
from gapfit.imputation.methods import Conditional
from gapfit.imputation.plan import Plan
from gapfit.imputation.sampler import redraw
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.user_code import noting_warnings
from gapfit.workers import Workers


@dataclass(frozen=True)
class Draws:
    """By the place of each incomplete column."""

    rows: dict[int, Indices]
    values: dict[int, Matrix]  # (imputations, gaps); NaN where the column does not apply
    trace: dict[int, Cube]  # (imputations, iterations, the mean and standard deviation)


def run_chains(plan: Plan, workers: Workers, log: Log) -> Draws:
    m, iterations = plan.options.m, plan.options.iterations
    rows = {place: np.isnan(plan.table.values[place]).nonzero()[0] for place in plan.order}
    values = {place: np.empty((m, gaps.size)) for place, gaps in rows.items()}
    trace = {place: np.empty((m, iterations, 2)) for place in rows}
    sizes, first = plan.sampler.batch_sizes(m), 0
    task = partial(_run_batch if plan.built_in else _run_users_batch, plan, sizes)
    batches = workers.run(task, len(sizes), 1.0, plan.built_in, "Imputing", plan.table.values.size)
    with closing(batches):
        for size, (batch, notices) in zip(sizes, batches, strict=True):
            for place in rows:
                values[place][first : first + size] = batch.values[place]
                trace[place][first : first + size] = batch.trace[place]
            first += size
            log.extend(notices)
    return Draws(rows, values, trace)


def _run_users_batch(plan: Plan, sizes: list[int], number: int) -> tuple[Draws, Log]:
    log = Log()
    with noting_warnings("Your imputation method", log):
        return _run_batch(plan, sizes, number)[0], log


def _run_batch(plan: Plan, sizes: list[int], number: int) -> tuple[Draws, Log]:
    sampler, options, count = plan.sampler, plan.options, sizes[number]
    visits = [sampler.variables[place] for place in plan.order]
    # Each column has its own stream, and ignored rows another, so that they change nothing.
    streams = [generator(options.seed, number, 0, place) for place in range(len(sampler.variables))]
    chains, followers = Chains(sampler.variables, sampler.values, count), None
    if plan.ignored.any():
        ignored = np.ascontiguousarray(plan.table.values[:, plan.ignored])
        followers, their_stream = (
            Chains(sampler.variables, ignored, count),
            generator(options.seed, number, 1),
        )
    trace = {place: np.empty((count, options.iterations, 2)) for place in plan.order}
    last: dict[int, tuple[Variable, Conditional]] = {}
    steps = (sampler.lead if followers else sampler.run)(
        chains, visits, options.iterations, streams
    )
    for iteration, variable, model in steps:
        place = variable.place
        if followers:
            redraw(followers, variable, model, their_stream)
        if iteration:
            drawn = chains if chains.missing[place].size or not followers else followers
            trace[place][:, iteration - 1] = _mean_and_spread(drawn.draws[place])
        if iteration == options.iterations and plan.shifts.shifts:
            last[place] = variable, model

    values = {}
    shift_seeds = generator(options.seed, number, 2).integers(2**63, size=2).tolist()
    for part, seed in zip((chains, followers), shift_seeds, strict=True):
        if part and last:
            plan.shifts.apply(part, list(last.values()), seed)
    for place in plan.order:
        is_ignored = plan.ignored[np.isnan(plan.table.values[place])]
        values[place] = np.empty((count, is_ignored.size))
        for part, mine in ((chains, ~is_ignored), (followers, is_ignored)):
            if part and mine.any():
                values[place][:, mine] = part.draws[place]
    return Draws({}, values, trace), Log()


def _mean_and_spread(draws: Matrix) -> Matrix:
    with np.errstate(all="ignore"):
        applies = ~np.isnan(draws)
        count = applies.sum(axis=1)
        mean = draws.sum(axis=1, where=applies) / count
        squares = np.square(draws - mean[:, None]).sum(axis=1, where=applies)
        return np.stack([mean, np.sqrt(squares / np.where(count > 1, count - 1, np.nan))], axis=1)
