"""Backward elimination, judged on all imputations at once (Wood, White and Royston 2008)."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace

from gapfit.arrays import Cube
from gapfit.data.table import as_names
from gapfit.data.trees import Operation, Tree, Value
from gapfit.data.values import loose
from gapfit.errors import SettingError
from gapfit.models.basis import Basis
from gapfit.models.design import Design
from gapfit.models.families.fitted_regression import Regression
from gapfit.models.families.outcome import Cases
from gapfit.notices import Log


@dataclass(frozen=True)
class Backward:
    """Drop the term with the largest pooled p-value, refit, and repeat.

    Pass it to `Model` as the `learner`. A category or a spline goes whole, a term stays while an
    interaction or a higher power needs it, and offsets and strata always stay. A dropped term has
    the coefficient 0. Validation repeats the selection in every resample.

    Args:
        p: Terms above this are dropped. For one coefficient, the default is the same as AIC.
        keep: Columns whose terms always stay. An expression stays if it uses one of them, and an
            interaction if each of its factors does.
        learner: An unpenalised or Firth's regression. By default, the usual one for the outcome.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("dead_4y ~ age + sex + log(bili)", learner=gf.Backward(p=0.01))
        >>> coefficients = model.fit(gf.example("pbc")).coefficients
        >>> coefficients[coefficients != 0].index.tolist()
        ['(Intercept)', 'age', 'log(bili)']
    """

    p: float = 0.157
    _: KW_ONLY
    keep: Sequence[Hashable] = ()
    learner: Any = None
    runs_in_threads: ClassVar[bool] = True
    is_regression: ClassVar[bool] = True
    takes_gaps: ClassVar[bool] = False
    selects: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not (isinstance(self.p, Real) and 0 < self.p < 1):
            raise SettingError(f"p cannot be {self.p!r}; give a level such as 0.157 or 0.05.")
        if self.learner and getattr(self.learner, "penalty", "") not in (None, "firth"):
            raise SettingError(
                "Backward elimination needs p-values; use an unpenalised regression."
            )

    @property
    def kind(self) -> str | None:
        return self.learner and self.learner.kind

    @property
    def label(self) -> str:
        return f"{self.learner.label if self.learner else 'regression'} with backward elimination"

    @property
    def methods_text(self) -> str:
        if self.learner is None:
            return self.label
        kept = f", always keeping {', '.join(map(str, as_names(self.keep)))}" if self.keep else ""
        return (
            f"{self.learner.methods_text}, with backward elimination of terms whose Wald test, "
            f"pooled over any imputations, had p above {self.p:g} (Wood 2008){kept}"
        )

    def learn(self, batches: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Regression:
        """Select and fit on the imputed design matrices. `Model.fit` calls this."""
        batches = list(batches)
        droppable, holders = self._droppable(design), _holders(design)
        kept = list(range(len(design.terms)))
        trial = cases._replace(is_final=False)  # only the last fit will meet new patients
        while True:
            smaller = Design(tuple(design.terms[term] for term in kept), design.is_reduced)
            step_log = Log()
            columns = [place for term in kept for place in design.spans[term]]
            fit = self.learner.learn((b[columns] for b in batches), smaller, trial, step_log)
            pooled = fit.pooled(smaller.estimated_names)
            first = len(pooled.terms) - len(smaller.estimated)  # past any intercept
            index_of = {columns[place]: i for i, place in enumerate(smaller.estimated, first)}
            free = [term for term in kept if droppable[term] and holders[term].isdisjoint(kept)]
            p_values = pooled.p_values(
                [[index_of[place] for place in design.spans[term]] for term in free]
            )
            if not free or max(p_values) <= self.p:
                break
            kept.remove(free[np.argmax(p_values)])
        if cases.is_final:
            fit = self.learner.learn((b[columns] for b in batches), smaller, cases, step_log)
        log.extend(step_log)
        coefficients = np.zeros(len(design.names) + 1)
        coefficients[[0, *(place + 1 for place in columns)]] = fit.coefficients
        return replace(fit, coefficients=coefficients, errors=None)

    def _droppable(self, design: Design) -> list[bool]:
        forced = {loose(str(name)) for name in as_names(self.keep)}
        return [
            not (term[0].factor.is_offset or term[0].factor.is_stratum)
            and any(forced.isdisjoint(map(loose, basis.factor.columns)) for basis in term)
            for term in design.terms
        ]


def _holders(design: Design) -> list[set[int]]:
    """For each term, the others that it is a margin of. Only one with all its columns can be."""
    columns = [{basis.column_indices for basis in term} for term in design.terms]
    return [
        {
            other
            for other, larger in enumerate(design.terms)
            if other != own and columns[own] <= columns[other] and _holds(larger, term)
        }
        for own, term in enumerate(design.terms)
    ]


def _holds(larger: tuple[Basis, ...], term: tuple[Basis, ...]) -> bool:
    """Whether a term is a margin of another: part of its interaction, or a lower power."""

    def within(basis: Basis, other: Basis) -> bool:
        if basis.column_indices != other.column_indices or other.factor.is_offset:
            return False
        if basis.factor.tree == other.factor.tree:
            return len(larger) > len(term)
        base, power = _as_power(basis.factor.tree)
        other_base, other_power = _as_power(other.factor.tree)
        return base == other_base and 0 < power < other_power

    return all(any(within(basis, other) for other in larger) for basis in term)


def _as_power(tree: Tree) -> tuple[Tree, float]:
    match tree:
        case Operation("^", (base, Value(float(power)))) if power.is_integer():
            return base, power
    return tree, 1.0
