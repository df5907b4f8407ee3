"""The errors of a linear regression as the data show them, where they are clearly not normal.

Least squares does not mind skew or a changing spread, but imputation under a normal likelihood
does: it would put every outlying outcome down to the missing predictor.
"""

from typing import NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.residual_tables import interpolate

_CLEAR = 14.0  # a chi-square on two degrees of freedom, which chance gives once in 1,000
_ROWS_PER_BAND = 60
_MOST_BANDS = 8
_MOST_RESIDUALS = 10_000
# The density is estimated on the asinh scale, so that the smoothing widens in the tails.
_STEP = 0.0625
_GRID = np.arange(-96, 97) * _STEP
_KNOTS = np.sinh([-20.0, *_GRID, 20.0])
_LOG_TAILS = -4.0 * np.log(np.cosh([-20.0, *_GRID, 20.0]))
_SLACK = 0.2  # in the log of the highest density, since the spread changes near the peak


class ErrorShape(NamedTuple):
    """Errors with one density, whose centre and spread change with the prediction."""

    predictions: Vector
    centres: Vector
    log_spreads: Vector
    log_density: Vector  # at the knots, with a highest of 0

    @classmethod
    def of(cls, predictions: Matrix, residuals: Matrix) -> "ErrorShape | None":
        """From each table's, shaped (tables, rows). None if normal errors will do."""
        rows = residuals.shape[1]
        if rows < _ROWS_PER_BAND or _seem_normal(predictions[0], residuals[0]):
            return None
        tables, every = 1 + _MOST_RESIDUALS // rows, 1 + rows // _MOST_RESIDUALS
        predicted, left = (each[:tables, ::every].ravel() for each in (predictions, residuals))
        bands = np.array_split(predicted.argsort(), min(1 + rows // _ROWS_PER_BAND, _MOST_BANDS))
        middles, centres = _by_band(predicted, bands), _by_band(left, bands)
        left = left - interpolate(predicted, middles, centres)
        spreads = np.maximum(_by_band(np.abs(left), bands), np.abs(left).mean() / 10)
        log_spreads = np.log(spreads + 1e-300)
        errors = left / np.exp(interpolate(predicted, middles, log_spreads))
        return cls(middles, centres, log_spreads, _log_density(errors, rows))

    def log_chance(self, linear: Matrix, y: Matrix, _: Matrix) -> Matrix:
        def at(values: Matrix, knots: Vector, heights: Vector) -> Matrix:
            return interpolate(values.ravel(), knots, heights).reshape(values.shape)

        log_spreads = at(linear, self.predictions, self.log_spreads)
        errors = (y - linear - at(linear, self.predictions, self.centres)) * np.exp(-log_spreads)
        highest = _SLACK - at(y, self.predictions, self.log_spreads)
        return at(errors, _KNOTS, self.log_density) - log_spreads - highest


def _seem_normal(predictions: Vector, residuals: Vector) -> bool:
    """By Jarque and Bera's test, and by whether their size follows the prediction or its size."""
    errors = (residuals - residuals.mean()) / (residuals.std() or 1.0)
    squares, rows = errors * errors, errors.size
    shape = rows * ((squares @ errors / rows) ** 2 / 6 + (squares @ squares / rows - 3) ** 2 / 24)
    centred = predictions - predictions.mean()
    trends = [each - each.mean() for each in (centred, np.abs(centred))]
    spread = sum((each @ squares) ** 2 / (2 * each @ each + 1e-300) for each in trends)
    return not residuals.any() or bool(shape < _CLEAR and spread < _CLEAR)


def _by_band(values: Vector, bands: list[Indices]) -> Vector:
    return np.array([values[band].mean() for band in bands])


def _log_density(errors: Vector, rows: int) -> Vector:
    """A kernel estimate, with one more row's worth of long tails."""
    width = 0.6 * rows**-0.2
    scores = np.arcsinh(errors)
    scores *= scores.std() / np.hypot(scores.std(), width)  # so that smoothing adds no variance
    bars = np.rint((scores.clip(_GRID[0], _GRID[-1]) - _GRID[0]) / _STEP).astype(np.int64)
    kernel = np.exp(-0.5 * (np.arange(-24, 25) * _STEP / width) ** 2)
    shares = np.convolve(np.bincount(bars, minlength=_GRID.size), kernel / kernel.sum(), "same")
    density = np.pad(shares / (errors.size * _STEP * np.cosh(_GRID)), 1)
    log_density = np.log(density + np.exp(_LOG_TAILS) / rows)
    # Past every error it falls as a normal does, or a sharp peak could hide among the tails.
    log_density -= 0.5 * np.maximum(np.abs(_KNOTS) - np.abs(errors).max(), 0.0) ** 2
    return log_density - log_density.max()
