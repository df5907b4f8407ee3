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
from gapfit.validation.findings import Findings
from gapfit.validation.intervals import DRAWS
from gapfit.validation.run import Request, begin, finish, plan
from gapfit.workers import Workers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapfit.report.document import Document

Columns = Hashable | Sequence[Hashable]


class Validation(Printable, Findings):
    """Apparent and corrected scores, with the fitted model and every notice."""

    def to_dict(self, groups: Columns = (), without: Columns = ()) -> dict[str, Any]:
        """What `gapfit validate --json` prints."""
        return report.as_data(self, as_names(groups), as_names(without))

    def page(self, groups: Columns = (), without: Columns = ()) -> Page:
        return report.page(self, as_names(groups), as_names(without))

    def plot_calibration(self) -> "Figure":
        """The calibration curves with their band, over the spread of the predictions."""
        from gapfit.report.performance_plots import plot_calibration

        return plot_calibration(self)

    def plot_roc(self) -> "Figure":
        """What `roc` returns."""
        from gapfit.report.performance_plots import plot_roc

        return plot_roc(self)

    def plot_decision_curve(self, thresholds: Any = None) -> "Figure":
        """What `decision_curve` returns."""
        from gapfit.report.performance_plots import plot_decision_curve

        return plot_decision_curve(self, self.decision_curve(thresholds))

    def plot_stability(self, kind: str | None = None, threshold: float | None = None) -> "Figure":
        """`prediction`, `mape`, `calibration`, `classification` or `decision`. By default, all."""
        from gapfit.report.stability_plots import plot_stability

        return plot_stability(self, self.stability(threshold), kind)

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
        """Write one self-contained HTML file. The options add `by_group` and `without` to it.

        Nothing in it rests on under `min_cell` patients. Only `force` replaces any other file.
        """
        REPORT.check(path, force)  # before `without` reruns the resamples
        self._document(as_names(groups), as_names(without), threshold, min_cell).save(path, force)

    def _document(
        self,
        groups: list[Hashable],
        without: list[Hashable],
        threshold: float | None,
        min_cell: int,
    ) -> "Document":
        from gapfit.report.validation_report import document

        return document(self, groups, without, threshold, min_cell)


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
            counted from 0. The default is 200, or for cross-validation 10 x 10 folds.
        folds: How many folds, or each row's fold, or one such list for each repeat.
        repeats: How many times to deal the folds.
        cluster: A column whose rows stay together, such as a hospital. By default, a patient's
            identifier if it repeats; False for none.
        curve: The calibration curve: `gam` (the default for a binary outcome), `rcs` or `lowess`.
        scores: More scores: a list of `Brier_scaled`, `R2` and `O/E`, or a mapping from names to
            those, to functions of `(y, risk)`, or to `Score` objects.
        interval: `held-out` (the default), `harrell`, `shifted`, `two-stage` or `none`.
        outer: The outer samples of a two-stage interval.
        seed: The same seed gives the same numbers, for any `jobs`.
        jobs: Cores to use, or -1 for all. By default all, except for a short run of your code.
        progress: Whether to show a bar. By default, in terminals and notebooks.
        client: A Dask client, or the address of a scheduler, to do the work on.
    """
    settings = method, resamples, folds, repeats, cluster, curve, scores, interval, outer
    request = Request(seed, Workers(jobs, progress, client), *settings)
    start = begin(model, data, request)
    return finish(start, plan(request, [start]), request, Validation)
