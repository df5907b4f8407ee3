"""Pairwise deletion."""

import math
from dataclasses import dataclass
from typing import ClassVar

from gapfit.models.strategies.pattern import PatternSubmodels
from gapfit.models.strategies.protocol import Blueprint, Fitter, Strategy


@dataclass(frozen=True)
class AvailableCase(Strategy):
    """Each pattern's model uses every row that has its variables. The fit holds those rows.

    Its name for `missing=` is `"available-case"`. A model file holds the submodels, and no rows.

    Example:
        >>> import gapfit as gf
        >>> strategy = gf.AvailableCase()
        >>> fitted = gf.Model("dead_4y ~ age + chol", missing=strategy).fit(gf.example("pbc"))
        >>> sorted(fitted.coefficients.index)
        ['complete', 'without chol']
    """

    label: ClassVar[str] = "available cases"
    methods_text: ClassVar[str] = (
        "A submodel was fitted for each pattern of missing predictors, on all rows that had its"
        " variables."
    )

    def prepare(self, blueprint: Blueprint) -> Fitter:
        return PatternSubmodels(rows_per_predictor=math.inf).prepare(blueprint)
