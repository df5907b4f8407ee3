import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from gapfit.numerics.cart import LEAF, draw_from_leaves, grow_tree

ROWS = 600


def awkward_predictors(rng):
    """A number, a skewed one, a score with ties, one with many zeros, indicators and a constant."""
    z = rng.normal(size=(4, ROWS))
    level = rng.choice(4, ROWS, p=[0.6, 0.3, 0.095, 0.005])
    indicators = level == np.arange(1, 4)[:, None]
    x = np.vstack([z[0], np.exp(2 * z[1]), z[2].round(), z[3].clip(0), indicators, np.ones(ROWS)])
    return x.astype(np.float32).astype(float)  # as scikit-learn will see them


def grown(x, y, weights, is_category, rng, tried=None):
    rows = np.argsort(y, kind="stable")
    y, weights = y[rows], weights[rows]
    amounts, classes = (weights, y) if is_category else (weights * y, np.zeros(y.size))
    uniforms = rng.random((y.size // LEAF, tried or len(x)))
    return grow_tree(x, np.arange(len(x)), rows, y, weights, amounts, classes.astype(int), uniforms)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [DecisionTreeRegressor, DecisionTreeClassifier])
def test_each_row_gets_the_donors_of_its_leaf_in_scikit_learns_tree(kind, seed):
    rng = np.random.default_rng(seed)
    x, is_category = awkward_predictors(rng), kind is DecisionTreeClassifier
    y = x[0] * x[2] + x[3] ** 2 + x[4] + rng.normal(size=ROWS)
    y = np.digitize(y, [-1, 0.5, 2]).astype(float) if is_category else y
    weights = 1 + rng.permutation(ROWS)  # all different, so that splits do not tie
    tree = grown(x, y, weights.astype(float), is_category, rng)
    leaves = kind(min_samples_leaf=LEAF, random_state=0).fit(x.T, y, weights).apply(x.T)
    donors = {leaf: np.sort(y.repeat(weights * (leaves == leaf))) for leaf in set(leaves)}
    for uniform in (0.0, 0.3, 0.7, np.nextafter(1, 0)):
        drawn = draw_from_leaves(*tree, x, np.arange(ROWS), np.full(ROWS, uniform))
        expected = [donors[leaf][int(uniform * donors[leaf].size)] for leaf in leaves]
        assert drawn.tolist() == expected


def test_a_cut_lies_halfway_and_is_sought_past_predictors_that_have_none():
    x = np.vstack([np.ones((9, 20)), np.repeat([0.0, 3.0], 10)])
    nodes, thresholds, _ = grown(x, x[-1], np.ones(20), False, np.random.default_rng(0), tried=1)
    assert (len(nodes), nodes[0, 0], thresholds[0]) == (3, 9, 1.5)


def test_a_forests_trees_each_try_their_own_predictors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4, 30))
    roots = [grown(x, x[0], np.ones(30), False, rng, tried=2)[0][0, 0] for _ in range(400)]
    assert roots.count(0) / 400 == pytest.approx(0.5, abs=0.08)
