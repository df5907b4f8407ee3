"""What columns outside the regression say of a number, beyond its predictors and the outcome.

They cannot join the number's own model, for one that stands in for the outcome would bring it in
twice. So the joint model puts them last, given all the regression's columns. If they are normal and
linear there, one weighted sum of them carries all that they say, and its likelihood is a weight.
"""

from collections.abc import Callable

import numpy as np

from gapfit.arrays import Indices, Matrix
from gapfit.imputation.chains import Chains
from gapfit.imputation.compatible.covariate import combined, regress_last
from gapfit.imputation.compatible.weighing import LogChance
from gapfit.numerics.chains import linear_predictors, select


def auxiliary_evidence(
    chains: Chains,
    rows: Indices,
    scores: Matrix,
    given: Indices,
    auxiliary: Indices,
    rng: np.random.Generator,
) -> Callable[[Chains, Indices], LogChance]:
    """From the number's scores in some rows, to the log chance of any score in a state's gaps.

    `given` has the slots of the regression's other columns, with the outcome's.
    """
    known = select(chains.x, given, rows)
    others = select(chains.x, auxiliary, rows)
    x = np.concatenate([known, others, scores[:, None]], axis=1)
    weights = np.ascontiguousarray(regress_last(x, rng)[1][:, given.size :])
    # Large enough that the prior on slopes is as weak as elsewhere.
    weights /= np.maximum(combined(weights, others).std(axis=1, keepdims=True), 1e-9)
    x = np.concatenate([known, scores[:, None], combined(weights, others)[:, None]], axis=1)
    beta, _, spreads, _ = regress_last(x, rng)

    def at(state: Chains, gaps: Indices) -> LogChance:
        total = linear_predictors(state.x, auxiliary, weights, gaps)
        rest = (total - linear_predictors(state.x, given, beta, gaps)) / spreads[:, None]
        slopes = np.repeat(beta[:, -1] / spreads, gaps.size)
        return lambda cells, tried: -0.5 * np.square(rest.take(cells) - slopes[cells] * tried)

    return at
