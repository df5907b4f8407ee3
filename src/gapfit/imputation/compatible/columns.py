"""Each column's model under a regression. The first pass is plain, and gives the rest a start."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.data.expressions import Expression
from gapfit.data.patterns import complete_rows
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.auxiliary import auxiliary_evidence
from gapfit.imputation.compatible.covariate import CensoredCovariate, CovariateModel
from gapfit.imputation.compatible.following import Following
from gapfit.imputation.compatible.outcome import NumericOutcome, standard_prediction
from gapfit.imputation.compatible.regression import DrawnRegression, Regression
from gapfit.imputation.compatible.steadying import Reference
from gapfit.imputation.compatible.weighing import draw_weighted
from gapfit.imputation.limits.censored import CensoredNormal
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.proportional_odds import ProportionalOdds
from gapfit.imputation.methods.protocol import ArrayMethod, Constant, Training
from gapfit.imputation.sampler import ByMethod, Sampler
from gapfit.imputation.steps import ColumnModel, Draw, Step
from gapfit.imputation.variables import CodedVariable
from gapfit.notices import Log

_MOST_CONTRASTS = 4
_FEW_LEVELS = 6  # up to here, ordered levels get a model that lets their effects go in any order
_LARGEST_CONTRAST = 30.0


def compatible_models(
    sampler: Sampler, regression: Regression, following: Following, log: Log
) -> list[ColumnModel]:
    """A column keeps its model if it is outside the regression, or has the user's own method."""
    variables, outcome = sampler.variables, {*regression.outcome_columns}
    inside = {
        index
        for index in range(len(variables))
        if {index, *following.derived_from(index)} & {*regression.predictors}
    }
    drawn = {*sampler.predictors, *(variable.column_index for variable in sampler.incomplete)}
    models = list(sampler.models)
    for index in drawn & (inside | outcome) - following.derived.keys():
        variable, plain = variables[index], models[index]
        method = plain.method if isinstance(plain, ByMethod) else None
        if isinstance(method, Constant):
            continue
        barred = {index} | following.downstream(index) | _unlearnable(sampler, index, inside)
        others = [variables[other] for other in sorted(inside - barred)]
        of_outcome = [variables[other] for other in sorted(outcome - barred)]
        # A column that applies only under a condition on a category would give its level away.
        is_condition = bool((barred - {index}) & following.conditions.keys())
        covariate: CovariateModel | None = None
        if isinstance(plain, CensoredNormal):
            covariate = CensoredCovariate(variable, (), plain, sampler.values[index])
        elif isinstance(method, PredictiveMeanMatching) and np.ptp(variable.values):
            covariate = CovariateModel(variable, others)

        used = {*sampler.predictors.get(index, range(len(variables)))}
        outside = (variables[other] for other in sorted(used - inside - outcome - barred))
        auxiliary = [other for other in outside if other.values.size and np.ptp(other.values)]

        if index in outcome:
            # An auxiliary speaks given the formula's columns. Otherwise they would only add noise.
            slots = _slots(of_outcome + (others + auxiliary if auxiliary else []))
            if isinstance(method, PredictiveMeanMatching):
                models[index] = NumericOutcome(regression, method, variable, slots)
            elif method:
                models[index] = _Outcome(regression, method, _slots(others + of_outcome))
        elif covariate:
            spans = _slots(others), _slots(of_outcome), _slots(auxiliary)
            models[index] = _Number(
                regression, plain, covariate, *spans, following.conditions.get(index)
            )
        elif variable.column.levels and method and not is_condition:
            if isinstance(method, ProportionalOdds) and len(variable.column.levels) <= _FEW_LEVELS:
                method = Multinomial()
            models[index] = _Category(regression, method, _slots(others + of_outcome))
        elif not method or (not variable.column.levels and np.ptp(variable.values)):
            message = (
                "The method chosen for {} knows nothing of the formula, and may weaken its curves, "
                "products or hazards; the default method is compatible with it."
            )
            log.add("method-not-compatible", message, [variable.column.name])
    return models


def _unlearnable(sampler: Sampler, index: int, among: set[int]) -> set[int]:
    """Those kept from a column's predictors that never vary where it is known, as its indicator."""
    known = sampler.variables[index].observed
    kept_out = among - {*sampler.predictors.get(index, among)}
    return {other for other in kept_out if np.unique(sampler.values[other, known]).size == 1}


def _slots(variables: Collection[CodedVariable]) -> Indices:
    return np.array([slot for variable in variables for slot in variable.slots], np.int64)


@dataclass(frozen=True)
class _Number(ColumnModel):
    """Drawn from its covariate model, times the likelihood of the outcome."""

    regression: Regression
    plain: ColumnModel
    covariate: CovariateModel
    others: Indices  # the slots of the regression's other predictors
    outcome: Indices
    auxiliary: Indices
    condition: Expression | None  # under which it applies
    learns_from_imputed = True

    @cached_property
    def outcome_slots(self) -> list[int]:  # type: ignore[override]
        return [*self.outcome.tolist(), *self.auxiliary.tolist()]

    def fit(self, chains: Chains, step: Step) -> Draw:
        if not step.iteration:
            return self.plain.fit(chains, step)
        regression = self.regression.drawn(chains, step)
        spare = step.predictors[step.predictors >= chains.variables[-1].slots.stop]
        step = step._replace(predictors=np.concatenate([[0], self.others, spare]))
        scores = self.covariate.scores(chains)
        rows = complete_rows(scores).nonzero()[0]
        if step.iteration == 1 and chains.clusters is None:  # the first pass flattened any bends
            rows = self.covariate.variable.observed
        elif self.condition:
            rows = rows[(chains.evaluate(self.condition, rows) == 1).all(axis=0)]
        scores = scores.take(rows, axis=1)
        propose = self.covariate.proposal(chains, step, rows, scores)
        beside = None
        if self.auxiliary.size:
            given = np.concatenate([step.predictors, self.outcome])
            beside = auxiliary_evidence(chains, rows, scores, given, self.auxiliary, step.rng)

        def draw(state: Chains, gaps: Indices, uniforms: Matrix) -> Matrix:
            of_outcome = regression.log_chance(state, step.target, gaps)
            of_auxiliary = beside and beside(state, gaps)

            def log_chance(cells: Indices, tried: Matrix) -> Matrix:
                total = of_outcome(cells, tried)
                if of_auxiliary:
                    total += of_auxiliary(cells, self.covariate.scale.scores_of(tried))
                return total

            rng = np.random.default_rng(int(uniforms[0, 0] * 2**53))
            draws = draw_weighted(propose(state, gaps), log_chance, uniforms.size, rng)
            return draws.reshape(uniforms.shape)

        return draw


@dataclass(frozen=True)
class _Informed(ColumnModel):
    """The column's usual method on its observed rows, with more predictors from the regression."""

    regression: Regression
    method: ArrayMethod
    needed: Indices  # the slots of the regression's other columns

    def further(
        self, regression: DrawnRegression, state: Chains, chains: Chains, target: int
    ) -> Cube:
        """Those predictors for every row of a state, shaped (chains, predictors, rows)."""
        raise NotImplementedError

    def fit(self, chains: Chains, step: Step) -> Draw:
        if not step.iteration:
            return ByMethod(self.method).fit(chains, step)
        regression, variable = self.regression.drawn(chains, step), chains.variables[step.target]
        slots = np.array(sorted({*step.predictors.tolist(), *self.needed.tolist()}))

        def table(state: Chains) -> Cube:
            further = self.further(regression, state, chains, step.target)
            further = np.where(np.isnan(further), 0.0, further)
            own = state.x[:, variable.slots.start, None]
            return np.concatenate([state.x.take(slots, axis=1), further, own], axis=1)

        x = table(chains)
        size = x.shape[1] - 1
        steady, products = self.steadied(x[:, :size], slots.size, chains, step.target)

        def steady_table(x: Cube) -> Cube:
            if steady is not None:
                x[:, slots.size : size] = steady @ x[:, :size]
            return x

        target = replace(variable, slots=range(size, size + 1))
        data = Training(steady_table(x), target, np.arange(size), products)
        model = self.method.fit(data, chains.fits.get(step.target), step.rng)
        chains.fits[step.target] = model
        return lambda state, rows, uniforms: model.draw(
            x if state is chains else steady_table(table(state)), rows, uniforms
        )

    def steadied(
        self, x: Cube, first: int, chains: Chains, target: int
    ) -> tuple[Cube, Cube] | tuple[None, None]:
        """What gives steady further predictors, and the cross-products of all predictors then."""
        return None, None


class _Outcome(_Informed):
    def further(
        self, regression: DrawnRegression, state: Chains, chains: Chains, target: int
    ) -> Cube:
        return standard_prediction(regression, state, chains)


class _Category(_Informed):
    """By Bayes's rule, the log-odds of a level are those given the other predictors, plus the log
    of a ratio of the outcome's likelihoods. So with every level's likelihood listed, and those
    ratios as predictors, a multinomial model of the observed rows is the right one.
    """

    def further(
        self, regression: DrawnRegression, state: Chains, chains: Chains, target: int
    ) -> Cube:
        ratios = _log_ratios(regression, state, target)
        if ratios.shape[1] <= _MOST_CONTRASTS:
            return ratios
        # The ratios of many levels are nearly combinations of a few, which are found once.
        if (key := ("contrasts", target)) not in chains.fits:
            first = np.nan_to_num(ratios[0])
            chains.fits[key] = np.linalg.eigh(np.cov(first))[1][:, -_MOST_CONTRASTS:].T
        return chains.fits[key] @ ratios

    def steadied(
        self, x: Cube, first: int, chains: Chains, target: int
    ) -> tuple[Cube, Cube] | tuple[None, None]:
        """With two levels, each chain's own Hessian costs less."""
        if not isinstance(self.method, Multinomial) or x.shape[1] == first + 1:
            return None, None
        products = x @ x.transpose(0, 2, 1)
        if (key := ("reference", target)) not in chains.fits:
            chains.fits[key] = Reference.of(products[0], first)
        transforms = chains.fits[key].transforms(products)
        return transforms[:, first:], transforms @ products @ transforms.transpose(0, 2, 1)


def _log_ratios(regression: DrawnRegression, state: Chains, target: int) -> Cube:
    """Each row's log-likelihood with each later level, less that with the first."""
    levels, rows = len(state.variables[target].column.levels), state.values.shape[1]
    cells = np.arange(state.count * rows)
    tried = np.repeat(np.arange(levels, dtype=float)[:, None], cells.size, axis=1)
    logs = regression.log_chance(state, target, cells[:rows])(cells, tried)
    ratios = np.clip(logs[1:] - logs[0], -_LARGEST_CONTRAST, _LARGEST_CONTRAST)
    return ratios.reshape(levels - 1, state.count, rows).transpose(1, 0, 2)
