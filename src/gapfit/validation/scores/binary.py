"""The scores for a binary outcome."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.errors import SettingError, UserCodeError, require_choice
from gapfit.notices import Log
from gapfit.numerics.firth import fit_firth
from gapfit.numerics.ranks import summarise_gaps
from gapfit.numerics.recalibration import NEAREST_TO_CERTAIN, recalibrate
from gapfit.user_code import call
from gapfit.validation.scores.curves import BASIS_SIZE, CURVES, Groups
from gapfit.validation.scores.protocol import Curve, Predictions, Score, Scored

NAMES = ("C", "Brier", "Intercept", "Slope", "CITL", "Eavg", "E50", "E90", "Emax", "ECI")
_PERMUTATIONS = 50


class BinaryScorer:
    distances = slice(5, 10)
    loss = NAMES.index("Brier")

    def __init__(self, curve: str, extra: Mapping[str, Score | Callable[..., Any]] | None) -> None:
        require_choice("curve", curve, CURVES)
        self._smooth = CURVES[curve]
        self._extra = _checked(extra or {})
        self.names = NAMES + tuple(self._extra)
        pooled = [name != "C" for name in NAMES] + [own.pooled for own in self._extra.values()]
        self.pooled = np.array(pooled)

    def score(self, predictions: Predictions, counts: Vector, log: Log) -> Scored:
        values, groups = self._without_curve(predictions, counts, log)
        self._add_extra(values, predictions, counts, pooled_too=True)
        if groups is None:
            return Scored(values, None)
        if groups.risks.size < BASIS_SIZE:
            log.add("few-risks", "There were few distinct risks, so a simpler curve was fitted.")
        observed = self._smooth(groups) if groups.risks.size > 2 else groups.events / groups.trials
        curve = Curve(groups.risks, observed - groups.risks, groups.trials)
        values[self.distances] = summarise_gaps(curve.gaps[None], curve.patients)[0]
        return Scored(values, curve)

    def score_fold(self, predictions: Predictions) -> Vector:
        once = np.ones(predictions.y.size)
        values, _ = self._without_curve(predictions, once, Log())
        self._add_extra(values, predictions, once, pooled_too=False)
        return values

    def score_uninformed(self, predictions: Predictions, rng: np.random.Generator) -> Vector:
        covered = ~np.isnan(predictions.risks)
        y, risks = predictions.y[covered], predictions.risks[covered]
        once = np.ones(y.size)
        # Giving every row the event rate is the same as pairing each risk with each outcome.
        values, _ = self._without_curve(Predictions.of(once * y.mean(), risks), once, Log())
        if self._extra:
            shuffled = np.empty((_PERMUTATIONS, values.size))
            for row in shuffled:
                self._add_extra(row, Predictions.of(rng.permutation(y), risks), once, True)
            values[len(NAMES) :] = shuffled[:, len(NAMES) :].mean(axis=0)
        return values

    def measure(self, risks: Vector, gaps: Matrix, patients: Vector) -> Matrix:
        return summarise_gaps(np.clip(gaps, -risks, 1 - risks), patients)

    def _without_curve(
        self, predictions: Predictions, counts: Vector, log: Log
    ) -> tuple[Vector, Groups | None]:
        values = np.full(len(self.names), np.nan)
        table, line, (concordance, brier, shift, mean, factor), separated = recalibrate(
            predictions.risks, predictions.y, counts, predictions.order
        )
        values[:2] = concordance, brier
        if math.isnan(concordance):
            log.add("one-class", "A sample held one outcome only, so most scores had no value.")
            return values, None
        risks, events, trials, x = table[0], table[1], table[2], table[3:]
        if risks[0] < NEAREST_TO_CERTAIN or risks[-1] > 1 - NEAREST_TO_CERTAIN:
            log.add("certain-risks", "Risks at 0 or 1 were moved in by 1e-8 to take their logits.")
        if separated:
            message = "Risks separated the outcomes perfectly; Firth's penalty kept Slope finite."
            log.add("risks-separate", message)
            line = fit_firth(x, events[None], trials)
        if factor:
            values[2:4] = line[0] - line[1] * factor * mean, line[1] * factor
        else:
            log.add("one-risk", "Everyone had the same risk, so Intercept and Slope had no value.")
        values[4] = shift
        return values, Groups(risks, events, trials, x, line, separated)

    def _add_extra(
        self, values: Vector, predictions: Predictions, counts: Vector, pooled_too: bool
    ) -> None:
        for place, (name, own) in enumerate(self._extra.items(), len(NAMES)):
            if pooled_too or not own.pooled:
                repeats = counts.astype(np.int64) * ~np.isnan(predictions.risks)
                y, risks = predictions.y.repeat(repeats), predictions.risks.repeat(repeats)
                value = call(f"The score {name!r}", own.function, y, risks) if y.size else np.nan
                if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
                    raise UserCodeError(f"The score {name!r} must return one number.")
                values[place] = value if np.isfinite(value) else np.nan


def _checked(extra: Mapping[str, Score | Callable[..., Any]]) -> dict[str, Score]:
    usable = isinstance(extra, Mapping) and all(
        name not in NAMES and (callable(own) or isinstance(own, Score))
        for name, own in extra.items()
    )
    if not usable:
        raise SettingError("scores must map new names to functions: {'mine': function(y, risk)}.")
    return {name: own if isinstance(own, Score) else Score(own) for name, own in extra.items()}
