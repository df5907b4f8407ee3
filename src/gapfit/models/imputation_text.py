"""How the data and the formula shaped chained equations, in the words of a methods section."""

from collections.abc import Iterator

from gapfit.arrays import Matrix
from gapfit.data.limits import is_censored
from gapfit.models.cohort import Cohort
from gapfit.models.compatibility.choice import suits_plain_imputation
from gapfit.models.design import Design
from gapfit.models.learners import Learner
from gapfit.models.strategies.chained import ChainedStrategy

_HOW = (
    "(Bartlett 2015): each predictor was drawn from its distribution given the others, weighted "
    "by the likelihood of the outcome."
)


def refinements(
    strategy: ChainedStrategy, design: Design, learner: Learner, cohort: Cohort, values: Matrix
) -> Iterator[str]:
    if any_censored := is_censored(values).any():
        yield "Values beyond a detection limit were drawn within it, by censored regression."
    is_plain = suits_plain_imputation(design, cohort.outcome)
    if strategy.compatible and not learner.is_regression:
        yield (
            "Where the observed data showed curves or interactions, the iterations after a first "
            f"pass were compatible with a regression that had them {_HOW}"
        )
    elif strategy.compatible and (any_censored or strategy.derived or not is_plain):
        yield f"The iterations after a first pass were compatible with the model itself {_HOW}"
    elif strategy.compatible and not strategy.reruns_chains:
        yield (
            "In any fit where a curve or an interaction related a predictor with many gaps to the "
            "others, imputation was repeated so as to keep it."
        )
    if cohort.model_cluster is not None:
        yield f"Imputation was multilevel, with a random intercept for each {cohort.model_cluster}."
