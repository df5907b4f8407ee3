"""Seconds and peak memory of the largest jobs, with default settings. This takes long."""

from benchmarks.growth import measure
from benchmarks.registry import registry


def run():
    wide = registry(100_000, 30, incomplete=9)
    yield measure("validate 100,000 x 30", wide, "validate", "died ~ .")
    yield measure("impute 1,000,000 x 20", registry(1_000_000, 19, incomplete=6), "impute")
