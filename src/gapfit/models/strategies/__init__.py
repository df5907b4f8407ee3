"""Strategies for missing data, a file each."""

from collections.abc import Callable

from gapfit.models.strategies.complete_case import CompleteCase
from gapfit.models.strategies.multiple import MultipleImputation
from gapfit.models.strategies.pattern import PatternSubmodels
from gapfit.models.strategies.protocol import Strategy
from gapfit.models.strategies.stacked import StackedImputation

STRATEGIES: dict[str, Callable[[], Strategy]] = {
    "multiple": MultipleImputation,
    "stacked": StackedImputation,
    "pattern": PatternSubmodels,
    "complete-case": CompleteCase,
}
