"""Multiple imputation, with new patients stacked under the development data or a likeness of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.data.patterns import split_by_pattern
from gapfit.data.schema import Column
from gapfit.errors import require_choice
from gapfit.imputation.methods import default_method
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stacking import impute_stacked
from gapfit.imputation.stored import fit_stored
from gapfit.models.strategies.averaging import Imputer
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.notices import Log
from gapfit.sharing import few

SYNTHETIC_ROWS = 1000


@dataclass(frozen=True)
class StackedImputation(ChainedStrategy):
    """The recipe of Janssen (2009) and Hoogland (2020).

    A new patient's outcome is one more gap, imputed with the rest and then discarded. The settings
    are those of `MultipleImputation`; `draws` is rounded up to a multiple of `m`.

    Args:
        reference: The rows to stack under, which the fit holds: `"real"` for the development
            data, or `"synthetic"` for simulated rows with the same relations and patterns of gaps.
    """

    reference: Literal["real", "synthetic"] = field(default="real", kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("reference", self.reference, ["real", "synthetic"])

    @property
    def label(self) -> str:
        return f"stacked imputation (m = {self.m}{', synthetic' * (self.reference != 'real')})"

    @property
    def source(self) -> str:
        under = "the development data"
        if self.reference == "synthetic":
            under = f"{SYNTHETIC_ROWS:,} rows simulated to resemble {under}"
        return f"imputations made by stacking the patient under {under} (Janssen 2009)"

    def imputer(
        self, predictors: int, sampler: Sampler, completed: Cube, seed: int, fewest_rows: int
    ) -> Imputer:
        columns, synthetic = [v.column for v in sampler.variables], self.reference == "synthetic"
        if synthetic:
            rows = _simulate(columns, completed, sampler.values, seed, fewest_rows)
            sampler = Sampler(columns, sampler.methods, rows, Log())
        chosen = self.choices(columns)
        choices = tuple(chosen.get(column.name, default_method(column)) for column in columns)
        sizes = self.donors, self.m, self.iterations, -(-self.draws // self.m)
        return Stack(sampler, predictors, synthetic, choices, *sizes, seed)


def _simulate(
    columns: Sequence[Column], completed: Cube, observed: Matrix, seed: int, fewest_rows: int
) -> Matrix:
    """Draws from a joint model. The common patterns of gaps are dealt at random."""
    joint = fit_stored(columns, completed, 2, observed, fewest_rows)
    rng = np.random.default_rng([seed, 2])
    joint = replace(joint, normals=rng.standard_normal((joint.continuous.size, SYNTHETIC_ROWS)))
    rows = joint.complete(np.full((len(columns), 1), np.nan))[:, 0]
    gaps = np.isnan(observed)
    for patients in split_by_pattern(gaps).values():
        if few(patients.size, fewest_rows):
            gaps[:, patients] = False
    rows[gaps[:, rng.integers(gaps.shape[1], size=SYNTHETIC_ROWS)]] = np.nan
    return rows


@dataclass(frozen=True)
class Stack:
    sampler: Sampler  # over the predictors, then what only development had
    predictors: int
    synthetic: bool
    choices: tuple[Any, ...]  # each column's method, as the user gave it
    donors: int
    m: int
    iterations: int
    copies: int
    seed: int

    @property
    def draws(self) -> int:
        return self.m * self.copies

    @property
    def fewest_rows_at_once(self) -> int:
        """Each call reruns the development chains, so it takes as many draws as they hold."""
        return 1 + self.sampler.values.shape[1] // self.copies

    def complete(self, values: Matrix) -> Cube:
        new = np.full((len(self.sampler.values), values.shape[1]), np.nan)
        new[: len(values)] = values
        completed = impute_stacked(
            self.sampler, new, self.m, self.iterations, self.copies, self.seed
        )
        return completed[: len(values)]
