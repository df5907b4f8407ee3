"""Logistic regression: plain, or with a ridge, lasso or Firth's penalty."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from gapfit.arrays import Cube, Mask, Matrix, Vector
from gapfit.errors import require_choice
from gapfit.models.design import Design
from gapfit.models.learners import Cases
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
from gapfit.notices import Log
from gapfit.numerics.binary_fit import fit_binary, fit_firth_tables
from gapfit.numerics.lasso import fit_lasso
from gapfit.numerics.logistic import fit_logistic, standardize
from gapfit.numerics.newton import EXACT


@dataclass(frozen=True)
class Logistic:
    """Logistic regression.

    Args:
        penalty: None for maximum likelihood, `"ridge"`, `"lasso"` or `"firth"`.
        strength: What the log-likelihood loses for each standardised coefficient: this times half
            its square (ridge), or times its size (lasso). By default it is tuned in every fit.
    """

    penalty: Literal["ridge", "lasso", "firth"] | None = None
    strength: float | None = None
    kind: ClassVar[str] = "binary"
    built_in: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_choice("penalty", self.penalty, [None, "ridge", "lasso", "firth"])
        require_strength(self.strength, self.penalty, ["ridge", "lasso"])

    @property
    def selects(self) -> bool:
        return self.penalty == "lasso"

    @property
    def label(self) -> str:
        prefix = {None: "", "firth": "Firth's "}.get(self.penalty, f"{self.penalty} ")
        return f"{prefix}logistic regression"

    @property
    def account(self) -> str:
        if self.penalty in (None, "firth"):
            return self.label + " (Firth 1993)" * bool(self.penalty)
        once = ", fitted once to any imputations stacked together (Wood 2008)" * self.selects
        return self.label + once + penalty_account(self.penalty, self.strength)

    def learn(self, tables: Iterable[Cube], design: Design, cases: Cases, log: Log) -> Regression:
        if self.penalty == "lasso":
            return self._lasso(np.concatenate(list(tables), axis=1), design, cases)
        batches, strength, trials = [], self.strength, np.ones(cases.y.size)
        for batch in tables:
            x, means, factors = standardize(batch)
            if self.penalty == "ridge" and strength is None:
                strength = _tune(x[:TUNING_TABLES], cases, cases.y.size * RIDGES_PER_ROW, False)
            if self.penalty == "firth":
                beta, roots = fit_firth_tables(x, cases.y, trials)
            else:
                beta, roots, infinite = fit_binary(x, cases.y, trials, float(strength or 0))
                if infinite:
                    named = [design.names[a - 1] for a in sorted(infinite) if a] or ["(Intercept)"]
                    message = "The outcome was perfectly predicted by {}; Firth's penalty was used."
                    log.add("separation", message, named)
            batches.append(Fits(beta, roots, means, factors))
        fits = Fits.joined(batches)
        errors = WaldErrors(fits, cases.y.size - fits.beta.shape[1], "odds_ratio")
        return Regression(fits.mean(design, log), cases.outcome.link, None if strength else errors)

    def _lasso(self, tables: Cube, design: Design, cases: Cases) -> Regression:
        """One fit to all imputations, so that they agree on which terms to keep."""
        terms, copies, rows = tables.shape
        x, means, factors = standardize(tables.reshape(terms, 1, copies * rows))
        y, strength = np.tile(cases.y, copies), self.strength
        if strength is None:
            few = np.ascontiguousarray(x[:, :, : TUNING_TABLES * rows])
            keeps_none = np.abs(x[0] @ (y - y.mean())).max() / copies + 1e-9
            strength = _tune(few, cases, keeps_none * np.geomspace(1.001, 1e-3, 30), True)
        beta, trials = np.zeros((1, terms + 1)), np.full(y.size, 1 / copies)
        fit_lasso(x[0], (y * trials)[None], trials, float(strength), EXACT, beta[0])
        coefficients = Fits(beta, x[:, :0], means, factors).mean(design, Log())
        return Regression(coefficients, cases.outcome.link, None)


def _tune(x: Cube, cases: Cases, strengths: Vector, lasso: bool) -> float:
    copies = x.shape[2] // cases.y.size
    y = np.tile(cases.y, copies)
    starts: dict[int, Matrix] = defaultdict(lambda: np.zeros(x.shape[:2]))

    def deviance(strength: float, fold: int, held_out: Mask) -> float:
        beta, out = starts[fold], np.tile(held_out, copies)
        trials = ~out / copies
        if lasso:
            fit_lasso(x[0], (y * trials)[None], trials, strength, ROUGHLY, beta[0])
        else:
            fit_logistic(x, (y * trials)[None], trials, strength, ROUGHLY, beta)
        logits = np.einsum("tj,tji->ti", beta, x[:, :, out])
        return float((np.logaddexp(0.0, logits) - y[out] * logits).sum())

    return tune(strengths, cases, deviance)
