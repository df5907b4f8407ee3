"""A count of events, such as admissions, often over an exposure that is the model's offset."""

from gapfit.models.families.count.outcome import CountOutcome
from gapfit.models.families.count.regression import Poisson
from gapfit.models.families.count.scores import CountScorer
from gapfit.models.families.family import Family

FAMILY = Family(CountOutcome, Poisson, CountScorer)
