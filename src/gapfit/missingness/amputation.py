"""Deleting values by a known mechanism (Schouten, Lugtig and Vink 2018).

1. Each row is given one pattern at random.
2. It gets a score: a weighted sum of its standardised values.
3. It loses that pattern's values with a chance that is logistic in the score, shifted so that the
   mean chance is the rate asked for.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.table import Table
from gapfit.errors import SettingError, listed
from gapfit.numerics.scaling import standardize_known

MECHANISMS = ("MCAR", "MAR", "MNAR")
# Which scores are the likeliest to lose their values.
DIRECTIONS: dict[str, Callable[[Vector], Vector]] = {
    "high": np.positive,
    "low": np.negative,
    "tails": np.abs,
    "middle": lambda score: -np.abs(score),
}


def choose_cells(
    table: Table,
    rate: float,
    mechanism: str,
    patterns: Sequence[Sequence[int]],
    frequencies: Vector,
    weights: Mapping[int, float] | None,
    direction: str,
    rng: np.random.Generator,
) -> Mask:
    """The cells to delete, shaped (columns, rows)."""
    z = np.nan_to_num(standardize_known(table.values)[0])
    assigned = rng.choice(len(patterns), z.shape[1], p=frequencies / frequencies.sum())
    uniforms, deleted = rng.random(z.shape[1]), np.zeros(z.shape, bool)
    for number, pattern in enumerate(patterns):
        chances = np.full(z.shape[1], rate)
        if mechanism != "MCAR":
            score = _score(table, z, pattern, mechanism, weights)
            chances = _chances(DIRECTIONS[direction](score), rate)
        deleted[list(pattern)] |= (assigned == number) & (uniforms < chances)
    return deleted


def _score(
    table: Table,
    z: Matrix,
    pattern: Sequence[int],
    mechanism: str,
    weights: Mapping[int, float] | None,
) -> Vector:
    is_deleted = np.isin(np.arange(len(z)), pattern)
    chosen = (is_deleted if mechanism == "MNAR" else ~is_deleted).astype(float)
    if weights is not None:
        given = np.array([weights.get(place, 0.0) for place in range(len(z))])
        chosen = given if mechanism == "MNAR" else given * ~is_deleted
    score = chosen @ z
    if score.std() < 1e-9 or (mechanism == "MNAR" and not chosen[is_deleted].any()):
        source = "a column that it deletes" if mechanism == "MNAR" else "a column that it keeps"
        raise SettingError(
            f"Under {mechanism}, the pattern {listed(table.names[place] for place in pattern)} "
            f"must depend on {source}; give such a column a weight, or change the pattern."
        )
    return score / score.std()


def _chances(score: Vector, rate: float) -> Vector:
    from scipy.special import expit

    low, high = -score.max() - 40, -score.min() + 40
    for _ in range(50):
        shift = (low + high) / 2
        low, high = (shift, high) if expit(score + shift).mean() < rate else (low, shift)
    return expit(score + shift)
