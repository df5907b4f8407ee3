"""From a file to a fitted model. Compiled code trusts shapes, so every one is checked here."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.data.schema import Column
from gapfit.errors import DataError, GapfitError
from gapfit.imputation.methods import choose_method
from gapfit.imputation.pooling import Pooled
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stored import StoredImputer
from gapfit.missingness.characteristics import Profile
from gapfit.models.coverage import Coverage
from gapfit.models.design import Design
from gapfit.models.families.baseline import Baseline
from gapfit.models.families.fitted_regression import KnownErrors, Regression
from gapfit.models.families.outcome import Outcome
from gapfit.models.file import format as stored
from gapfit.models.file.migrations import migrate
from gapfit.models.file.terms import read_factor
from gapfit.models.fitted import Fitted
from gapfit.models.predictors import Predictors
from gapfit.models.strategies.averaging import AveragingFit, Imputer
from gapfit.models.strategies.complete_case import CompleteFit
from gapfit.models.strategies.em import Marginal
from gapfit.models.strategies.filling import Expected, FilledFit
from gapfit.models.strategies.mean import Constants
from gapfit.models.strategies.protocol import Equation, Fit
from gapfit.models.strategies.stacked import Stack
from gapfit.models.strategies.submodels import Submodel, Submodels
from gapfit.models.support import Support
from gapfit.notices import Log, Notice

_MOST_DRAWS = 100_000
_AS_SAVED = (
    "may be behind some of its values, since it comes from a file of version 1 or one saved with "
    "a lower min_cell"
)


def load(path: str | os.PathLike[str]) -> Fitted:
    """Open a model file. It holds only data, and nothing in it is run."""
    name = repr(os.fspath(path))
    try:
        with Path(path).open("rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > stored.MOST_BYTES
            raw = b"" if too_large else stream.read(stored.MOST_BYTES)
    except OSError as error:
        raise DataError(f"Cannot open {name} ({error.strerror}); check the path.") from None
    if too_large:
        raise DataError(
            f"{name} is over {stored.MOST_BYTES >> 20} MB, so it is no model file; check the path."
        )
    try:
        text = raw.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=stored.Header)
        _require(header.format == stored.NAME, "it does not name the format")
        _require(header.version >= 1, "it names no version")
        if header.version <= stored.VERSION:
            content = migrate(msgspec.json.decode(text))
            return _Reader(msgspec.convert(content, stored.ModelFile)).model()
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, GapfitError) as error:
        raise DataError(
            f"{name} is damaged, or is no gapfit model file ({error}); copy or save it again."
        ) from None
    raise DataError(
        f"{name} has format version {header.version}, and this gapfit reads up to "
        f"{stored.VERSION}; upgrade gapfit."
    )


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise DataError(otherwise)


def _matrix(rows: Sequence[Sequence[Any]], count: int, width: int, what: str) -> Matrix:
    _require(
        len(rows) == count and all(len(row) == width for row in rows), f"{what} has the wrong shape"
    )
    return np.array(rows, float).reshape(count, width)


def _places(places: Sequence[int], count: int, what: str) -> Indices:
    _require(all(place < count for place in places), f"{what} refers to something absent")
    return np.array(places, np.int64)


def _column(record: stored.Column) -> Column:
    levels, continuous = tuple(record.levels), record.type == "continuous"
    _require(continuous != bool(levels) and len(set(levels)) == len(levels), "levels are wrong")
    return Column(record.name, record.type, levels, record.low, record.high, record.declared)


class _Reader:
    def __init__(self, file: stored.ModelFile) -> None:
        self.file, self.outcome = file, cast(Outcome, file.outcome).for_prediction()
        self.columns = tuple(map(_column, file.columns))
        self.added = tuple(map(_column, getattr(file.strategy, "added", ())))
        names = {*self.outcome.columns, *(column.name for column in self.columns)}
        _require(
            len(names) == len(self.columns + self.outcome.auxiliaries), "a column is named twice"
        )
        self.terms = [
            tuple(read_factor(f, self.columns + self.added) for f in term) for term in file.terms
        ]

    def model(self) -> Fitted:
        file, fit = self.file, self.fit(self.file.strategy)
        own = [term for term in fit.design.terms if all(b.place < len(self.columns) for b in term)]
        notices = tuple(Notice(n.code, n.message, tuple(n.subjects)) for n in file.notices)
        return Fitted(
            file.formula,
            file.recipe,
            notices,
            self.outcome,
            Predictors(self.columns, Design(tuple(own)), self.outcome.columns),
            self.coverage(file.development),
            fit,
            self.joint(file.unknowns),
            (Support(file.min_cell, _AS_SAVED, "fit the model again"),),
            file.recalibration,
            tuple(file.outcome_declared),
            _min_cell=file.min_cell,
        )

    def coverage(self, record: stored.Development) -> Coverage:
        shapes = [len(p.counts) for p in record.profiles if len(p.quartiles) in (0, 3)]
        _require(shapes == [len(column.levels) for column in self.columns], "profiles are wrong")
        profiles = (
            Profile(record.rows, p.missing, (*p.quartiles,), (*p.counts,)) for p in record.profiles
        )
        return Coverage(self.columns, tuple(profiles), record.events, record.any_lacked_all)

    def design(self, places: Sequence[int]) -> Design:
        return Design(tuple(self.terms[p] for p in _places(places, len(self.terms), "an equation")))

    def equation(self, record: stored.Equation, errors: stored.Errors | None = None) -> Equation:
        design, known = self.design(record.terms), None
        width = 1 + sum(math.prod(len(basis.names) for basis in term) for term in design.terms)
        coefficients = _matrix([record.coefficients], 1, width, "an equation")[0]
        if errors:
            size = len(errors.terms)
            estimates = _matrix(errors.estimates, len(errors.estimates), size, "errors")
            covariance = _matrix(errors.covariance, size, size, "errors")[None]
            known = KnownErrors(
                Pooled((*errors.terms,), estimates, covariance, errors.df, errors.ratio)
            )
        timed = bool(self.outcome.horizons)
        _require(timed == (record.baseline is not None), "a baseline is wrong")
        times, intercepts, gradual = np.reshape(record.baseline or [], (-1, 3)).T
        baseline = Baseline(times, intercepts, gradual == 1) if timed else None
        return Equation(design, Regression(coefficients, known, baseline))

    def fit(self, record: Any) -> Fit:
        if isinstance(record, stored.Patterns):
            return self.patterns(record)
        equation, size = self.equation(record.equation, self.file.errors), len(self.columns)
        if isinstance(record, stored.Averaged):
            return AveragingFit(equation, True, self.imputer(record.imputer), record.average)
        if isinstance(record, stored.Expected):
            return FilledFit(equation, False, Expected(self.columns, self.joint(record.imputer)))
        if isinstance(record, stored.Constants):
            _require(len(record.marked) == len(self.added), "indicators are wrong")
            values = _matrix([record.values], 1, size, "the list of constants")[0]
            marked = _places(record.marked, size, "an indicator")
            return FilledFit(equation, False, Constants(values, marked, self.added))
        return CompleteFit(equation, True)

    def patterns(self, record: stored.Patterns) -> Submodels:
        submodels, size = {}, len(self.columns)
        for each in record.submodels:
            pattern = tuple(np.isin(range(size), _places(each.missing, size, "a pattern")).tolist())
            _places([place for place, _ in each.unseen_levels], size, "a submodel")
            equation, log = self.equation(each.equation), Log()
            _require(not set(equation.design.places) & set(each.missing), "a submodel uses a gap")
            for notice in each.notices:
                log.add(notice.code, notice.message, notice.subjects)
            submodels[pattern, each.own] = Submodel(equation, tuple(each.unseen_levels), log)
        patterns = list(dict.fromkeys(pattern for pattern, _ in submodels))
        own = {pattern for pattern, is_own in submodels if is_own}
        design = self.design(record.terms)
        return Submodels(self.columns, design, patterns[: record.developed], own, submodels)

    def imputer(self, record: Any) -> Imputer:
        if isinstance(record, stored.Marginal):
            size, count = len(self.columns) + len(self.outcome.auxiliaries), len(self.columns)
            bounded = [self.columns[place] for place in _places(record.bounded, count, "a bound")]
            logged = _places(record.logged, count, "a logarithm")
            _require(
                not any(self.columns[place].levels for place in logged), "a category is logged"
            )
            joint = self.joint(record.joint, self.outcome.auxiliaries)
            return Marginal(joint, size, logged, self.columns, bounded)
        return self.stack(record) if isinstance(record, stored.Stack) else self.joint(record)

    def joint(self, record: stored.Joint, more: tuple[Column, ...] = ()) -> StoredImputer:
        widths = [len(column.levels) for column in self.columns + more]
        places, size = record.categorical + record.continuous, len(record.continuous)
        _require(sorted(places) == list(range(len(widths))), "a joint model has the wrong columns")
        levels = record.levels + [0] * size
        in_order = levels == [widths[place] for place in places] == sorted(levels, reverse=True)
        _require(in_order and record.grid[0] < record.grid[1], "a joint model is out of order")
        known, points = 1 + sum(record.levels) - len(record.levels), len(record.grid)
        return StoredImputer(
            np.array(record.categorical, np.int64),
            np.array(record.levels, np.int64),
            _matrix(record.logits, sum(record.levels), known, "logits"),
            np.array(record.continuous, np.int64),
            _matrix(record.quantiles, size, points, "quantiles"),
            _matrix(record.scores, size, points, "scores"),
            np.array(record.grid, float),
            _matrix(record.means, size, known, "means"),
            _matrix(record.covariance, size, size, "covariance"),
            _matrix(record.normals, size, record.draws, "normals"),
        )

    def stack(self, record: stored.Stack) -> Stack:
        columns = self.columns + tuple(map(_column, record.more_columns))
        rows = len(record.values[0]) if record.values else 0
        values = _matrix(record.values, len(columns), rows or 1, "the stack")
        _require(len(record.methods) == len(record.bounded) == len(columns), "methods are wrong")
        _require(record.m * record.copies * record.iterations <= 10 * _MOST_DRAWS, "too many draws")
        for column, row in zip(columns, values, strict=True):
            known = row[~np.isnan(row)]
            codes = (
                np.isin(known, range(len(column.levels))) if column.levels else abs(known) < 1e150
            )
            _require(codes.all(), "the stack holds an impossible value")
        chosen = zip(columns, record.methods, record.bounded, strict=True)
        methods = [choose_method(c, name, record.donors, bounded) for c, name, bounded in chosen]
        return Stack(
            Sampler(columns, methods, values, Log()),
            len(self.columns),
            record.synthetic,
            tuple(record.methods),
            record.donors,
            record.m,
            record.iterations,
            record.copies,
            int(record.seed),
        )
