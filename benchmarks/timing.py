"""Clocks for a function, a command and an R script."""

import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
REFERENCE = HERE.parent / "tests" / "reference"
PEER = HERE / "peer.R"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def medians(rounds, *clocks):
    """Take turns, so that a slow spell of the machine falls on every side."""
    times = [[clock() for clock in clocks] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command_seconds(*arguments, **environment):
    command = [sys.executable, "-m", "gapfit", *map(str, arguments)]
    options = {"env": os.environ | environment, "capture_output": True, "check": True}
    return seconds(subprocess.run, command, **options)


def r_seconds(job, data, *arguments, script=None):
    """The time that an R script reports for a job on a table, or NaN without R."""
    if not shutil.which("Rscript"):
        return math.nan
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(file := Path(folder, "data.csv"), index=False)
        command = ["Rscript", script or PEER, job, file, *map(str, arguments)]
        output = subprocess.check_output(command, env=os.environ | ONE_THREAD, text=True)
    return float(output.split()[-1])


def shown(value):
    if not isinstance(value, float):
        return str(value)
    return "-" if math.isnan(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
