"""Strategies for missing data, a file each."""

from collections.abc import Callable

from gapfit.errors import require_choice
from gapfit.models.strategies.available_case import AvailableCase
from gapfit.models.strategies.complete_case import CompleteCase
from gapfit.models.strategies.em import JointModel
from gapfit.models.strategies.mean import MeanImputation, MissingIndicator
from gapfit.models.strategies.multiple import MultipleImputation
from gapfit.models.strategies.native import NativeMissing
from gapfit.models.strategies.pattern import PatternSubmodels
from gapfit.models.strategies.protocol import Strategy
from gapfit.models.strategies.regression import RegressionImputation
from gapfit.models.strategies.stacked import StackedImputation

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


def as_strategy(missing: object) -> Strategy:
    if isinstance(missing, Strategy) and not isinstance(missing, type):
        return missing
    require_choice("missing", missing, STRATEGIES)
    return STRATEGIES[str(missing)]()
