"""What validation needs from a model of any kind."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.data.table import Table
from gapfit.models.cohort import Cohort
from gapfit.notices import Log, Notice
from gapfit.seeds import generator
from gapfit.user_code import seeding_numpy
from gapfit.workers import one_library_thread


class FittedModel(Protocol):
    @property
    def notices(self) -> tuple[Notice, ...]: ...

    def predict(self, data: Any) -> pd.Series: ...


class Refittable(Protocol):
    """A model's settings joined with its data, so that it can be fitted to any of the rows."""

    @property
    def cohort(self) -> Cohort: ...

    @property
    def runs_in_threads(self) -> bool:
        """Whether none of the user's code runs."""

    @property
    def is_forkable(self) -> bool:
        """Whether any that does is known to be safe in a fork."""

    def fit(self, rows: Indices, rng: np.random.Generator, log: Log, final: bool = False) -> Any:
        """Only the `final` fit may be released for new patients."""

    def predict(self, fit: Any, rows: Indices, log: Log) -> Matrix:
        """(outputs, rows), reached as a new patient's are: without the outcome."""

    def chosen(self, fit: Any) -> frozenset[str] | None:
        """The terms that a fit kept, if it selects among them."""


class Development(Refittable, Protocol):
    """The same, with what is needed to describe and release the model."""

    @property
    def title(self) -> str: ...

    @property
    def label(self) -> str: ...

    @property
    def methods_text(self) -> str:
        """The recipe in the words of a methods section. Citations are like (Rubin 1987)."""

    @property
    def table(self) -> Table:
        """The predictors."""

    @property
    def terms(self) -> Sequence[str]: ...

    @property
    def covered(self) -> Mask:
        """The rows that get a risk."""

    @property
    def is_regression(self) -> bool: ...

    @property
    def resample_m(self) -> int | None:
        """The imputations in each resample, if those are fewer than the final fit's."""

    def parameters(self, fit: Any) -> int | None:
        """The number of candidate coefficients, if it is known."""

    def hiding(self, column: str) -> Refittable:
        """The same development, for use on patients who never have a column."""

    def on_cores(self, jobs: int | None) -> "Development":
        """The same development, with a fit or a prediction shared among so many cores."""

    def release(self, fit: Any, log: Log) -> FittedModel:
        """Wrap the fit to the full data for use on new patients."""


@runtime_checkable
class Recipe(Protocol):
    def develop(self, data: Any, cluster: Hashable | None, log: Log) -> Development: ...


def fit_in_full(development: Development, seed: int, log: Log) -> Any:
    everyone, compiled = np.arange(development.cohort.y.size), development.runs_in_threads
    with one_library_thread(compiled), seeding_numpy(generator(seed), compiled):
        return development.fit(everyone, generator(seed), log, final=True)
