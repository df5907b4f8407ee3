"""From a fitted model to its file."""

import os
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from gapfit.data.outputs import MODEL
from gapfit.data.schema import Column
from gapfit.errors import SettingError
from gapfit.imputation.methods.linear import Linear
from gapfit.imputation.stored import StoredImputer
from gapfit.models.design import Basis, Design
from gapfit.models.families.fitted_regression import Regression
from gapfit.models.file import format as stored
from gapfit.models.file.terms import write_factor
from gapfit.models.strategies.averaging import AveragingFit
from gapfit.models.strategies.complete_case import CompleteFit
from gapfit.models.strategies.em import Marginal
from gapfit.models.strategies.filling import Expected, FilledFit
from gapfit.models.strategies.mean import Constants
from gapfit.models.strategies.protocol import Equation, Fit
from gapfit.models.strategies.stacked import Stack
from gapfit.models.strategies.submodels import Submodels
from gapfit.notices import Log
from gapfit.sharing import few, require_min_cell, shared_notices

if TYPE_CHECKING:
    from gapfit.models.fitted import Fitted


def not_portable(what: str) -> SettingError:
    return SettingError(
        f"A model file holds numbers and no code, so {what} cannot go in one; use a built-in "
        "learner and methods, or pickle this object, which only the same software can open."
    )


def save(
    fitted: "Fitted",
    path: str | os.PathLike[str],
    allow_patient_rows: bool,
    min_cell: int,
    force: bool,
    log: Log,
) -> None:
    MODEL.check(path, force)
    require_min_cell(min_cell)
    imputer = getattr(fitted._fit, "imputer", None)
    if allow_patient_rows and isinstance(imputer, Stack) and not imputer.synthetic:
        min_cell = 1  # the rows themselves are in the file
    fewest_rows = fitted._patients.fewest_rows(min_cell)
    writer = _Writer(allow_patient_rows, fewest_rows, log)
    encoded = msgspec.json.encode(writer.model(fitted, min_cell))
    if thin := fitted.resting_on_few(min_cell):
        too_few = f"{min_cell} patients"
        if fewest_rows > min_cell:
            too_few = f"{fewest_rows} rows, which may be those of under {too_few},"
        raise SettingError(
            f"Fewer than {too_few} {thin.part}, so the model file could give them away; "
            f"{thin.remedy}. For a file that stays with the data, pass min_cell=1 (--min-cell 1)."
        )
    if min_cell > fitted._min_cell:
        raise SettingError(
            f"This model's ranges and quantiles rest on groups of {fitted._min_cell} patients; "
            f"fit it again with Model.fit(data, min_cell={min_cell})."
        )
    if len(encoded) > stored.MOST_BYTES:
        raise SettingError("This model is too large for a file; use fewer terms or no real rows.")
    MODEL.write(path, encoded + b"\n", force)


class _Writer:
    def __init__(self, allow_patient_rows: bool, fewest_rows: int, log: Log) -> None:
        self.allow_patient_rows = allow_patient_rows
        self.fewest_rows = fewest_rows
        self.log = log
        self.terms: dict[tuple[Basis, ...], int] = {}

    def model(self, fitted: "Fitted", min_cell: int) -> stored.ModelFile:
        strategy, coverage = self.strategy(fitted._fit), fitted._coverage
        shared = (profile.shared(self.fewest_rows) for profile in coverage.profiles)
        profiles = [stored.Profile(p.missing, [*p.quartiles], [*p.counts]) for p in shared]
        notices = shared_notices(fitted.notices, self.fewest_rows)
        return stored.ModelFile(
            "gapfit-model",
            2,
            f"gapfit {version('gapfit')}",
            min_cell,
            fitted.formula,
            fitted.label,
            fitted.outcome,
            [*map(self.column, fitted.columns)],
            [[*map(write_factor, term)] for term in self.terms],
            strategy,
            _errors(fitted._fit, few(coverage.incomplete, self.fewest_rows)),
            fitted.recalibration,
            _joint(fitted._unknowns),
            stored.Development(coverage.rows, coverage.events, coverage.any_lacked_all, profiles),
            [stored.Notice(n.code, n.message, [*n.subjects]) for n in notices],
            [declared.shared(self.fewest_rows) for declared in fitted._outcome_declared],
        )

    def strategy(self, fit: Fit) -> Any:
        match fit:
            case AveragingFit(equation=equation, imputer=imputer, average=average):
                return stored.Averaged(self.equation(equation), self.imputer(imputer), average)  # type: ignore[arg-type]
            case FilledFit(equation=equation, filler=Constants(values, marked, added)):
                parts = values.tolist(), marked.tolist(), [*map(self.column, added)]
                return stored.Constants(self.equation(equation), *parts)
            case FilledFit(equation=equation, filler=Expected(imputer=imputer)):
                return stored.Expected(self.equation(equation), self.imputer(imputer))
            case CompleteFit(equation=equation):
                return stored.Complete(self.equation(equation))
            case Submodels():
                return self.patterns(fit)
        raise not_portable("a learner that takes the gaps itself")

    def column(self, column: Column) -> stored.Column:
        declared = column.declared.shared(self.fewest_rows)
        return stored.Column(
            column.name, column.kind, [*column.levels], column.low, column.high, declared
        )

    def places(self, design: Design) -> list[int]:
        return [self.terms.setdefault(term, len(self.terms)) for term in design.terms]

    def equation(self, equation: Equation) -> stored.Equation:
        if not isinstance(regression := equation.predictor, Regression):
            raise not_portable("a scikit-learn estimator")
        knots = None
        if baseline := regression.baseline:
            knots = list(zip(*(part.tolist() for part in baseline), strict=True))
        return stored.Equation(
            self.places(equation.design), regression.coefficients.tolist(), knots
        )

    def imputer(self, imputer: Any) -> Any:
        if isinstance(imputer, Marginal):
            bounded = [imputer.columns.index(column) for column in imputer.bounded]
            return stored.Marginal(_joint(imputer.imputer), imputer.logged.tolist(), bounded)
        return self.stack(imputer) if isinstance(imputer, Stack) else _joint(imputer)

    def stack(self, stack: Stack) -> stored.Stack:
        if not all(isinstance(method, str) for method in stack.choices):
            raise not_portable("your own imputation method")
        if not (stack.synthetic or self.allow_patient_rows):
            raise SettingError(
                "Stacked imputation needs the development rows, so the file would hold patient "
                "data; use reference='synthetic' (--reference synthetic) or missing='multiple', "
                "or insist with allow_patient_rows=True (--allow-patient-rows)."
            )
        sampler = stack.sampler
        return stored.Stack(
            stack.synthetic,
            [self.column(variable.column) for variable in sampler.variables[stack.predictors :]],
            np.where(np.isnan(sampler.values), None, sampler.values).tolist(),  # type: ignore[call-overload]
            list(stack.choices),
            [isinstance(method, Linear) and method.bounded for method in sampler.methods],
            int(stack.donors),
            int(stack.m),
            int(stack.iterations),
            int(stack.copies),
            str(stack.seed),
        )

    def patterns(self, fit: Submodels) -> stored.Patterns:
        patterns, records = fit.worth_storing(self.fewest_rows, self.log), []
        for pattern in patterns:
            for own in (True, False) if pattern in fit.own else (False,):
                if submodel := fit.submodel(pattern, own):
                    notices = [
                        stored.Notice(code, message, [*subjects])
                        for (code, message), subjects in submodel.log.entries.items()
                        if code != "pattern-rare"  # true of nearly all, and no news
                    ]
                    missing = np.flatnonzero(pattern).tolist()
                    parts = self.equation(submodel.equation), [*submodel.unseen_levels], notices
                    records.append(stored.Submodel(missing, own, *parts))
        developed = min(len(fit.common(self.fewest_rows)), len(patterns))
        return stored.Patterns(self.places(fit.design), max(developed, 1), records)


def _errors(fit: Fit, few_imputed: bool) -> stored.Errors | None:
    if (pooled := fit.pooled()) is None:
        return None
    estimates, covariance = pooled.estimates, pooled.covariances.mean(axis=0)
    if few_imputed and len(estimates) > 1:
        # The imputations differ only in those patients, so the differences between their
        # estimates, times the information, are those patients' rows. Rubin's total is kept.
        covariance = covariance + (1 + 1 / len(estimates)) * np.cov(estimates, rowvar=False)
        estimates = estimates.mean(axis=0, keepdims=True)
    df = float(pooled.df_complete)
    return stored.Errors(estimates.tolist(), covariance.tolist(), df, [*pooled.terms], pooled.ratio)


def _joint(imputer: StoredImputer) -> stored.Joint:
    arrays = {name: array.tolist() for name, array in vars(imputer).items()}
    return stored.Joint(draws=imputer.draws, **arrays)
