"""Whether plain imputation would bias a regression, and if so, what takes its place."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gapfit.data.schema import Column
from gapfit.imputation.compatible.columns import compatible_models
from gapfit.imputation.compatible.following import Following
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.steps import ColumnModel
from gapfit.models.basis import Basis
from gapfit.models.compatibility.causes import for_every_cause
from gapfit.models.compatibility.flexible import with_apparent_terms
from gapfit.models.compatibility.outcome_model import OutcomeModel, ReadOutcomes
from gapfit.models.compatibility.strata import in_strata
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.learners import Learner
from gapfit.notices import Log


def suits_plain_imputation(design: Design, outcome: Outcome) -> bool:
    """Whether each term is a column as it stands, and the outcome is as simple to impute from."""
    is_straight = all(len(term) == 1 and term[0].factor.is_plain for term in design.terms)
    return is_straight and outcome.imputes_plainly


@dataclass(frozen=True)
class WhereNeeded:
    """An `Analysis` that leaves a sampler's models alone if they suit the regression."""

    design: Design
    outcome: Outcome
    outcome_columns: Collection[int]
    read: ReadOutcomes
    log: Log
    response: Basis | None = None  # any transformation of the outcome's column
    has_own_terms: bool = False  # whether the learner finds curves and products for itself
    predictors_bend: bool = False  # whether curves or products relate them to each other
    given: Collection[int] = ()  # any column of entry times

    def is_needed(self, sampler: Sampler) -> bool:
        """A censored column is imputed on a scale of its own, where no term is straight."""
        used = self.design.column_indices
        incomplete = {variable.column_index for variable in sampler.incomplete}
        if not incomplete & {*used, *self.outcome_columns}:
            return False
        return (
            not suits_plain_imputation(self.design, self.outcome)
            or self.predictors_bend
            or self.response is not None
            or bool(incomplete & {*used} & Following(sampler.rules).derived.keys())
            or bool({*sampler.censored} & {*used})
        )

    def models_for(self, sampler: Sampler) -> list[ColumnModel]:
        needed, regression = self.is_needed(sampler), self
        if self.has_own_terms or (needed and self.outcome.pins_predictors):
            regression = replace(self, design=self._enlarged(sampler))
            needed = regression.is_needed(sampler)
        if not needed:
            return sampler.models
        design, following = regression.design, Following(sampler.rules)
        model = OutcomeModel(
            design,
            self.outcome,
            self.outcome_columns,
            self.read,
            following,
            self.response,
            self.given,
        )
        return compatible_models(sampler, in_strata(model, for_every_cause), following, self.log)

    def _enlarged(self, sampler: Sampler) -> Design:
        columns, values = [variable.column for variable in sampler.variables], sampler.values
        y = self.response.numbers(values) if self.response else values[min(self.outcome_columns)]
        return with_apparent_terms(self.design, columns, values, y)


def development_analysis(
    columns: Sequence[Column],
    design: Design,
    learner: Learner,
    cases: Cases,
    predictors_bend: bool,
    log: Log,
) -> WhereNeeded:
    """The outcome's auxiliaries are the last of the columns."""
    first = len(columns) - len(cases.outcome.auxiliaries)
    given = range(first, first + len(cases.outcome.conditioned_on))
    outcome_columns = range(given.stop, len(columns))
    y, has_own_terms = cases.y[None], not learner.is_regression
    return WhereNeeded(
        design,
        cases.outcome,
        outcome_columns,
        lambda _: y,
        log,
        None,
        has_own_terms,
        predictors_bend,
        given,
    )
