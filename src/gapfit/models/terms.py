"""The closed set of things that a formula can say. Nothing in a formula is ever run as code."""

from dataclasses import dataclass, field
from typing import TypeAlias

from gapfit.data.trees import ColumnReference, Tree, is_condition

AS_IT_IS = ColumnReference(0)


@dataclass(frozen=True)
class Factor:
    """A column or an expression, used whole, by level, as a spline, an offset or strata."""

    column: str
    label: str = field(compare=False)
    tree: Tree = AS_IT_IS  # its variables index `columns`
    other_columns: tuple[str, ...] = ()
    as_levels: bool = False
    reference: bool | float | str | None = field(default=None, compare=False)  # a level
    knots: int | tuple[float, ...] = 0  # how many to place, or where they are
    is_offset: bool = False  # its coefficient is 1
    is_stratum: bool = False  # each of its levels has a baseline hazard of its own

    @property
    def columns(self) -> tuple[str, ...]:
        return self.column, *self.other_columns

    @property
    def is_computed(self) -> bool:
        return self.tree != AS_IT_IS

    @property
    def is_condition(self) -> bool:
        """Whether it is a category with the levels False and True, as a comparison is in R."""
        return is_condition(self.tree) and not (self.knots or self.is_offset)

    @property
    def is_plain(self) -> bool:
        return not (self.is_computed or self.knots or self.is_offset or self.is_stratum)


Term: TypeAlias = tuple[Factor, ...]  # the product of its factors
