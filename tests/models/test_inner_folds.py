import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gapfit as gf


@pytest.fixture(scope="module")
def noise():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 3)), columns=list("abc"))
    return frame.assign(y=rng.integers(0, 2, 120))


def model(learner):
    return gf.Model("y ~ a + b + c", missing="complete-case", learner=learner)


@pytest.mark.parametrize(
    "learner",
    [
        CalibratedClassifierCV(LogisticRegression(), cv=KFold(3, shuffle=True)),
        make_pipeline(StandardScaler(), CalibratedClassifierCV(cv=ShuffleSplit(2, test_size=0.4))),
        GridSearchCV(
            make_pipeline(LogisticRegression()),
            {"logisticregression": [RandomForestClassifier(3)]},
            cv=2,
        ),
    ],
)
def test_the_seed_reaches_splitters_and_grids(learner, noise):
    before = repr(learner)
    first, again, other = (model(learner).fit(noise, seed=s).predict(noise) for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert repr(learner) == before


def search(cv):
    return GridSearchCV(
        Watchful(), {"n_neighbors": [3]}, cv=cv, scoring=_unseen, error_score="raise"
    )


class Watchful(KNeighborsClassifier):
    def fit(self, X, y):
        self.seen_ = set(np.asarray(X)[:, 0])
        return super().fit(X, y)


def _unseen(estimator, X, y):
    assert not estimator.seen_ & set(np.asarray(X)[:, 0]), "a held-out patient was trained on"
    return 0.0


SEARCHES = [
    search(3),
    search(None),
    search(KFold(3, shuffle=True)),
    search(ShuffleSplit(2, test_size=0.3)),
    make_pipeline(StandardScaler(), search(3)),
    CalibratedClassifierCV(search(2), cv=2),
]


@pytest.mark.parametrize("learner", SEARCHES)
def test_copies_of_a_row_share_a_fold(learner, noise):
    result = gf.validate(model(learner), noise, method="boot_optimism", resamples=4, jobs=1)
    assert not [notice for notice in result.notices if "trained on" in str(notice)]


def test_rows_of_a_cluster_share_a_fold(noise):
    data = noise.assign(site=np.arange(120) % 20, a=np.arange(120) % 20 / 7)
    with pytest.raises(gf.UserCodeError, match="trained on"):
        model(search(3)).fit(data)
    result = gf.validate(model(search(3)), data, cluster="site", repeats=1, jobs=1)
    assert not [notice for notice in result.notices if "trained on" in str(notice)]


def test_a_ridge_that_leaves_one_out_gets_folds_under_the_bootstrap(noise):
    ridge = gf.Model("a ~ b + c", missing="complete-case", learner=RidgeCV())
    result = gf.validate(ridge, noise, method="boot_optimism", resamples=4, jobs=1)
    assert np.isfinite(result.summary().corrected).all()


@pytest.mark.parametrize(
    ("learner", "remedy"),
    [
        (search([(np.arange(60), np.arange(60, 120))]), "number of folds or a splitter"),
        (CalibratedClassifierCV(make_pipeline(StandardScaler(), search(2))), "outer search"),
    ],
)
def test_folds_that_cannot_keep_copies_together_are_refused(learner, remedy, noise):
    with pytest.raises(gf.GapfitError, match=remedy):
        gf.validate(model(learner), noise, method="boot_optimism", resamples=4, jobs=1)
