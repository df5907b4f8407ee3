"""A new patient's draws are dealt among an estimator's fits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression

import gapfit as gf


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    x, z, noise = rng.normal(size=(3, 200))
    x = np.exp(0.5 * (x + z))
    return pd.DataFrame({"x": np.where(rng.random(200) < 0.4, np.nan, x), "z": z, "y": x + noise})


class Recorder(RegressorMixin, BaseEstimator):
    met = []  # noqa: RUF012

    def fit(self, x, y):
        return self

    def predict(self, x):
        self.met.append(x.x.tolist())
        return x.x


@pytest.mark.parametrize(("m", "draws"), [(20, 64), (1, 8), (6, 4)])
def test_every_fit_and_every_draw_is_used_with_no_more_pairs_than_that_takes(data, m, draws):
    strategy = gf.MultipleImputation(m, draws=draws)
    fitted = gf.Model("y ~ x + z", missing=strategy, learner=Recorder()).fit(data)
    Recorder.met.clear()
    predicted = fitted.predict({"x": None, "z": 0.3}).item()
    met = np.concatenate(Recorder.met)
    assert (len(Recorder.met), len(set(met)), len(met)) == (m, draws, max(m, draws))
    assert predicted == pytest.approx(met.mean())


def test_the_mean_is_that_of_all_pairs(data):
    """Which for linear fits is the prediction of their mean coefficients."""
    strategy = gf.MultipleImputation(compatible=False)
    dealt, pooled = (
        gf.Model("y ~ x + z", missing=strategy, learner=learner).fit(data).predict(data)
        for learner in (LinearRegression(), gf.Linear())
    )
    gaps = data.x.isna()
    assert dealt[~gaps].tolist() == pytest.approx(pooled[~gaps].tolist())
    assert (dealt - pooled)[gaps].abs().mean() < 0.02 * pooled.std()
