import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

import gapfit as gf
from studies import integration
from tests.support import notices, quietly

COLUMNS = ["dead_4y", "age", "edema", "ascites", "chol"]
FORMULA = "dead_4y ~ age + ascites + chol"


def by_hand(formula, frame):
    return smf.logit(formula, frame).fit(disp=False).predict(frame).tolist()


def test_mean_imputation_and_indicators(pbc):
    data = pbc[COLUMNS]
    filled = data.fillna({"chol": data.chol.mean(), "ascites": "no"})
    marked = filled.assign(
        ascites_missing=data.ascites.isna() * 1, chol_missing=data.chol.isna() * 1
    )
    for missing, frame, more in [
        ("mean", filled, ""),
        ("indicator", marked, "+ ascites_missing + chol_missing"),
    ]:
        pd.testing.assert_frame_equal(gf.fill(data, missing), frame)
        risks = gf.Model(FORMULA, missing=missing).fit(data).predict(data)
        assert risks.tolist() == pytest.approx(by_hand(FORMULA + more, frame), abs=1e-6)


@pytest.mark.parametrize("missing", ["regression", "em"])
def test_filling_one_column_by_regression_is_least_squares(missing, pbc):
    data = pbc[["age", "edema", "chol"]]
    expected = data.chol.fillna(smf.ols("chol ~ age + edema", data).fit().predict(data))
    assert gf.fill(data, missing).chol.tolist() == pytest.approx(expected, rel=1e-3)


def test_deterministic_regression_never_sees_the_outcome(pbc):
    filled = gf.fill(pbc[["age", "ascites", "chol"]], "regression").assign(dead_4y=pbc.dead_4y)
    risks = gf.Model(FORMULA, missing="regression").fit(pbc).predict(pbc)
    assert risks.tolist() == pytest.approx(by_hand(FORMULA, filled), abs=1e-6)


@pytest.mark.parametrize(
    "missing", ["em", gf.RegressionImputation(noise=True), "regression", "available-case"]
)
@pytest.mark.filterwarnings("ignore:.*past the development range")  # a few of thousands are
def test_sound_strategies_predict_near_the_best_possible(missing):
    scores = integration.against_best(missing, 12, 5000).mean()
    assert scores["C"] > -0.007
    assert 0.85 < scores["Slope"] < 1.1


@pytest.mark.parametrize("missing", ["em", gf.RegressionImputation(noise=True)])
def test_random_imputation_uses_the_outcome_and_so_keeps_the_coefficient(missing):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(20_000)
    data = pd.DataFrame(
        {"x": np.where(np.arange(x.size) % 2, x, np.nan), "y": rng.random(x.size) < expit(x)}
    )
    assert gf.Model("y ~ x", missing=missing).fit(data).coefficients["x"] == pytest.approx(
        1, abs=0.08
    )


def test_noise_restores_the_variance_in_a_filled_table(five):
    assert gf.fill(five, "regression").X1.var() < 0.85 * five.X1.var()
    noisy = gf.fill(five, gf.RegressionImputation(noise=True))
    assert noisy.X1.var() == pytest.approx(five.X1.var(), rel=0.12)


def test_available_case_uses_every_row_that_has_a_patterns_variables(five):
    fitted = gf.Model("y ~ .", missing="available-case").fit(five)
    expected = smf.logit("y ~ X2 + X3 + X4 + X5", five).fit(disp=False).params
    assert fitted.coefficients.loc["without X1"].dropna().tolist() == pytest.approx(
        expected, abs=1e-6
    )
    assert "pattern-rare" not in notices(fitted)


def test_native_passes_the_gaps_on(pbc):
    learner = HistGradientBoostingClassifier(max_iter=10)
    risks = gf.Model(FORMULA, missing="native", learner=learner).fit(pbc).predict(pbc)
    x = pbc[["age", "ascites", "chol"]].assign(ascites=pbc.ascites.map({"no": 0, "yes": 1}))
    assert risks.tolist() == learner.fit(x, pbc.dead_4y).predict_proba(x)[:, 1].tolist()
    with pytest.raises(gf.SettingError, match="cannot take gaps"):
        gf.Model(FORMULA, missing="native").fit(pbc)


@pytest.mark.parametrize("strategy", [gf.MultipleImputation, gf.StackedImputation])
def test_an_auxiliary_column_removes_bias_and_is_not_needed_later(strategy):
    rng = np.random.default_rng(1)
    x = rng.standard_normal(8000)
    y, proxy = rng.random(x.size) < expit(x), x + 0.5 * rng.standard_normal(x.size)
    gaps = rng.random(x.size) < expit(2 * proxy * np.where(y, 1, -1) - 1)
    data = pd.DataFrame({"x": np.where(gaps, np.nan, x), "y": y, "proxy": proxy})
    helped = gf.Model("y ~ .", missing=strategy(5, auxiliary="proxy")).fit(data)
    assert helped.coefficients["x"] == pytest.approx(1, abs=0.1)
    assert gf.Model("y ~ x", missing=strategy(5)).fit(data).coefficients["x"] < 0.5
    assert quietly(helped.predict, data[["x"]][:50]).notna().all()


def test_filling_has_no_meaning_for_some_strategies(five):
    assert gf.fill(five, "complete-case").equals(five.dropna())
    for missing in ("pattern", "available-case", "native"):
        with pytest.raises(gf.SettingError, match="no gap is filled"):
            gf.fill(five, missing)
    with pytest.raises(gf.SettingError, match=r"gapfit\.impute"):
        gf.fill(five, "multiple")
