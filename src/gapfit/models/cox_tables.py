"""What a fitted Cox model shows of its hazards: baselines, and whether they are proportional."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gapfit.arrays import Matrix, Vector
from gapfit.data.schema import Column
from gapfit.data.values import Level, plain
from gapfit.errors import SettingError, require_level
from gapfit.missingness.characteristics import Profile
from gapfit.models.coverage import Coverage
from gapfit.models.design import Design
from gapfit.models.families.fitted_regression import Regression
from gapfit.models.families.hazard_check import TEST_COLUMNS, HazardCheck
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.cause_specific import of_competing
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.strategies.protocol import Equation, Fit, OneEquation
from gapfit.models.strategies.submodels import Submodels
from gapfit.numerics.elementary import LARGEST_EXPONENT

OVERALL = "(overall)"
LOG_RATIO, RELATIVE = "log hazard ratio", "multiple of fitted effect"


def _by_cause(equation: Equation, outcome: Outcome) -> dict[str, Regression]:
    """Empty for any model but Cox's."""
    if not isinstance(outcome, SurvivalOutcome):
        return {}
    predictors = (each.predictor for each in equation.by_cause)
    pairs = zip(outcome.causes, predictors, strict=False)
    return {cause: each for cause, each in pairs if isinstance(each, Regression)}


# Baselines


def baseline_table(
    fit: Fit, outcome: Outcome, coverage: Coverage, is_recalibrated: bool
) -> pd.Series | pd.DataFrame:
    """For a typical patient, since where every term is 0 survival may be 1 to every digit."""
    regressions = _by_cause(fit.equation, outcome) if isinstance(fit, OneEquation) else {}
    if is_recalibrated or not regressions:
        raise SettingError(
            "Only a single Cox model, not recalibrated, has one baseline; use predict(horizon=)."
        )
    design, columns = fit.design, coverage.columns
    reference = np.array([*map(_reference_value, columns, coverage.profiles)])
    terms = _terms_in_each_stratum(design, reference)
    times = np.unique(np.concatenate([b.times for r in regressions.values() for b in r.baselines]))
    strata = [design.names[place] for place in design.strata] or [""]
    table = {}
    for cause, regression in regressions.items():
        sums = regression.coefficients[1 + len(design.strata) :] @ terms
        for stratum, baseline, own in zip(strata, regression.baselines, sums, strict=True):
            logs = own + np.array([baseline.intercept(time) for time in times])
            table[cause, stratum] = np.exp(-np.exp(np.minimum(logs, LARGEST_EXPONENT)))
    frame = pd.DataFrame(table, pd.Index(times, name="time"))
    frame.columns.names = ["cause", "stratum"]
    return _labelled(frame, _stated(design, columns, reference))


def _reference_value(column: Column, profile: Profile) -> float:
    """The first level that occurred, or the rounded median that a model file holds."""
    if column.levels:
        return next((code for code, count in enumerate(profile.counts) if count != 0), 0)
    middle = profile.quartiles[1] if profile.quartiles else (column.low + column.high) / 2
    return float(np.clip(middle, column.low, column.high))


def _terms_in_each_stratum(design: Design, reference: Vector) -> Matrix:
    """Those after the strata's indicators. An indicator of a gap is 0."""
    levels = [*itertools.product(*(range(len(basis.names)) for basis in design.stratifying))]
    values = np.zeros((max([reference.size - 1, *design.column_indices]) + 1, len(levels)))
    values[: reference.size] = reference[:, None]
    for basis, codes in zip(design.stratifying, zip(*levels, strict=True), strict=True):
        if not basis.factor.is_computed:
            values[basis.column_indices[0]] = codes
    return design.build(values)[len(design.strata) :]


def _stated(design: Design, columns: Sequence[Column], reference: Vector) -> dict[str, Level]:
    terms = Design(design.terms[1:]) if design.strata else design
    strata = {basis.factor.column for basis in design.stratifying if not basis.factor.is_computed}
    return {
        column.name: plain(column.levels[int(value)] if column.levels else value)
        for index, (column, value) in enumerate(zip(columns, reference, strict=True))
        if index in terms.column_indices and column.name not in strata
    }


def _labelled(frame: pd.DataFrame, reference: Mapping[str, Level]) -> pd.Series | pd.DataFrame:
    """Without the levels of labels that do not vary, and with the reference where it is seen."""
    stated = ", ".join(f"{name} = {value}" for name, value in reference.items())
    heading = f"survival at {stated}" if stated else "survival"
    table: pd.Series | pd.DataFrame = frame.iloc[:, 0].rename(heading)
    if frame.shape[1] > 1:
        same = [name for name in frame.columns.names if frame.columns.unique(name).size == 1]
        table = frame.droplevel(same, axis=1) if same else frame
        table.columns.names = [heading, *table.columns.names[1:]]
    table.attrs["reference"] = dict(reference)
    return table


# Proportional hazards


class NamedCheck(NamedTuple):
    names: list[str]  # of its terms, and then of the test of them all
    check: HazardCheck


def hazard_checks(fit: Fit, outcome: Outcome) -> list[NamedCheck]:
    """One for each cause that has one. Pattern submodels give the complete patient's.

    A competing cause's terms are named as its coefficients are.
    """
    equation = fit.equation if isinstance(fit, OneEquation) else None
    if isinstance(fit, Submodels):
        complete = (False,) * len(fit.columns)
        submodel = fit.submodel(complete, complete in fit.own)
        equation = submodel.equation if submodel else None
    checks = []
    regressions = _by_cause(equation, outcome) if equation else {}
    for place, (cause, regression) in enumerate(regressions.items()):
        if check := regression.hazard_check:
            names = [*check.terms, OVERALL]
            names = [of_competing(cause, name) for name in names] if place else names
            checks.append(NamedCheck(names, check))
    return checks


def require_checks(fit: Fit, outcome: Outcome) -> list[NamedCheck]:
    if not (checks := hazard_checks(fit, outcome)):
        raise SettingError(
            "This model has no test of proportional hazards; fit a Cox model with a term beside "
            "any strata, and with ten events or more and two for each coefficient."
        )
    return checks


def table_of_tests(checks: Sequence[NamedCheck]) -> pd.DataFrame:
    names = pd.Index([name for each in checks for name in each.names], name="term")
    tests = np.concatenate([each.check.tests for each in checks])
    return pd.DataFrame(tests, names, TEST_COLUMNS)


def table_of_periods(checks: Sequence[NamedCheck], level: float) -> pd.DataFrame:
    from scipy.special import ndtri

    require_level(level)
    tables = {}
    for names, check in checks:
        starts = np.append(0.0, check.ends[:-1])
        for term, effects in enumerate(check.effects):
            margins = ndtri((1 + level) / 2) * check.errors[term]
            columns = {
                "end": check.ends,
                "effect": effects,
                "lower": effects - margins,
                "upper": effects + margins,
                "overall": check.overall[term],
                "scale": RELATIVE if check.is_relative[term] else LOG_RATIO,
            }
            tables[names[term]] = pd.DataFrame(columns, starts)
    return pd.concat(tables, names=["term", "start"])
