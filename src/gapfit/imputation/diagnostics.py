"""Whether the chains have settled, and whether what they imputed is believable."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.limits import is_censored
from gapfit.imputation.draws import Draws
from gapfit.imputation.limits.censored import METHOD_NAME
from gapfit.imputation.plan import ImputationPlan
from gapfit.imputation.rules import differs
from gapfit.notices import Log

# Chains of ten iterations give 1.1 from autocorrelation alone, so the usual limits do not apply.
UNSETTLED = 1.3
_POINTS = 200


def r_hat(trace: Cube) -> Vector:
    """Gelman and Rubin's ratio for the mean and the spread, from (chains, iterations, 2)."""
    chains, iterations, _ = trace.shape
    if chains < 2 or iterations < 2:
        return np.full(2, np.nan)
    with np.errstate(all="ignore"):
        within = trace.var(axis=1, ddof=1).mean(axis=0)
        between = trace.mean(axis=1).var(axis=0, ddof=1)
        constant = np.sqrt(within + between) <= 1e-12 * np.abs(trace).mean(axis=(0, 1))
        ratio = np.sqrt((iterations - 1) / iterations + between / within)
    return np.where(constant, np.nan, ratio)


def advised_m(plan: ImputationPlan, draws: Draws) -> int:
    """One for each percent of rows with an imputed value (White, Royston and Wood 2011)."""
    imputed = np.zeros(plan.ignored.size, bool)
    for index, rows in draws.rows.items():
        if index not in plan.dependencies.derived:
            imputed[rows[~np.isnan(draws.values[index]).all(axis=0)]] = True
    return max(5, math.ceil(100 * imputed.mean()))


def summarise(plan: ImputationPlan, draws: Draws) -> pd.DataFrame:
    rows = [
        (
            plan.table.columns[p].kind,
            _method_name(plan, p),
            draws.rows[p].size,
            *r_hat(draws.trace[p]),
        )
        for p in plan.order
    ]
    names = pd.Index([plan.table.names[index] for index in plan.order], name="column")
    return pd.DataFrame(rows, names, ["type", "method", "gaps", "r_hat", "r_hat_spread"])


def _method_name(plan: ImputationPlan, index: int) -> str:
    has_limits = is_censored(plan.table.values[index, ~plan.ignored]).any()
    is_drawn = index not in plan.dependencies.derived
    return METHOD_NAME if has_limits and is_drawn else plan.method_names[index]


def note_problems(plan: ImputationPlan, draws: Draws, log: Log) -> None:
    for index, trace in draws.trace.items():
        if trace.shape[1] >= 5 and r_hat(trace)[0] > UNSETTLED:
            message = (
                f"The chains for {{}} have not mixed (R-hat over {UNSETTLED}); raise iterations."
            )
            log.add("not-mixed", message, [plan.table.names[index]])
    for index, expression in plan.dependencies.derived.items():
        # The first imputation is enough to show whether the identity can hold.
        def first(source: int) -> Vector:
            values = plan.table.values[source].copy()
            if source in draws.rows:
                values[draws.rows[source]] = draws.values[source][0]
            return values

        derived = first(index)
        if differs(expression(first), derived).any():
            message = "Some observed values of {} are over 1% from its formula, and were kept."
            log.add("derived-differs", message, [plan.table.names[index]])
        if np.isnan(derived).any() and not plan.dependencies.applies:
            message = "The formula for {} is undefined in some rows, which stay blank; set bounds=."
            log.add("derived-undefined", message, [plan.table.names[index]])


class ObservedAndImputed(NamedTuple):
    """Observed against imputed values of one column, along some points."""

    points: Vector
    observed: Vector
    imputed: Matrix  # a row for each imputation


def _samples(plan: ImputationPlan, draws: Draws, index: int) -> tuple[Vector, list[Vector]]:
    """Censored cells count as observed, at their first draws, unless they are the only gaps."""
    known, imputed = plan.table.values[index], draws.values[index]
    observed, censored = known[~np.isnan(known)], is_censored(known[draws.rows[index]])
    if not censored.all():  # a plain gap may fall on either side of a limit, so both must show
        observed = np.concatenate([observed, imputed[0, censored]])
        imputed = imputed[:, ~censored]
    return observed, [row[~np.isnan(row)] for row in imputed]


def densities(plan: ImputationPlan, draws: Draws, index: int) -> ObservedAndImputed:
    """Binned kernel estimates, with one bandwidth so that their shapes can be compared."""
    known, imputed = _samples(plan, draws, index)
    pooled = np.concatenate([known, *imputed])
    low, high = np.quantile(pooled, [0.001, 0.999])
    spread = min(pooled.std(), np.ptp(np.quantile(pooled, [0.25, 0.75])) / 1.34) or pooled.std()
    smaller = max(1, min(known.size or pooled.size, imputed[0].size))
    width = max(0.9 * spread * smaller**-0.2, (high - low) / _POINTS) or 1.0
    edges = np.linspace(low - 3 * width, high + 3 * width, _POINTS + 1)
    points = (edges[1:] + edges[:-1]) / 2
    kernel = np.exp(-0.5 * ((points[:, None] - points) / width) ** 2) / (width * math.tau**0.5)
    curves = [
        kernel @ np.histogram(values, edges)[0] / (values.size or np.nan)
        for values in (known, *imputed)
    ]
    return ObservedAndImputed(points, curves[0], np.array(curves[1:]))


def quantiles(plan: ImputationPlan, draws: Draws, index: int) -> ObservedAndImputed:
    known, imputed = _samples(plan, draws, index)
    count = min(50, max(2, imputed[0].size))
    levels = (np.arange(count) + 0.5) / count
    found = [np.quantile(v, levels) if v.size else levels * np.nan for v in (known, *imputed)]
    return ObservedAndImputed(levels, found[0], np.array(found[1:]))


def shares(plan: ImputationPlan, draws: Draws, index: int) -> ObservedAndImputed:
    known, imputed = _samples(plan, draws, index)
    levels = len(plan.table.columns[index].levels)
    found = [
        np.bincount(v.astype(int), None, levels) / (v.size or np.nan) for v in (known, *imputed)
    ]
    return ObservedAndImputed(np.arange(levels, dtype=float), found[0], np.array(found[1:]))
