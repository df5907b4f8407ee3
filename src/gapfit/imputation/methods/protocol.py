"""What an imputation method is. Fitting a model and drawing from it are separate steps."""

from typing import Any, Protocol

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.imputation.chains import Chains, Variable

# Every slope has a normal prior with a standard deviation of 2.5, per standard deviation of a
# continuous predictor or per level of a category. It is too weak to matter where data speak, and
# keeps draws sane under collinearity, perfect prediction and more predictors than rows.
PRIOR_PRECISION = 1 / 2.5**2


class Conditional(Protocol):
    """One column's model in each chain, with its parameters already drawn."""

    def draw(self, chains: Chains, rows: Indices, uniforms: Matrix) -> Matrix:
        """Values for the rows, shaped (chains, rows). All chance comes from the uniforms."""


class Method(Protocol):
    def fit(
        self,
        chains: Chains,
        target: Variable,
        predictors: Indices,
        previous: Any,
        rng: np.random.Generator,
        /,
    ) -> Conditional:
        """Fit to the target's observed rows.

        `predictors` are slots of the working table, starting with the intercept. `previous` is
        this method's last model on the same predictors, to start from, or None.
        """


def features(chains: Chains, chain: int, predictors: Indices, rows: Indices) -> Matrix:
    """One chain's predictors as scikit-learn takes them: (rows, columns), never with none."""
    slots = predictors[1:] if predictors.size > 1 else predictors
    return chains.x[chain][np.ix_(slots, rows)].T
