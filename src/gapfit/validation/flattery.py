"""Noticing when a bootstrap's correction leaves much of a model's overfitting in."""

import numpy as np

from gapfit.notices import Log
from gapfit.scoring.scorer import Predictions
from gapfit.validation.assessment import Assessment
from gapfit.validation.performance import mean_of_known

_REFITS = 20  # enough for a gap of this size
# Fitting to 63% of the patients costs a little, so a small gap is no sign of flattery.
_LEAST_GAP = 0.03
_LEAST_SHARE = 0.2  # of what the score on left-out patients lacks of being perfect


def notice_flattery(assessment: Assessment, log: Log) -> None:
    """These methods score a model partly on its own patients, whom it may simply remember."""
    predicted, scorer = assessment.task.predicted, assessment.task.scorer
    method = predicted.resampling.method
    if method.uses_folds or not assessment.samples:
        return
    scores = []
    for risks, counts in zip(assessment.task.resampled[:_REFITS], predicted.counts, strict=False):
        unseen = Predictions.of(predicted.y[counts == 0], risks[counts == 0])
        scores.append(scorer.core_scores(unseen))
    measure = scorer.leading
    index = scorer.names.index(measure.name)
    corrected, left_out = assessment.estimate.scores[index], mean_of_known(np.array(scores))[index]
    gap, room = corrected - left_out, measure.high - left_out
    if measure.lower_is_better:
        gap, room = -gap, left_out - measure.low
    if gap > max(_LEAST_GAP, _LEAST_SHARE * room):
        log.add(
            "flattered",
            f"The {method.label} flatters this model: its corrected {measure.name} "
            f"is {corrected:.2f}, but patients left out of each sample give {left_out:.2f}. "
            "Use method='cv_average' (--method cv_average).",
        )
