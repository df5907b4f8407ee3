"""The refusal of censored values, by strategies that would take them for plain gaps."""

from collections.abc import Sequence

from gapfit.arrays import Matrix
from gapfit.data.limits import is_censored, refuse_censored
from gapfit.data.schema import Column
from gapfit.models.design import Design

_REMEDY = (
    "use multiple imputation (missing='multiple' in a model, or gapfit.impute), which keeps it "
    "within its limit"
)


def require_uncensored(columns: Sequence[Column], values: Matrix, label: str) -> None:
    refuse_censored((column.name for column in columns), values, label, _REMEDY)


def require_uncensored_terms(design: Design, values: Matrix, label: str) -> None:
    """For a fit that knows its columns only through its terms."""
    if is_censored(values).any():
        used = {
            index: column
            for basis in design.bases
            for index, column in zip(basis.column_indices, basis.columns, strict=True)
            if index < len(values)  # and so is no added indicator
        }
        require_uncensored(list(used.values()), values[list(used)], label)
