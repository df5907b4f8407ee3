"""A tree or a random forest, whose leaves supply donors (Doove, van Buuren and Dusseldorp 2014).

1. Grow each tree on a bootstrap sample of the observed rows, which carries the model's uncertainty.
2. Drop each missing row down one tree, chosen at random.
3. Give it the value of a random member of its leaf.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import Training
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.cart import LEAF, draw_from_leaves, grow_tree


class _Tree(NamedTuple):
    nodes: Indices
    thresholds: Vector
    donors: Vector


class _Forests(NamedTuple):
    forests: list[list[_Tree]]  # one for each chain

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        draws = np.empty(uniforms.shape)
        for chain, forest in enumerate(self.forests):
            # Late digits choose the tree, and leave the size of the uniform to choose the donor.
            which = (uniforms[chain] * 2**20 % 1 * len(forest)).astype(np.int64)
            for number, tree in enumerate(forest):
                mine = which == number
                theirs = uniforms[chain, mine]
                draws[chain, mine] = draw_from_leaves(*tree, x[chain], rows[mine], theirs)
        return draws


@dataclass(frozen=True)
class Trees:
    trees: int
    share_of_predictors: float  # tried at each split

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Forests:
        slots, rising = data.predictors[1:], np.argsort(data.target.values, kind="stable")
        return _Forests(
            [
                [self._grow(table, slots, data.target, rising, rng) for _ in range(self.trees)]
                for table in data.x
            ]
        )

    def _grow(
        self,
        table: Matrix,
        slots: Indices,
        target: CodedVariable,
        rising: Indices,
        rng: np.random.Generator,
    ) -> _Tree:
        counts = np.bincount(rng.integers(rising.size, size=rising.size))
        sample, weights = rising[counts.nonzero()], counts[counts > 0].astype(float)
        rows, values = target.observed[sample], target.values[sample]
        if target.column.levels:
            amounts, classes = weights, values.astype(np.int64)
        else:
            amounts = weights * (values - target.centre) / target.scale
            classes = np.zeros_like(sample)
        # With one candidate, a split would not be chosen at all.
        tried = min(slots.size, max(2, round(self.share_of_predictors * slots.size)))
        uniforms = rng.random((sample.size // LEAF, tried))
        return _Tree(*grow_tree(table, slots, rows, values, weights, amounts, classes, uniforms))
