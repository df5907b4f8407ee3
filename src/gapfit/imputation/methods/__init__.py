"""Imputation methods, a file each, and the choice among them."""

from typing import Any, TypeAlias

from gapfit.data.schema import Column, Kind
from gapfit.errors import SettingError, listed
from gapfit.imputation.methods.estimator import Estimator
from gapfit.imputation.methods.function import Function
from gapfit.imputation.methods.linear import BayesianLinear
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.proportional_odds import ProportionalOdds
from gapfit.imputation.methods.protocol import ArrayMethod
from gapfit.imputation.methods.trees import Trees
from gapfit.imputation.methods.two_part import TwoPart
from gapfit.imputation.steps import ColumnModel

ImputationMethod: TypeAlias = ArrayMethod | ColumnModel

# The first is the default.
_SUITABLE: dict[Kind, tuple[str, ...]] = {
    "continuous": ("pmm", "linear", "two-part", "tree", "forest"),
    "binary": ("logistic", "multinomial", "tree", "forest"),
    "unordered": ("multinomial", "tree", "forest"),
    "ordered": ("proportional-odds", "multinomial", "tree", "forest"),
}


def default_method(column: Column) -> str:
    return _SUITABLE[column.kind][0]


def describe_method(choice: Any) -> str:
    return choice if isinstance(choice, str) else getattr(choice, "__name__", type(choice).__name__)


def choose_method(
    column: Column, choice: Any, donors: int, bounded: bool = False
) -> ImputationMethod:
    """The method for a name, an estimator, a function, or None for the column's default.

    `bounded` draws keep to the observed range.
    """
    if hasattr(choice, "get_params") and not isinstance(choice, type):
        return Estimator.for_column(choice, column, donors)
    if callable(choice) and not isinstance(choice, type):
        return Function(choice)
    return named_method(column, choice, donors, bounded)


def named_method(column: Column, choice: Any, donors: int, bounded: bool = False) -> ArrayMethod:
    name = default_method(column) if choice is None else choice
    suitable = _SUITABLE[column.kind]
    if not isinstance(name, str) or name not in suitable:
        raise SettingError(
            f"{name!r} cannot impute the {column.kind} column {column.name!r}; choose from "
            f"{listed(suitable)}, a scikit-learn estimator or your own function."
        )
    methods: dict[str, ArrayMethod] = {
        "pmm": PredictiveMeanMatching(donors),
        "linear": BayesianLinear(bounded),
        "two-part": TwoPart(donors),
        "logistic": Multinomial(),
        "multinomial": Multinomial(),
        "proportional-odds": ProportionalOdds(),
        "tree": Trees(1, 1.0),
        "forest": Trees(10, 1 / 3),
    }
    return methods[name]
