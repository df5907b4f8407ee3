"""Multiple imputation, with stored models for new patients."""

from collections.abc import Sequence
from dataclasses import dataclass

from gapfit.arrays import Cube
from gapfit.data.schema import Column
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stored import fit_stored
from gapfit.models.strategies.averaging import Imputer
from gapfit.models.strategies.chained import ChainedStrategy


@dataclass(frozen=True)
class MultipleImputation(ChainedStrategy):
    """Chained equations at development; outcome-free models, with no patient rows, afterwards.

    Args:
        m: Imputations of the development data.
        iterations: Cycles of each chain.
        draws: Completions of a new patient to average over.
        average: `"risk"`, `"logit"`, or `"vote"` for the share of risks above one half.
        methods: A method for any column, in place of its type's default.
        donors: Candidates in predictive mean matching.
        auxiliary: Columns that help to impute the development data. New patients need none.
    """

    @property
    def label(self) -> str:
        return f"multiple imputation (m = {self.m})"

    @property
    def source(self) -> str:
        return f"{self.draws} stratified draws from a stored joint model of the predictors"

    def imputer(
        self, columns: Sequence[Column], sampler: Sampler, completed: Cube, seed: int
    ) -> Imputer:
        return fit_stored(columns, completed, int(self.draws))
