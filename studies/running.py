"""The list of studies, and the report of one."""

import warnings
from importlib import import_module

from gapfit import GapfitWarning
from studies.checks import Skipped

STUDIES = (
    "invariance",
    "integration",
    "noise",
    "new_patients",
    "other_outcomes",
    "competing_risks",
    "published_competing_risks",
    "strata",
    "censoring_weights",
    "counts",
    "compatible",
    "compatible_peers",
    "curved_validation",
    "boys",
    "flexible_learners",
    "averaged_learners",
    "clusters",
    "harder_clusters",
    "limits",
    "rules",
    "applicability",
    "bent_predictors",
    "real_cohorts",
    "shortcuts",
    "default_method",
    "coverage",
    "many_levels",
    "strategies",
    "intervals",
    "ranges",
    "synthetic",
    "trials_off_ground",
    "trial_results",
    "repeated_measures",
    "regimes",
    "ordinary_tables",
    "published_trials",
    "mgcv",
)
_HEADING = "| Figure | Mean | Standard error | Target | |\n|---|---|---|---|---|"


def run_study(name):
    """Its report, and whether it met every target."""
    study = import_module(f"studies.{name}")
    try:
        with warnings.catch_warnings(action="ignore", category=GapfitWarning):
            checks = list(study.run())
    except Skipped as reason:
        return f"{study.__doc__}\n\nSkipped, since {reason}.", True
    report = "\n".join([study.__doc__, "", _HEADING, *map(str, checks)])
    return report, all(check.passed for check in checks)
