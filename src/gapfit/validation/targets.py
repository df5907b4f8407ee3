"""What each output of a prediction is scored against. A time to event has one for each horizon."""

from collections.abc import Iterable
from typing import NamedTuple

from gapfit.arrays import Mask, Outcomes
from gapfit.data.table import Table
from gapfit.errors import SettingError, require_choice
from gapfit.models.families.lookup import scorer_for
from gapfit.models.families.outcome import Outcome
from gapfit.models.families.survival.at_risk import require_enough_at_risk
from gapfit.models.families.survival.censoring import censoring_terms
from gapfit.models.families.survival.scores import SurvivalScorer
from gapfit.notices import Log
from gapfit.scoring.scorer import ExtraScores, Scorer

CENSORING = ("marginal", "predictors")


class Target(NamedTuple):
    output: int
    outcome: Outcome  # at this horizon alone
    y: Outcomes  # with anything that the scorer needs to know of each row
    scorer: Scorer


class Scoring(NamedTuple):
    """The caller's settings."""

    curve: str | None
    scores: ExtraScores
    censoring: str

    def targets(
        self, outcome: Outcome, y: Outcomes, scored: Mask, predictors: Iterable[Table], log: Log
    ) -> list[Target]:
        """A horizon that the `scored` rows cannot support is refused."""
        require_choice("censoring", self.censoring, CENSORING)
        is_modelled = self.censoring == "predictors"
        if is_modelled and not outcome.horizons:
            raise SettingError(f"{outcome.name!r} is no time to event, so drop censoring=.")
        terms = censoring_terms(predictors) if is_modelled else None
        found = []
        for output, one in enumerate([*map(outcome.at, outcome.horizons)] or [outcome]):
            scorer, own = scorer_for(one, self.curve, self.scores), y
            if isinstance(scorer, SurvivalScorer):
                require_enough_at_risk(scorer.outcome, y[scored], log)
                if terms is not None:
                    scorer, own = scorer.modelling_censoring(y, terms)
            found.append(Target(output, one, own, scorer))
        return found
