"""Multiple imputation as a method of analysis: one set of imputations answers every question."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from gapfit.arrays import Mask, Matrix
from gapfit.imputation.rules import UNBOUNDED, PossibleValues
from gapfit.notices import Log
from gapfit.seeds import generator
from gapfit.trials.division import Subgroups
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.estimand import Estimand
from gapfit.trials.imputation_words import imputation_paragraph
from gapfit.trials.imputed_tables import IMPUTATIONS_OF_A_SAMPLE, ImputedTables, Sample
from gapfit.trials.imputer import note_models
from gapfit.trials.layout import Layout
from gapfit.trials.methods import Question
from gapfit.trials.regimes import Regime
from gapfit.trials.settings import Settings
from gapfit.trials.shifts import VisitShift, amounts, read_shifts, shiftable
from gapfit.trials.weighted_means import Estimators, Tally, WeightedMeans


class Imputation:
    def __init__(
        self, layout: Layout, regimes: Sequence[Regime], settings: Settings, log: Log
    ) -> None:
        self.layout = layout
        self.regimes = regimes
        self.settings = settings
        self.estimand = Estimand.of(layout, settings.assume, settings.reference)
        self.shifts = read_shifts(layout, settings.delta)
        self._deciding = layout.deciding
        self.tables = self._impute(())
        self._for_subgroups: dict[str, Imputation] = {}
        note_models(self.estimand, log)

    @property
    def label(self) -> str:
        settings, variance = self.settings, "Rubin's rules"
        if settings.variance == "bootstrap":
            variance = f"{settings.resamples} bootstrap samples"
        return f"{settings.m} imputations, {variance}, seed {settings.seed}"

    @property
    def paragraph(self) -> str:
        return imputation_paragraph(self.estimand, self.regimes, self.settings)

    def _impute(self, shifts: Sequence[VisitShift]) -> ImputedTables:
        every = [*self.shifts, *shifts]
        return ImputedTables.of(self.estimand, self.settings, every, self._needed())

    def for_subgroups(self, subgroups: Subgroups) -> "Imputation":
        """Models that lack the subgroups would draw their effects together, so impute again."""
        if subgroups.is_column and self.layout.design.imputation.terms is None:
            return self
        if subgroups.name not in self._for_subgroups:
            again = copy(self)
            again.estimand = replace(
                self.estimand, layout=replace(self.layout, subgroups=subgroups)
            )
            again.tables = again._impute(())
            self._for_subgroups[subgroups.name] = again
        return self._for_subgroups[subgroups.name]

    def _needed(self) -> Mask:
        """Later visits matter only to the outcomes and the protocol."""
        layout, design = self.layout, self.layout.design
        read = set(self._deciding)
        for outcome in (design.outcome, *design.outcomes.values()):
            read.update(Endpoint.of(layout, outcome).slots)
        variables = {layout.slots[index].variable for index in read}
        return np.array([not slot.period or slot.variable in variables for slot in layout.slots])

    def means(self, question: Question) -> WeightedMeans:
        return self.means_of_each([question])[0]

    def means_of_each(self, questions: Sequence[Question]) -> list[WeightedMeans]:
        """In one pass over the tables. A question's shifts must be for different patients."""
        recorded = self.tables.patients.recorded
        tallies = [Tally(q, q.endpoint.observed(self.layout, recorded)) for q in questions]
        redrawn = {s for q in questions for s in q.shifts if not self._can_add(s, q.endpoint)}
        again = {shift: self._impute([shift]) for shift in redrawn}
        for number in [None, *range(len(self.tables.resampled))]:
            others = {shift: tables.sample(number) for shift, tables in again.items()}
            self._tally(tallies, self.tables.sample(number), others, number)
        answers = [tally.answer(IMPUTATIONS_OF_A_SAMPLE) for tally in tallies]
        if at_edge := [place for place, tally in enumerate(tallies) if tally.is_at_edge]:
            unadjusted = self.means_of_each([tallies[place].unadjusted() for place in at_edge])
            for place, answer in zip(at_edge, unadjusted, strict=True):
                answers[place] = answer
        return answers

    def _can_add(self, shift: VisitShift, endpoint: Endpoint) -> bool:
        """No model sees a shift, so one of numbers can be added afterwards, if no path turns on it.

        Levels have to be drawn again. So do the values at a stage's end, which have no visit.
        """
        slots = self.layout.slots
        conditions = self.layout.sources(shift.where) if shift.where else set()
        return not (
            slots[shift.slots[0]].column.levels
            or self._deciding.intersection(shift.slots)
            or any(slots[index].period for index in conditions)
            or any(slots[index].period is None for index in endpoint.slots)
        )

    def _tally(
        self,
        tallies: Sequence[Tally],
        sample: Sample,
        redrawn: dict[VisitShift, Sample],
        resample: int | None,
    ) -> None:
        layout = sample.estimand.layout
        has_shifts = any(tally.question.shifts for tally in tallies)
        movable = shiftable(sample.estimand) if has_shifts else sample.gaps
        for number in range(len(sample.draws)):
            base = sample.completed(number)
            shared = Estimators(layout, self.regimes, base)
            if has_shifts:  # the same for every size of shift, so that a table runs smoothly
                uniforms = generator(self.settings.seed, 3, number).random(layout.patients)
            for tally in tallies:
                table, estimators = base, shared
                for shift in tally.question.shifts:
                    if shift not in redrawn:
                        table = self._added(layout, shift, table, movable, uniforms)
                        continue
                    # Random numbers are the same, so only the shifted patients' draws differ.
                    other = redrawn[shift].completed(number)
                    table = np.where(np.isclose(other, base, 0, 0, equal_nan=True), table, other)
                    if self._deciding:
                        estimators = Estimators(layout, self.regimes, table)
                y = tally.question.endpoint.defined_values(layout, table)
                (tally.add if resample is None else tally.add_resampled)(estimators, y)

    def _added(
        self, layout: Layout, shift: VisitShift, table: Matrix, movable: Mask, uniforms: Matrix
    ) -> Matrix:
        slots, support = list(shift.slots), self._supports[shift.variable]
        by = amounts(layout, [shift], table)[slots] * movable[slots]
        moved = np.clip(support.rounded(table[slots] + by, uniforms), support.low, support.high)
        table = table.copy()
        table[slots] = np.where(by != 0, moved, table[slots])
        return table

    @cached_property
    def _supports(self) -> dict[str, PossibleValues]:
        layout = self.layout
        return {
            name: PossibleValues(
                layout.values[slots], layout.declared(slots[0]).bounds or UNBOUNDED
            )
            for name, slots in layout.series.items()
        }
