"""python -m benchmarks [NAME ...] runs the named benchmarks, or all.

R is timed when Rscript is on the PATH, and pystatistics when it is installed. Release 0.1.0 is
timed when RELEASE_PYTHON names a Python that has it.
"""

import argparse
import warnings
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import shapes, timing
from gapfit import GapfitWarning

BENCHMARKS = (
    "validation",
    "survival",
    "imputation",
    "compatible",
    "multilevel",
    "reporting",
    "prediction",
    "trials",
    "mmrm",
    "starting",
    "breadth",
    "commands",
    "growth",
    "registries",
    "large",
    "awkward",
    "cores",
    "shapes",
    "largest",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--peer", type=Path, default=timing.PEER, help="another script like peer.R")
parser.add_argument("--seed", type=int, default=shapes.SEED, help="which shapes to draw")
arguments = parser.parse_args()
timing.PEER = arguments.peer
shapes.SEED = arguments.seed
warnings.simplefilter("ignore", GapfitWarning)
for name in arguments.names or BENCHMARKS:
    benchmark = import_module(f"benchmarks.{name}")
    print(f"\n{benchmark.__doc__}\n")
    with threadpool_limits(1):
        for number, row in enumerate(benchmark.run()):
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(map(timing.shown, row.values())), "|", flush=True)
