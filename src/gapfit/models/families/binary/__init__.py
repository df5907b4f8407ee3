"""An event that did or did not happen."""

from gapfit.models.families.binary.outcome import BinaryOutcome
from gapfit.models.families.binary.regression import Logistic
from gapfit.models.families.binary.scores import BinaryScorer
from gapfit.models.families.family import Family

FAMILY = Family(BinaryOutcome, Logistic, BinaryScorer)
