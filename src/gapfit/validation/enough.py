"""How many resamples are enough, judged from the first few (Stein 1945).

The count follows from those resamples' scores alone, so the workers cannot affect it.
"""

import math

from gapfit.scoring.scorer import Scorer
from gapfit.validation.assessment import assess
from gapfit.validation.predicted import Predicted

WANTED_ERROR = 0.0005  # of the leading score, which is half a unit of its third decimal
_CHANCE_OF_MORE = 0.2  # that the true error is above the bound that is used in its place


def resamples_needed(pilot: Predicted, scorer: Scorer) -> float:
    """For the Monte Carlo error of the leading score to fall to what is wanted."""
    from scipy.special import chdtri

    splits, brief = pilot.resampling.splits, scorer.without_curve()
    error = assess(pilot, brief).correction.mc_error[scorer.names.index(scorer.leading.name)]
    if pilot.tally.failed or math.isnan(error):
        return math.inf
    freedom = splits.count // (splits.folds or 1) - 1
    variance = error**2 * freedom / chdtri(freedom, 1 - _CHANCE_OF_MORE)
    return float(splits.count * variance / WANTED_ERROR**2)
