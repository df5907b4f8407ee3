"""Reference-based imputation of an ordinary trial (Carpenter, Roger and Kenward 2013)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gapfit.arrays import Cube, Matrix
from gapfit.trials.conditionals import Regression, table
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
        self,
        history: History,
        visits: Sequence[int],
        fit: Callable[[int, Cube, str | None], Regression],
    ) -> dict[int, Regression]:
        """Fit each visit's model to the trial as it was, then move everyone to the reference."""
        layout = history.layout
        models = {
            place: fit(
                place,
                table(history.for_visit(place, False)),
                None if layout.slots[place].column.levels else "linear",
            )
            for place in filter(layout.period_of, visits)
        }
        reference = np.full(history(0).shape, float(self.arm))
        if self.jumps:
            own, theirs = _expected(history, models, None), _expected(history, models, reference)
            for place in own:
                seen = history.last >= layout.period_of(place)
                history.coded[place] = history.coded[place] - seen * (own[place] - theirs[place])
        history.pretend(reference)
        return models


def _expected(
    history: History, models: dict[int, Regression], arm: Matrix | None
) -> dict[int, Cube]:
    """Each patient's mean course in an arm, given their baseline alone."""
    actual, means, rows = list(history.coded), {}, np.arange(history.layout.patients)
    history.pretend(arm)
    for place, model in models.items():
        if not (slot := history.layout.slots[place]).column.levels:
            middle = np.full(history(place).shape, 0.5)
            drawn = model.given(table(history.for_visit(place, False)))(rows, middle)
            history.coded[place] = means[place] = encode(slot, drawn)
    history.coded = actual
    return means
