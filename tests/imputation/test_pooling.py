import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import gapfit as gf
from gapfit.imputation.options import AnalysisSettings
from gapfit.models.analysis import analyse
from gapfit.notices import Log
from tests.support import REFERENCE, reference

IN_R = reference("airquality")
FRAMES = [frame for _, frame in pd.read_csv(REFERENCE / "airquality_imputed.csv").groupby(".imp")]
FORMULA = "Ozone ~ Solar.R + Wind + Temp"
FITS = [sm.OLS(f.Ozone, sm.add_constant(f[["Solar.R", "Wind", "Temp"]])).fit() for f in FRAMES]
WAYS = {
    "analyse": lambda: analyse(
        AnalysisSettings(FORMULA), iter(FRAMES), FRAMES[0], {}, (), None, Log()
    ),
    "statsmodels": lambda: gf.pool(FITS),
    "estimates": lambda: gf.pool([f.params for f in FITS], [f.cov_params() for f in FITS], df=149),
}


@pytest.mark.parametrize("way", WAYS)
def test_rubins_rules_and_d1_match_mice(way):
    pooled = WAYS[way]()
    theirs = pd.DataFrame(IN_R["pool"]).assign(se=lambda t: t.t**0.5, p=lambda t: t.p_value)
    for column in ("estimate", "se", "df", "riv", "fmi", "p", "lower", "upper"):
        assert pooled.summary()[column].tolist() == pytest.approx(theirs[column], abs=1e-6)
    assert pooled.wald(["Solar.R", "Wind"]).to_dict() == pytest.approx(
        IN_R["D1_vs_Temp_only"], abs=1e-6
    )


def test_one_number_pools_by_the_textbook_formulas():
    row = gf.pool([1, 2, 3], [0.5, 0.5, 0.5]).summary().iloc[0]
    riv = (4 / 3) / 0.5
    assert [row.estimate, row.se**2, row.df] == pytest.approx(
        [2, 0.5 + 4 / 3, 2 * (1 + 1 / riv) ** 2]
    )


@pytest.mark.parametrize(("m", "df"), [(2, None), (3, 8), (10, None), (10, 200)])
def test_d1_holds_its_level(m, df):
    rng, p_values = np.random.default_rng(m), []
    for _ in range(1000):
        # A third of the information is missing, so the variance rests on two thirds of the df.
        variance = rng.chisquare(df / 1.5) / (df / 1.5) if df else 1
        between = (0.5 * variance) ** 0.5 * rng.standard_normal((m, 2))
        estimates = 1.5**0.5 * rng.standard_normal(2) + between
        p_values.append(gf.pool(estimates, [variance * np.eye(2)] * m, df=df).wald(["0", "1"]).p)
    assert 0.015 < np.mean(np.array(p_values) < 0.05) < 0.08


def test_with_nothing_missing_the_answer_is_the_ordinary_one():
    data = gf.example("airquality").dropna()
    pooled = gf.impute(data, 3).analyse("log(Ozone) ~ Wind + C(Month)")
    plain = smf.ols("np.log(Ozone) ~ Wind + C(Month)", data).fit()
    row = pooled.summary().loc["Wind"]
    expected = [plain.params.Wind, plain.bse.Wind, plain.pvalues.Wind, 0]
    assert [row.estimate, row.se, row.p, row.fmi] == pytest.approx(expected)
    assert pooled.wald("Month").p == pytest.approx(sm.stats.anova_lm(plain, typ=2).iloc[0, -1])
    mean = gf.impute(data, 2).analyse("Wind ~ 1").summary().iloc[0]
    assert [mean.estimate, mean.se] == pytest.approx([data.Wind.mean(), stats.sem(data.Wind)])


def test_a_logistic_analysis_matches_statsmodels_and_gives_odds_ratios(pbc):
    imputations = gf.impute(pbc[["dead_4y", "age", "ascites", "chol"]], 5)
    ours = imputations.analyse("dead_4y ~ ascites + age + log(chol)", reimpute=False).summary()
    fits = [
        smf.logit("dead_4y ~ ascites + age + np.log(chol)", f).fit(disp=False) for f in imputations
    ]
    assert ours.to_numpy() == pytest.approx(gf.pool(fits).summary().to_numpy(), rel=1e-3, abs=1e-6)
    assert ours.odds_ratio_upper.equals(np.exp(ours.upper))


def test_a_fitted_model_shows_the_pooled_table(five):
    fitted = gf.Model("y ~ .", missing=gf.MultipleImputation(200, 10)).fit(five)
    theirs = pd.DataFrame(reference("mice_long_run")["five_missing"])
    assert fitted.summary().estimate.tolist() == pytest.approx(fitted.coefficients)
    assert fitted.summary().se.tolist() == pytest.approx(theirs.se, rel=0.06)
    assert fitted.summary().fmi.tolist() == pytest.approx(theirs.fmi, abs=0.08)
    assert "odds_ratio" in repr(fitted)


@pytest.mark.parametrize(
    "options",
    [
        {"missing": "mean"},
        {"missing": "em"},
        {"missing": gf.MultipleImputation(1)},
        {"learner": gf.Logistic("ridge")},
    ],
)
def test_standard_errors_that_would_mislead_are_refused(options, five):
    with pytest.raises(gf.SettingError, match="would mislead"):
        gf.Model("y ~ .", **options).fit(five).summary()


def test_what_cannot_be_pooled_is_refused():
    with pytest.raises(gf.DataError, match="two or more"):
        gf.pool(FITS[:1])
    with pytest.raises(gf.DataError, match="same terms"):
        gf.pool([FITS[0], sm.OLS(FRAMES[0].Ozone, FRAMES[0][["Wind"]]).fit()])
    imputations = gf.impute(gf.example("airquality"), 2, exclude="Ozone")
    with pytest.raises(gf.DataError, match="'Ozone' has gaps that were not imputed"):
        imputations.analyse("Wind ~ Ozone")
    with pytest.raises(gf.DataError, match="repeats other terms"):
        imputations.analyse("Wind ~ Temp + I(2 * Temp)")
