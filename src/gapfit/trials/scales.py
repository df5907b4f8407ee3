"""How each variable is imputed: by which method, on what scale, and within which values."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.errors import SettingError
from gapfit.imputation.rules import UNBOUNDED, PossibleValues
from gapfit.trials.layout import Layout

POWERS = {"identity": 1.0, "sqrt": 0.5, "log": 0.0}
_CLEAR_GAIN = 3.0  # in log-likelihood, before a variable leaves its own scale
_MANY_ZEROS = 0.1


class Scale(NamedTuple):
    """A power of a variable plus an offset, standardised. Its models are linear on this scale."""

    centre: float = 0.0
    spread: float = 1.0
    power: float = 1.0
    offset: float = 0.0
    highest: float = np.inf  # standardised

    def standardise(self, values: Matrix) -> Matrix:
        return (_raised(values + self.offset, self.power) - self.centre) / self.spread

    def restore(self, standardised: Matrix) -> Matrix:
        raised = self.centre + self.spread * np.minimum(standardised, self.highest)
        if self.power == 1:
            return raised
        return (np.square(np.maximum(raised, 0)) if self.power else np.exp(raised)) - self.offset


def _raised(values: Matrix, power: float) -> Matrix:
    if power == 1:
        return values
    return np.sqrt(values) if power else np.log(values)


class VariableModel(NamedTuple):
    method: str | None  # None for the default of its type
    scale: Scale
    support: PossibleValues | None  # None for levels


def variable_models(layout: Layout) -> dict[str, VariableModel]:
    declared = layout.design.imputation
    scales = {find_name(list(layout.series), name): each for name, each in declared.scales.items()}
    slots: dict[str, list[int]] = {}
    for index, slot in enumerate(layout.slots):
        slots.setdefault(slot.variable, []).append(index)
    return {name: _model(layout, indices, scales.get(name)) for name, indices in slots.items()}


def _model(layout: Layout, indices: list[int], scale_name: str | None) -> VariableModel:
    slot, declared = layout.slots[indices[0]], layout.declared(indices[0])
    values, method = layout.values[indices], declared.method
    known = values[~np.isnan(values)]
    if scale_name and (slot.column.levels or known.min() < 0):
        raise SettingError(
            f"{slot.variable!r} holds categories or negative numbers; "
            "take it out of the imputation's scales."
        )
    if slot.column.levels or not known.size:
        return VariableModel(method, Scale(), None)
    if layout.design.imputation.terms is not None:
        method = method or "linear"
    power, offset = POWERS[scale_name or "identity"], 0.0
    bounds = declared.bounds or UNBOUNDED
    if known.min() >= 0 and known.max() > 0:
        offset = known[known > 0].min() if known.min() == 0 else 0.0
        bounds = declared.bounds or (0.0 if offset else np.finfo(float).tiny, np.inf)
        visits = [p for p in layout.series.get(slot.variable, ()) if layout.period_of(p)]
        if visits and not (method or scale_name):
            if np.mean(known == 0) >= _MANY_ZEROS:
                method = "pmm"  # a regression's draws, cut off at zero, would be too high
            else:
                power = _best_power(
                    layout.values[layout.series[slot.variable]] + offset, layout.arms
                )
    return VariableModel(method, _scale(known, power, offset), PossibleValues(values, bounds))


def _scale(known: Vector, power: float, offset: float) -> Scale:
    if power == 1:
        return Scale(known.mean(), known.std() or 1.0)
    raised = _raised(known + offset, power)
    centre, spread = raised.mean(), raised.std() or 1.0
    # The exponent of a t-distributed draw has no mean, so draws stop an SD above the largest value.
    return Scale(centre, spread, power, offset, (raised.max() - centre) / spread + 1)


def _best_power(values: Matrix, arms: Indices) -> float:
    """By Box and Cox's (1964) likelihood, regressing each visit on the last within each arm."""
    known = ~np.isnan(values)
    used = known[1:] & known[:-1] if len(values) > 1 else known
    filled = np.where(known, values, 1.0)
    cells = used * (arms == np.unique(arms)[:, None, None])  # (arms, visits, patients)
    sizes = cells.sum(axis=2, keepdims=True)
    cells &= sizes > 3
    if not cells.any():
        return 1.0

    def centred(x: Matrix) -> Cube:
        return np.asarray(cells * (x - (cells * x).sum(axis=2, keepdims=True) / sizes.clip(1)))

    def log_likelihood(power: float) -> float:
        raised = _raised(filled, power) / (power or 1)
        y = centred(raised[-len(used) :])
        squares = np.square(y).sum(axis=2)
        if len(values) > 1:
            x = centred(raised[:-1])
            squares -= np.square((x * y).sum(axis=2)) / np.square(x).sum(axis=2).clip(1e-300)
        rows = cells.sum(axis=(0, 2))
        jacobian = (power - 1) * (cells * np.log(filled[-len(used) :])).sum()
        return float(jacobian - rows @ np.log(squares.sum(axis=0).clip(1e-300)) / 2)

    return max(POWERS.values(), key=lambda p: log_likelihood(p) + _CLEAR_GAIN * (p == 1))
