"""Running a plan's chains, and keeping only the cells that they imputed."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.means import renumbered
from gapfit.imputation.limits.within import for_followers
from gapfit.imputation.plan import ImputationPlan
from gapfit.imputation.steps import Draw, redraw, run_schedule
from gapfit.notices import Log
from gapfit.numerics.chains import means_and_spreads
from gapfit.seeds import generator
from gapfit.user_code import noting_warnings, seeding_numpy
from gapfit.workers import Workers, even_batches

_SECONDS_PER_CELL = 2e-8  # about, in each iteration of a chain


@dataclass(frozen=True)
class Draws:
    """By the index of each incomplete column."""

    rows: dict[int, Indices]
    values: dict[int, Matrix]  # (imputations, gaps); NaN where the column does not apply
    trace: dict[int, Cube]  # (imputations, iterations, the mean and standard deviation)


def run_chains(plan: ImputationPlan, workers: Workers, log: Log) -> Draws:
    m, iterations = plan.options.m, plan.options.iterations
    rows = {index: np.isnan(plan.table.values[index]).nonzero()[0] for index in plan.order}
    values = {index: np.empty((m, gaps.size)) for index, gaps in rows.items()}
    trace = {index: np.empty((m, iterations, 2)) for index in rows}
    sizes, first = even_batches(m, plan.sampler.batch_sizes(m)[0]), 0
    threaded = plan.runs_in_threads
    task = partial(_run_batch if threaded else _run_users_batch, plan, sizes)
    cells = plan.table.values.size
    seconds = _SECONDS_PER_CELL * cells * iterations * sizes[0] if threaded else 1.0
    batches = workers.run(task, len(sizes), seconds, threaded, "Imputing", cells)
    with closing(batches):
        for size, (batch, notices) in zip(sizes, batches, strict=True):
            for index in rows:
                values[index][first : first + size] = batch.values[index]
                trace[index][first : first + size] = batch.trace[index]
            first += size
            log.extend(notices)
    return Draws(rows, values, trace)


def _run_users_batch(plan: ImputationPlan, sizes: list[int], number: int) -> tuple[Draws, Log]:
    log = Log()
    rng = generator(plan.options.seed, number, 3)
    with noting_warnings("Your imputation method", log), seeding_numpy(rng, runs_in_threads=False):
        return _run_batch(plan, sizes, number)[0], log


def _run_batch(plan: ImputationPlan, sizes: list[int], number: int) -> tuple[Draws, Log]:
    sampler, options, count = plan.sampler, plan.options, sizes[number]
    visits = [sampler.variables[index] for index in plan.order]
    # Each column has its own stream, and ignored rows another, so that they change nothing.
    streams = [generator(options.seed, number, 0, index) for index in range(len(sampler.variables))]
    chains = sampler.start(count)
    followers = None
    if plan.ignored.any():
        followers = _followers(plan, chains)
        their_stream = generator(options.seed, number, 1)
    trace = {index: np.empty((count, options.iterations, 2)) for index in plan.order}
    last: dict[int, Draw] = {}
    steps = sampler.schedule(chains, visits, options.iterations, streams, followed=bool(followers))
    for step, draw in run_schedule(chains, steps):
        index = step.target
        if followers:
            theirs = for_followers(draw, chains, step, followers, their_stream)
            redraw(followers, index, followers.missing[index], theirs, their_stream)
        if step.iteration:
            drawn = chains if step.rows.size or not followers else followers
            trace[index][:, step.iteration - 1] = means_and_spreads(drawn.draws[index])
        if step.iteration == options.iterations and plan.shifts.shifts:
            last[index] = draw

    values = {}
    shift_seeds = generator(options.seed, number, 2).integers(2**63, size=2).tolist()
    for part, seed in zip((chains, followers), shift_seeds, strict=True):
        if part and last:
            plan.shifts.apply(part, last, seed)
    for index in plan.order:
        is_ignored = plan.ignored[np.isnan(plan.table.values[index])]
        values[index] = np.empty((count, is_ignored.size))
        for part, mine in ((chains, ~is_ignored), (followers, is_ignored)):
            if part and mine.any():
                values[index][:, mine] = part.draws[index]
    return Draws({}, values, trace), Log()


def _followers(plan: ImputationPlan, leaders: Chains) -> Chains:
    """The ignored rows. Their clusters are numbered after those of the other rows."""
    values, clusters = np.ascontiguousarray(plan.table.values[:, plan.ignored]), None
    if plan.clusters is not None:
        ignored_last = np.argsort(plan.ignored, kind="stable")
        clusters = renumbered(plan.clusters[ignored_last])[-values.shape[1] :]
    return Chains(leaders.variables, values, leaders.count, clusters, leaders.spare.size, leaders)
