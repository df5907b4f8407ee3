"""Learners, a file each. A learner turns completed design matrices into a predictor of risk."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from gapfit.arrays import Cube, Indices, Matrix, Outcomes, Vector
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.outcomes import Outcome
from gapfit.notices import Log
from gapfit.sharing import MIN_CELL


class Cases(NamedTuple):
    """What a learner knows about its rows, apart from their predictors."""

    y: Outcomes
    groups: Indices  # copies of a row, and rows of a cluster, share a group
    seed: int
    outcome: Outcome
    extra: Matrix  # columns that only imputation may use
    fewest_rows: int = MIN_CELL  # behind each quantile or knot that a fit keeps

    def subset(self, rows: Indices) -> "Cases":
        return self._replace(y=self.y[rows], groups=self.groups[rows], extra=self.extra[:, rows])


class Predictor(Protocol):
    @property
    def coefficients(self) -> Vector | None:
        """The intercept, then one for each term, if it is a regression."""

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        """The coefficients by Rubin's rules, if it has standard errors."""

    def predict(self, matrix: Matrix, log: Log) -> Matrix:
        """(terms, rows) to (members, rows): the risks from each model that it holds."""


@runtime_checkable
class Learner(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def account(self) -> str:
        """What follows "fitted by" in a methods section."""

    @property
    def kind(self) -> str | None:
        """The kind of outcome that it is for, or None if that is not yet settled."""

    @property
    def selects(self) -> bool:
        """Whether it may leave terms out."""

    @property
    def built_in(self) -> bool:
        """Whether it is a compiled regression, rather than the user's code."""

    def learn(self, tables: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Predictor:
        """Fit to batches of imputations of the same rows, each shaped (terms, tables, rows)."""
