"""The fewest rows for developing a model (Riley et al. 2019)."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_SHRINKAGE = 0.9
_OPTIMISM = 0.05  # in R-squared
_MARGIN = 0.05  # on the overall risk


@dataclass(frozen=True, repr=False)
class SampleSize:
    parameters: int
    r_squared: float  # what the model is expected to reach; for a risk model, Cox and Snell's
    criteria: Mapping[str, float]  # the rows that each needs; infinite for a model of no use
    rows: int | None = None  # those at hand
    events: int | None = None

    @property
    def needed(self) -> float:
        return max(self.criteria.values())

    @property
    def enough(self) -> bool | None:
        return None if self.rows is None else self.rows >= self.needed

    @property
    def events_per_parameter(self) -> float | None:
        return None if self.events is None else self.events / self.parameters

    @property
    def verdict(self) -> str:
        if math.isinf(self.needed):
            return "The model does no better than chance, so no sample size would be enough."
        text = f"A model this strong with {self.parameters} parameters needs {self.needed:,} rows"
        if self.rows is not None:
            text += f", and this one had {'' if self.enough else 'only '}{self.rows:,}"
        if self.events is not None:
            text += f", with {self.events_per_parameter:.1f} events per parameter"
        return text + "."

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *(f"{n:>9,}  {c}" for c, n in self.criteria.items())])


def risk_criteria(parameters: int, r_squared: float, ceiling: float) -> dict[str, float]:
    """`ceiling` is the Cox-Snell R-squared of a perfect model."""

    def rows(shrinkage: float) -> float:
        if r_squared <= 0:
            return math.inf
        if r_squared >= shrinkage:
            return parameters
        return math.ceil(parameters / ((shrinkage - 1) * math.log1p(-r_squared / shrinkage)))

    return {
        "Shrinkage of at most 10%": rows(_SHRINKAGE),
        "Optimism in Nagelkerke's R-squared of at most 0.05": rows(
            max(r_squared, 0) / (max(r_squared, 0) + _OPTIMISM * ceiling)
        ),
    }


def binary_criteria(parameters: int, r_squared: float, prevalence: float) -> dict[str, float]:
    precise = math.ceil((1.96 / _MARGIN) ** 2 * prevalence * (1 - prevalence))
    criteria = risk_criteria(parameters, r_squared, binary_ceiling(prevalence))
    return criteria | {"The overall risk to within 0.05": precise}


def binary_ceiling(prevalence: float) -> float:
    return 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2


def r_squared_from_c(c: float, prevalence: float) -> float:
    """For logits that are normal with one variance in both outcome groups (Riley et al. 2021)."""
    from scipy.special import ndtri

    if not c > 0.5:
        return 0.0
    distance = math.sqrt(2) * ndtri(min(c, 1 - 1e-9))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    loss = 0.0
    for share, sign in ((prevalence, 1), (1 - prevalence, -1)):
        logits = math.log(prevalence / (1 - prevalence)) + distance * (nodes + sign * distance / 2)
        loss += share * np.logaddexp(0, -sign * logits) @ weights / weights.sum()
    return float(1 - (1 - binary_ceiling(prevalence)) * math.exp(2 * loss))
