"""Seconds and peak memory of the largest imputation, with default settings. This takes long."""

from benchmarks.growth import measure
from benchmarks.registry import registry


def run():
    yield measure("impute 1,000,000 x 20", registry(1_000_000, 19, incomplete=6), "impute")
