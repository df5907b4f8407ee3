"""Everything that is particular to one kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from gapfit.models.families.outcome import Outcome
from gapfit.models.families.regression import RegressionLearner
from gapfit.scoring.scorer import ExtraScores, Scorer


@dataclass(frozen=True)
class Family:
    outcome: type[Outcome]  # its reading, link and wording, and its record in a model file
    regression: type[RegressionLearner]  # the default learner, which has the likelihood
    scorer: Callable[[Any, str | None, ExtraScores], Scorer]  # from an outcome, curve and scores
