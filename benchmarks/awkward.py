"""Seconds for many levels, gradient boosting, imputation by trees, and a very wide table."""

from functools import partial

import gapfit as gf
from benchmarks.imputation import correlated_table, time_gapfit
from benchmarks.registry import ordinary_registry
from benchmarks.timing import beside, job_figures, medians, r_seconds, release_figures, seconds


def many_levels(rows=2000, levels=100):
    """Eight numbers and two categories, both of which have gaps."""
    few, many = (
        ordinary_registry(rows, 8, 3, count).drop(columns="g1") for count in (levels // 10, levels)
    )
    for name, clock in [
        ("fit", partial(seconds, gf.Model("died ~ .").fit)),
        ("impute", time_gapfit),
    ]:
        clock(few)  # loads the kernels
        small, large = medians(3, partial(clock, few), partial(clock, many))
        job = f"{name}, two categories of {levels // 10} levels"
        yield beside(job, small, f"{levels} levels", large, "20 at most")


def boosting(rows=2000):
    data = ordinary_registry(rows, categories=0)
    ours, release = job_figures("boosting", data), release_figures("boosting", data)
    for part in ("fit", "fit and predictions"):
        name = f"Gradient boosting, {rows:,} x 15: {part}"
        yield beside(name, ours[part], "the release", release[part], "5 at least")


def trees(rows=10_000):
    data = correlated_table(rows, 20)
    time_gapfit(data.head(200), "tree")  # loads the kernels
    ours, cart = time_gapfit(data, "tree"), r_seconds("impute-cart", data)
    yield beside(f"impute by trees, {rows:,} x 20", ours, "mice's cart", cart, "25 at least")


def wide_table(columns=1900):
    def clock(data):
        return seconds(lambda: str(gf.describe(data)))

    narrow, wide = correlated_table(200, columns // 10), correlated_table(200, columns)
    clock(narrow)  # loads the kernels
    small, large = clock(narrow), clock(wide)
    name = f"describe, 200 x {columns // 10}"
    yield beside(name, small, f"{columns:,} columns", large, "10 at most")


def run():
    for part in (many_levels, boosting, trees, wide_table):
        yield from part()
