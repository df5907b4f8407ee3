"""A random intercept for each cluster, in the regression that imputation is compatible with.

Without it, a site's high outcomes would be put down to its missing predictors.

A large cluster's rows fix the sum of its intercept and of any term that is constant within it.
Given the intercept, such a term could hardly move. So its coefficient and its gaps are drawn with
the intercept integrated out, by Laplace's approximation, and the intercept is drawn afterwards.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix
from gapfit.imputation.chains import Chains
from gapfit.imputation.clusters.means import cluster_means
from gapfit.imputation.methods.protocol import PRIOR_PRECISION
from gapfit.models.compatibility.drawn import Drawn, View

_VARIANCES = np.geomspace(1e-4, 1e3, 80)  # in the squared units of the evidence
_LONGEST_STEP = 4.0  # of those units, to a parabola's peak. Far from it, a likelihood is too flat.
_STEPS_TO_PEAK = 2


class _Parabola(NamedTuple):
    """Each cluster's log-likelihood of an intercept u, as level + pull u - information u^2 / 2."""

    level: Matrix
    pull: Matrix
    information: Matrix

    @classmethod
    def near(cls, start: Matrix, unit: float, moved: Callable[[float], Matrix]) -> "_Parabola":
        """`moved` gives the log-likelihood at some distance from the start."""
        nudge = unit / 2
        below, at, above = moved(-nudge), moved(0.0), moved(nudge)
        slope, curvature = (above - below) / (2 * nudge), (2 * at - below - above) / nudge**2
        information = np.maximum(curvature, np.abs(slope) / (_LONGEST_STEP * unit))
        level = at - start * (slope + information * start / 2)
        return cls(level, slope + information * start, information)

    def integrated(self, variances: Matrix) -> Matrix:
        """The log-likelihood, averaged over normal intercepts."""
        widening = 1 + variances * self.information
        return self.level + (variances * self.pull**2 / widening - np.log(widening)) / 2

    def draw(self, variances: Matrix, rng: np.random.Generator) -> Matrix:
        left = variances / (1 + variances * self.information)
        return left * self.pull + np.sqrt(left) * rng.standard_normal(left.shape)


@dataclass
class DrawnWithIntercepts(Drawn):
    """The linear predictors of its views include the intercepts."""

    _intercepts: dict[Chains, Matrix] = field(default_factory=dict)  # (chains, clusters)
    _integrated: set[int] = field(default_factory=set)  # the columns drawn without the intercepts
    _variances: Matrix = field(init=False)
    _rng: np.random.Generator = field(init=False)

    def intercepts(self, state: Chains) -> Matrix:
        self._view(state)
        return self._intercepts[state]

    def draw_intercepts(
        self, chains: Chains, x: Cube, previous: Matrix | None, rng: np.random.Generator
    ) -> Matrix:
        """Returns how far the coefficients of the terms in `x` must move, to go with them."""
        assert chains.clusters is not None
        view, count = self._views[chains], int(chains.clusters.max()) + 1
        previous = np.zeros((chains.count, count)) if previous is None else previous
        parabola, unit = _parabola_at_peak(view, chains.clusters, previous), view.evidence.unit
        self._variances = _draw_variances(parabola, unit, rng)
        self._rng = np.random.default_rng(rng.integers(2**63))  # its draws come when first needed

        rows = np.flatnonzero(~np.isnan(view.linear[0]))
        places, terms = _cluster_level_terms(x.take(rows, axis=2), chains.clusters[rows], count)
        moves = np.zeros(x.shape[:2])
        moves[:, places] = _draw_moves(parabola, terms, self._variances, unit, rng)
        explained = (moves[:, None, places] @ terms)[:, 0]
        rest = parabola._replace(pull=parabola.pull - parabola.information * explained)
        drawn = self._intercepts[chains] = rest.draw(self._variances, rng)
        view.linear += (explained + drawn - previous).take(chains.clusters, axis=1)
        return moves

    def log_chance_by_cluster(
        self, state: Chains, target: int, clusters: Indices, tried: Cube
    ) -> Cube:
        """Of whole clusters' outcomes, were a column to have other values in them.

        The values and the result are shaped (candidates, chains, clusters).
        """
        assert state.clusters is not None
        view = self._view(state)
        self._integrated.add(target)
        place_of_cluster = np.full(state.clusters.max() + 1, -1)
        place_of_cluster[clusters] = np.arange(clusters.size)
        rows = np.flatnonzero((place_of_cluster[state.clusters] >= 0) & ~np.isnan(view.linear[0]))
        places = place_of_cluster[state.clusters[rows]]

        values = np.concatenate([view.values[target][None, :, rows], tried.take(places, axis=2)])
        part = self.terms.part(state.variables[target], True)
        formula, constants, unit = view.evidence
        constants = tuple(constant.take(rows, axis=1) for constant in constants)
        present = self._intercepts[state]
        with np.errstate(all="ignore"):
            effect = self._effect(state, view, target, part, rows)
            effects = effect(np.arange(values[0].size), values.reshape(len(values), -1))
            changes = (effects[1:] - effects[0]).reshape(values[1:].shape)
            share = self._share_taken_up(view, state.clusters, present)[:, clusters]
            shifts = -share * cluster_means(changes, places, clusters.size)[0]
            linear = view.linear.take(rows, axis=1) + changes + shifts.take(places, axis=2)

            def moved(step: float) -> Cube:
                logs = formula(linear + step, *constants)
                means, sizes = cluster_means(logs, places, clusters.size)
                return means * sizes

            parabola = _Parabola.near(present[:, clusters] + shifts, unit, moved)
            return parabola.integrated(self._variances)

    def _share_taken_up(self, view: View, clusters: Indices, intercepts: Matrix) -> Matrix:
        """By a cluster's intercept, of a change in all its linear predictors."""
        information = _parabola_of(view, clusters, intercepts).information
        return 1 - 1 / (1 + self._variances * information)

    def _view(self, state: Chains) -> View:
        """Followers take the intercepts of their clusters, and a new cluster starts with none."""
        view = super()._view(state)
        if state not in self._intercepts:
            assert state.clusters is not None
            assert state.leaders is not None
            known = self.intercepts(state.leaders)
            new = max(int(state.clusters.max()) + 1 - known.shape[1], 0)
            self._intercepts[state] = np.pad(known, ((0, 0), (0, new)))
            view.linear += self._intercepts[state].take(state.clusters, axis=1)
        return view

    def _take_in(self, state: Chains, view: View, index: int) -> None:
        if index not in self._integrated:
            super()._take_in(state, view, index)
            return
        assert state.clusters is not None
        clusters, previous, before = state.clusters, self._intercepts[state], view.linear.copy()
        share = self._share_taken_up(view, clusters, previous)
        super()._take_in(state, view, index)
        changes = np.nan_to_num(view.linear - before)[:, None]
        shifts = -share * cluster_means(changes, clusters, previous.shape[1])[0][:, 0]
        view.linear += shifts.take(clusters, axis=1)
        start = previous + shifts
        # Followers must not use up the numbers of the chains that they follow.
        rng = self._rng.spawn(1)[0] if state.leaders else self._rng
        drawn = _parabola_of(view, clusters, start).draw(self._variances, rng)
        self._intercepts[state] = drawn
        view.linear += (drawn - start).take(clusters, axis=1)


def _parabola_at_peak(view: View, clusters: Indices, intercepts: Matrix) -> _Parabola:
    """Newton's steps are kept short, since those for a hazard or a rate overshoot."""
    unit, distances = view.evidence.unit, np.zeros_like(intercepts)
    for _ in range(_STEPS_TO_PEAK):
        _, pull, information = _parabola_of(view, clusters, intercepts, distances)
        peak = pull / (information + unit**-2)
        distances += np.clip(peak - intercepts - distances, -unit, unit)
    return _parabola_of(view, clusters, intercepts, distances)


def _parabola_of(
    view: View, clusters: Indices, intercepts: Matrix, distances: Matrix | None = None
) -> _Parabola:
    """Near the intercepts that the view has, or at some distances from them."""
    formula, constants, unit = view.evidence
    linear, start = view.linear, intercepts
    if distances is not None:
        linear, start = linear + distances.take(clusters, axis=1), start + distances

    def moved(step: float) -> Matrix:
        logs = np.nan_to_num(formula(linear + step, *constants))
        means, sizes = cluster_means(logs[:, None], clusters, intercepts.shape[1])
        return means[:, 0] * sizes

    return _Parabola.near(start, unit, moved)


def _draw_variances(parabola: _Parabola, unit: float, rng: np.random.Generator) -> Matrix:
    """On a grid, with a prior that is uniform on how far a cluster is shrunk (Daniels 1999)."""
    grid = _VARIANCES * unit**2
    shrinkage = grid[:, None] * parabola.information.mean(axis=1)
    log_posterior = np.log(grid[:, None]) - 2 * np.log1p(shrinkage)
    log_posterior += parabola.integrated(grid[:, None, None]).sum(axis=2)
    chosen = (log_posterior + rng.gumbel(size=log_posterior.shape)).argmax(axis=0)
    return np.asarray(grid[chosen, None])


def _cluster_level_terms(x: Cube, clusters: Indices, count: int) -> tuple[Indices, Cube]:
    """The places of those that are constant within clusters, and each cluster's values."""
    example = np.zeros(count, np.int64)
    example[clusters] = np.arange(clusters.size)
    places = np.flatnonzero(np.isclose(x[0], x[0][:, example[clusters]]).all(axis=1))
    return places, x[:, places[:, None], example]


def _draw_moves(
    parabola: _Parabola, terms: Cube, variances: Matrix, unit: float, rng: np.random.Generator
) -> Matrix:
    """By a weighted regression of the intercepts on the terms. A weak ridge limits each move."""
    widening = 1 + variances * parabola.information
    precision = (terms * (parabola.information / widening)[:, None]) @ terms.swapaxes(1, 2)
    precision += PRIOR_PRECISION / (unit**2 + variances[:, None]) * np.eye(terms.shape[1])
    pull = terms @ (parabola.pull / widening)[..., None]
    noise = np.linalg.cholesky(precision) @ rng.standard_normal(pull.shape)
    return np.asarray(np.linalg.solve(precision, pull + noise)[..., 0], float)
