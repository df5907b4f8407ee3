"""Fitting one regression to each imputation, and pooling the results."""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import TypeVar

import numpy as np
import pandas as pd
from msgspec import structs

from gapfit.arrays import Matrix, Vector
from gapfit.data.clusters import cluster_codes
from gapfit.data.codebook import NOTHING, attach, codebook_of
from gapfit.data.inference import Declared
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column
from gapfit.errors import DataError, SettingError, listed, require_choice
from gapfit.imputation.options import AnalysisSettings
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.families.lookup import REGRESSIONS, choose_outcome
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.formula import Formula, Response
from gapfit.models.learners.choice import learner_for
from gapfit.models.nesting import placeholders_for, with_placeholders
from gapfit.models.predictors import Predictors, choose_predictors
from gapfit.models.terms import Factor
from gapfit.notices import Log

Read = TypeVar("Read")


def analyse(
    settings: AnalysisSettings,
    frames: Iterator[pd.DataFrame],
    original: pd.DataFrame,
    types: Mapping[Hashable, Declared],
    not_imputed: Container[str],
    cluster: str | None,
    log: Log,
) -> Pooled:
    """Types, levels and knots come from the first frame, so that all fits share their terms."""
    formula, first = Formula(settings.formula), next(frames).reset_index(drop=True)
    with_gaps = first.copy()  # which keeps any derived columns
    original = original.reset_index(drop=True)
    with_gaps[original.columns] = original
    # The observed values were checked for codes before imputation, and a draw is never a code.
    codebook = dict(codebook_of(first))
    for name, series in first.items():
        if name not in original or not series.equals(original[name]):
            declared = codebook.get(str(name), NOTHING)
            codebook[str(name)] = structs.replace(declared, values_are_real=True)
    attach(first, codebook)

    def read(reader: Callable[[pd.DataFrame], Read], frame: pd.DataFrame) -> Read:
        try:
            return reader(frame)
        except DataError as error:
            reader(with_gaps)  # raises if the observed values are at fault
            raise blamed_on_imputation(error) from None

    outcome = read(partial(analysed_outcome, formula, settings), first)
    if formula.has_exposure and not settings.family:  # imputed values can hide that it is a count
        analysed_outcome(formula, settings, with_gaps)
    learner = learner_for(outcome, None)
    said = f"The analysis of {outcome.name} is by {learner.label}."
    if isinstance(outcome, SurvivalOutcome) and outcome.has_competing_causes:
        said += (
            f" Its hazard ratios are the cause-specific ones of {outcome.causes[0]}, among "
            "patients still free of every event, and are not ratios of absolute risk."
        )
    log.add("analysis", said)
    predictors = choose_predictors(formula, first, outcome.columns, [cluster], types, log)
    used = *outcome.columns, *(column.name for column in predictors.columns)
    if gappy := [name for name in used if name in not_imputed]:
        raise DataError(f"{listed(gappy)} has gaps that were not imputed; include it in impute.")

    def encode(frame: pd.DataFrame) -> Matrix:
        return predictors.encode(frame) if predictors.columns else np.empty((0, len(frame)))

    first_values = read(encode, first)
    design = predictors.design.with_knots(first_values, log)
    placeholders = placeholders_for(design, predictors.columns, first_values, log)

    fits, clusters = [], cluster_codes(first, cluster)
    for given in chain([first], frames):
        frame = given.reset_index(drop=True)
        attach(frame, codebook)
        values, (found, y, known) = read(encode, frame), read(outcome.read, frame)
        if formula.is_transformed:
            y = read(partial(transformed_outcome, formula.response, outcome.name), frame)
        values = with_placeholders(values, placeholders)
        applies = complete_rows(values) & known
        if not applies.all():
            log.add("rows-not-applicable", "Rows where a column does not apply were left out.")
        if (rows := np.flatnonzero(applies)).size <= len(design.estimated) + 1:
            raise DataError(f"{rows.size} rows are too few for these terms; use a smaller model.")
        cases = Cases(y[rows], rows, 0, found, values[:0], is_final=False)
        if clusters is not None:
            cases = cases._replace(clusters=clusters[rows])
        tables = [design.build(values[:, rows])[:, None]]
        fit = learner.learn(tables, design, cases, log).pooled(design.estimated_names)
        assert fit is not None  # only a penalised one has none
        lacking = fit.covariances[0].diagonal() + abs(fit.estimates[0]) == 0
        intercepts = len(fit.terms) - len(design.estimated)
        if unused := list(compress(design.estimated_names, lacking[intercepts:])):
            raise DataError(f"{listed(unused)} is constant or repeats other terms; remove it.")
        fits.append(fit)
    return replace(
        design.explain(fits[0]),
        estimates=np.concatenate([fit.estimates for fit in fits]),
        covariances=np.concatenate([fit.covariances for fit in fits]),
        df_complete=min(fit.df_complete for fit in fits),
        notices=log.notices(),
    )


def blamed_on_imputation(error: DataError) -> DataError:
    return DataError(
        f"{str(error).rpartition('; ')[0]}; the value at fault was imputed, so impute with "
        "bounds= (--bounds) or by pmm."
    )


def analysed_outcome(formula: Formula, settings: AnalysisSettings, frame: pd.DataFrame) -> Outcome:
    """Hazard ratios need no horizon, and a continuous outcome may be transformed."""
    _, family, event, censored = settings
    require_choice("family", family, [*REGRESSIONS, None])
    if family and bool(formula.survival) != (family == "cox"):
        raise SettingError("A Cox model, and no other, has Surv(time, event) on the left.")
    kind = REGRESSIONS.get(family or "")
    if formula.is_transformed and kind in (None, "continuous"):
        response, kind = Response((formula.response.column,)), "continuous"
    else:
        response = formula.outcome
    return choose_outcome(response, frame, event, None, kind, "family", censored).read(frame)[0]


def transformed_outcome(response: Factor, name: str, frame: pd.DataFrame) -> Vector:
    column = (Column(name, "continuous"),)
    design = Design.of([(replace(response, column=name),)], column)
    return design.build(Predictors(column, design, ()).encode(frame))[0]
