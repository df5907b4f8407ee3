"""A model's rules about its columns, as closed records, and what they settle for a patient."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta

from gapfit.arrays import Mask, Matrix
from gapfit.data.expressions import Expression
from gapfit.data.fields import Columns, Index, Numbers
from gapfit.data.limits import ends_of
from gapfit.data.records import Context, Record, require, require_shape, require_within
from gapfit.data.schema import Column
from gapfit.data.trees import MOST_NODES, Tree, is_condition, is_small
from gapfit.imputation.dependencies import Dependencies
from gapfit.imputation.identities import solve
from gapfit.imputation.rules import UNBOUNDED, Applies, differs
from gapfit.notices import Log


class SavedExpression(Record, frozen=True):
    """The tree's variables count along `columns`. The text is for people, and is never read."""

    text: str
    tree: Tree
    columns: Annotated[tuple[Index, ...], Meta(min_length=1, max_length=MOST_NODES)]

    def tied_to(self, columns: Sequence[Column]) -> Expression:
        return Expression(self.text, columns, (self.tree, self.columns))

    def check_against(self, columns: Sequence[Column]) -> None:
        require(is_small(self.tree), "a rule is too long")
        require_within(self.columns, len(columns), "a rule")
        require(np.ndim(self.tied_to(columns)(lambda _: np.zeros(1))), "a rule names no column")


class Derivation(Record, frozen=True):
    """A blank column is computed. A known one is solved for the first gap in `solved_for`."""

    column: Index
    formula: SavedExpression
    solved_for: tuple[Index, ...]


class Applicability(Record, frozen=True):
    """Where the condition is false, the column is `otherwise`, which may be a mere placeholder."""

    column: Index
    condition: SavedExpression
    otherwise: float
    is_placeholder: bool


class Bound(Record, frozen=True):
    """The ends of a column's draws. An open one is null."""

    column: Index
    low: float | None
    high: float | None


class ModelRules(Record, dict=True, frozen=True):
    """What is known of the predictors beyond the data.

    Attributes:
        in_terms: The columns that the equation uses. The others are there for the rules.
        typical: For each column, a round median or its first level, for gaps that do not matter.
    """

    columns: Columns
    in_terms: tuple[Index, ...]
    typical: Numbers
    derived: tuple[Derivation, ...] = ()
    only_if: tuple[Applicability, ...] = ()
    bounds: tuple[Bound, ...] = ()

    @cached_property
    def dependencies(self) -> Dependencies:
        found = Dependencies({r.column: r.formula.tied_to(self.columns) for r in self.derived})
        for rule in self.only_if:
            condition = rule.condition.tied_to(self.columns)
            found.applies[rule.column] = Applies(condition, rule.otherwise, rule.is_placeholder)
        for bound in self.bounds:
            low = -np.inf if bound.low is None else bound.low
            found.bounds[bound.column] = low, np.inf if bound.high is None else bound.high
        return found

    @cached_property
    def sequence(self) -> list[int]:
        return self.dependencies.in_sequence([column.name for column in self.columns])

    def lacking(self, present: Sequence[bool]) -> list[int]:
        """The columns that new data must still have. A derived one's sources stand in for it."""
        derived, applies = self.dependencies.derived, self.dependencies.applies

        def is_given(index: int) -> bool:
            return present[index] or (
                index in derived and all(map(is_given, derived[index].indices))
            )

        conditions = (applies[i].condition.indices for i in self.in_terms if i in applies)
        return sorted(i for i in set(self.in_terms).union(*conditions) if not is_given(i))

    def with_derived(self, values: Matrix) -> Matrix:
        """With each derived value whose sources are given."""
        values, coded = values.copy(), self.propagated(values)
        for index in self.sequence:
            if formula := self.dependencies.derived.get(index):
                computed = np.isnan(values[index]) & ~np.isnan(formula(values.__getitem__))
                values[index, computed] = coded[index, computed]
        return values

    def propagated(self, values: Matrix) -> Matrix:
        """With each blank derived value, and `otherwise` wherever a column does not apply."""
        values = values.copy()
        for index in self.sequence:
            if index in self.dependencies.derived:
                self.dependencies.fill_derived(index, values)
            if rule := self.dependencies.applies.get(index):
                values[index][rule.condition(values.__getitem__) == 0] = rule.otherwise
        return values

    def coded(self, values: Matrix) -> Matrix:
        """With every gap filled that the rules settle. This is what a strategy is given."""
        values = values.copy()
        for index in reversed(self.sequence):
            if index in self.dependencies.applies:
                self._deduce_condition(index, values)
        values = self.propagated(values)
        for rule in self.derived:
            gaps = np.isnan(values[list(rule.formula.columns)]).sum(axis=0)
            self.solve_sources(rule, values, np.isnan(values) & (gaps == 1), values)
        return self.propagated(values) if self.derived else values

    def _deduce_condition(self, index: int, values: Matrix) -> None:
        """A count of cigarettes shows that its owner smokes, if one level alone allows that."""
        rule = self.dependencies.applies[index]
        proved = (rule.proved_by(values[index]) == 1) & np.isnan(rule.condition(values.__getitem__))
        for source in rule.condition.indices if proved.any() else ():
            rows = np.flatnonzero(proved & np.isnan(values[source]))
            if codes := range(len(self.columns[source].levels)):
                tried = np.repeat(values[:, rows, None], len(codes), axis=2)
                tried[source] = codes
                allowed = rule.condition(tried.__getitem__) != 0
                alone = allowed.sum(axis=1) == 1
                values[source, rows[alone]] = allowed[alone].argmax(axis=1)

    def solve_sources(self, rule: Derivation, values: Matrix, gaps: Mask, given: Matrix) -> None:
        """Where the derived value is no gap, make one source that is agree with it, in place.

        The source stays within any limit that it has in `given`.
        """
        formula, applies = self.dependencies.derived[rule.column], self.dependencies.applies
        unsolved = ~gaps[rule.column] & ~np.isnan(values[rule.column])
        if rule.column in applies:
            unsolved &= applies[rule.column].condition(values.__getitem__) == 1
        for source in rule.solved_for:
            if (mine := unsolved & gaps[source]).any():
                known, column = values[:, mine], self.columns[source]
                known[source, np.isnan(known[source])] = self.typical[source]
                scale = (column.high - column.low) / 4 or 1.0
                root = solve(formula, known.__getitem__, source, known[rule.column], scale)
                bounds = self.dependencies.bounds.get(source, UNBOUNDED)
                root = root.clip(*ends_of(given[source, mine], bounds))
                values[source, mine] = np.where(np.isnan(root), values[source, mine], root)
                unsolved &= ~mine

    def not_applicable(self, values: Matrix) -> Mask:
        found = np.zeros(values.shape, bool)
        for index, rule in self.dependencies.applies.items():
            found[index] = rule.condition(values.__getitem__) == 0
        return found

    def blanked(self, values: Matrix) -> Matrix:
        """With a gap wherever a column does not apply."""
        return np.where(self.not_applicable(values), np.nan, values)

    def telling_gaps(self, coded: Matrix) -> Mask:
        """The gaps that the equation's terms depend on."""
        gaps, wanted = np.isnan(coded), np.zeros(coded.shape, bool)
        wanted[list(self.in_terms)] = True
        for index in reversed(self.sequence):
            wanted[list(self.dependencies.sources(index))] |= wanted[index] & gaps[index]
        return wanted & gaps

    def measurable(self, coded: Matrix) -> Mask:
        """Those of them whose columns are known to apply, and are not one other gap restated."""
        found = self.telling_gaps(coded)
        for index in self.sequence:
            if formula := self.dependencies.derived.get(index):
                found[index] &= np.isnan(coded[list(formula.indices)]).sum(axis=0) > 1
        for index, rule in self.dependencies.applies.items():
            found[index] &= rule.condition(coded.__getitem__) == 1
        return np.where(found.any(axis=0), found, self.telling_gaps(coded))

    def for_prediction(self, values: Matrix) -> Matrix:
        """Coded, and without any gap for a patient who has all that the terms need."""
        coded = self.coded(values)
        idle = np.isnan(coded) & ~self.telling_gaps(coded).any(axis=0)
        return np.where(idle, self.typical[:, None], coded)

    def for_screening(self, values: Matrix) -> Matrix:
        """With nothing to remark on where a column does not apply, or a gap does not matter."""
        coded = self.coded(values)
        idle = self.not_applicable(coded) | (np.isnan(coded) & ~self.telling_gaps(coded))
        return np.where(idle, self.typical[:, None], coded)

    def flags(self, values: Matrix) -> dict[str, Mask]:
        """The rows that contradict each rule."""
        coded, found = self.propagated(values), {}
        elsewhere = self.not_applicable(coded)
        for index, rule in self.dependencies.applies.items():
            stray = elsewhere[index] & (rule.proved_by(values[index]) == 1)
            found[f"{self.columns[index].name} does not apply, and was ignored"] = stray
        for index, formula in self.dependencies.derived.items():
            apart = differs(formula(coded.__getitem__), coded[index]) & ~elsewhere[index]
            found[f"{self.columns[index].name} is over 1% from its formula, and was kept"] = apart
        return found

    def screen(self, values: Matrix, log: Log) -> None:
        for doubt, rows in self.flags(values).items():
            if rows.any():
                log.add("rule-contradicted", f"In some rows, {doubt}; check the data.")

    @property
    def in_words(self) -> list[str]:
        said = [f"{self.columns[r.column].name} is {r.formula.text}." for r in self.derived]
        for rule in self.only_if:
            column = self.columns[rule.column]
            value = column.levels[int(rule.otherwise)] if column.levels else f"{rule.otherwise:.7g}"
            said.append(
                f"{column.name} applies only if {rule.condition.text}, and elsewhere counts as "
                f"{value}."
            )
        return said

    def check(self, context: Context) -> None:
        columns, size = self.columns, len(self.columns)
        require(columns == context.columns, "the rules are for other columns")
        require_shape(self.typical, (size,), "the list of typical values")
        ruled = [rule.column for rule in self.derived] + [rule.column for rule in self.only_if]
        require_within([*self.in_terms, *ruled, *(b.column for b in self.bounds)], size, "a rule")
        for expression in [r.formula for r in self.derived] + [r.condition for r in self.only_if]:
            expression.check_against(columns)
        for index, value in (
            *enumerate(self.typical),
            *((r.column, r.otherwise) for r in self.only_if),
        ):
            levels = len(columns[index].levels)
            require(not levels or value in range(levels), "a rule has no such level")
        for rule in self.derived:
            solvable = {index for index in rule.formula.columns if not columns[index].levels}
            require(set(rule.solved_for) <= solvable, "a rule solves for the wrong column")
            if levels := len(columns[rule.column].levels):
                require(
                    levels == 2 and is_condition(rule.formula.tree), "a rule has the wrong type"
                )
        require(not any(columns[b.column].levels for b in self.bounds), "a category has bounds")
        self.dependencies.in_sequence([column.name for column in columns])  # refuses a circle
