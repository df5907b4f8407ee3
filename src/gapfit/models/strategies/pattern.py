"""A model for each pattern of missing values (Mercaldo and Blume 2020)."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from numbers import Real
from typing import ClassVar

import numpy as np
from msgspec.structs import replace

from gapfit.arrays import Indices, Matrix
from gapfit.data.column_names import find_name
from gapfit.data.fields import Columns
from gapfit.data.patterns import complete_rows, split_by_pattern
from gapfit.data.records import Sharing
from gapfit.data.schema import Column
from gapfit.data.table import as_names
from gapfit.errors import DataError, FormulaError, SettingError, listed
from gapfit.models.design import Design
from gapfit.models.event_support import of_events
from gapfit.models.families.outcome import Cases
from gapfit.models.formula import Formula
from gapfit.models.strategies.protocol import Blueprint, Fitter, Note, Strategy, Terms
from gapfit.models.strategies.submodels import Pattern, StoredSubmodels, Submodel, Submodels
from gapfit.models.strategies.uncensored import require_uncensored
from gapfit.models.support import Support, of_terms
from gapfit.notices import Log
from gapfit.sharing import few

MOST_STORED = 4096  # every pattern of twelve predictors
_FEWEST_ROWS_PER_COLUMN = 2  # below this, even borrowed rows cannot carry a submodel


@dataclass(frozen=True)
class PatternSubmodels(Strategy):
    """Fit each pattern on its own rows, or if they are few, on all rows that have its variables.

    The fit holds the development rows, to serve patterns that it has not met.

    Args:
        rows_per_predictor: A pattern is fitted on its own rows when it has at least this many
            for each predictor of the whole model.
        formulas: The right-hand side for a pattern, keyed by the name or names that it lacks.
            Other patterns use every term that they can.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.PatternSubmodels(formulas={"chol": "rcs(age, 3)"})
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> fitted.coefficients.loc["without chol"].dropna().index.tolist()
        ['(Intercept)', 'age', "age'"]
    """

    rows_per_predictor: float = 2
    _: KW_ONLY
    formulas: Mapping[Hashable, str] = field(default_factory=dict)
    label: ClassVar[str] = "pattern submodels"

    def __post_init__(self) -> None:
        if not (isinstance(self.rows_per_predictor, Real) and self.rows_per_predictor > 0):
            raise SettingError("rows_per_predictor must be a positive number.")

    @property
    def methods_text(self) -> str:
        return (
            "A submodel was fitted for each pattern of missing predictors (Mercaldo 2020): on the "
            f"pattern's own rows if it had {self.rows_per_predictor:g} for each predictor, and "
            "otherwise on all rows that had its variables."
        )

    def prepare(self, blueprint: Blueprint) -> Fitter:
        chosen = dict(_parse(blueprint, lacking, text) for lacking, text in self.formulas.items())
        enough = self.rows_per_predictor * len(blueprint.columns)
        return partial(_PatternFit, blueprint, chosen, enough)


def _parse(blueprint: Blueprint, lacking: Hashable, text: str) -> tuple[Pattern, Design]:
    names = [column.name for column in blueprint.columns]
    try:
        absent = {find_name(names, name) for name in as_names(lacking)}
        formula = Formula(text if "~" in text else f"y ~ {text}")
        terms = formula.terms(names, lambda _: [name for name in names if name not in absent])
    except DataError as error:
        raise FormulaError(f"A pattern may use only the model's predictors. {error}") from None
    for factor in itertools.chain(*terms):
        if absent.intersection(factor.columns):
            raise FormulaError(f"The pattern without {listed(absent)} cannot use {factor.label!r}.")
        if factor.as_levels and not blueprint.columns[names.index(factor.column)].levels:
            raise FormulaError(f"{factor.column!r} is continuous in the model; remove its C().")
    return tuple(name in absent for name in names), Design.of(terms, blueprint.columns)


class _PatternFit(Submodels):
    """Submodels are fitted when first needed. The result is the same whenever that is."""

    holds_patient_rows = False  # once it is shareable

    def __init__(
        self,
        blueprint: Blueprint,
        chosen: Mapping[Pattern, Design],
        enough: float,
        values: Matrix,
        cases: Cases,
        rng: np.random.Generator,
        log: Log,
    ) -> None:
        require_uncensored(blueprint.columns, values, "a submodel")
        if not blueprint.learner.selects:  # nothing else reads a submodel's standard errors
            cases = cases._replace(clusters=None)
        self._blueprint, self._values, self._cases = blueprint, values, cases
        self._chosen = {key: design.with_knots(values, log) for key, design in chosen.items()}
        self._gaps, self._prefers_own = np.isnan(values), enough < np.inf
        self._rows = split_by_pattern(self._gaps)
        self.columns = Columns(blueprint.columns)
        self.terms = Terms(blueprint.design.with_knots(values, log))
        large = (pattern for pattern, rows in self._rows.items() if rows.size >= enough)
        self.own = {pattern for pattern in large if self._can_stand_alone(pattern)}
        self._fitted: dict[tuple[Pattern, bool], Submodel] = {}

    def submodel(self, pattern: Pattern, own: bool) -> Submodel:
        if (pattern, own) not in self._fitted:
            log, design = Log(), self._design_of(pattern)
            if own:
                rows = self._rows[pattern]
            else:
                design, rows = self._borrow(design, log)
                if self._prefers_own and pattern not in self.own:
                    message = "Rare patterns were fitted on all rows that have their variables."
                    log.add("pattern-rare", message)
            values, cases = self._values.take(rows, axis=1), self._cases.subset(rows)
            unseen = tuple(
                (index, code)
                for index in (design.column_indices if own else ())
                for code in range(len(self.columns[index].levels))
                if code not in values[index]
            )
            equation = self._blueprint.learn_complete(design, values, cases, log)
            missing = tuple(index for index, is_gap in enumerate(pattern) if is_gap)
            notes = tuple(Note(*key, tuple(subjects)) for key, subjects in log.entries.items())
            self._fitted[pattern, own] = Submodel(missing, own, equation, unseen, notes)
        return self._fitted[pattern, own]

    def common(self, min_cell: int) -> list[Pattern]:
        return [pattern for pattern, rows in self._rows.items() if not few(rows.size, min_cell)]

    def supports(self, columns: Sequence[Column], values: Matrix) -> Iterator[Support]:
        """Of the submodels for development's patterns, and of the one for a complete patient."""
        yield from super().supports(columns, values)
        remedy = "merge rare levels, or use missing='available-case' or 'multiple'"
        for pattern in dict.fromkeys([*self._rows, (False,) * len(self.columns)]):
            if pattern in self.own:
                design, rows = self._design_of(pattern), self._rows[pattern]
            else:
                design, rows = self._borrow(self._design_of(pattern), Log())
            yield Support(rows.size, "are behind a pattern's submodel", remedy)
            for cell in (*of_terms(design, self._values[:, rows]), *self._of_events(design, rows)):
                yield Support(cell.rows, f"{cell.part} in a pattern's submodel", remedy)

    def shareable(self, sharing: Sharing) -> StoredSubmodels:
        """Every submodel that is likely to be needed, in place of the rows to fit it from."""
        patterns, stored = self._worth_storing(sharing.fewest_rows, sharing.log), []
        for pattern in patterns:
            for own in (True, False) if pattern in self.own else (False,):
                submodel = self.submodel(pattern, own).shareable(sharing)
                # Nearly all of them are rare, which is no news.
                notes = tuple(note for note in submodel.notices if note.code != "pattern-rare")
                stored.append(replace(submodel, notices=notes))
        developed = min(len(self.common(sharing.fewest_rows)), len(patterns))
        return StoredSubmodels(self.columns, self.terms, max(developed, 1), tuple(stored))

    def _worth_storing(self, min_cell: int, log: Log) -> list[Pattern]:
        """Development's common patterns, and then the others with the fewest gaps."""
        common = self.common(min_cell)
        commonest = set(sorted(common, key=lambda p: -self._rows[p].size)[:MOST_STORED])
        size, stored = len(self.columns), dict.fromkeys(p for p in common if p in commonest)
        choices = (itertools.combinations(range(size), count) for count in range(size + 1))
        for gaps in itertools.chain.from_iterable(choices):
            pattern = tuple(index in gaps for index in range(size))
            if len(stored) == MOST_STORED and pattern not in stored:
                message = (
                    f"The file holds {MOST_STORED:,} submodels. A new pattern of {len(gaps)} or "
                    "more gaps may get no prediction from it; 'multiple' serves every pattern."
                )
                log.add("patterns-not-stored", message)
                break
            stored[pattern] = None
        return list(stored)

    def _design_of(self, pattern: Pattern) -> Design:
        return self._chosen.get(pattern) or self.design.without(pattern)

    def _borrow(self, design: Design, log: Log) -> tuple[Design, Indices]:
        """All rows that have the design's columns, giving up columns until those are enough."""
        used, absent = list(design.column_indices), [False] * len(self._gaps)
        lacking = self._gaps[used].sum(axis=0)
        nearness = 0.25 ** np.arange(len(used) + 1)
        while lacking.any():
            rows = (lacking == 0).nonzero()[0]
            if rows.size >= _FEWEST_ROWS_PER_COLUMN * len(used) and self._learnable(rows):
                break
            # Give up the column that does most to complete the nearly complete rows.
            index = used.pop(int((self._gaps_as_numbers @ nearness[lacking])[used].argmax()))
            lacking = lacking - self._gaps[index]
            absent[index] = True
            message = "Too few rows had all of a pattern's variables, so it did without {}."
            log.add("pattern-reduced", message, [self.columns[index].name])
        if any(absent):
            design = design.without(absent)
        return design, complete_rows(self._values[design.column_indices]).nonzero()[0]

    @cached_property
    def _gaps_as_numbers(self) -> Matrix:
        return self._gaps.astype(float)

    def _of_events(self, design: Design, rows: Indices) -> Iterator[Support]:
        outcome, y = self._blueprint.outcome, self._cases.y[rows]
        return of_events(outcome, y, design, self._values[:, rows])

    def _can_stand_alone(self, pattern: Pattern) -> bool:
        """A competing cause's model, or a stratum's baseline, may rest on too few events."""
        rows, design = self._rows[pattern], self._design_of(pattern)
        if self.design.strata or not self._blueprint.outcome.has_one_equation:
            supports = self._of_events(design, rows)
            if any(few(each.rows, self._cases.fewest_rows) for each in supports):
                return False
        if not design.strata:
            return self._learnable(rows)
        codes = design.stratum_codes(self._values[:, rows])
        return all(self._learnable(rows[codes == code]) for code in np.unique(codes))

    def _learnable(self, rows: Indices) -> bool:
        return self._blueprint.outcome.effective_events(self._cases.y[rows]) > 0
