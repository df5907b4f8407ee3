"""Cox regression, plain or with a ridge."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gapfit.arrays import Cube, Indices, Mask, Matrix, Vector
from gapfit.errors import require_choice
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.design import Design
from gapfit.models.learners import Cases
from gapfit.models.learners.baseline import Baseline, place_knots
from gapfit.models.learners.regression import (
    RIDGES_PER_ROW,
    ROUGHLY,
    TUNING_TABLES,
    Fits,
    Regression,
    WaldErrors,
    penalty_account,
    require_strength,
    tune,
)
from gapfit.models.outcomes.survival import SurvivalOutcome, longest_first
from gapfit.notices import Log
from gapfit.numerics.cox import fit_cox
from gapfit.numerics.logistic import standardize
from gapfit.numerics.newton import EXACT, drifting_terms


def fit_finite(
    x: Cube, times: Vector, events: Vector, ridge: float = 0.0
) -> tuple[Matrix, Cube, Matrix, set[int]]:
    """Coefficients, their information's factors, log cumulative hazards, and the terms that would
    have been infinite. For those tables, a weak prior stands in.
    """
    beta = np.zeros(x.shape[:2])
    roots, hazards, _, drift, endless = fit_cox(x, times, events, ridge, EXACT, beta)
    if endless.size:
        again = np.zeros((endless.size, x.shape[1]))
        roots[endless], hazards[endless], *_ = fit_cox(
            x[endless], times, events, PRIOR_PRECISION, EXACT, again
        )
        beta[endless] = again
    return beta, roots, hazards, drifting_terms(drift, endless)


def log_hazard_by(times: Vector, hazards: Matrix, horizons: Vector | float) -> Matrix:
    """From each table's sum up to each row, for rows from the longest time down."""
    rows = np.searchsorted(-times, -np.atleast_1d(horizons))
    found = np.where(rows < times.size, hazards[:, np.minimum(rows, times.size - 1)], 0.0)
    return np.log(np.maximum(found, 1e-300))


@dataclass(frozen=True)
class Cox:
    """Cox regression, with Efron's handling of ties.

    Args:
        penalty: None for the partial likelihood as it is, or `"ridge"`.
        strength: As for `Logistic`.
    """

    penalty: Literal["ridge"] | None = None
    strength: float | None = None
    kind: ClassVar[str] = "time-to-event"
    built_in: ClassVar[bool] = True
    selects: ClassVar[bool] = False

    def __post_init__(self) -> None:
        require_choice("A Cox model's penalty", self.penalty, [None, "ridge"])
        require_strength(self.strength, self.penalty, ["ridge"])

    @property
    def label(self) -> str:
        return "ridge " * bool(self.penalty) + "Cox regression"

    @property
    def account(self) -> str:
        return f"{self.label} with Efron's ties{penalty_account(self.penalty, self.strength)}"

    def learn(self, tables: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Regression:
        outcome, (order, times, events) = cases.outcome, longest_first(cases.y)
        assert isinstance(outcome, SurvivalOutcome)
        horizon = outcome.horizon or 0.0
        knots, gradual = place_knots(times, events, horizon, cases.fewest_rows)
        batches, curves, strength = [], [], self.strength
        for batch in tables:
            x, means, factors = standardize(batch.take(order, axis=2))
            if self.penalty and strength is None:
                strength = _tune(x[:TUNING_TABLES], order, times, events, cases)
            beta, roots, hazards, infinite = fit_finite(x, times, events, float(strength or 0))
            if infinite:
                message = "The hazard ratio of {} would be infinite; a weak ridge was used."
                log.add("separation", message, [design.names[a] for a in sorted(infinite)])
            logs = log_hazard_by(times, hazards, np.append(knots, horizon))
            beta[:, 0] = logs[:, -1]
            batches.append(Fits(beta, roots, means, factors))
            curves.append(logs[:, :-1] - logs[:, -1:])
        fits = Fits.joined(batches)
        coefficients = fits.mean(design, log)
        baseline = Baseline(knots, coefficients[0] + np.concatenate(curves).mean(axis=0), gradual)
        errors = WaldErrors(fits, int(events.sum()) - len(design.names), "hazard_ratio", False)
        return Regression(coefficients, outcome.link, None if strength else errors, baseline)


def _tune(x: Cube, order: Indices, times: Vector, events: Vector, cases: Cases) -> float:
    """By what each fold adds to the partial likelihood (Verweij and van Houwelingen 1993)."""
    starts: dict[int, Matrix] = defaultdict(lambda: np.zeros(x.shape[:2]))

    def loss(strength: float, fold: int, held_out: Mask) -> float:
        rows, beta = np.flatnonzero(~held_out[order]), starts[fold]
        own = fit_cox(x.take(rows, axis=2), times[rows], events[rows], strength, ROUGHLY, beta)[2]
        return float((fit_cox(x, times, events, strength, np.inf, beta)[2] - own).sum())

    return tune(times.size * RIDGES_PER_ROW, cases, loss)
