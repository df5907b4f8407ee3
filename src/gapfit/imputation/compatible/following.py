"""The columns that follow from another, as the sampler's rules have them."""

from collections.abc import Mapping, Sequence

from gapfit.data.expressions import Expression
from gapfit.imputation.rules import Applies, Derived
from gapfit.imputation.steps import Rule


class Following:
    def __init__(self, rules: Mapping[int, Sequence[Rule]]) -> None:
        each = [(index, rule) for index, own in rules.items() for rule in own]
        self.derived = {i: rule.expression for i, rule in each if isinstance(rule, Derived)}
        self.conditions = {i: rule.condition for i, rule in each if isinstance(rule, Applies)}

    def derived_from(self, index: int) -> dict[int, Expression]:
        """The columns that are computed from it, each after its own sources."""
        found: dict[int, Expression] = {}
        for other, expression in self.derived.items():
            if index in expression.column_indices:
                for later, its in {other: expression, **self.derived_from(other)}.items():
                    found.pop(later, None)
                    found[later] = its
        return found

    def downstream(self, index: int) -> set[int]:
        """Those too that apply only under a condition on it."""
        rules = (*self.derived.items(), *self.conditions.items())
        direct = {other for other, expression in rules if index in expression.column_indices}
        return direct.union(*map(self.downstream, direct))
