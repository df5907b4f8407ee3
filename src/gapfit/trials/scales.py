"""How each variable is imputed: by which method, on what scale, and within which values."""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.errors import SettingError
from gapfit.imputation.rules import UNBOUNDED, PossibleValues
from gapfit.trials.estimand import Estimand
from gapfit.trials.layout import Layout

POWERS = {"identity": 1.0, "sqrt": 0.5, "log": 0.0}
SCALED_MATCHING = "scaled-matching"  # a method that only the data choose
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


def variable_models(estimand: Estimand) -> dict[str, VariableModel]:
    """Values that are kept but not modelled have no say in the choice, yet must fit the scale."""
    layout, kept, modelled = estimand.layout, estimand.analysed_values(), estimand.modelled_values()
    declared = layout.design.imputation.scales
    scales = {find_name(list(layout.series), name): each for name, each in declared.items()}
    slots: dict[str, list[int]] = {}
    for index, slot in enumerate(layout.slots):
        slots.setdefault(slot.variable, []).append(index)
    return {
        name: _model(
            layout, own[0], kept[own], modelled[layout.series.get(name, [])], scales.get(name)
        )
        for name, own in slots.items()
    }


def _model(
    layout: Layout, index: int, values: Matrix, visits: Matrix, scale_name: str | None
) -> VariableModel:
    slot, declared = layout.slots[index], layout.declared(index)
    known, method = values[~np.isnan(values)], declared.method
    is_number = not slot.column.levels and known.size > 0
    is_amount = is_number and known.min() >= 0 and known.max() > 0
    power = POWERS[scale_name or "identity"]
    if power != 1 and not is_amount:
        raise SettingError(
            f"{slot.variable!r} holds categories or negative numbers; "
            "take it out of the imputation's scales."
        )
    if not is_number:
        return VariableModel(method, Scale(), None)
    if layout.design.imputation.terms is not None:
        method = method or "linear"
    low, high = declared.bounds or UNBOUNDED
    offset = known[known > 0].min() if is_amount and known.min() == 0 else 0.0
    is_followed = any(map(layout.period_of, layout.series.get(slot.variable, ())))
    if is_amount and is_followed and not (method or scale_name):
        zeros, seen = (visits == 0).sum(axis=1), (~np.isnan(visits)).sum(axis=1)
        if (zeros >= _MANY_ZEROS * seen.clip(1)).any():
            method = SCALED_MATCHING  # a regression's draws, cut off at zero, would be too high
        else:
            power = _best_power(visits + offset, layout.arms)
    if is_amount and (power != 1 or not declared.bounds):
        low = max(low, 0.0 if offset else np.finfo(float).tiny)
    return VariableModel(method, _scale(known, power, offset), PossibleValues(values, (low, high)))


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
