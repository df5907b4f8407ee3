"""The time to an event, under censoring."""

from gapfit.models.families.family import Family
from gapfit.models.families.survival.outcome import SurvivalOutcome
from gapfit.models.families.survival.regression import Cox
from gapfit.models.families.survival.scores import SurvivalScorer

FAMILY = Family(SurvivalOutcome, Cox, SurvivalScorer)
