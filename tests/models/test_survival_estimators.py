"""A survival learner in scikit-learn's style."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator

import gapfit as gf
from tests.support import REFERENCE

DATA = pd.read_csv(REFERENCE / "competing_risks.csv")


def curve(times, values, start):
    return lambda at: np.append(start, values)[times.searchsorted(at, "right")]


class Groups(BaseEstimator):
    """The hazard within each value of the first column, where a gap is a value of its own."""

    def fit(self, x, y):
        event, time = (y[name] for name in y.dtype.names)
        groups, self.times_ = x.iloc[:, 0].fillna(-1).to_numpy(), np.unique(time)
        self.steps_ = {}
        for group in np.unique(groups):
            own = np.where(groups == group, time, -1)[:, None]
            at_risk = np.maximum((own >= self.times_).sum(axis=0), 1)
            self.steps_[group] = (own[event] == self.times_).sum(axis=0) / at_risk
        return self

    def each(self, x):
        return [self.steps_[group] for group in x.iloc[:, 0].fillna(-1)]


class KaplanMeier(Groups):
    def predict_survival_function(self, x):
        return [curve(self.times_, np.cumprod(1 - steps), 1) for steps in self.each(x)]


class NelsonAalen(Groups):
    def predict_cumulative_hazard_function(self, x):
        return [curve(self.times_, np.cumsum(steps), 0) for steps in self.each(x)]


def aalen_johansen(rows, horizon):
    risk, surviving = 0.0, 1.0
    for time in np.unique(rows.tied[rows.tied <= horizon]):
        ended, at_risk = rows.status[rows.tied == time], (rows.tied >= time).sum()
        risk += surviving * (ended == 1).sum() / at_risk
        surviving *= 1 - (ended > 0).sum() / at_risk
    return risk


def test_each_causes_curves_combine_into_the_absolute_risk():
    data = DATA.assign(z=DATA.z.mask(DATA.index % 3 == 0))
    model = gf.Model(
        "Surv(tied, status) ~ z", event=1, horizon=[4, 2], learner=KaplanMeier(), missing="native"
    )
    fitted = model.fit(data)
    for group, rows in data.groupby("z", dropna=False):
        expected = [aalen_johansen(rows, horizon) for horizon in (4, 2)]
        assert fitted.predict({"z": group}).iloc[0].tolist() == pytest.approx(expected)
    assert fitted.predict(data, horizon=0.1).max() == 0


def test_a_cumulative_hazard_will_do_and_validates_with_imputation():
    data = DATA.assign(status=DATA.status == 1)
    missing = gf.MultipleImputation(m=2, iterations=2, draws=2)
    model = gf.Model("Surv(tied, status) ~ z", horizon=2, learner=NelsonAalen(), missing=missing)
    rows = data[data.z == 1]
    hazard = sum(
        rows.status[rows.tied == t].sum() / (rows.tied >= t).sum() for t in (0.5, 1, 1.5, 2)
    )
    assert model.fit(data).predict({"z": 1}).item() == pytest.approx(1 - np.exp(-hazard))
    gappy = data.assign(z=data.z.mask(data.index % 5 == 0))
    result = gf.validate(model, gappy, method="cv_average", folds=3, repeats=1, jobs=1)
    assert result.summary().corrected["O/E"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("formula", "settings", "message"),
    [
        ("Surv(entry, tied, status) ~ z", {}, "cannot allow for delayed entry"),
        ("Surv(tied, status) ~ z + strata(site)", {}, r"cannot allow for strata\(\)"),
        ("Surv(tied, status) ~ z", {"learner": None, "missing": "native"}, "RandomSurvivalForest"),
    ],
)
def test_what_it_cannot_take_is_refused(formula, settings, message):
    with pytest.raises(gf.SettingError, match=message):
        gf.Model(formula, event=1, horizon=2, **{"learner": KaplanMeier()} | settings).fit(DATA)
