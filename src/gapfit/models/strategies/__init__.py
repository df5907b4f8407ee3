"""Strategies for missing data, a file each."""

from collections.abc import Callable
from typing import Any

from gapfit.errors import require_choice
from gapfit.imputation.stored import StoredImputer
from gapfit.models.families.fitted_regression import Errors, KnownErrors, Regression
from gapfit.models.families.survival.cause_specific import CauseSpecific
from gapfit.models.strategies.available_case import AvailableCase
from gapfit.models.strategies.averaging import AveragingFit, Completer
from gapfit.models.strategies.complete_case import CompleteCase, CompleteFit
from gapfit.models.strategies.em import JointModel, Marginal
from gapfit.models.strategies.filling import Expected, FilledFit
from gapfit.models.strategies.mean import Constants, MeanImputation, MissingIndicator
from gapfit.models.strategies.multiple import MultipleImputation
from gapfit.models.strategies.native import NativeMissing
from gapfit.models.strategies.pattern import PatternSubmodels
from gapfit.models.strategies.protocol import Filler, Fit, FittedLearner, Strategy
from gapfit.models.strategies.regression import RegressionImputation
from gapfit.models.strategies.stacked import Stack, StackedImputation
from gapfit.models.strategies.submodels import StoredSubmodels

STRATEGIES: dict[str, Callable[[], Strategy]] = {
    "multiple": MultipleImputation,
    "stacked": StackedImputation,
    "pattern": PatternSubmodels,
    "complete-case": CompleteCase,
    "available-case": AvailableCase,
    "mean": MeanImputation,
    "indicator": MissingIndicator,
    "regression": RegressionImputation,
    "em": JointModel,
    "native": NativeMissing,
}

# The records that may take each role in a model file.
RECORDS: dict[type, Any] = {
    Fit: AveragingFit | FilledFit | CompleteFit | StoredSubmodels,
    Completer: StoredImputer | Marginal | Stack,
    Filler: Constants | Expected,
    FittedLearner: Regression | CauseSpecific,
    Errors: KnownErrors,
}


def as_strategy(missing: object) -> Strategy:
    if isinstance(missing, Strategy) and not isinstance(missing, type):
        return missing
    require_choice("missing", missing, STRATEGIES)
    return STRATEGIES[str(missing)]()
