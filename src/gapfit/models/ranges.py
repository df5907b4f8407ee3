"""Where a prediction could lie once the gaps are measured, and which gap matters most."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np
import pandas as pd
from msgspec.structs import replace

from gapfit.arrays import Mask, Matrix, Vector
from gapfit.data.patterns import complete_rows, split_by_pattern
from gapfit.errors import require_level
from gapfit.imputation.stored import StoredImputer
from gapfit.models.strategies.averaging import Completer, chunks_to_complete

_DRAWS = 512
_SLICES = 16  # of a continuous column's draws, within which it counts as known


def ranges(
    unknowns: StoredImputer,
    names: list[str],
    values: Matrix,
    predictions: Vector,
    predict: Callable[[Matrix], Vector],
    level: float,
    under_rules: Callable[[StoredImputer], Completer] = lambda joint: joint,
    advisable: Mask | None = None,
) -> dict[str, object]:
    """`advisable` marks the gaps that may be named as the next to measure; by default, all."""
    require_level(level)
    imputer = under_rules(replace(unknowns, normals=_even_normals(unknowns.continuous.size)))
    limits, best = np.array([predictions, predictions]), np.full(predictions.size, -1)
    narrowing = np.full(predictions.size, np.nan)
    for rows in chunks_to_complete(~complete_rows(values), imputer, len(values)):
        known = values.take(rows, axis=1)
        completed = imputer.complete(known)
        possible = predict(completed.reshape(len(values), -1)).reshape(rows.size, _DRAWS)
        tails = [(1 - level) / 2, (1 + level) / 2]
        limits[:, rows] = np.quantile(possible, tails, axis=1, method="hazen")
        left = np.full(known.shape, np.inf)
        for index, gaps in enumerate(np.isnan(known)):
            if gaps.any():
                drawn = completed[index, gaps]
                if index in unknowns.continuous:
                    drawn = drawn.argsort(axis=1).argsort(axis=1) * _SLICES // _DRAWS
                left[index, gaps] = _variance_left(possible[gaps], drawn.astype(np.int64))
        left[(np.isnan(known).sum(axis=0) == 1) & np.isnan(known)] = 0.0
        if advisable is not None:
            left[~advisable[:, rows]] = np.inf
        has_advice = np.isfinite(left).any(axis=0)
        best[rows] = np.where(has_advice, left.argmin(axis=0), -1)
        narrowing[rows] = np.where(has_advice, 1 - np.sqrt(left.min(axis=0)), np.nan)
    return {
        "lower": limits[0],
        "upper": limits[1],
        "measure_next": np.array([*names, ""], object)[best],
        "narrows_by": narrowing,
    }


@cache
def _even_normals(dimensions: int) -> Matrix:
    """Sobol's points, which place a tail more exactly than draws that match only moments."""
    from scipy.stats import norm, qmc

    points = qmc.Sobol(max(dimensions, 1), seed=0).random(_DRAWS)
    return np.ascontiguousarray(norm.ppf(points).T[:dimensions])


def _variance_left(possible: Matrix, groups: np.ndarray) -> Vector:
    """For each row, the share of its predictions' variance that lies within the groups."""
    centred, width = possible - possible.mean(axis=1, keepdims=True), groups.max() + 1
    cells = (groups + width * np.arange(len(groups))[:, None]).ravel()
    sums, counts = (np.bincount(cells, w, width * len(groups)) for w in (centred.ravel(), None))
    between = (sums**2 / np.maximum(counts, 1)).reshape(-1, width).sum(axis=1)
    return np.clip(1 - between / np.maximum((centred**2).sum(axis=1), 1e-300), 0, 1)


def listing(masks: Mapping[str, Mask], separator: str) -> np.ndarray:
    """For each row, the names whose masks hold there."""
    names, table = pd.Index(masks), np.array(list(masks.values()))
    listed = np.empty(table.shape[1], object)
    for pattern, rows in split_by_pattern(table).items():
        listed[rows] = separator.join(names[list(pattern)])
    return listed
