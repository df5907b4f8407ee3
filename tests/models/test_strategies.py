import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import gapfit as gf
from studies.designs import NAMES, five_predictors, pure_noise
from tests.support import notices, quietly, reference


def logistic(formula, data):
    return gf.Model(formula, missing="complete-case").fit(data)


@pytest.mark.parametrize("strategy", [gf.MultipleImputation, gf.StackedImputation])
def test_each_average_matches_its_closed_form(strategy):
    data = five_predictors(8000, np.random.default_rng(0))
    patient = pd.DataFrame([[np.nan, np.nan, 0.5, 1.0, 0.0]], columns=NAMES)
    for average in ("risk", "logit", "vote"):
        normal = dict.fromkeys(NAMES, "linear")  # a handful of donors would have no closed form
        missing = strategy(average=average, draws=2000, methods=normal)
        fitted = gf.Model("y ~ .", missing=missing).fit(data)
        beta = fitted.coefficients.to_numpy()
        mean, spread = beta[0] + beta[3:] @ [0.5, 1, 0], np.hypot(*beta[1:3])
        expected = {
            "risk": norm(mean, spread).expect(expit),
            "logit": expit(mean),
            "vote": norm.cdf(mean / spread),
        }
        assert fitted.predict(patient)[0] == pytest.approx(expected[average], abs=0.02)


def test_terms_are_computed_from_the_imputed_values():
    rng = np.random.default_rng(1)
    x = rng.lognormal(0, 1, 5000)
    data = pd.DataFrame({"x": x, "y": rng.random(5000) < expit(np.log(x) ** 2 - 1)})
    fitted = gf.Model("y ~ log(x)^2").fit(data)
    risk = quietly(fitted.predict, pd.DataFrame({"x": [np.nan]}))[0]
    assert risk == pytest.approx(data.y.mean(), abs=0.01)  # the risk at the median is 0.27


@pytest.mark.parametrize("strategy", [gf.MultipleImputation, gf.StackedImputation])
def test_linear_draws_under_a_log_are_never_negative(strategy, pbc):
    model = gf.Model("dead_4y ~ log(copper)", missing=strategy(methods={"copper": "linear"}))
    assert quietly(model.fit(pbc).predict, pbc).notna().all()


def test_multiple_holds_no_patient_rows():
    small, large = (five_predictors(rows, np.random.default_rng(2)) for rows in (500, 20_000))
    saved = [pickle.dumps(gf.Model("y ~ .").fit(data)) for data in (small, large)]
    assert len(saved[0]) == pytest.approx(len(saved[1]), rel=0.01)  # counts take more digits
    leaked = small[NAMES].map(lambda value: np.float64(value).tobytes() in saved[0])
    assert (leaked & small[NAMES].notna()).sum(axis=1).max() < 3


def test_a_method_must_suit_its_column(pbc):
    model = gf.Model("dead_4y ~ sex", missing=gf.MultipleImputation(methods={"sex": "linear"}))
    with pytest.raises(gf.SettingError, match="cannot impute the binary column 'sex'"):
        model.fit(pbc)


def test_pattern_submodels_match_r(five):
    expected = reference("five_validation")["pattern_submodels"]
    result = gf.validate(gf.Model("y ~ .", missing="pattern"), five, method="none")
    for name, value in expected["apparent"].items():
        assert result.summary().loc[name, "apparent"] == pytest.approx(value, abs=1e-6)
    submodels = result.fitted.coefficients.iterrows()
    for (_, ours), theirs in zip(submodels, expected["patterns"].values(), strict=True):
        assert ours.dropna().to_dict() == pytest.approx(theirs["coef"], abs=1e-6)


@pytest.mark.parametrize(("rows_per_predictor", "own"), [(3.2, True), (3.3, False)])
def test_a_pattern_below_the_threshold_borrows_rows(rows_per_predictor, own, five):
    rare = five[five[["X1", "X2", "X3"]].isna().all(axis=1)]  # 16 rows, for 5 predictors
    fitted = gf.Model("y ~ .", missing=gf.PatternSubmodels(rows_per_predictor)).fit(five)
    expected = logistic("y ~ X4 + X5", rare if own else five).predict(rare)
    assert fitted.predict(rare).tolist() == pytest.approx(expected)


def test_a_pattern_first_met_in_a_new_patient_uses_all_rows_with_its_variables(five):
    new = five.dropna()[:5].assign(X1=np.nan, X5=np.nan)
    risks = quietly(gf.Model("y ~ .", missing="pattern").fit(five).predict, new)
    assert risks.tolist() == pytest.approx(logistic("y ~ X2 + X3 + X4", five).predict(new))


def test_a_level_that_a_pattern_never_saw_is_not_taken_for_the_reference(pbc):
    new = pbc[:1].assign(copper=np.nan, ascites=np.nan, edema="resistant")
    fitted = gf.Model("dead_4y ~ edema + ascites + copper", missing="pattern").fit(pbc)
    assert notices(fitted)["term-unused"].subjects == ("edema=resistant",)
    with pytest.warns(gf.GapfitWarning, match="level absent from a pattern's own rows"):
        assert fitted.predict(new)[0] == pytest.approx(18 / 19)


def test_a_pattern_can_have_its_own_formula(five):
    strategy = gf.PatternSubmodels(formulas={("X1", "X2"): "X3 * X4", "X3": "y ~ X1 + X1^2"})
    risks = gf.Model("y ~ .", missing=strategy).fit(five).predict(five)
    gaps = five[["X1", "X2", "X3"]].isna().to_numpy()
    for pattern, formula in [([1, 1, 0], "y ~ X3 * X4"), ([0, 0, 1], "y ~ X1 + X1^2")]:
        rows = five[(gaps == pattern).all(axis=1)]
        assert risks[rows.index].tolist() == pytest.approx(logistic(formula, rows).predict(rows))
    with pytest.raises(gf.FormulaError, match="without 'X1' cannot use 'X1'"):
        gf.Model("y ~ .", missing=gf.PatternSubmodels(formulas={"X1": "X1 + X2"})).fit(five)
    with pytest.raises(gf.FormulaError, match="without 'X1' cannot use"):
        gf.Model("y ~ .", missing=gf.PatternSubmodels(formulas={"X1": "I(X2 / X1)"})).fit(five)


def test_patterns_cope_with_thirty_incomplete_predictors():
    rng = np.random.default_rng(3)
    data = pure_noise(400, 30, 0, rng)
    data["y"] = rng.random(400) < expit(2 * data.X0)
    data.iloc[:, 1:30] = data.iloc[:, 1:30].mask(rng.random((400, 29)) < 0.2)
    result = gf.validate(gf.Model("y ~ .", missing="pattern"), data, resamples=5)
    assert (result.rows_covered, result.failed) == (400, 0)
    assert result.summary().loc["C", "corrected"] > 0.7
    assert "pattern-reduced" in notices(result)


def test_complete_case_says_which_rows_it_covers(five):
    result = gf.validate(gf.Model("y ~ .", missing="complete-case"), five, resamples=10)
    assert (result.rows, result.rows_covered) == (800, 344)
    assert "344 of 800 rows" in str(result)
    with pytest.warns(gf.GapfitWarning, match="456 of 800"):
        risks = result.fitted.predict(five)
    assert risks.isna().equals(five.isna().any(axis=1))
    assert result.fitted.coefficients.equals(gf.Model("y ~ .").fit(five.dropna()).coefficients)
