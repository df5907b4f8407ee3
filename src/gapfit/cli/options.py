"""Options and output that several commands share."""

import json
import sys
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import gapfit
from gapfit.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd

Method = Literal[
    "boot_optimism", "boot_simple", ".632", ".632+", "cv_optimism", "cv_average", "none"
]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class Reading:
    na: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True, show_default=False)] = ()
    """A code for a missing value, such as -99. Repeat it for more."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if the file leaves it in doubt."""

    def read(self, file: str) -> "pd.DataFrame":
        return gapfit.read(file, na=self.na, decimal=self.decimal)


@Parameter(name="*", group="The model")
@dataclass(frozen=True, kw_only=True)
class Modelling:
    missing: Literal["multiple", "stacked", "pattern", "complete-case"] = "multiple"
    """The strategy for missing predictors."""
    imputations: Annotated[int | None, Parameter(alias="-m")] = None
    """How many imputations, for multiple and stacked (20 by default)."""
    penalty: Literal["ridge", "firth"] | None = None
    """A penalty for the logistic regression. The ridge is tuned in every fit."""
    event: str | None = None
    """The outcome's value that is the event, unless that is 1, true or yes."""
    type: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()
    """COLUMN=continuous, unordered or ordered, or COLUMN=low,middle,high. Repeat it for more."""

    def model(self, formula: str) -> "gapfit.Model":
        strategy: Any = self.missing
        if self.imputations is not None:
            chained = {"multiple": gapfit.MultipleImputation, "stacked": gapfit.StackedImputation}
            if self.missing not in chained:
                raise SettingError(f"{self.missing} makes no imputations; drop --imputations.")
            strategy = chained[self.missing](self.imputations)
        return gapfit.Model(
            formula,
            missing=strategy,
            learner=gapfit.Logistic(self.penalty),
            event=self.event,
            types=declared_types(self.type),
        )


def declared_types(declarations: tuple[str, ...]) -> dict[Any, Any]:
    types = {}
    for declaration in declarations:
        name, equals, kind = declaration.partition("=")
        if not equals:
            raise SettingError(f"--type cannot be {declaration!r}; write it like stage=ordered.")
        types[name] = kind.split(",") if "," in kind else kind
    return types


@Parameter(name="*", group="Validation")
@dataclass(frozen=True, kw_only=True)
class Resampling:
    method: Method | None = None
    """By default boot_optimism with 20 or more events per parameter, and otherwise cv_average."""
    resamples: int | None = None
    """How many times to refit: by default 200, or 10 x 10 folds."""
    folds: int | None = None
    """How many folds, in cross-validation."""
    repeats: int | None = None
    """How many times to deal the folds."""
    cluster: str | None = None
    """A column whose rows stay together."""
    curve: Literal["gam", "rcs", "lowess"] = "gam"
    """The calibration curve."""
    seed: int = 1
    """The same seed gives the same numbers."""
    jobs: int | None = None
    """How many cores to use (all by default)."""

    def validate(self, model: "gapfit.Model", data: "pd.DataFrame", as_json: bool) -> None:
        from gapfit.report.validation import as_text, notices_as_text

        result = gapfit.validate(model, data, **asdict(self))
        print(json.dumps(result.to_dict(), indent=2) if as_json else as_text(result, notices=False))
        sys.stdout.flush()
        print("\n" + notices_as_text(result), file=sys.stderr)
