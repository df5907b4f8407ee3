"""Regime means in one completed data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.data.expressions import Expression
from gapfit.errors import SettingError, require_level
from gapfit.trials.history import encode
from gapfit.trials.layout import Layout
from gapfit.trials.regimes import Regime, cross_classify, weigh


@dataclass(frozen=True)
class Endpoint:
    """What is averaged: an expression of the wide columns, or a variable over time."""

    label: str
    variable: str | None  # the one that it mostly rests on
    expression: Expression | None
    adjust: list[int]

    @classmethod
    def of(cls, layout: Layout) -> "Endpoint":
        outcome, names = layout.design.outcome, [slot.column.name for slot in layout.slots]
        adjust = [names.index(find_name(names, name)) for name in outcome.adjust]
        if any(layout.slots[index].period != 0 for index in adjust):
            raise SettingError(
                "The outcome can be adjusted only for what was measured at baseline."
            )
        if outcome.value is not None:
            expression = Expression(outcome.value, layout.columns)
            last = layout.slots[max(layout.sources(expression), key=layout.period_of)].variable
            return cls(expression.text, last if last in layout.series else None, expression, adjust)
        name = find_name(layout.repeated, outcome.average)
        column = layout.slots[layout.series[name][0]].column
        if len(layout.series[name]) < 2 or (column.levels and not column.has_numeric_levels):
            raise SettingError(
                f"An average over time needs numbers at two or more visits, which {name!r} lacks."
            )
        return cls(f"{name}, averaged over time", name, None, adjust)

    def values(self, layout: Layout, table: Matrix) -> Vector:
        if self.expression:
            return layout.evaluate(self.expression, table.__getitem__, layout.times.size)
        # The area under the line through the known values, over the time that they span.
        area, span = np.zeros((2, layout.patients))
        then, value = np.full((2, layout.patients), np.nan)
        for index in layout.series[str(self.variable)]:
            new = layout.slots[index].column.numbers(table[index])
            now = np.where(np.isnan(new), np.nan, layout.time_of(index))
            area += np.nan_to_num((now - then) * (new + value) / 2)
            span += np.nan_to_num(now - then)
            then, value = np.where(np.isnan(new), [then, value], [now, new])
        return np.where(span > 0, area / np.where(span > 0, span, 1), value)


class RegimeMeans(NamedTuple):
    means: Vector
    covariance: Matrix
    randomisation_noise: Matrix  # the part of it that comes from randomisations that were imputed
    patients: Vector  # whose paths agree with each regime
    effective: Vector  # Kish's effective number of them
    heaviest: Vector  # the largest share of the weight that one patient has


def estimate(
    layout: Layout, regimes: Sequence[Regime], endpoint: Endpoint, table: Matrix, usable: Mask
) -> RegimeMeans:
    """Weighted means, with a sandwich clustered on the patient."""
    y = endpoint.values(layout, table)
    blocks = [np.empty((0, layout.patients))]
    for index in endpoint.adjust:
        coded = encode(layout.slots[index], table[index][None])[0]
        blocks.append(np.where(np.isnan(table[index]), np.nan, coded))
    x = np.vstack(blocks)
    usable = usable & ~np.isnan(y + x.sum(axis=0))
    weights, recorded, cells = weigh(layout, regimes, table.__getitem__, usable)
    used, weights = ~np.isnan(weights[0]), np.nan_to_num(weights)
    totals = weights.sum(axis=1)
    divisors = np.where(totals > 0, totals, np.nan)[:, None]
    shares = weights / divisors
    y = np.where(used, y, 0)
    x = np.where(used, x - x[:, used].sum(axis=1, keepdims=True) / max(used.sum(), 1), 0)

    explained = np.zeros(layout.patients)
    if len(x):  # a common slope within regimes, as in analysis of covariance
        both = np.vstack([x, y])
        centres = np.nan_to_num(shares) @ both.T
        products = (both * weights.sum(axis=0)) @ both.T - (centres.T * totals) @ centres
        explained = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1])[0] @ x
    means = shares @ (y - explained)
    influence = shares * (y - explained - means[:, None])
    for strata, arms in reversed(cells):
        # Estimated shares remove the noise of how many were randomised to each arm.
        sizes = np.bincount(arms)[arms]
        unbiased = np.sqrt(sizes / np.maximum(sizes - 1, 1)) if arms is cells[-1][1] else 1
        within = (influence - _group_means(influence, arms)) * unbiased
        influence = within + _group_means(influence, strata)
    influence = influence + explained / max(used.sum(), 1)

    # The share of each patient's influence that imputed randomisations added or took away.
    imputed = (shares - recorded / divisors) * used
    given = [np.nan_to_num(table[stage.treatment], nan=-1) for stage in layout.stages]
    arms = cross_classify([imputed.any(axis=0), *given])
    imputed *= y - explained - _group_means((y - explained)[None], arms)
    return RegimeMeans(
        means=means,
        covariance=influence @ influence.T,
        randomisation_noise=imputed @ imputed.T,
        patients=np.count_nonzero(weights, axis=1).astype(float),
        effective=1 / (shares**2).sum(axis=1),
        heaviest=shares.max(axis=1),
    )


def _group_means(values: Matrix, groups: Indices) -> Matrix:
    sums = np.array([np.bincount(groups, row) for row in values])
    return (sums / np.bincount(groups))[:, groups]


def with_limits(
    table: pd.DataFrame, level: float, covariance: Matrix | None = None
) -> pd.DataFrame:
    """Limits for each row alone or, given their covariance, for all rows at once."""
    from scipy.special import ndtr, stdtrit

    require_level(level)
    upper = (1 + level) / 2
    if covariance is not None and len(covariance) > 1:
        values, vectors = np.linalg.eigh(covariance)
        kept = values > 1e-10 * values[-1]
        errors = np.sqrt(np.diag(covariance).clip(1e-300))
        root = vectors[:, kept] * np.sqrt(values[kept]) / errors[:, None]
        rng = np.random.default_rng(0)
        largest = [
            np.abs(root @ rng.standard_normal((kept.sum(), 500))).max(axis=0) for _ in range(100)
        ]
        upper = max(upper, ndtr(np.quantile(largest, level)))
    margin = stdtrit(table["df"], upper) * table["se"]
    return table.assign(lower=table["estimate"] - margin, upper=table["estimate"] + margin)
