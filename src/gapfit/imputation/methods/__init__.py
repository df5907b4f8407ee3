"""Imputation methods, a file each, and the choice among them."""

from gapfit.data.schema import Column, Kind
from gapfit.errors import SettingError, listed, require_choice
from gapfit.imputation.methods.linear import Linear
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.proportional_odds import ProportionalOdds
from gapfit.imputation.methods.protocol import Conditional, Method

__all__ = ["Conditional", "Method", "choose_method"]

# The first is the default.
_SUITABLE: dict[Kind, tuple[str, ...]] = {
    "continuous": ("pmm", "linear"),
    "binary": ("logistic", "multinomial"),
    "unordered": ("multinomial",),
    "ordered": ("proportional-odds", "multinomial"),
}


def choose_method(column: Column, name: str | None, donors: int, bounded: bool) -> Method:
    """The named method or the column's default. `bounded` draws keep to the observed range."""
    methods: dict[str, Method] = {
        "pmm": PredictiveMeanMatching(donors),
        "linear": Linear(bounded),
        "logistic": Multinomial(),
        "multinomial": Multinomial(),
        "proportional-odds": ProportionalOdds(),
    }
    suitable = _SUITABLE[column.kind]
    if name is not None and name not in suitable:
        require_choice(f"The imputation method for {column.name!r}", name, methods)
        raise SettingError(
            f"{name!r} cannot impute the {column.kind} column {column.name!r}; "
            f"choose from {listed(suitable)}."
        )
    return methods[name or suitable[0]]
