"""Reference-based imputation of an ordinary trial (Carpenter, Roger and Kenward 2013)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.imputation.methods.protocol import Conditional
from gapfit.trials.conditionals import fit_method, table
from gapfit.trials.history import History, encode

ASSUMPTIONS = ("MAR", "jump-to-reference", "copy-reference")


@dataclass(frozen=True)
class Reference:
    """Those who dropped out follow the reference arm's models.

    Under copy reference, their past counts as it is. Under jump to reference, it counts less what
    their own arm added to it, so that they lose that at once.
    """

    arm: int
    jumps: bool

    def prepare(
        self, history: History, visits: Sequence[int], stream: Callable[[int], np.random.Generator]
    ) -> dict[int, Conditional]:
        """Fit each visit's model to the trial as it was, then move everyone to the reference."""
        layout = history.layout
        models = {}
        for index in filter(layout.period_of, visits):
            slot, x = layout.slots[index], table(history.for_visit(index, ahead=False))
            method = layout.declared(index).method if slot.column.levels else "linear"
            models[index] = fit_method(slot, method, x, layout.values[index], stream(index))
        reference = np.full(history(0).shape, float(self.arm))
        if self.jumps:
            own, theirs = _expected(history, models, None), _expected(history, models, reference)
            for index in own:
                seen = history.last >= layout.period_of(index)
                history.coded[index] = history.coded[index] - seen * (own[index] - theirs[index])
        history.pretend(reference)
        return models


def _expected(
    history: History, models: dict[int, Conditional], arm: Matrix | None
) -> dict[int, Cube]:
    """Each patient's mean course in an arm, given their baseline alone."""
    actual = list(history.coded)
    rows = np.arange(history.layout.patients)
    means = {}
    history.pretend(arm)
    for index, model in models.items():
        if not (slot := history.layout.slots[index]).column.levels:
            middle = np.full(history(index).shape, 0.5)
            drawn = model.draw(table(history.for_visit(index, ahead=False)), rows, middle)
            history.coded[index] = means[index] = encode(slot, drawn)
    history.coded = actual
    return means
