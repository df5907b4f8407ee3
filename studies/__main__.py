"""python -m studies [NAME ...] runs the named studies, or all, and fails if a target is missed."""

import sys
import warnings
from importlib import import_module

from gapfit import GapfitWarning

STUDIES = (
    "invariance",
    "integration",
    "noise",
    "new_patients",
    "other_outcomes",
    "default_method",
    "coverage",
    "strategies",
    "intervals",
    "ranges",
    "synthetic",
    "regimes",
    "published_trials",
    "mgcv",
)

warnings.simplefilter("ignore", GapfitWarning)
missed = False
for name in sys.argv[1:] or STUDIES:
    study = import_module(f"studies.{name}")
    print(
        f"\n{study.__doc__}\n\n| Figure | Mean | Standard error | Target | |\n|---|---|---|---|---|"
    )
    for check in study.run():
        print(check, flush=True)
        missed |= not check.passed
sys.exit(missed)
