"""A measured number."""

from gapfit.models.families.continuous.outcome import ContinuousOutcome
from gapfit.models.families.continuous.regression import Linear
from gapfit.models.families.continuous.scores import ContinuousScorer
from gapfit.models.families.family import Family

FAMILY = Family(ContinuousOutcome, Linear, ContinuousScorer)
