"""A tree or a random forest, whose leaves supply donors (Doove, van Buuren and Dusseldorp 2014).

1. Grow each tree on a bootstrap sample of the observed rows, which carries the model's uncertainty.
2. Drop each missing row down one tree, chosen at random.
3. Give it the value of a random member of its leaf.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import Training
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.cart import LEAF, draw_from_leaves, grow_tree


class Tree(Protocol):
    def donate(self, table: Matrix, rows: Indices, uniforms: Vector) -> Vector: ...


class _Tree(NamedTuple):
    nodes: Indices
    thresholds: Vector
    donors: Vector

    def donate(self, table: Matrix, rows: Indices, uniforms: Vector) -> Vector:
        return draw_from_leaves(*self, table, rows, uniforms)


class _Forests(NamedTuple):
    forests: list[list[Tree]]  # one for each chain

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        draws = np.empty(uniforms.shape)
        for chain, forest in enumerate(self.forests):
            # Late digits choose the tree, and leave the size of the uniform to choose the donor.
            which = (uniforms[chain] * 2**20 % 1 * len(forest)).astype(np.int64)
            for number, tree in enumerate(forest):
                mine = which == number
                draws[chain, mine] = tree.donate(x[chain], rows[mine], uniforms[chain, mine])
        return draws


@dataclass(frozen=True)
class Trees:
    trees: int
    share_of_predictors: float  # tried at each split

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Forests:
        slots = data.predictors[1:]
        return _Forests(
            [[self.grow(x, slots, data.target, rng) for _ in range(self.trees)] for x in data.x]
        )

    def tried(self, predictors: int) -> int:
        """At each split. With one candidate, a split would not be chosen at all."""
        return min(predictors, max(2, round(self.share_of_predictors * predictors)))

    def grow(
        self, table: Matrix, slots: Indices, target: CodedVariable, rng: np.random.Generator
    ) -> Tree:
        rising = np.argsort(target.values, kind="stable")
        counts = np.bincount(rng.integers(rising.size, size=rising.size))
        sample, weights = rising[counts.nonzero()], counts[counts > 0].astype(float)
        rows, values = target.observed[sample], target.values[sample]
        if target.column.levels:
            amounts, classes = weights, values.astype(np.int64)
        else:
            amounts = weights * (values - target.centre) / target.scale
            classes = np.zeros_like(sample)
        uniforms = rng.random((sample.size // LEAF, self.tried(slots.size)))
        return _Tree(*grow_tree(table, slots, rows, values, weights, amounts, classes, uniforms))
