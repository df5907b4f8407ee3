"""How well predictions match outcomes: a file for each outcome type."""

from gapfit.models.outcomes import Outcome
from gapfit.models.outcomes.survival import SurvivalOutcome
from gapfit.validation.scores.binary import BinaryScorer
from gapfit.validation.scores.continuous import ContinuousScorer
from gapfit.validation.scores.protocol import ExtraScores, Scorer
from gapfit.validation.scores.survival import SurvivalScorer


def scorer_for(outcome: Outcome, curve: str | None, extra: ExtraScores) -> Scorer:
    if isinstance(outcome, SurvivalOutcome):
        return SurvivalScorer(outcome, curve, extra)
    return (
        BinaryScorer(curve or "gam", extra)
        if outcome.has_events
        else ContinuousScorer(curve, extra)
    )
