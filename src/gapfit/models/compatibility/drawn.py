"""A regression with drawn parameters, and the likelihood that it gives to other imputations."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Outcomes, Vector
from gapfit.data.expressions import Expression
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.following import Following
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.imputation.variables import CodedVariable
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
    places: Indices  # of their coefficients, after the intercept
    derived: dict[int, Expression]  # the columns that change with it
    others: list[int]  # the rest that those use
    by_level: Matrix | None  # their values at each level and at a blank, if nothing else counts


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

    def part(self, variable: CodedVariable, with_derived: bool) -> _Part:
        index, levels = variable.column_index, len(variable.column.levels)
        derived = self._following.derived_from(index) if with_derived else {}
        if (key := (index, bool(derived))) not in self._parts:
            changing = frozenset({index, *derived})
            design, places = self.design.using(changing)
            used = {*design.column_indices}.union(*(e.column_indices for e in derived.values()))
            by_level = None
            if levels and used == {index} and not derived:
                codes = {index: np.append(np.arange(levels), np.nan)}
                with np.errstate(all="ignore"):
                    by_level = np.concatenate([*design.blocks(codes)])
            self._parts[key] = _Part(design, 1 + places, derived, [*used - changing], by_level)
        return self._parts[key]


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
        view, part = self._view(state), self.terms.part(state.variables[target], True)
        present = view.values[target].take(rows, axis=1).reshape(1, -1)
        with np.errstate(all="ignore"):
            effect = self._effect(state, view, target, part, rows)
            own = effect(np.arange(present.size), present)[0]
            rest = view.linear.take(rows, axis=1).ravel() - own
        unanalysed = np.isnan(rest)
        any_unanalysed = np.count_nonzero(unanalysed)
        formula, constants, _ = view.evidence
        by_cell = [constant.take(rows, axis=1).ravel() for constant in constants]

        def log_chance(cells: Indices, tried: Matrix) -> Matrix:
            with np.errstate(all="ignore"):
                found = formula(rest[cells] + effect(cells, tried), *[c[cells] for c in by_cell])
            return np.where(unanalysed[cells], 0.0, found) if any_unanalysed else found

        return log_chance

    def _effect(
        self, state: Chains, view: View, target: int, part: _Part, rows: Indices
    ) -> Callable[[Indices, Matrix], Matrix]:
        """From values tried in some cells, to the sum of the terms that they change.

        A term may be undefined, so callers silence NumPy's warnings.
        """
        if part.by_level is not None:
            effects = self.coefficients[part.places].T @ part.by_level
            blank = effects.shape[1] - 1
            starts = np.arange(0, effects.size, 1 + blank).repeat(rows.size)
            return lambda cells, tried: effects.take(
                starts[cells] + np.fmin(tried, blank).astype(np.int64)
            )
        others = {index: view.values[index].take(rows, axis=1).ravel() for index in part.others}
        recorded = {
            index: np.tile(state.values[index, rows], state.count) for index in part.derived
        }
        coefficients = self.coefficients[part.places].repeat(rows.size, axis=1)

        def effect(cells: Indices, tried: Matrix) -> Matrix:
            def for_each_try(by_cell: Vector) -> Vector:
                return by_cell[None].take(cells, axis=1).repeat(len(tried), axis=0).ravel()

            values = {target: tried.ravel()}
            for index, own in others.items():
                values[index] = for_each_try(own)
            for index, expression in part.derived.items():
                known = for_each_try(recorded[index])
                values[index] = np.where(np.isnan(known), expression(values.__getitem__), known)
            total, place = np.zeros(tried.shape), 0
            for block in part.design.blocks(values):
                for term in range(len(block)):
                    total += block[term].reshape(tried.shape) * coefficients[place + term][cells]
                place += len(block)
            return total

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
        if (part := self.terms.part(state.variables[index], False)).places.size:
            tried = np.concatenate([view.values[index].take(rows, axis=1), draws]).reshape(2, -1)
            with np.errstate(all="ignore"):
                effects = self._effect(state, view, index, part, rows)(np.arange(draws.size), tried)
                view.linear[:, rows] += (effects[1] - effects[0]).reshape(draws.shape)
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
