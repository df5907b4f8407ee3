"""Clocks for a function, a command, a job in a fresh process, and an R script."""

import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
REFERENCE = HERE.parent / "tests" / "reference"
PEER = HERE / "peer.R"
RELEASE_PYTHON = os.environ.get("RELEASE_PYTHON")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# A small parent, since a child's peak memory starts from its parent's.
_MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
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


def _measured(python, *arguments, **environment):
    """The lines that a Python program prints, its seconds, and its peak megabytes."""
    command = [sys.executable, "-c", _MEASURED, python, *map(str, arguments)]
    finished = subprocess.run(
        command, cwd=HERE.parent, env=os.environ | environment, capture_output=True, text=True
    )
    if finished.returncode:
        raise RuntimeError(finished.stderr)
    *printed, cost = finished.stdout.splitlines()
    return printed, *map(float, cost.split())


def command_cost(*arguments, **environment):
    """The seconds and the peak megabytes of one gapfit command."""
    return _measured(sys.executable, "-m", "gapfit", *arguments, **environment)[1:]


def command_seconds(*arguments, **environment):
    return command_cost(*arguments, **environment)[0]


def job_figures(job, data, *options, python=sys.executable):
    """What a job of `jobs.py` measures in a fresh process, with that process's `peak` megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(file := Path(folder, "data.csv"), index=False)
        printed, _, peak = _measured(python, "-m", "benchmarks.jobs", job, file, *options)
    return json.loads(printed[-1]) | {"peak": peak}


def release_figures(job, data):
    """The same from release 0.1.0, or NaN for each figure without it."""
    if not RELEASE_PYTHON:
        return defaultdict(lambda: math.nan)
    return job_figures(job, data, python=RELEASE_PYTHON)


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


def beside(job, ours, peer, theirs, target):
    """A row of a table. The target is for the ratio, which is the peer's figure over ours."""
    return {
        "Job": job,
        "gapfit": ours,
        "Beside": peer,
        "Its figure": theirs,
        "Ratio": theirs / ours,
        "Target": target,
    }
