"""Time gapfit beside R, on one thread and on two, and from a cold start.

    ./run benchmarks/run.py [--peer SCRIPT] [--quick]

R is timed when Rscript is on the PATH. It needs mice, mgcv and rms.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import gapfit as gf

HERE = Path(__file__).parent
REFERENCE = HERE.parent / "tests" / "reference"
PBC_COLUMNS = "dead_4y age sex ascites hepato edema bili chol albumin copper platelet protime"
ROUNDS = 5
RESAMPLES = 200


class Job(NamedTuple):
    peer: str | None
    name: str
    data: pd.DataFrame
    missing: object
    peer_resamples: int = 0
    target: int | str = "-"


def jobs():
    five = gf.read(REFERENCE / "five_missing.csv")
    complete = gf.read(REFERENCE / "five_complete.csv")
    pbc = gf.example("pbc")[PBC_COLUMNS.split()].dropna(subset="dead_4y")
    like_mice = gf.MultipleImputation(m=5, iterations=5)
    return [
        Job("validate-mi", "multiple, five predictors", five, like_mice, 5, 100),
        Job("validate-mi", "multiple, PBC", pbc, like_mice, 3, 100),
        Job("validate-pattern", "pattern, five predictors", five, "pattern", 30, 40),
        Job("validate-complete", "complete data", complete, "multiple", 200, 5),
        Job(None, "multiple, five predictors, default m = 20", five, "multiple"),
        Job(None, "multiple, PBC, default m = 20", pbc, "multiple"),
    ]


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def time_gapfit(job, threads):
    """Per resample, with the set-up and the apparent fit counted in."""
    model = gf.Model(f"{job.data.columns[0]} ~ .", missing=job.missing)
    options = {"method": "boot_optimism", "resamples": RESAMPLES, "progress": False}
    return seconds(partial(gf.validate, model, job.data, jobs=threads, **options)) / RESAMPLES


def time_r(job, peer, folder):
    if not job.peer or not shutil.which("Rscript"):
        return float("nan")
    file = folder / "data.csv"
    job.data.to_csv(file, index=False)
    command = ["Rscript", peer, job.peer, file, job.data.columns[0], str(job.peer_resamples)]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.run(command, env=one_thread, capture_output=True, text=True, check=True)
    return float(output.stdout.split()[-1]) / job.peer_resamples


def compare_with_r(peer, folder):
    print(f"Median of {ROUNDS} alternating rounds, in ms per resample.\n")
    print("| Job | R | gapfit | Times faster | Target | Gain from two threads |")
    print("|---|---|---|---|---|---|")
    for job in jobs():
        time_gapfit(job, 2)  # loads the kernels
        rounds = [
            (time_r(job, peer, folder), time_gapfit(job, 1), time_gapfit(job, 2))
            for _ in range(ROUNDS)
        ]
        r, one, two = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
        beside_r = f"{r:.1f} | {one:.2f} | {r / one:.1f}" if r > 0 else f"- | {one:.2f} | -"
        print(f"| {job.name} | {beside_r} | {job.target} | {one / two:.2f} |", flush=True)


def time_commands(folder):
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    small = ["validate", REFERENCE / "five_missing.csv", "y ~ .", "--method", "none"]
    print("\n| Command | Seconds |\n|---|---|")
    for name, arguments, rounds in [
        ("demo, compiling first", ["demo"], 1),
        ("demo", ["demo"], ROUNDS),
        ("validate --method none, 800 rows", small, ROUNDS),
        ("--help", ["--help"], ROUNDS),
    ]:
        command = [sys.executable, "-m", "gapfit", *arguments]
        run = partial(subprocess.run, command, env=empty_cache, capture_output=True, check=True)
        print(f"| `{name}` | {statistics.median(seconds(run) for _ in range(rounds)):.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, default=HERE / "peer.R", help="another R script")
    parser.add_argument("--quick", action="store_true", help="skip the cold start")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        compare_with_r(arguments.peer, Path(temporary))
        if not arguments.quick:
            time_commands(Path(temporary))
