"""The frozen result of a validation."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.models.recipe import FittedModel
from gapfit.notices import Notice
from gapfit.validation.correction import Correction


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    title: str
    label: str
    fitted: FittedModel  # to the full data: the model that the scores describe
    method: str
    reason: str | None  # why the method was chosen, if the caller named none
    resamples: int
    folds: int | None
    failed: int
    seed: int
    cluster: str | None
    rows: int  # with a known outcome
    rows_covered: int  # those of them that get a risk, and so are scored
    events: int  # among the covered rows
    notices: tuple[Notice, ...]
    _names: tuple[str, ...]
    _apparent: Vector
    _correction: Correction
    _scores: Mapping[tuple[str, int], Vector]

    def summary(self) -> pd.DataFrame:
        """A row per score. `n` counts the resamples behind it, and `mc_error` is their noise."""
        return pd.DataFrame(
            {
                "apparent": self._apparent,
                "optimism": self._apparent - self._correction.corrected,
                "corrected": self._correction.corrected,
                "mc_error": self._correction.mc_error,
                "n": self._correction.fits,
            },
            pd.Index(self._names, name="score"),
        )

    def per_resample(self) -> pd.DataFrame:
        """Every score that was computed, indexed by the sample scored and the resample's number.

        Samples are `training`, `original`, `out-of-bag`, `held-out` and `pooled`, as the method
        needs them. A `pooled` row is numbered by its repeat.
        """
        keys = sorted(self._scores)
        index = pd.MultiIndex.from_tuples(keys, names=["sample", "resample"])
        values = np.reshape([self._scores[key] for key in keys], (len(keys), len(self._names)))
        return pd.DataFrame(values, index, list(self._names))
