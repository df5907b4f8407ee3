"""The terms that a design gives its imputation models, read against the layout."""

from typing import NamedTuple

from gapfit.data.column_names import find_name
from gapfit.trials.layout import Layout


class Factor(NamedTuple):
    variable: str
    slot: int | None = None  # one visit of the variable; by default, its latest
    stage: int | None = None  # for a treatment


def read_terms(layout: Layout) -> list[list[Factor]] | None:
    """Each term is a product of factors, written with colons between their names."""
    if (terms := layout.design.imputation.terms) is None:
        return None
    slots = layout.slots
    factors = {slots[p].column.name: Factor(slots[p].variable, p) for p in layout.visit_slots}
    factors |= {name: Factor(name) for name in layout.series}
    for number, stage in enumerate(layout.stages):
        factors[slots[stage.treatment].column.name] = Factor("", stage=number)

    def factor(name: str) -> Factor:
        layout.require_declared(name)
        return factors[find_name(list(factors), name)]

    return [
        [factor(name.strip()) for name in ([term] if term in factors else term.split(":"))]
        for term in terms
    ]
