"""Which learner a model uses for its outcome."""

from dataclasses import replace
from typing import Any

from gapfit.errors import SettingError
from gapfit.models.families.lookup import family_of
from gapfit.models.families.outcome import Outcome
from gapfit.models.learners import Learner
from gapfit.models.learners.backward import Backward
from gapfit.models.learners.estimator import Classifier, Regressor
from gapfit.models.learners.survival_estimator import SurvivalEstimator, predicts_survival


def as_learner(given: Any) -> Learner | None:
    """None leaves the choice to the outcome."""
    if given is None or (isinstance(given, Learner) and not isinstance(given, type)):
        return given
    from sklearn.base import BaseEstimator, is_regressor

    if predicts_survival(given):
        return SurvivalEstimator(given)
    if isinstance(given, BaseEstimator) and is_regressor(given):
        return Regressor(given)
    return Classifier(given)


def learner_for(outcome: Outcome, given: Learner | None) -> Learner:
    usual = family_of(outcome.kind).regression
    if isinstance(given, Backward):
        return replace(given, learner=learner_for(outcome, given.learner))
    if given is not None and given.kind != outcome.kind:
        raise SettingError(
            f"{given.label} is for a {given.kind} outcome, and {outcome.name} is {outcome.kind}; "
            f"use gapfit.{usual.__name__}, or gapfit.CustomModel for a learner of your own."
        )
    return usual() if given is None else given
