"""On a first run, compiling what a fit needs last on a second core, while the first does the rest.

A rehearsal on made-up numbers leaves the kernels in the cache, where the real work finds them.
"""

from functools import partial

import numpy as np

from gapfit.arrays import Outcomes, Vector
from gapfit.data.schema import Column
from gapfit.forks import can_fork, in_background
from gapfit.imputation.stored import fit_stored
from gapfit.models.families.lookup import scorer_for
from gapfit.models.families.outcome import Outcome
from gapfit.notices import Log
from gapfit.numerics.compiler import if_compiling
from gapfit.numerics.logistic import sum_of_terms
from gapfit.scoring.scorer import Predictions
from gapfit.seeds import generator
from gapfit.sharing import MIN_CELL
from gapfit.workers import Workers

_ROWS = 400


def rehearse_on_first_run(outcome: Outcome, y: Outcomes, workers: Workers) -> None:
    def begin() -> None:
        if workers.cores(1) > 1 and can_fork():
            in_background(partial(rehearse, outcome, y))

    with if_compiling(begin):
        sum_of_terms(np.zeros((1, 1)), np.zeros(2))  # a small kernel that every fit needs


def rehearse(outcome: Outcome, y: Outcomes) -> None:
    """In the order in which they are needed: new patients' gaps, scores, and gaps that bend."""
    x, noise = generator(0).standard_normal((2, _ROWS))
    _complete_a_patient(x, noise)
    predictions = Predictions.of(y, generator(0).uniform(0.1, 0.9, y.size))
    scorer_for(outcome, None, None).score(predictions, np.ones(y.size), Log())
    _complete_a_patient(x, x**2 + noise / 2)


def _complete_a_patient(first: Vector, second: Vector) -> None:
    values = np.array([first, second])
    columns = [Column(name, "continuous") for name in ("first", "second")]
    imputer = fit_stored(columns, values[:, None], 2, values, MIN_CELL, np.arange(_ROWS))
    imputer.complete(np.array([[np.nan], [1.0]]))
