"""Seconds from typing a command to its result."""

import tempfile
from functools import partial

from benchmarks.timing import REFERENCE, command_seconds, medians


def run():
    small = ["validate", REFERENCE / "five_missing.csv", "y ~ .", "--method", "none"]
    with tempfile.TemporaryDirectory() as empty:
        for name, arguments, rounds in [
            ("demo, compiling first", ["demo"], 1),
            ("demo", ["demo"], 5),
            ("validate --method none, 800 rows", small, 5),
            ("--help", ["--help"], 5),
        ]:
            clock = partial(command_seconds, *arguments, NUMBA_CACHE_DIR=empty)
            yield {"Command": name, "Seconds": medians(rounds, clock)[0]}
