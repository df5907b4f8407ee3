"""Logistic regression: plain, or with a ridge, lasso or Firth's penalty."""

from typing import ClassVar

import numpy as np

from gapfit.arrays import Matrix, Vector
from gapfit.models.families.likelihood import (
    ROUGHLY,
    Contributions,
    Estimates,
    Evidence,
    Likelihood,
    Parameters,
    Penalty,
    Tables,
    draw_settings,
    lasso_strengths,
)
from gapfit.models.families.regression import RegressionLearner
from gapfit.numerics.binary_fit import fit_binary, fit_firth_tables
from gapfit.numerics.elementary import LARGEST_EXPONENT
from gapfit.numerics.lasso import fit_lasso
from gapfit.numerics.logistic import fit_logistic
from gapfit.numerics.newton import EXACT


def _log_chance(logits: Matrix, signs: Matrix) -> Matrix:
    return -np.log1p(np.exp(np.minimum(signs * logits, LARGEST_EXPONENT)))


class BernoulliLikelihood(Likelihood):
    ratio = "odds_ratio"
    rescue = "The outcome was perfectly predicted by {}; Firth's penalty was used."
    _last_estimate: Vector | None = None  # which the next batch of imputations starts from

    def fit(self, tables: Tables, penalty: Penalty) -> Estimates:
        trials, infinite = np.full(self.y.size, 1 / self.copies), set[int]()
        if penalty.name == "lasso":
            beta, roots = np.zeros(tables.x.shape[:2]), tables.x[:, :0]
            self.improve(tables, penalty, trials, beta, EXACT)
        elif penalty.name == "firth":
            beta, roots = fit_firth_tables(*tables, self.y, trials)
        else:
            start = self._last_estimate
            if penalty.strength or start is None or start.size != tables.x.shape[1]:
                start = None
            beta, roots, infinite = fit_binary(*tables, self.y, trials, penalty.strength, start)
            self._last_estimate = beta[-1].copy() if beta[-1].all() and not infinite else None
        return Estimates(Parameters(beta, beta[:, :0]), roots, infinite)

    def improve(
        self,
        tables: Tables,
        penalty: Penalty,
        weights: Vector,
        beta: Matrix,
        tolerance: float = ROUGHLY,
    ) -> None:
        (x, offsets), events = tables, (self.y * weights)[None]
        if penalty.name == "lasso":
            fit_lasso(x[0], offsets[0], events, weights, penalty.strength, tolerance, beta[0])
        else:
            fit_logistic(x, offsets, events, weights, penalty.strength, tolerance, beta)

    def evidence(self, tables: Tables, parameters: Parameters, y: Vector) -> Evidence:
        return Evidence(_log_chance, (1.0 - 2.0 * y,))

    def resume(self, tables: Tables, beta: Matrix) -> Estimates:
        trials = np.ones(self.y.size)
        roots = fit_logistic(*tables, self.y[None], trials, *draw_settings(beta), beta)[0]
        return Estimates(Parameters(beta, beta[:, :0]), roots, set())

    def contributions(self, tables: Tables, parameters: Parameters) -> Contributions:
        risks = np.exp(-np.logaddexp(0.0, -tables.linear(parameters.beta)))
        return Contributions.of_canonical_link(tables.x, self.y - risks, risks * (1 - risks))

    def strengths(self, tables: Tables, penalty: str | None) -> Vector:
        if penalty != "lasso":
            return super().strengths(tables, penalty)
        return lasso_strengths(tables.x[0] @ (self.y - self.y.mean()) / self.copies)


class Logistic(RegressionLearner):
    """Logistic regression.

    Args:
        penalty: None for maximum likelihood, `"ridge"`, `"lasso"` or `"firth"`.
        strength: What the log-likelihood loses for each standardised coefficient: this times half
            its square (ridge), or times its size (lasso). By default it is tuned in every fit.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("dead_4y ~ age + log(bili)", learner=gf.Logistic("firth"))
        >>> model.fit(gf.example("pbc")).label.partition(";")[0]
        "Firth's logistic regression"
    """

    kind: ClassVar[str] = "binary"
    name = "logistic"
    likelihood = BernoulliLikelihood
    penalties = ("ridge", "lasso", "firth")
