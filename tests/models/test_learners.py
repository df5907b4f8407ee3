import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

import gapfit as gf
from studies.designs import pure_noise
from tests.support import notices, reference

UNPENALISED = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12)


def test_logistic_coefficients_match_r(five_complete):
    fitted = gf.Model("y ~ .").fit(five_complete)
    expected = reference("five_validation")["complete"]["coef"]
    assert fitted.coefficients.to_dict() == pytest.approx(expected, abs=1e-6)


def test_firth_matches_logistf(pbc):
    data = pbc.dropna(subset=["copper", "stage"])
    fitted = gf.Model("dead_4y ~ age + edema + C(stage)", learner=gf.Logistic("firth")).fit(data)
    assert fitted.coefficients.tolist() == pytest.approx(reference("pbc_models")["firth"], abs=1e-6)


def test_ridge_matches_scikit_learn(five_complete):
    ours = gf.Model("y ~ .", learner=gf.Logistic("ridge", 25)).fit(five_complete)
    x = five_complete.drop(columns="y")
    theirs = make_pipeline(StandardScaler(), LogisticRegression(C=1 / 25, tol=1e-10))
    expected = theirs.fit(x, five_complete.y).predict_proba(x)[:, 1]
    assert ours.predict(x).to_numpy() == pytest.approx(expected, abs=1e-6)


def shrinkage(data, rows):
    """The size of the tuned ridge's slopes on some rows, against the unpenalised ones."""
    sizes = []
    for penalty in ("ridge", None):
        model = gf.Model("y ~ .", learner=gf.Logistic(penalty))
        scores = gf.validate(model, data, resamples=[rows]).per_resample()
        sizes.append(1 / scores.loc[("training", 0), "Slope"])
    return sizes[0] / sizes[1]


@pytest.mark.parametrize("copies", [1, 4])
def test_the_tuned_ridge_shrinks_noise_even_when_rows_repeat(copies):
    noise = [pure_noise(300, 20, 0, np.random.default_rng(seed)) for seed in range(12)]
    assert np.mean([shrinkage(data, np.arange(300).repeat(copies)) for data in noise]) < 0.3


def test_the_tuned_ridge_spares_signal(five_complete):
    assert 0.85 < shrinkage(five_complete, np.arange(800)) <= 1


def test_separation_gives_usable_risks_and_names_the_term(five_complete):
    data = five_complete.assign(sign=(five_complete.y == 1) & (five_complete.X5 > 1))
    fitted = gf.Model("y ~ X1 + sign").fit(data)
    assert notices(fitted)["separation"].subjects == ("sign=True",)
    assert fitted.predict(data).between(1e-3, 1 - 1e-4).all()
    perfect = gf.Model("y ~ X1 + X2").fit(data.assign(y=data.X1 > 0))
    assert "X1" in notices(perfect)["separation"].subjects


def test_one_wild_value_is_not_taken_for_separation(five_complete):
    row = (five_complete.y == 0).idxmax()
    expected = gf.Model("y ~ .").fit(five_complete.drop(index=row)).coefficients
    five_complete.loc[row, "X1"] = 9000
    fitted = gf.Model("y ~ .").fit(five_complete)
    assert "separation" not in notices(fitted)
    assert fitted.coefficients.tolist() == pytest.approx(expected, abs=1e-5)


def test_a_classifier_is_averaged_over_the_same_imputations(five):
    missing = gf.MultipleImputation(5, average="logit", compatible=False)
    ours, theirs = (
        gf.Model("y ~ .", missing=missing, learner=learner).fit(five).predict(five)
        for learner in (gf.Logistic(), UNPENALISED)
    )
    complete = five.notna().all(axis=1)
    assert theirs[complete].tolist() == pytest.approx(ours[complete].tolist(), abs=1e-6)
    assert (theirs - ours).abs().max() < 0.005  # each draw meets one fit, and not all five
    assert not hasattr(UNPENALISED, "coef_")


def test_a_pipeline_can_pick_and_encode_columns_by_name(pbc):
    columns = make_column_transformer(
        (OneHotEncoder(drop="first"), ["sex", "edema"]), (StandardScaler(), ["age"])
    )
    formula = "dead_4y ~ sex + age + edema"
    fitted = gf.Model(formula, learner=make_pipeline(columns, UNPENALISED)).fit(pbc)
    expected = gf.Model(formula).fit(pbc).predict(pbc)
    assert fitted.predict(pbc).tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("learner", "message"),
    [(LinearSVC(), "no predict_proba"), (LogisticRegression, "instance"), ("forest", "no learner")],
)
def test_an_unusable_learner_is_refused_at_once(learner, message):
    with pytest.raises(gf.SettingError, match=message):
        gf.Model("y ~ .", learner=learner)


def fit_by_hand(data):
    return LogisticRegression(**UNPENALISED.get_params()).fit(data.drop(columns="y"), data.y)


def predict_by_hand(fit, data):
    return fit.predict_proba(data)[:, 1]  # would refuse a frame that held the outcome


@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_a_custom_model_validates_like_the_same_built_in_one(method, five_complete):
    custom = gf.CustomModel(outcome="y", fit=fit_by_hand, predict=predict_by_hand)
    ours = gf.Model("y ~ .")
    options = {"folds": np.arange(800) % 4} if method == "cv_average" else {}
    options = options or {"resamples": np.random.default_rng(0).integers(0, 800, (4, 800))}
    one, other = (gf.validate(m, five_complete, method=method, **options) for m in (custom, ours))
    pd.testing.assert_frame_equal(one.summary(), other.summary(), atol=1e-6)
    assert one.fitted.predict(five_complete).equals(
        custom.fit(five_complete).predict(five_complete)
    )


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda _, data: data["y"], "KeyError"),
        (lambda _, data: [0.5], r"shape \(1,\) for 800 rows"),
        (lambda _, data: np.full((len(data), 2), 0.5), r"\[:, 1\]"),
        (lambda _, data: data.X1 * 0 + 0.5, "returned nan"),
        (lambda _, data: data.X4, "from 0 to 1"),
        (lambda _, data: "high", "did not return numbers"),
    ],
)
def test_a_faulty_predict_function_is_named(predict, message, five):
    with pytest.raises(gf.UserCodeError, match=message):
        gf.validate(gf.CustomModel(outcome="y", fit=len, predict=predict), five)


def test_a_users_changes_and_warnings_do_not_escape(five):
    def fit(data):
        data["X4"] = 0.0
        warnings.warn("careful", stacklevel=1)

    def predict(_, data):
        return (1 / (1 + np.exp(-data.pop("X4")))).sort_values()

    before = five.copy()
    result = gf.validate(gf.CustomModel(outcome="y", fit=fit, predict=predict), five, resamples=4)
    assert five.equals(before)
    assert notices(result)["user-warning"].resamples == 4
    assert result.summary().loc["C", "apparent"] == gf.score(five.y, five.X4.rank() / 801)["C"]
