"""Departures from missing at random after an event (Carpenter, Roger and Kenward 2013).

The patient follows the models of the reference arm, or for last mean, of their own.

- Under copy reference, those models see the patient's past as it was.
- Under jump to reference and copy increments, they see the past that the patient would have had in
  the reference arm, with the same luck: the same residual of each number, and the same quantile of
  each category. For normal numbers, that is their past less the difference between the arms' means.
- Copy increments and last mean then add an offset to each draw, which later models do not see.
"""

from collections.abc import Mapping

import numpy as np

from gapfit.arrays import Indices, Mask, Matrix
from gapfit.errors import SettingError
from gapfit.trials.conditionals import Fitted
from gapfit.trials.estimand import (
    ASSUMPTIONS,
    COPY_INCREMENTS,
    JUMP_TO_REFERENCE,
    LAST_MEAN,
    Estimand,
)
from gapfit.trials.model_terms import ModelTerms
from gapfit.trials.predictors import Predictors

_HALVINGS = 12


def require_means(estimand: Estimand) -> None:
    """Copy increments and last mean carry a mean forward, so the outcome must have one."""
    layout = estimand.layout
    if layout.outcome_variable is None:
        return
    earliest = layout.outcome_slots[0]
    for assumption in (COPY_INCREMENTS, LAST_MEAN):
        assumed = estimand.assumption == assumption
        if assumed.any() and layout.slots[earliest].column.levels:
            raise SettingError(
                f"{ASSUMPTIONS[assumption]} is for numbers, and {layout.outcome_variable!r} holds "
                "categories; use jump-to-reference or copy-reference."
            )
    too_early = (estimand.assumption == LAST_MEAN) & (estimand.first <= layout.period_of(earliest))
    if too_early.any():
        raise SettingError(
            f"Patient {too_early.argmax() + 1} has an event before any visit of "
            f"{layout.outcome_variable!r}, so has no last mean; add its value at baseline, or "
            "use another assumption."
        )


def depart(
    terms: ModelTerms, estimand: Estimand, models: Mapping[int, Fitted], rng: np.random.Generator
) -> None:
    """Set the history up for the draws after events. The models are in the order of time."""
    history, assumption = terms.history, estimand.assumption
    course = _Course(terms, models, rng)
    last_mean = np.flatnonzero(assumption == LAST_MEAN)
    expected = course.expected(last_mean) if last_mean.size else {}
    moves = estimand.departs & np.isin(assumption, (JUMP_TO_REFERENCE, COPY_INCREMENTS))
    actual = list(history.coded)
    luck = {
        index: course.luck(index, rows)
        for index in models
        if (rows := np.flatnonzero(moves & course.precedes(index, estimand.first))).size
    }
    history.follow(estimand.reference)
    for index, own in luck.items():
        course.replay(index, np.flatnonzero(moves & course.precedes(index, estimand.first)), own)
        history.coded[index] *= ~np.isnan(history(index))[:, None]  # where it does not apply

    for indices in history.layout.series.values():
        if history.layout.slots[indices[0]].column.levels:
            continue
        held = np.zeros(history(indices[0]).shape)  # the last benefit, or the last mean
        for index in indices:
            before = course.precedes(index, estimand.first)
            carried = (actual[index] - history.coded[index])[:, 0] * (assumption == COPY_INCREMENTS)
            base = np.zeros(held.shape)
            if expected:
                carried[:, last_mean] = base[:, last_mean] = expected[index]
            held = np.where(before, carried, held)
            has_past = course.precedes(indices[0], estimand.first)
            if (offsets := (held - base) * (has_past & ~before)).any():
                history.offsets[index] = offsets


class _Course:
    """Some patients' values, as the visits' models would give them."""

    def __init__(
        self, terms: ModelTerms, models: Mapping[int, Fitted], rng: np.random.Generator
    ) -> None:
        self.terms = terms
        self.history = terms.history
        self.models = models
        self.rng = rng

    def precedes(self, index: int, periods: Indices) -> Mask:
        return self.history.layout.period_of(index) < periods

    def luck(self, index: int, rows: Indices) -> Matrix:
        """A number's residual, or a uniform from among those that would draw the category."""
        history, model, predictors = self.history, self.models[index], self._predictors(index, rows)
        every = np.arange(rows.size)
        if not history.layout.slots[index].column.levels:
            return np.asarray(history.coded[index][:, 0, rows] - model.means(predictors, every))
        codes, ends = history.as_drawn(index)[:, rows], []
        for passed in (codes - 0.5, codes + 0.5):  # draws rise with their uniforms
            end = np.full(codes.shape, 0.5)
            for step in 0.5 ** np.arange(2, 2 + _HALVINGS):
                end += np.where(model.draw(predictors, every, end) > passed, -step, step)
            ends.append(end)
        return ends[0] + (ends[1] - ends[0]) * self.rng.random(codes.shape)

    def replay(self, index: int, rows: Indices, luck: Matrix) -> None:
        """Change what later models see of a slot, but not its values."""
        history, model, predictors = self.history, self.models[index], self._predictors(index, rows)
        every = np.arange(rows.size)
        if history.layout.slots[index].column.levels:
            coded = history.encode(index, model.draw(predictors, every, luck))
        else:
            coded = (model.means(predictors, every) + luck)[:, None]
        history.coded[index] = history.coded[index].copy()
        history.coded[index][:, :, rows] = coded

    def expected(self, rows: Indices) -> dict[int, Matrix]:
        """Each number's standardised mean, given baseline alone."""
        history, layout, actual = self.history, self.history.layout, list(self.history.coded)
        shape = history.count, rows.size
        for index in self.models:
            has_levels = layout.slots[index].column.levels
            self.replay(index, rows, self.rng.random(shape) if has_levels else np.zeros(shape))
        numbers = [index for index in layout.visit_slots if not layout.slots[index].column.levels]
        means = {index: history.coded[index][:, 0, rows] for index in numbers}
        history.coded = actual
        return means

    def _predictors(self, index: int, rows: Indices) -> Predictors:
        return Predictors.of(self.history, self.terms.for_visit(index, ahead=False), rows)
