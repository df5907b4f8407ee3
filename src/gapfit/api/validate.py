"""`gapfit.validate`."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from gapfit.errors import SettingError
from gapfit.models.recipe import Recipe
from gapfit.report import validation as report
from gapfit.report.page import Page, Printable
from gapfit.seeds import DEFAULT_SEED
from gapfit.validation.findings import Findings
from gapfit.validation.run import Request, run_validation
from gapfit.validation.scores.binary import BinaryScorer
from gapfit.validation.scores.protocol import Score


class Validation(Printable, Findings):
    """Apparent and corrected scores, with the fitted model and every notice."""

    def to_dict(self) -> dict[str, Any]:
        """What `gapfit validate --json` prints."""
        return report.as_data(self)

    def page(self) -> Page:
        return report.page(self)


def validate(
    model: Recipe,
    data: Any,
    *,
    method: str | None = None,
    resamples: Any = None,
    folds: Any = None,
    repeats: int | None = None,
    cluster: Hashable | None = None,
    curve: str = "gam",
    scores: Mapping[str, Score | Callable[..., float]] | None = None,
    seed: int = DEFAULT_SEED,
    jobs: int | None = None,
    progress: bool | None = None,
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
        cluster: A column whose rows stay together, such as a hospital or a patient.
        curve: The calibration curve: `gam`, `rcs` or `lowess`.
        scores: More scores, by name: functions of `(y, risk)`, or `Score` objects.
        seed: The same seed gives the same numbers, for any `jobs`.
        jobs: Cores to use, or -1 for all. By default all, or one if any of your code runs.
        progress: Whether to show a bar. By default, in terminals and notebooks.
    """
    if not isinstance(model, Recipe):
        raise SettingError(
            f"Cannot validate a {type(model).__name__}; pass the unfitted recipe, "
            "a gapfit.Model or gapfit.CustomModel, so that it can be refitted."
        )
    if scores and jobs is None:
        jobs = 1  # they may not be safe in threads
    request = Request(method, resamples, folds, repeats, cluster, seed, jobs, progress)
    return run_validation(model, data, request, BinaryScorer(curve, scores), Validation)
