"""`gapfit.validate`."""

import os
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from gapfit.data.outputs import REPORT
from gapfit.data.table import as_names
from gapfit.models.recipe import Recipe
from gapfit.report import validation as report
from gapfit.report.page import Page, Printable
from gapfit.scoring.scorer import ExtraScores
from gapfit.seeds import DEFAULT_SEED
from gapfit.sharing import MIN_CELL
from gapfit.validation.intervals import DRAWS
from gapfit.validation.results import ValidationResult
from gapfit.validation.risk_groups import CURVES, RiskGroups
from gapfit.validation.run import Request, choose_plan, correct_model, fit_apparent, refit_all
from gapfit.workers import Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapfit.report.document import Document

Columns = Hashable | Sequence[Hashable]


class Validation(Printable, ValidationResult):
    """What `validate` returns: apparent and corrected scores, the fitted model and every notice.

    Print it for an overview. `summary` has the scores, and `report` writes everything to one file.
    With several horizons, each table's index has a first level for them, and `at` gives the whole
    result for one.

    Attributes:
        fitted: The model fitted to all the data, which the scores describe.
        predictions: Its predictions, for the rows with an outcome.
        title: The model's formula.
        label: Its recipe, in a few words.
        method: The validation method that ran.
        reason: Why that method was chosen, if you named none.
        resamples: How many times the model was refitted.
        folds: The folds in each repeat, or None without cross-validation.
        failed: The resamples that were left out after an error.
        interval: The kind of confidence interval.
        seed: The seed of all random draws.
        cluster: The column whose rows stayed together, or None.
        rows: The rows with a known outcome.
        rows_covered: Those of them that got a prediction, and so were scored.
        events: The events among the covered rows, or None if the outcome has no events.
        notices: What went wrong, and what gapfit did about it.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("dead_4y ~ age + log(bili)")
        >>> result = gf.validate(model, gf.example("pbc"), resamples=10)
        >>> result.method, result.rows_covered
        ('boot_optimism', 345)
        >>> list(result.calibration())
        ['apparent', 'corrected', 'lower', 'upper']
    """

    def to_dict(self, groups: Columns = (), without: Columns = ()) -> dict[str, Any]:
        """The result as plain data.

        Args:
            groups: Columns to add `by_group` for.
            without: Predictors to add `without` for.

        Returns:
            What `gapfit validate --json` prints. A score without a value is None.
        """
        return report.as_data(self, as_names(groups), as_names(without))

    def page(self, groups: Columns = (), without: Columns = ()) -> Page:
        """What is printed, with any `groups` and `without` as for `to_dict`."""
        return report.page(self, as_names(groups), as_names(without))

    def plot_calibration(self) -> "Figure":
        """Plot the calibration curves with their band, over the spread of the predictions.

        For a time to event, the points of `calibration_groups` are added.

        Returns:
            A matplotlib figure.
        """
        from gapfit.report.performance_plots import plot_calibration

        return plot_calibration(self)

    def plot_risk_groups(self, groups: int = CURVES) -> "Figure":
        """Plot observed and predicted risks over time by risk group, with the numbers at risk.

        Args:
            groups: As for `risk_groups`.

        Returns:
            A matplotlib figure.
        """
        from gapfit.report.risk_groups import plot_risk_groups

        return plot_risk_groups(self, RiskGroups.of(self._last._task, groups))

    def plot_roc(self) -> "Figure":
        """Plot the ROC curves of a model of risk, with their band.

        Returns:
            A matplotlib figure.
        """
        from gapfit.report.performance_plots import plot_roc

        return plot_roc(self)

    def plot_decision_curve(self, thresholds: Any = None) -> "Figure":
        """Plot the net benefit, beside that of treating all and treating none.

        Args:
            thresholds: As for `decision_curve`.

        Returns:
            A matplotlib figure.
        """
        from gapfit.report.performance_plots import plot_decision_curve

        return plot_decision_curve(self, [each.decision_curve(thresholds) for each in self._each])

    def plot_stability(self, kind: str | None = None, threshold: float | None = None) -> "Figure":
        """Plot how much the model would differ had another sample been drawn.

        Args:
            kind: `prediction`, `mape`, `calibration`, `classification` or `decision`. By default,
                all that suit the outcome.
            threshold: As for `stability`.

        Returns:
            A matplotlib figure.
        """
        from gapfit.report.stability_plots import plot_stability

        return plot_stability(self, [each.stability(threshold) for each in self._each], kind)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        groups: Columns = (),
        without: Columns = (),
        threshold: float | None = None,
        min_cell: int = MIN_CELL,
        force: bool = False,
    ) -> None:
        """Write a report, as one self-contained HTML file.

        Args:
            path: The file to write.
            groups: Columns to add `by_group` for.
            without: Predictors to add `without` for.
            threshold: As for `stability`.
            min_cell: Nothing in the report rests on fewer patients than this.
            force: Replace a file that is no report.
        """
        REPORT.check(path, force)  # before `without` reruns the resamples
        self._document(groups, without, threshold, min_cell).save(path, force)

    def _document(
        self, groups: Columns, without: Columns, threshold: float | None, min_cell: int
    ) -> "Document":
        from gapfit.report.validation_report import document

        return document(self, as_names(groups), as_names(without), threshold, min_cell)


def request_for(
    *,
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
    **options: Any,
) -> Request:
    return Request(seed, Workers(jobs, progress, client), **options)


def validate(
    model: Recipe,
    data: Any,
    *,
    method: str | None = None,
    resamples: Any = None,
    folds: Any = None,
    repeats: int | None = None,
    cluster: Hashable | None = None,
    curve: str | None = None,
    scores: ExtraScores = None,
    censoring: str = "marginal",
    interval: str | None = None,
    outer: int = DRAWS,
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
    client: Any = None,
) -> Validation:
    """Estimate how a model will perform on new patients, by refitting its whole recipe.

    Args:
        model: A `Model` or a `CustomModel`.
        data: A pandas or polars frame, gaps and all.
        method: `boot_optimism`, `boot_simple`, `.632`, `.632+`, `cv_optimism`, `cv_average` or
            `none`. By default, the first for a regression with 20 or more events per parameter,
            and otherwise `cv_average`.
        resamples: How many times to refit, or your own bootstrap samples, as lists of row numbers
            counted from 0. By default, as many as settle the third decimal of C or its like: 30
            to 200, or 3 to 10 repeats of 10 folds.
        folds: How many folds, or each row's fold, or one such list for each repeat.
        repeats: How many times to deal the folds.
        cluster: A column whose rows stay together, such as a hospital. By default, a patient's
            identifier if it repeats; False for none.
        curve: The calibration curve: `gam` (the default for a binary outcome), `rcs` or `lowess`.
        scores: More scores: a list of `Brier_scaled`, `R2` and `O/E`, or a mapping from names to
            those, to functions of `(y, risk)`, or to `Score` objects.
        censoring: For a time to event, what the weights for censoring depend on: `marginal` for
            time alone, or `predictors` for a Cox model of the model's predictors too.
        interval: `held-out` (the default), `harrell`, `shifted`, `two-stage` or `none`.
        outer: The outer samples of a two-stage interval.
        seed: The same seed gives the same numbers, for any `jobs`.
        jobs: Cores to use, or -1 for all. By default all, except for a short run of your code.
        progress: Whether to show a bar. By default, in terminals and notebooks.
        client: A Dask client, or the address of a scheduler, to do the work on.

    Returns:
        A `Validation`, whose `summary` has each score, corrected for overfitting.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("dead_4y ~ age + log(bili)")
        >>> result = gf.validate(model, gf.example("pbc"), resamples=10)
        >>> result.summary().loc["C", ["apparent", "corrected"]].round(1).tolist()
        [0.9, 0.9]
    """
    request = Request(
        seed=seed,
        workers=Workers(jobs, progress, client),
        method=method,
        resamples=resamples,
        folds=folds,
        repeats=repeats,
        cluster=cluster,
        curve=curve,
        scores=scores,
        interval=interval,
        outer=outer,
        censoring=censoring,
    )
    apparent = fit_apparent(model, data, request)
    plan = choose_plan(request, [apparent])
    (predicted,) = refit_all([apparent], plan)
    return correct_model(apparent, predicted, plan, Validation)
