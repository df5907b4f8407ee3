import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gapfit as gf
from gapfit.notices import Log

RNG = np.random.default_rng(0)
COMPLETE = pd.DataFrame({"x": RNG.normal(size=80), "z": RNG.normal(size=80), "y": [0, 1] * 40})
DATA = COMPLETE.assign(x=COMPLETE.x.mask(COMPLETE.index < 10))
FOREST = RandomForestClassifier(min_samples_leaf=10)


def developed(learner, data=DATA, **settings):
    model = gf.Model("y ~ x + z", missing=gf.MultipleImputation(**settings), learner=learner)
    return model.develop(data, None, Log())


@pytest.mark.parametrize(
    ("learner", "trees"),
    [
        (FOREST, "1,000"),
        (ExtraTreesClassifier(200, min_samples_leaf=4), "2,500"),
        (RandomForestClassifier(2000, min_samples_leaf=50), "2,000"),
        (RandomForestClassifier(1000), "10,000"),
    ],
)
def test_the_label_and_the_methods_say_how_many_trees_were_grown(learner, trees):
    development = developed(learner)
    assert f"({trees} trees in all); multiple imputation (m = 20)" in development.label
    assert f"{trees} trees shared among the imputations" in development.methods_text


def test_trees_are_shared_only_where_enough_of_them_are_averaged():
    for development in (
        developed(RandomForestClassifier()),
        developed(RandomForestClassifier(min_samples_leaf=10, oob_score=True)),
        developed(GradientBoostingClassifier(min_samples_leaf=10)),
        developed(FOREST, m=5),
        developed(FOREST, average="vote"),
        developed(FOREST, COMPLETE),
    ):
        assert "trees in all" not in development.label


@pytest.mark.parametrize(("rows", "sizes"), [(range(80), [50] * 20), (range(10, 80), [1000])])
def test_the_trees_are_dealt_among_the_tables_that_a_sample_has(monkeypatch, rows, sizes):
    grown = []
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda forest, x, y: grown.append(forest.n_estimators)
    )
    pipeline = make_pipeline(StandardScaler(), FOREST)
    developed(pipeline).fit(np.array(rows), np.random.default_rng(0), Log())
    assert grown == sizes
    assert FOREST.n_estimators == 100
