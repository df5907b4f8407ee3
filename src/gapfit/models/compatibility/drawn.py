"""A regression with drawn parameters, and the likelihood that it gives to other imputations."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Outcomes
from gapfit.data.expressions import Expression
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.following import Following
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.models.design import Design
from gapfit.models.families.likelihood import Evidence, Likelihood, Parameters, Tables
from gapfit.models.nesting import with_placeholders


class Fit(NamedTuple):
    """To some of the chains."""

    likelihood: Likelihood
    tables: Tables
    parameters: Parameters

    def of_chain(self, chain: int) -> "Fit":
        tables = Tables(*(part[chain, None] for part in self.tables))
        return Fit(self.likelihood, tables, Parameters(*(p[chain, None] for p in self.parameters)))


class _Part(NamedTuple):
    """The terms that change with one column."""

    design: Design
    places: list[int]  # of their coefficients, after the intercept
    derived: dict[int, Expression]  # the columns that change with it
    others: list[int]  # the rest that those use


class Terms:
    def __init__(self, design: Design, following: Following) -> None:
        self.design = design
        self._following = following
        self._parts: dict[tuple[int, bool], _Part] = {}

    def build(self, values: Cube) -> Cube:
        """From (columns, chains, rows) to (terms, chains, rows)."""
        with np.errstate(all="ignore"):
            matrix = self.design.products(values.reshape(len(values), -1))
        return matrix.reshape(-1, *values.shape[1:])

    def part(self, index: int, with_derived: bool) -> _Part:
        if (index, with_derived) not in self._parts:
            derived = self._following.derived_from(index) if with_derived else {}
            changing = {index, *derived}
            spans = {
                term: span
                for term, span in zip(self.design.terms, self.design.spans, strict=True)
                if any(changing.intersection(basis.column_indices) for basis in term)
            }
            design = Design(tuple(spans))
            used = {*design.column_indices}.union(*(e.column_indices for e in derived.values()))
            places = [1 + place for span in spans.values() for place in span]
            self._parts[index, with_derived] = _Part(design, places, derived, [*used - changing])
        return self._parts[index, with_derived]


@dataclass
class View:
    """A state as the regression last saw it."""

    values: Cube
    draws: dict[int, Matrix]
    linear: Matrix  # NaN for a row that is not analysed
    evidence: Evidence


@dataclass
class Drawn:
    terms: Terms
    coefficients: Matrix  # (the intercept and the terms, chains)
    placeholders: Mapping[int, float]  # of columns where they do not apply
    fits: Sequence[Fit]
    outcome_columns: Collection[int]
    read: Callable[[Chains], Outcomes]
    _views: dict[Chains, View] = field(default_factory=dict)

    def start(self, state: Chains, values: Cube, y: Outcomes, linear: Matrix) -> View:
        view = self._views[state] = View(values, dict(state.draws), linear, self._evidence(y))
        return view

    def prediction(self, state: Chains) -> Matrix:
        outcome = self.fits[0].likelihood.cases.outcome
        return outcome.straightened_prediction(self._view(state).linear)

    def log_chance(self, state: Chains, target: int, rows: Indices) -> LogChance:
        view, part = self._view(state), self.terms.part(target, True)
        effect = self._effect(state, view, target, part, rows)
        present = view.values[target].take(rows, axis=1).reshape(1, -1)
        rest = view.linear.take(rows, axis=1).ravel() - effect(np.arange(present.size), present)[0]
        unanalysed = np.isnan(rest)
        any_unanalysed = unanalysed.any()
        formula, constants, _ = view.evidence
        by_cell = [constant.take(rows, axis=1).ravel() for constant in constants]

        def log_chance(cells: Indices, tried: Matrix) -> Matrix:
            with np.errstate(all="ignore"):
                found = formula(rest[cells] + effect(cells, tried), *(c[cells] for c in by_cell))
            return np.where(unanalysed[cells], 0.0, found) if any_unanalysed else found

        return log_chance

    def _effect(
        self, state: Chains, view: View, target: int, part: _Part, rows: Indices
    ) -> Callable[[Indices, Matrix], Matrix]:
        """From values tried in some cells, to the sum of the terms that they change."""
        others = {index: view.values[index].take(rows, axis=1).ravel() for index in part.others}
        recorded = {
            index: np.tile(state.values[index, rows], state.count) for index in part.derived
        }
        coefficients = self.coefficients[part.places].repeat(rows.size, axis=1)

        def effect(cells: Indices, tried: Matrix) -> Matrix:
            values = np.empty((len(view.values), *tried.shape))
            values[target] = tried
            for index, own in others.items():
                values[index] = own[cells]
            for index, expression in part.derived.items():
                known = recorded[index][cells]
                values[index] = np.where(np.isnan(known), expression(values.__getitem__), known)
            with np.errstate(all="ignore"):
                matrix = part.design.products(values.reshape(len(values), -1))
                return np.einsum(
                    "tc,tkc->kc", coefficients.take(cells, axis=1), matrix.reshape(-1, *tried.shape)
                )

        return effect

    def _view(self, state: Chains) -> View:
        """Brought up to date with whatever was drawn since."""
        if state not in self._views:
            values = with_placeholders(state.completed(), self.placeholders)
            sums = np.einsum("tc,tcr->cr", self.coefficients[1:], self.terms.build(values))
            return self.start(state, values, self.read(state), self.coefficients[0, :, None] + sums)
        view = self._views[state]
        for index, draws in state.draws.items():
            if draws is not view.draws[index]:
                self._take_in(state, view, index)
        return view

    def _take_in(self, state: Chains, view: View, index: int) -> None:
        rows, draws = state.missing[index], state.draws[index]
        view.draws[index] = draws
        if index in self.placeholders:
            draws = np.where(np.isnan(draws), self.placeholders[index], draws)
        if index in self.outcome_columns:
            view.evidence = self._evidence(self.read(state))
        elif (part := self.terms.part(index, False)).places:
            tried = np.stack([view.values[index].take(rows, axis=1).ravel(), draws.ravel()])
            before, after = self._effect(state, view, index, part, rows)(
                np.arange(draws.size), tried
            )
            view.linear[:, rows] += (after - before).reshape(draws.shape)
        view.values[index][:, rows] = draws

    def _evidence(self, y: Outcomes) -> Evidence:
        fits = self.fits
        if len(y) > len(fits):  # only the followers' outcomes are imputed
            fits = [fits[0].of_chain(chain) for chain in range(len(y))]
        found = []
        for (likelihood, tables, parameters), own in zip(fits, itertools.cycle(y)):
            evidence = likelihood.evidence(tables, parameters, own)
            shape = len(parameters.beta), own.size
            found.append([np.broadcast_to(constant, shape) for constant in evidence.constants])
        return evidence._replace(constants=tuple(map(np.concatenate, zip(*found, strict=True))))
