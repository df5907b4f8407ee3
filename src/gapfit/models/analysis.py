"""Fitting one regression to each imputation, and pooling the results."""

from collections.abc import Container, Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, compress

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.frames import column_names, find_column, find_name
from gapfit.data.inference import Declared, infer_column
from gapfit.data.patterns import complete_rows
from gapfit.data.schema import Column, Level
from gapfit.errors import DataError, listed, require_choice
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.formula import Formula
from gapfit.models.learners import Cases
from gapfit.models.learners.logistic import Logistic
from gapfit.models.outcomes.binary import read_binary
from gapfit.models.predictors import Predictors, choose_predictors
from gapfit.notices import Log
from gapfit.numerics.least_squares import fit_linear


def analyse(
    text: str,
    frames: Iterator[pd.DataFrame],
    family: str | None,
    event: Level | None,
    types: Mapping[Hashable, Declared],
    not_imputed: Container[str],
) -> Pooled:
    """Types, levels and knots come from the first frame, so that all fits share their terms."""
    require_choice("family", family, ["linear", "logistic", None])
    formula, log, first = Formula(text), Log(), next(frames).reset_index(drop=True)
    name = find_name(column_names(first), formula.response.column)
    outcome = infer_column(name, find_column(first, name), None, log)
    family = family or ("logistic" if outcome.levels else "linear")
    predictors = choose_predictors(formula, first, name, (), types, log)
    if gappy := [c.name for c in (outcome, *predictors.columns) if c.name in not_imputed]:
        raise DataError(f"{listed(gappy)} has gaps that were not imputed; include it in impute.")

    def encode(frame: pd.DataFrame) -> Matrix:
        return predictors.encode(frame) if predictors.columns else np.empty((0, len(frame)))

    design = predictors.design.with_knots(encode(first), log)

    estimates, covariances, fewest = [], [], len(first)
    for given in chain([first], frames):
        frame = given.reset_index(drop=True)
        values = encode(frame)
        if family == "logistic":
            y = read_binary(formula.outcome, find_column(frame, name), event)
        else:
            y = _continuous(formula, outcome, frame)
        applies = complete_rows(values) & ~np.isnan(y)
        if not applies.all():
            log.add("rows-not-applicable", "Rows where a column does not apply were left out.")
        fewest = min(fewest, int(applies.sum()))
        if fewest <= len(design.names) + 1:
            raise DataError(f"{fewest} rows are too few for these terms; use a smaller model.")
        estimate, covariance = _fit(family, design, values[:, applies], y[applies], log)
        if unused := list(compress(design.names, (covariance.diagonal() + abs(estimate) == 0)[1:])):
            raise DataError(f"{listed(unused)} is constant or repeats other terms; remove it.")
        estimates.append(estimate)
        covariances.append(covariance)
    return Pooled(
        ("(Intercept)", *design.names),
        np.array(estimates),
        np.array(covariances),
        fewest - len(design.names) - 1,
        "odds_ratio" if family == "logistic" else None,
        log.notices(),
    )


def _continuous(formula: Formula, outcome: Column, frame: pd.DataFrame) -> Vector:
    column = (Column(outcome.name, "continuous"),)
    design = Design.of([(replace(formula.response, column=outcome.name),)], column)
    return design.build(Predictors(column, design, "").encode(frame))[0]


def _fit(family: str, design: Design, values: Matrix, y: Vector, log: Log) -> tuple[Vector, Matrix]:
    table: Cube = design.build(values)[:, None]
    if family == "linear":
        return fit_linear(table, y)
    cases = Cases(y, np.arange(y.size), 0, values[:0])
    pooled = Logistic().learn([table], design, cases, log).pooled(design.names)
    assert pooled is not None  # only a ridge has none
    return pooled.estimates[0], pooled.covariances[0]
