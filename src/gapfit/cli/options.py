"""Options that several commands share."""

import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import gapfit
from gapfit.cli.output import MIN_CELL, Destination, Force, MinCell, check_outputs, show_page
from gapfit.data.outputs import REPORT, Output
from gapfit.errors import SettingError

if TYPE_CHECKING:
    import pandas as pd


Method = Literal[
    "boot_optimism", "boot_simple", ".632", ".632+", "cv_optimism", "cv_average", "none"
]
Missing = Literal[
    "multiple",
    "stacked",
    "pattern",
    "complete-case",
    "available-case",
    "mean",
    "indicator",
    "regression",
    "em",
    "native",
]
Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
Horizons = Annotated[tuple[float, ...], Parameter(show_default=False)]
Types = Annotated[
    Repeated,
    Parameter(
        help="COLUMN=continuous, unordered or ordered, or COLUMN=low,middle,high. "
        "A model's outcome may also be a count, as in visits=count. Repeatable."
    ),
]


@Parameter(name="*", group="The model")
@dataclass(frozen=True, kw_only=True)
class Modelling:
    imputations: Annotated[int | None, Parameter(alias="-m")] = None
    """How many imputations, for multiple, stacked and em (20 by default)."""
    resample_m: int | None = None
    """For multiple, the imputations in each resample (by default, as few as will do)."""
    reference: Literal["real", "synthetic"] | None = None
    """What stacked imputation puts new patients under (the real rows by default)."""
    learner: Literal["regression", "forest", "boosting"] = "regression"
    """Logistic, Cox or linear regression; or scikit-learn's forest or gradient boosting. For a time
    to event, those need scikit-survival."""
    penalty: Literal["ridge", "lasso", "firth"] | None = None
    """A penalty for the regression. The ridge and the lasso are tuned in every fit."""
    backward: float | None = None
    """Eliminate terms whose pooled p-value is above this, such as 0.157."""
    horizon: Horizons = ()
    """For Surv(time, event) on the left, the time to predict the risk by. Repeatable."""
    event: str | None = None
    """The outcome's value that is the event, unless that is 1, true or yes. Others compete."""
    censored: str | None = None
    """The status that means censoring, unless that is 0."""
    type: Types = ()
    only_if: Repeated = ()
    """Where a column applies, such as "cigs=smoker == 'yes'", with " else 0" for its value
    elsewhere. COLUMN= says that it applies to everyone. Repeatable."""
    derive: Repeated = ()
    """For multiple, a column computed from others, such as "bmi=weight / height^2". Repeatable."""
    bounds: Repeated = ()
    """For multiple, COLUMN=LOW:HIGH, where either end may be left out. Repeatable."""
    indicators: bool = False
    """For multiple, add a term for each gap that tells of the outcome."""
    no_compatible: bool = False
    """For multiple and stacked, use plain chained equations whatever the formula."""

    def model(self, formula: str, missing: str, data: "pd.DataFrame") -> "gapfit.Model":
        model = gapfit.Model(
            formula,
            missing=self._strategy(missing),
            horizon=self.horizon or None,
            event=self.event,
            censored=self.censored,
            types=declared_types(self.type),
            only_if=conditions(self.only_if),
        )
        return replace(model, learner=self._learner(model.outcome_in(data).kind))

    def _strategy(self, missing: str) -> Any:
        from gapfit.models.strategies import as_strategy

        strategy: Any = as_strategy(missing)
        for option, (name, value) in self.strategy_settings().items():
            if not hasattr(strategy, name):
                raise SettingError(f"{missing} has no use for --{option}; drop it.")
            strategy = replace(strategy, **{name: value})
        return strategy

    def strategy_settings(self) -> dict[str, tuple[str, Any]]:
        given = {
            "imputations": ("m", self.imputations),
            "resample-m": ("resample_m", self.resample_m),
            "reference": ("reference", self.reference),
            "derive": ("derived", derivations(self.derive) or None),
            "bounds": ("bounds", column_bounds(self.bounds) or None),
            "indicators": ("indicators", self.indicators or None),
            "no-compatible": ("compatible", False if self.no_compatible else None),
        }
        return {option: setting for option, setting in given.items() if setting[1] is not None}

    def suited_to(self, missing: str) -> "Modelling":
        """Without the settings that one of several compared strategies has no use for."""
        settings = self
        if missing != "multiple":
            settings = replace(settings, derive=(), bounds=(), indicators=False, resample_m=None)
        if missing not in ("multiple", "stacked"):
            settings = replace(settings, no_compatible=False)
        if missing not in ("multiple", "stacked", "em"):
            settings = replace(settings, imputations=None)
        return settings if missing == "stacked" else replace(settings, reference=None)

    def _learner(self, outcome: str) -> Any:
        from gapfit.models.families.lookup import family_of

        if self.learner == "regression":
            learner = family_of(outcome).regression(self.penalty)
            return (
                learner
                if self.backward is None
                else gapfit.Backward(self.backward, learner=learner)
            )
        if self.penalty or self.backward is not None:
            raise SettingError(f"--penalty and --backward are for regression, not {self.learner}.")
        if outcome == "time-to-event":
            return _survival_learner(self.learner)
        from sklearn import ensemble

        task = "Regressor" if outcome == "continuous" else "Classifier"
        if self.learner == "forest":  # one-row leaves give extreme risks
            return getattr(ensemble, f"RandomForest{task}")(min_samples_leaf=10)
        return getattr(ensemble, f"HistGradientBoosting{task}")(max_depth=3, learning_rate=0.05)


def _survival_learner(name: str) -> Any:
    try:
        ensemble = import_module("sksurv.ensemble")
    except ImportError:
        raise SettingError(
            f"For a time to event, --learner {name} needs scikit-survival; install it, "
            "or use the regression."
        ) from None
    if name == "forest":
        return ensemble.RandomSurvivalForest(min_samples_leaf=10)
    return ensemble.GradientBoostingSurvivalAnalysis(max_depth=3, learning_rate=0.05)


def pairs(
    given: tuple[str, ...], option: str, example: str, convert: Callable[[str], Any]
) -> Iterator[tuple[Any, Any]]:
    """Split each COLUMN=VALUE."""
    for text in given:
        try:
            name, value = text.split("=", 1)
            yield name, convert(value.strip())
        except ValueError:
            raise SettingError(f"{option} cannot be {text!r}; write it like {example}.") from None


def conditions(given: tuple[str, ...]) -> dict[Any, Any]:
    def rule(text: str) -> "gapfit.OnlyIf | None":
        # An `else` inside a quoted level is followed by that level's closing quote.
        if found := re.fullmatch(r"""(.+) else +('[^']*'|"[^"]*"|[^'"`]+)""", text):
            return gapfit.OnlyIf(found[1], otherwise=found[2].strip("'\""))
        return gapfit.OnlyIf(text) if text else None

    return dict(pairs(given, "--only-if", "cigs=smoker == 1", rule))


def derivations(given: tuple[str, ...]) -> dict[Any, str]:
    return dict(pairs(given, "--derive", "ratio=a / b", str))


def column_bounds(given: tuple[str, ...]) -> dict[Any, tuple[float | None, float | None]]:
    def ends(text: str) -> tuple[float | None, float | None]:
        low, high = (float(end) if end else None for end in text.split(":"))
        return low, high

    return dict(pairs(given, "--bounds", "chol=0:2000", ends))


def deltas(given: tuple[str, ...]) -> list["gapfit.Delta"]:
    def shift(text: str) -> tuple[float, str | None]:
        by, _, where = text.partition(" if ")
        return float(by), where or None

    shifts = pairs(given, "--delta", "chol=20", shift)
    return [gapfit.Delta(column, by, where=where) for column, (by, where) in shifts]


def cluster_of(cluster: str | None, no_cluster: bool) -> str | bool | None:
    if cluster and no_cluster:
        raise SettingError("--cluster and --no-cluster contradict each other; give one.")
    return False if no_cluster else cluster


def declared_types(given: tuple[str, ...]) -> dict[Any, Any]:
    kinds = pairs(given, "--type", "stage=ordered", str)
    return {name: kind.split(",") if "," in kind else kind for name, kind in kinds}


@Parameter(name="*", group="Validation")
@dataclass(frozen=True, kw_only=True)
class ResamplingOptions:
    method: Method | None = None
    """By default boot_optimism with 20 or more events per parameter, and otherwise cv_average."""
    resamples: int | None = None
    """How many times to refit: by default 30 to 200, or 3 to 10 repeats of 10 folds."""
    folds: int | None = None
    """How many folds, in cross-validation."""
    repeats: int | None = None
    """How many times to deal the folds."""
    cluster: str | None = None
    """A column whose rows stay together. By default, a patient's identifier if it repeats."""
    no_cluster: bool = False
    """Resample rows, even if a patient's identifier repeats."""
    curve: Literal["gam", "rcs", "lowess"] | None = None
    """The calibration curve: by default gam for a binary outcome, and otherwise rcs."""
    score: Repeated = ()
    """An optional score for a binary outcome: Brier_scaled, R2 or O/E. Repeatable."""
    censoring: Literal["marginal", "predictors"] = "marginal"
    """For a time to event, whether the weights for censoring depend on the predictors."""
    interval: Literal["held-out", "harrell", "shifted", "two-stage", "none"] | None = None
    """The kind of 95% interval. By default, held-out."""
    outer: int = 200
    """Outer samples of the two-stage interval."""
    seed: int = 1
    """The same seed gives the same numbers."""
    jobs: int | None = None
    """How many cores to use (all by default)."""
    scheduler: str | None = None
    """The address of a Dask scheduler to do the work on."""

    def options(self) -> dict[str, Any]:
        options = asdict(self)
        options["cluster"] = cluster_of(self.cluster, options.pop("no_cluster"))
        return {"scores": options.pop("score"), "client": options.pop("scheduler"), **options}


@Parameter(name="*", group="Results")
@dataclass(frozen=True, kw_only=True)
class Reporting:
    report: Destination = None
    """Write an HTML report here."""
    group: Repeated = ()
    """Also score within the groups of this column. Repeatable."""
    without: Repeated = ()
    """Also score as if this predictor were never available in use. Repeatable."""
    threshold: float | None = None
    """The risk at which you would act, for the report. By default, about the mean risk."""
    json: bool = False
    """Print the result as JSON."""
    min_cell: MinCell = MIN_CELL
    force: Force = False

    def check_outputs(self, *others: tuple[Output, str | None], inputs: list[str]) -> None:
        check_outputs(
            (REPORT, self.report), *others, inputs=inputs, force=self.force, json=self.json
        )

    def check_columns(self, data: "pd.DataFrame") -> None:
        """Refuse now what would otherwise fail after all the resampling."""
        from gapfit.data.column_names import find_column
        from gapfit.validation.curves import as_thresholds

        for name in self.group + self.without:
            find_column(data, name)
        if self.threshold is not None:
            as_thresholds(self.threshold)

    def show(self, result: "gapfit.Validation") -> None:
        if self.json:  # the page then gives only its notices, and `without` reruns the resamples
            show_page(result.page(), result.to_dict(self.group, self.without))
        else:
            show_page(result.page(self.group, self.without), None)
        if self.report:
            result.report(
                self.report,
                groups=self.group,
                without=self.without,
                threshold=self.threshold,
                min_cell=self.min_cell,
                force=self.force,
            )
