"""python -m studies [NAME ...] runs the named studies, or all, and fails if a target is missed."""

import sys

from joblib import Parallel, cpu_count, delayed

from studies.checks import ALLOWANCE
from studies.running import STUDIES, run_study

names = sys.argv[1:] or STUDIES
if unknown := sorted(set(names) - set(STUDIES)):
    sys.exit(f"There is no study {unknown[0]!r}; choose from {', '.join(STUDIES)}.")

print(f"A figure within {ALLOWANCE} standard errors of its target is 'met within error'.")
side_by_side = Parallel(min(len(names), cpu_count()), return_as="generator")
all_passed = True
for report, passed in side_by_side(delayed(run_study)(name) for name in names):
    print(f"\n{report}", flush=True)
    all_passed &= passed
sys.exit(0 if all_passed else 1)
