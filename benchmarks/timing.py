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
# A small parent, since a child's peak memory starts from its parent's.
_MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def medians(rounds, *clocks):
    """Take turns, so that a slow spell of the machine falls on every side."""
    times = [[clock() for clock in clocks] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command_cost(*arguments, **environment):
    """The seconds and the peak megabytes of one gapfit command."""
    command = [
        sys.executable,
        "-c",
        _MEASURED,
        sys.executable,
        "-m",
        "gapfit",
        *map(str, arguments),
    ]
    output = subprocess.check_output(command, env=os.environ | environment, text=True)
    return tuple(map(float, output.split()))


def command_seconds(*arguments, **environment):
    return command_cost(*arguments, **environment)[0]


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
