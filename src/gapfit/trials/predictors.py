"""The table that one of a trial's models is fitted to, and drawn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices
from gapfit.trials.history import History
from gapfit.trials.shrinkage import Prior


class Term(NamedTuple):
    columns: Cube
    prior: Prior


class Predictors(NamedTuple):
    x: Cube  # (imputations, columns, rows): an intercept, a slot for the response, the terms
    terms: Indices  # for each column after those two, its term
    priors: list[Prior]  # of each term
    patients: Indices  # of each row
    arms: Indices

    @classmethod
    def of(
        cls, history: History, terms: Sequence[Term], rows: Indices | None = None
    ) -> "Predictors":
        parts = [
            term.columns if rows is None else term.columns.take(rows, axis=2) for term in terms
        ]
        patients = np.arange(history.layout.patients) if rows is None else rows
        widths = [part.shape[1] for part in parts]
        x = np.empty((history.count, 2 + sum(widths), patients.size))
        x[:, 0], x[:, 1] = 1.0, 0.0
        np.concatenate(parts, axis=1, out=x[:, 2:])
        places, priors = np.arange(len(terms)).repeat(widths), [term.prior for term in terms]
        return cls(x, places, priors, patients, history.arms[patients])

    @classmethod
    def stacked(cls, parts: Sequence["Predictors"]) -> "Predictors":
        """The rows of several that have the same terms."""
        return parts[0]._replace(
            x=np.concatenate([part.x for part in parts], axis=2),
            patients=np.concatenate([part.patients for part in parts]),
            arms=np.concatenate([part.arms for part in parts]),
        )
