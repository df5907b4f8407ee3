"""Seconds and peak memory of gapfit validate with 10 resamples, as one dimension grows."""

import tempfile
from pathlib import Path

from benchmarks.registry import registry
from benchmarks.timing import command_cost

TEN = ["died ~ .", "--method", "boot_optimism", "--resamples", 10]
PATTERN = [*TEN, "--missing", "pattern"]


def measure(name, data, command, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(file := Path(folder, "registry.csv"), index=False)
        output = ["-o", Path(folder, "out.csv")] if command == "impute" else []
        taken, peak = command_cost(command, file, *arguments, *output)
    return {"Job": name, "Seconds": taken, "Peak MB": peak}


def run():
    measure("loads the kernels", registry(300), "validate", *TEN)
    for name, data, arguments in [
        ("1,000 rows, 10 predictors, 3 levels, 8 patterns", registry(1000), TEN),
        ("10,000 rows", registry(10_000), TEN),
        ("100,000 rows", registry(100_000), TEN),
        ("100 predictors, 30 with gaps", registry(1000, 100, incomplete=30), TEN),
        ("30 levels", registry(1000, levels=30), TEN),
        ("Over 80 patterns", registry(1000, incomplete=8), TEN),
        ("`pattern`, 8 patterns", registry(1000), PATTERN),
        ("`pattern`, over 80 patterns", registry(1000, incomplete=8), PATTERN),
    ]:
        yield measure(name, data, "validate", *arguments)
