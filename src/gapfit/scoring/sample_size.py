"""The fewest rows for developing a model (Riley et al. 2019)."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_SHRINKAGE = 0.9
_OPTIMISM = 0.05  # in R-squared
_MARGIN = 0.05  # on the overall risk


@dataclass(frozen=True, repr=False)
class SampleSize:
    """The rows that developing a model needs, from `sample_size` or `Validation.sample_size`.

    Attributes:
        parameters: The candidate coefficients, beside the intercept.
        r_squared: What the model is expected to reach; for a model of risk, Cox and Snell's.
        criteria: The rows that each criterion needs; infinite for a model of no use.
        rows: The rows at hand, after a validation.
        events: The events among those.
        clusters: The clusters that the rows fall in, if they are not independent.

    Example:
        >>> import gapfit as gf
        >>> size = gf.sample_size(parameters=24, prevalence=0.174, r_squared=0.288)
        >>> list(size.criteria.values()), size.needed
        ([623, 662, 221], 662)
    """

    parameters: int
    r_squared: float
    criteria: Mapping[str, float]
    rows: int | None = None
    events: int | None = None
    clusters: int | None = None

    @property
    def needed(self) -> float:
        """The rows that meet every criterion."""
        return max(self.criteria.values())

    @property
    def enough(self) -> bool | None:
        """Whether the rows suffice. None if unknown, as when they do but their clusters do not."""
        if self.rows is None or (self.clusters or self.rows) < self.needed <= self.rows:
            return None
        return self.rows >= self.needed

    @property
    def events_per_parameter(self) -> float | None:
        """None without a count of events."""
        return None if self.events is None else self.events / self.parameters

    @property
    def verdict(self) -> str:
        """The conclusion, in words."""
        if math.isinf(self.needed):
            return "The model does no better than chance, so no sample size would be enough."
        text = f"A model this strong with {self.parameters} parameters needs {self.needed:,} rows"
        if self.rows is not None:
            text += f", and this one had {'only ' if self.rows < self.needed else ''}{self.rows:,}"
        if self.events is not None:
            text += f", with {self.events_per_parameter:.1f} events per parameter"
        if self.clusters is not None:
            text += (
                f". The criteria assume independent rows, but these came from {self.clusters:,} "
                "clusters"
            )
            if self.enough is None:
                text += ", so they may not be enough"
        return text + "."

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *(f"{n:>9,}  {c}" for c, n in self.criteria.items())])


def _risk_criteria(
    parameters: int, r_squared: float, ceiling: float, variance: float
) -> dict[str, float]:
    """`ceiling` is a perfect model's Cox-Snell R-squared, and `variance` one outcome's."""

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
        "The overall risk to within 0.05": math.ceil((1.96 / _MARGIN) ** 2 * variance),
    }


def binary_criteria(parameters: int, r_squared: float, prevalence: float) -> dict[str, float]:
    variance = prevalence * (1 - prevalence)
    return _risk_criteria(parameters, r_squared, binary_ceiling(prevalence), variance)


def survival_criteria(
    parameters: int, r_squared: float, share: float, variance: float
) -> dict[str, float]:
    """`share` of the patients have the event during follow-up."""
    ceiling = -math.expm1(2 * share * (math.log(share) - 1))
    return _risk_criteria(parameters, r_squared, ceiling, variance)


def survival_r_squared(c: float, share: float) -> float:
    """Cox and Snell's, by way of Royston's D and O'Quigley's R-squared, as Riley et al. do."""
    d = 5.5 * max(c - 0.5, 0) + 10.26 * max(c - 0.5, 0) ** 3
    return float(1 - (1 + math.pi / 8 * d**2) ** -share)


def continuous_criteria(parameters: int, r_squared: float) -> dict[str, float]:
    def shrinks_little(rows: int) -> bool:
        unexplained = (1 - min(r_squared, 1 - 1e-9)) * (rows - parameters - 1) / (rows - 1)
        return 1 + (parameters - 2) / (rows * math.log(unexplained)) >= _SHRINKAGE

    # Just above the parameters, a near-perfect apparent fit makes the formula meaningless.
    sizes = range(2 * parameters + 2, 10**12)
    return {
        "Shrinkage of at most 10%": sizes[bisect_left(sizes, True, key=shrinks_little)]
        if r_squared > 1e-6
        else math.inf,
        "Optimism in R-squared of at most 0.05": math.ceil(
            1 + parameters * (1 - r_squared) / _OPTIMISM
        ),
        "The residual standard deviation to within 10%": 234 + parameters,
    }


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
