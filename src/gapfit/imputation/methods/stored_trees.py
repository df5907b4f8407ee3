"""Trees grown by scikit-learn, for the model files whose predictions rest on its random numbers."""

from typing import Any, NamedTuple

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.imputation.methods.protocol import features
from gapfit.imputation.methods.trees import Trees
from gapfit.imputation.variables import CodedVariable
from gapfit.numerics.cart import LEAF


class _StoredTree(NamedTuple):
    tree: Any
    slots: Indices
    leaves: Indices  # of the donors, in rising order
    values: Vector  # rising within each leaf, so that a larger uniform gives a larger value

    def donate(self, table: Matrix, rows: Indices, uniforms: Vector) -> Vector:
        leaf = self.tree.apply(_features(table, self.slots, rows), check_input=False)
        first, stop = np.searchsorted(self.leaves, leaf), np.searchsorted(self.leaves, leaf + 1)
        return self.values[first + (uniforms * (stop - first)).astype(np.int64)]


def _features(table: Matrix, slots: Indices, rows: Indices) -> Any:
    return features(table, np.append(0, slots), rows).astype(np.float32)


class StoredTrees(Trees):
    def grow(
        self, table: Matrix, slots: Indices, target: CodedVariable, rng: np.random.Generator
    ) -> _StoredTree:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        x = _features(table, slots, target.observed)
        kind = DecisionTreeClassifier if target.column.levels else DecisionTreeRegressor
        tree = kind(
            min_samples_leaf=LEAF,
            max_features=self.tried(x.shape[1]),
            random_state=int(rng.integers(2**31)),
        )
        sample = rng.integers(len(x), size=len(x))
        y = (target.values - target.centre) / target.scale
        with config_context(skip_parameter_validation=True):
            tree.fit(x, y, np.bincount(sample, minlength=len(x)), check_input=False)
        leaves, values = tree.apply(x[sample], check_input=False), target.values[sample]
        order = np.lexsort([values, leaves])
        return _StoredTree(tree, slots, leaves[order], values[order])
