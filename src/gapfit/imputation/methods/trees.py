"""A tree or a random forest, whose leaves supply donors (Doove, van Buuren and Dusseldorp 2014).

1. Grow each tree on a bootstrap sample of the observed rows, which carries the model's uncertainty.
2. Drop each missing row down one tree, chosen at random.
3. Give it the value of a random member of its leaf.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gapfit.arrays import Cube, Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import Training, features
from gapfit.imputation.variables import CodedVariable

_LEAF = 5


class _Tree(NamedTuple):
    tree: Any
    leaves: Indices  # of the donors, in rising order
    values: Vector  # rising within each leaf, so that a larger uniform gives a larger value

    def donate(self, x: Matrix, uniforms: Vector) -> Vector:
        leaf = self.tree.apply(x, check_input=False)
        first, stop = np.searchsorted(self.leaves, leaf), np.searchsorted(self.leaves, leaf + 1)
        return self.values[first + (uniforms * (stop - first)).astype(np.int64)]


class _Forests(NamedTuple):
    predictors: Indices
    forests: list[list[_Tree]]  # one for each chain

    def draw(self, x: Cube, rows: Indices, uniforms: Matrix) -> Matrix:
        draws = np.empty(uniforms.shape)
        for chain, forest in enumerate(self.forests):
            table = features(x[chain], self.predictors, rows).astype(np.float32)
            # Late digits choose the tree, and leave the size of the uniform to choose the donor.
            which = (uniforms[chain] * 2**20 % 1 * len(forest)).astype(np.int64)
            for number, tree in enumerate(forest):
                mine = which == number
                draws[chain, mine] = tree.donate(table[mine], uniforms[chain, mine])
        return draws


@dataclass(frozen=True)
class Trees:
    trees: int
    share_of_predictors: float  # tried at each split

    def fit(self, data: Training, previous: object, rng: np.random.Generator) -> _Forests:
        forests = []
        for table in data.x:
            x = features(table, data.predictors, data.target.observed).astype(np.float32)
            forests.append([self._grow(x, data.target, rng) for _ in range(self.trees)])
        return _Forests(data.predictors, forests)

    def _grow(self, x: Any, target: CodedVariable, rng: np.random.Generator) -> _Tree:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        kind = DecisionTreeClassifier if target.column.levels else DecisionTreeRegressor
        tree = kind(
            min_samples_leaf=_LEAF,
            # With one candidate, a split would not be chosen at all.
            max_features=min(x.shape[1], max(2, round(self.share_of_predictors * x.shape[1]))),
            random_state=int(rng.integers(2**31)),
        )
        sample = rng.integers(len(x), size=len(x))
        y = (target.values - target.centre) / target.scale
        with config_context(skip_parameter_validation=True):
            tree.fit(x, y, np.bincount(sample, minlength=len(x)), check_input=False)
        leaves, values = tree.apply(x[sample], check_input=False), target.values[sample]
        order = np.lexsort([values, leaves])
        return _Tree(tree, leaves[order], values[order])
