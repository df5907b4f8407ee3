"""Multiple imputation, with new patients stacked under the development data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.data.schema import Column
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stacking import impute_stacked
from gapfit.models.strategies.averaging import Imputer
from gapfit.models.strategies.chained import ChainedStrategy


@dataclass(frozen=True)
class StackedImputation(ChainedStrategy):
    """The recipe of Janssen (2009) and Hoogland (2020). The fit holds the development rows.

    A new patient's outcome is one more gap, imputed with the rest and then discarded. The settings
    are those of `MultipleImputation`; `draws` is rounded up to a multiple of `m`.
    """

    @property
    def label(self) -> str:
        return f"stacked imputation (m = {self.m})"

    @property
    def source(self) -> str:
        return "imputations made by stacking the patient under the development data (Janssen 2009)"

    def imputer(
        self, columns: Sequence[Column], sampler: Sampler, completed: Cube, seed: int
    ) -> Imputer:
        return _Stack(sampler, self.m, self.iterations, -(-self.draws // self.m), seed)


@dataclass(frozen=True)
class _Stack:
    sampler: Sampler
    m: int
    iterations: int
    copies: int
    seed: int

    @property
    def draws(self) -> int:
        return self.m * self.copies

    @property
    def fewest_rows_at_once(self) -> int:
        return 1 + self.sampler.values.shape[1] // 16  # each call reruns the development chains

    def complete(self, values: Matrix) -> Cube:
        new = np.full((len(self.sampler.values), values.shape[1]), np.nan)
        new[: len(values)] = values
        completed = impute_stacked(
            self.sampler, new, self.m, self.iterations, self.copies, self.seed
        )
        return completed[: len(values)]
