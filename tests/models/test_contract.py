"""What every strategy must do, with every kind of learner."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import gapfit as gf
from gapfit.models import strategies
from tests.support import PBC_FORMULA, quietly

STRATEGIES = {name: name for name in strategies.STRATEGIES} | {
    "multiple": gf.MultipleImputation(m=3, methods={"ascites": "tree"}, auxiliary=["copper"]),
    "logit": gf.MultipleImputation(m=3, average="logit", methods={"chol": "linear"}),
    "stacked": gf.StackedImputation(m=3, draws=6, methods={"chol": "two-part"}),
    "vote": gf.StackedImputation(m=9, draws=9, average="vote"),
    "em": gf.JointModel(m=3),
    "noise": gf.RegressionImputation(noise=True),
}
LEARNERS = {
    "plain": gf.Logistic(),
    "ridge": gf.Logistic("ridge"),
    "firth": gf.Logistic("firth"),
    "lasso": gf.Logistic("lasso", 3),
    "backward": gf.Backward(),
    "tree": DecisionTreeClassifier(min_samples_leaf=15, max_features=3),
}


PAIRS = [
    f"{s} {learner}"
    for s in STRATEGIES
    for learner in LEARNERS
    if s != "native" or learner == "tree"
]


@pytest.fixture(params=PAIRS)
def model(request):
    strategy, learner = request.param.split()
    options = {"missing": STRATEGIES[strategy], "learner": LEARNERS[learner]}
    return gf.Model(PBC_FORMULA, types={"stage": "ordered"}, **options)


def risks(fitted, data):
    return quietly(fitted.predict, data)


def test_the_outcome_of_new_data_changes_no_prediction(model, pbc):
    fitted = model.fit(pbc)
    expected = risks(fitted, pbc)
    assert expected.nunique() > 1
    for outcome in (1 - pbc.dead_4y, np.nan, "nonsense"):
        assert risks(fitted, pbc.assign(dead_4y=outcome)).equals(expected)
    assert risks(fitted, pbc.drop(columns="dead_4y")).equals(expected)


def test_a_patient_has_one_risk_alone_or_in_any_batch(model, pbc):
    new = pbc.sample(40, random_state=0)
    new.loc[new.index[:4], "age"] = np.nan
    new.loc[new.index[3:6], "edema"] = np.nan
    fitted = model.fit(pbc)
    copy = pickle.loads(pickle.dumps(fitted))
    together = risks(fitted, new)
    assert together.index.equals(new.index)
    assert together.dropna().between(0, 1).all()
    assert together.notna().all() == (model.missing != "complete-case")
    assert risks(copy, new[::-1])[::-1].equals(together)
    alone = pd.concat([risks(fitted, new[row : row + 1]) for row in range(12)])
    assert alone.equals(together[:12])
    assert risks(fitted, new[:0]).empty


def test_fitting_repeats_exactly_and_changes_nothing(model, pbc):
    before = pbc.copy()
    assert risks(model.fit(pbc, seed=5), pbc).equals(risks(model.fit(pbc, seed=5), pbc))
    assert pbc.equals(before)


def test_apparent_scores_are_those_of_the_deployed_model(model, pbc):
    apparent = gf.validate(model, pbc, method="none", seed=3).summary()["apparent"]
    deployed = quietly(gf.score, pbc.dead_4y, risks(model.fit(pbc, seed=3), pbc))
    assert apparent.equals(deployed)
