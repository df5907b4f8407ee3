"""Build and validate clinical prediction models when data are missing.

Names are imported on first use, so that the command line starts without the numerical libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gapfit.api.score import score as score
    from gapfit.api.validate import Validation as Validation
    from gapfit.api.validate import validate as validate
    from gapfit.data.examples import example as example
    from gapfit.data.reading import read as read
    from gapfit.errors import DataError as DataError
    from gapfit.errors import FormulaError as FormulaError
    from gapfit.errors import GapfitError as GapfitError
    from gapfit.errors import GapfitWarning as GapfitWarning
    from gapfit.errors import SettingError as SettingError
    from gapfit.errors import UserCodeError as UserCodeError
    from gapfit.models.custom import CustomModel as CustomModel
    from gapfit.models.fitted import Fitted as Fitted
    from gapfit.models.learners.classifier import Classifier as Classifier
    from gapfit.models.learners.logistic import Logistic as Logistic
    from gapfit.models.model import Model as Model
    from gapfit.models.strategies.complete_case import CompleteCase as CompleteCase
    from gapfit.models.strategies.multiple import MultipleImputation as MultipleImputation
    from gapfit.models.strategies.pattern import PatternSubmodels as PatternSubmodels
    from gapfit.models.strategies.stacked import StackedImputation as StackedImputation
    from gapfit.notices import Notice as Notice
    from gapfit.validation.scores.protocol import Score as Score

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "api.score": "score",
    "api.validate": "Validation validate",
    "data.examples": "example",
    "data.reading": "read",
    "errors": "DataError FormulaError GapfitError GapfitWarning SettingError UserCodeError",
    "models.custom": "CustomModel",
    "models.fitted": "Fitted",
    "models.learners.classifier": "Classifier",
    "models.learners.logistic": "Logistic",
    "models.model": "Model",
    "models.strategies.complete_case": "CompleteCase",
    "models.strategies.multiple": "MultipleImputation",
    "models.strategies.pattern": "PatternSubmodels",
    "models.strategies.stacked": "StackedImputation",
    "notices": "Notice",
    "validation.scores.protocol": "Score",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'gapfit' has no attribute {name!r}")
    return getattr(import_module(f"gapfit.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
