"""Learners, a file each. A learner turns completed design matrices into a predictor of risk."""

from collections.abc import Iterable, Sequence
from typing import Protocol, runtime_checkable

from gapfit.arrays import Cube, Matrix
from gapfit.imputation.pooling import Pooled
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases, Outcome
from gapfit.notices import Log


class Predictor(Protocol):
    def coefficients_for(self, outcome: Outcome) -> Matrix | None:
        """For each output, the intercept and then one for each term, if it is a regression."""

    def pooled(self, names: Sequence[str]) -> Pooled | None:
        """The coefficients by Rubin's rules, if it has standard errors."""

    def predict(self, matrix: Matrix, outcome: Outcome, log: Log) -> Cube:
        """(terms, rows) to (members, outputs, rows): from each model that it holds."""


@runtime_checkable
class Learner(Protocol):
    @property
    def label(self) -> str: ...

    @property
    def methods_text(self) -> str:
        """What follows "fitted by" in a methods section."""

    @property
    def kind(self) -> str | None:
        """The kind of outcome that it is for, or None if that is not yet settled."""

    @property
    def selects(self) -> bool:
        """Whether it may leave terms out."""

    @property
    def runs_in_threads(self) -> bool:
        """Whether none of the user's code runs, so that it lets go of the GIL."""

    @property
    def is_regression(self) -> bool:
        """Whether it has coefficients, which can be counted and listed."""

    @property
    def takes_gaps(self) -> bool:
        """Whether it may be given NaN."""

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Predictor:
        """Fit to batches of imputations of the same rows, each shaped (terms, tables, rows)."""
