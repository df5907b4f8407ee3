"""Multiple imputation, with new patients stacked under the development data or a likeness of it."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from gapfit.arrays import Cube, Matrix
from gapfit.data.fields import Columns, Index, Repeats, RowsWithGaps
from gapfit.data.limit_text import is_limit, parse_limit
from gapfit.data.limits import is_censored, is_plain_gap, spelled
from gapfit.data.patterns import split_by_pattern
from gapfit.data.records import Context, Record, Sharing, not_portable, require
from gapfit.data.schema import Column
from gapfit.errors import SettingError, require_choice
from gapfit.imputation.methods import choose_method, default_method
from gapfit.imputation.methods.linear import BayesianLinear
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.methods.pmm import PredictiveMeanMatching
from gapfit.imputation.methods.proportional_odds import ProportionalOdds
from gapfit.imputation.methods.stored_trees import StoredTrees
from gapfit.imputation.methods.trees import Trees
from gapfit.imputation.methods.two_part import TwoPart
from gapfit.imputation.sampler import Sampler
from gapfit.imputation.stacking import impute_stacked
from gapfit.imputation.stored import fit_stored
from gapfit.models.strategies.averaging import Completer
from gapfit.models.strategies.chained import ChainedStrategy
from gapfit.notices import Log
from gapfit.sharing import few

SYNTHETIC_ROWS = 1000
_MOST_DRAWS = 1_000_000  # of a gap, over all chains and iterations


@dataclass(frozen=True)
class StackedImputation(ChainedStrategy):
    """The recipe of Janssen (2009) and Hoogland (2020).

    A new patient's outcome is one more gap, imputed with the rest and then discarded. The settings
    are those of `MultipleImputation`; `draws` is rounded up to a multiple of `m`. It refuses
    `derived`, `bounds` and `indicators`.

    Args:
        reference: The rows to stack under, which the fit holds: `"real"` for the development
            data, or `"synthetic"` for simulated rows with the same relations and patterns of gaps.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.StackedImputation(m=3, reference="synthetic")
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> fitted.label
        'logistic regression; stacked imputation (m = 3, synthetic)'
    """

    reference: Literal["real", "synthetic"] = field(default="real", kw_only=True)
    keeps_extra_columns: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("reference", self.reference, ["real", "synthetic"])

    @property
    def label(self) -> str:
        synthetic = ", synthetic" if self.reference == "synthetic" else ""
        return f"stacked imputation (m = {self.m}{synthetic})"

    @property
    def source(self) -> str:
        under = "the development data"
        if self.reference == "synthetic":
            under = f"{SYNTHETIC_ROWS:,} rows simulated to resemble {under}"
        return f"imputations made by stacking the patient under {under} (Janssen 2009)"

    def imputer(
        self, predictors: int, sampler: Sampler, completed: Cube, seed: int, fewest_rows: int
    ) -> Completer:
        columns, values = [variable.column for variable in sampler.variables], sampler.values
        if synthetic := self.reference == "synthetic":
            values = _simulate(columns, completed, values, seed, fewest_rows)
        chosen = self.choices(columns)
        return Stack(
            synthetic=synthetic,
            columns=Columns(columns),
            values=values,
            methods=tuple(chosen.get(column.name, default_method(column)) for column in columns),
            bounded=tuple(
                isinstance(each, BayesianLinear) and each.bounded for each in sampler.methods
            ),
            donors=int(self.donors),
            m=int(self.m),
            iterations=int(self.iterations),
            copies=int(-(-self.draws // self.m)),
            seed=str(seed),
            by_rank=True,
            exact_fits=False,
            censored=tuple(
                (index, row, spelled(values[index, row]))
                for index, row in np.argwhere(is_censored(values)).tolist()
            ),
        )


def _simulate(
    columns: Sequence[Column], completed: Cube, observed: Matrix, seed: int, fewest_rows: int
) -> Matrix:
    """Draws from a joint model. The common patterns of gaps are dealt at random."""
    joint = fit_stored(columns, completed, 2, observed, fewest_rows)
    rng = np.random.default_rng([seed, 2])
    joint = replace(joint, normals=rng.standard_normal((joint.continuous.size, SYNTHETIC_ROWS)))
    rows = joint.complete(np.full((len(columns), 1), np.nan))[:, 0]
    gaps = is_plain_gap(observed)
    for patients in split_by_pattern(gaps).values():
        if few(patients.size, fewest_rows):
            gaps[:, patients] = False
    rows[gaps[:, rng.integers(gaps.shape[1], size=SYNTHETIC_ROWS)]] = np.nan
    return rows


class Stack(Record, tag="stack", dict=True, frozen=True):
    """Rows to impute a patient under, by chained equations: real patients unless `synthetic`.

    Attributes:
        columns: The predictors, and then what only development had.
        values: A list for each of those, with null for a gap.
        methods: Each column's, by name.
        bounded: Whether each column's draws keep to its range.
        copies: The completions of a patient from each of the `m` chains.
        seed: A whole number, as text because JavaScript would round it.
        censored: The gaps that lie beyond a limit: each a column, a row, and text such as `<5`.
        by_rank: Whether matching takes the donors ranked around a patient, or else the nearest.
        exact_fits: Whether each chain fits its models of categories in full, with its own Hessian,
            and scikit-learn grows its trees.
    """

    synthetic: bool
    columns: Columns
    values: RowsWithGaps
    methods: tuple[str, ...]  # or the user's own code, which no file can hold
    bounded: tuple[bool, ...]
    donors: Repeats
    m: Repeats
    iterations: Repeats
    copies: Repeats
    seed: Annotated[str, Meta(pattern="^[0-9]{1,20}$")]
    censored: tuple[tuple[Index, Index, str], ...] = ()
    by_rank: bool = False
    exact_fits: bool = True

    @cached_property
    def _sampler(self) -> Sampler:
        chosen = zip(self.columns, self.methods, self.bounded, strict=True)
        methods = [choose_method(c, name, self.donors, bounded) for c, name, bounded in chosen]
        for index, method in enumerate(methods):
            if isinstance(method, PredictiveMeanMatching | TwoPart):
                method = dataclasses.replace(method, nearest=not self.by_rank)
            if isinstance(method, Multinomial | ProportionalOdds | TwoPart):
                method = dataclasses.replace(method, exact=self.exact_fits)
            if isinstance(method, Trees) and self.exact_fits:
                method = StoredTrees(method.trees, method.share_of_predictors)
            methods[index] = method
        values = self.values.copy()
        for index, row, text in self.censored:
            values[index, row] = parse_limit(text)
        return Sampler(self.columns, methods, values, Log())

    @property
    def holds_patient_rows(self) -> bool:
        return not self.synthetic

    @property
    def draws(self) -> int:
        return self.m * self.copies

    @property
    def fewest_rows_at_once(self) -> int:
        """Each call reruns the development chains, so it takes as many draws as they hold."""
        return 1 + self.values.shape[1] // self.copies

    def complete(self, values: Matrix) -> Cube:
        new = np.full((len(self.values), values.shape[1]), np.nan)
        new[: len(values)] = values
        seed = int(self.seed)
        completed = impute_stacked(self._sampler, new, self.m, self.iterations, self.copies, seed)
        return completed[: len(values)]

    def shareable(self, sharing: Sharing) -> Self:
        if not all(isinstance(method, str) for method in self.methods):
            raise not_portable("your own imputation method")
        if self.draws * self.iterations > _MOST_DRAWS:
            raise SettingError(
                f"A file serves up to {_MOST_DRAWS:,} draws times iterations; use fewer of either."
            )
        if self.holds_patient_rows and not sharing.allow_patient_rows:
            raise SettingError(
                "Stacked imputation needs the development rows, so the file would hold patient "
                "data; use reference='synthetic' (--reference synthetic) or missing='multiple', "
                "or insist with allow_patient_rows=True (--allow-patient-rows)."
            )
        return self

    def check(self, context: Context) -> None:
        size = len(self.columns)
        require(self.columns[: len(context.columns)] == context.columns, "the stack is of others")
        require(len(self.values) == size and self.values.size, "the stack has the wrong shape")
        require(len(self.methods) == len(self.bounded) == size, "methods are wrong")
        require(self.draws * self.iterations <= _MOST_DRAWS, "too many draws")
        for column, row in zip(self.columns, self.values, strict=True):
            known, codes = row[~np.isnan(row)], range(len(column.levels))
            possible = np.isin(known, codes) if column.levels else abs(known) < 1e150
            require(possible.all(), "the stack holds an impossible value")
        for index, place, text in self.censored:
            inside = index < size and place < self.values.shape[1]
            require(
                inside and not self.columns[index].levels and is_limit(text), "a limit is wrong"
            )
        require(self._sampler, "methods are wrong")  # making it refuses an unsuitable method
