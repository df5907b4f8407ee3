"""Whether plain imputation would bias a regression, and if so, what takes its place."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gapfit.data.schema import Column
from gapfit.imputation.compatible.columns import Compatible
from gapfit.imputation.compatible.following import Following
from gapfit.imputation.sampler import Analysis, Sampler
from gapfit.imputation.steps import ColumnModel
from gapfit.models.compatibility.outcome_model import OutcomeModel, ReadOutcomes
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.models.learners import Learner


def suits_plain_imputation(design: Design, outcome: Outcome, derived: Collection[int] = ()) -> bool:
    """Whether each term is a column as it stands, and the outcome is as simple to impute from."""
    is_straight = all(len(term) == 1 and term[0].factor.is_plain for term in design.terms)
    return outcome.imputes_plainly and is_straight and not {*derived} & {*design.column_indices}


@dataclass(frozen=True)
class WhereNeeded:
    """An `Analysis` that leaves the sampler's models alone if they suit the regression."""

    design: Design
    cases: Cases  # of the sampler's rows
    outcome: Collection[int]  # the columns that stand for it
    read: ReadOutcomes
    own: Collection[int]  # the columns that keep the methods that the user chose

    def models_for(self, sampler: Sampler) -> list[ColumnModel]:
        following = Following(sampler.rules)
        if suits_plain_imputation(self.design, self.cases.outcome, following.derived):
            return sampler.models
        regression = OutcomeModel(self.design, self.cases, self.outcome, self.read, following)
        return Compatible(regression, self.own).models_for(sampler)


def development_analysis(
    columns: Sequence[Column], design: Design, learner: Learner, cases: Cases, own: Collection[str]
) -> Analysis:
    """The outcome's auxiliaries are the last of the columns."""
    outcome = range(len(columns) - len(cases.outcome.auxiliaries), len(columns))
    kept = [index for index, column in enumerate(columns) if column.name in own]
    return WhereNeeded(design, cases, outcome, lambda _: cases.y[None], kept)
