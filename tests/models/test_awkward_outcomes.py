"""Awkward tables again, for every strategy with a time to event and with a continuous outcome."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import gapfit as gf
from studies import other_outcomes
from tests.support import STRATEGIES, notices, quietly

CASES = [
    *(f"{kind}/{missing}" for kind in other_outcomes.MODELS for missing in STRATEGIES),
    "continuous/native",
    "binary/native",
]


class Case:
    def __init__(self, name):
        self.kind, self.missing = name.split("/")
        self.data = other_outcomes.cohort(
            self.kind.replace("binary", "continuous"), 400, np.random.default_rng(0)
        )
        self.data["site"] = np.resize(["north", "south", "None"], 400)
        self.left, options = "y", {}
        if self.kind == "time to event":
            self.left, options = "Surv(time, event)", {"horizon": 1}
        if self.kind == "binary":
            self.data["y"] = self.data.y > 0
        if self.missing == "native":
            tree = DecisionTreeClassifier if self.kind == "binary" else DecisionTreeRegressor
            options["learner"] = tree(min_samples_leaf=30)
        small = {
            "multiple": gf.MultipleImputation(3),
            "stacked": gf.StackedImputation(3, draws=9),
            "em": gf.JointModel(3),
        }
        self.model = gf.Model(
            f"{self.left} ~ .", missing=small.get(self.missing, self.missing), **options
        )

    def predictions(self, data):
        return quietly(self.model.fit(data).predict, data)


@pytest.fixture(params=CASES)
def case(request):
    return Case(request.param)


def test_what_should_not_matter_does_not(case):
    data, expected = case.data, case.predictions(case.data)
    untidy = data.assign(
        X1=data.X1 * 1e9,
        X2=data.X2
        * (1 if case.missing == "native" else 1e-9),  # scikit-learn's trees ignore gaps under 1e-7
        site=data.site.where(data.index % 4 > 0, data.site.str.upper() + " "),
        patient_id=data.index * 7919,
        seen=[f"{1 + row % 28}/03/2021" for row in range(400)],
        blank=np.nan,
    ).rename(columns={"X4": "âge 'at' entry", "X5": 5})
    found = case.predictions(untidy.set_axis(data.index[::-1] // 2))
    assert found.index.equals(data.index[::-1] // 2)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_hard_columns_are_rescued_and_named(case):
    data = case.data.assign(twin=2 * case.data.X1 + 1e-7 * case.data.X5, flat=1.5)
    data.loc[data.dropna().index[0], "site"] = "rare"
    result = gf.validate(case.model, data, method="boot_optimism", resamples=6)
    assert {"collinear", "constant", "level-rare"} <= set(notices(result))
    assert (result.summary().n == 6).all()
    assert np.isfinite(result.summary().corrected).all()


def test_no_complete_row_is_refused_by_complete_cases_alone(case):
    data = case.data.copy()
    data.loc[::2, "X4"] = data.loc[1::2, "X5"] = np.nan
    if case.missing == "complete-case":
        with pytest.raises(gf.DataError, match="0 of 400 rows are complete"):
            case.predictions(data)
    else:
        assert case.predictions(data).corr(case.predictions(case.data)) > 0.5


def test_new_patients_are_checked(case):
    fitted, patient = case.model.fit(case.data), case.data.dropna().iloc[0].to_dict()
    for change, message in [
        ({"site": "east"}, "not one of its levels"),
        ({"X1": "5-10"}, "a number belongs"),
    ]:
        with pytest.raises(gf.DataError, match=message):
            fitted.predict(patient | change)
    far = quietly(fitted.predict, patient | {"X1": -1e6})
    assert "out-of-range" in notices(far)
    assert np.isfinite(far.item())
    if case.missing != "complete-case":
        nothing = quietly(fitted.predict, dict.fromkeys(patient))
        assert "pattern-not-covered" in notices(nothing)
        assert np.isfinite(nothing.item())
