"""How well predictions match outcomes: a file for each outcome type."""

from gapfit.models.outcomes import Outcome
from gapfit.validation.scores.binary import BinaryScorer
from gapfit.validation.scores.protocol import ExtraScores, Scorer


def scorer_for(outcome: Outcome, curve: str, extra: ExtraScores) -> Scorer:
    return BinaryScorer(curve, extra)
