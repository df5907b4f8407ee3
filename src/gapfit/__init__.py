"""Build and validate clinical prediction models when data are missing.

Names are imported on first use, so that the command line starts without the numerical libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gapfit.api.ampute import ampute as ampute
    from gapfit.api.compare import Comparison as Comparison
    from gapfit.api.compare import compare as compare
    from gapfit.api.describe import Description as Description
    from gapfit.api.describe import describe as describe
    from gapfit.api.estimators import Imputer as Imputer
    from gapfit.api.estimators import RiskClassifier as RiskClassifier
    from gapfit.api.evaluate import Evaluation as Evaluation
    from gapfit.api.evaluate import evaluate as evaluate
    from gapfit.api.fill import fill as fill
    from gapfit.api.imputations import Imputations as Imputations
    from gapfit.api.impute import impute as impute
    from gapfit.api.moments import em as em
    from gapfit.api.moments import pairwise as pairwise
    from gapfit.api.pool import pool as pool
    from gapfit.api.sample_size import sample_size as sample_size
    from gapfit.api.score import score as score
    from gapfit.api.trial import TrialResult as TrialResult
    from gapfit.api.trial import check_trial as check_trial
    from gapfit.api.trial import trial as trial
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
    from gapfit.imputation.available import Pairwise as Pairwise
    from gapfit.imputation.joint import JointEstimate as JointEstimate
    from gapfit.imputation.options import Delta as Delta
    from gapfit.imputation.options import OnlyIf as OnlyIf
    from gapfit.imputation.pooling import Pooled as Pooled
    from gapfit.models.custom import CustomModel as CustomModel
    from gapfit.models.families.binary.regression import Logistic as Logistic
    from gapfit.models.families.continuous.regression import Linear as Linear
    from gapfit.models.families.survival.regression import Cox as Cox
    from gapfit.models.file.loading import load as load
    from gapfit.models.fitted import Fitted as Fitted
    from gapfit.models.learners.backward import Backward as Backward
    from gapfit.models.learners.estimator import Classifier as Classifier
    from gapfit.models.learners.estimator import Regressor as Regressor
    from gapfit.models.model import Model as Model
    from gapfit.models.strategies.available_case import AvailableCase as AvailableCase
    from gapfit.models.strategies.complete_case import CompleteCase as CompleteCase
    from gapfit.models.strategies.em import JointModel as JointModel
    from gapfit.models.strategies.mean import MeanImputation as MeanImputation
    from gapfit.models.strategies.mean import MissingIndicator as MissingIndicator
    from gapfit.models.strategies.multiple import MultipleImputation as MultipleImputation
    from gapfit.models.strategies.native import NativeMissing as NativeMissing
    from gapfit.models.strategies.pattern import PatternSubmodels as PatternSubmodels
    from gapfit.models.strategies.regression import RegressionImputation as RegressionImputation
    from gapfit.models.strategies.stacked import StackedImputation as StackedImputation
    from gapfit.notices import Notice as Notice
    from gapfit.scoring.sample_size import SampleSize as SampleSize
    from gapfit.scoring.scorer import Score as Score
    from gapfit.trials.simulator import simulate_trial as simulate_trial
    from gapfit.trials.simulator import true_regime_means as true_regime_means
    from gapfit.validation.stability import Stability as Stability

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "api.ampute": "ampute",
    "api.compare": "Comparison compare",
    "api.describe": "Description describe",
    "api.estimators": "Imputer RiskClassifier",
    "api.evaluate": "Evaluation evaluate",
    "api.fill": "fill",
    "api.imputations": "Imputations",
    "api.impute": "impute",
    "api.moments": "em pairwise",
    "api.pool": "pool",
    "api.sample_size": "sample_size",
    "api.score": "score",
    "api.trial": "TrialResult check_trial trial",
    "api.validate": "Validation validate",
    "data.examples": "example",
    "data.reading": "read",
    "errors": "DataError FormulaError GapfitError GapfitWarning SettingError UserCodeError",
    "imputation.available": "Pairwise",
    "imputation.joint": "JointEstimate",
    "imputation.options": "Delta OnlyIf",
    "imputation.pooling": "Pooled",
    "models.custom": "CustomModel",
    "models.file.loading": "load",
    "models.fitted": "Fitted",
    "models.learners.backward": "Backward",
    "models.families.survival.regression": "Cox",
    "models.learners.estimator": "Classifier Regressor",
    "models.families.continuous.regression": "Linear",
    "models.families.binary.regression": "Logistic",
    "models.model": "Model",
    "models.strategies.available_case": "AvailableCase",
    "models.strategies.complete_case": "CompleteCase",
    "models.strategies.em": "JointModel",
    "models.strategies.mean": "MeanImputation MissingIndicator",
    "models.strategies.multiple": "MultipleImputation",
    "models.strategies.native": "NativeMissing",
    "models.strategies.pattern": "PatternSubmodels",
    "models.strategies.regression": "RegressionImputation",
    "models.strategies.stacked": "StackedImputation",
    "notices": "Notice",
    "trials.simulator": "simulate_trial true_regime_means",
    "scoring.sample_size": "SampleSize",
    "scoring.scorer": "Score",
    "validation.stability": "Stability",
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'gapfit' has no attribute {name!r}")
    return getattr(import_module(f"gapfit.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
