"""`impute(analysis=)`, `by=`, and `analyse` imputing again, each against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import gapfit as gf

ROWS = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def blanked(data, rng, *columns, share=0.4):
    return data.assign(**{c: data[c].mask(rng.random(len(data)) < share) for c in columns})


def curved(rng):
    z, noise = rng.normal(size=(2, ROWS))
    x = 0.5 * z + noise
    return pd.DataFrame({"x": x, "z": z, "y": x**2 + z + rng.normal(size=ROWS)})


def estimate(imputations, formula, term, **settings):
    return imputations.analyse(formula, **settings).summary().estimate[term]


def codes(result):
    return {notice.code for notice in result.notices}


def test_a_formula_that_the_imputations_do_not_suit_is_imputed_for(rng):
    imputations = gf.impute(blanked(curved(rng), rng, "x"), 3, 4)
    before, formula = imputations[0], "y ~ x + I(x^2) + z"
    pooled = imputations.analyse(formula)
    assert pooled.summary().estimate["I(x^2)"] == pytest.approx(1, abs=0.04)
    assert "imputed-again" in codes(pooled)
    assert imputations[0].equals(before)
    assert estimate(imputations, formula, "I(x^2)", reimpute=False) < 0.7
    assert "imputed-again" not in codes(imputations.analyse("y ~ x + z"))


def test_tables_for_an_analysis_serve_it_and_its_parts_in_any_software(rng):
    formula = "y ~ x + I(x^2) + z"
    imputations = gf.impute(blanked(curved(rng), rng, "x", "z"), 3, 5, analysis=formula)
    frame = imputations[0]
    assert np.polyfit(frame.x, frame.y - frame.z, 2)[0] == pytest.approx(1, abs=0.05)
    assert "imputed-again" not in codes(imputations.analyse(formula))
    assert "imputed-again" not in codes(imputations.analyse("y ~ I(x^2) + x"))
    assert "imputed-again" in codes(imputations.analyse("y ~ x * z"))


@pytest.mark.parametrize("settings", [{"exclude": ["y"]}, {"predictors": {"x": ["z"]}}])
def test_an_outcome_that_was_left_out_is_brought_back(rng, settings):
    x, z = rng.normal(size=(2, ROWS))
    data = pd.DataFrame({"x": x, "z": z, "y": 1.5 * x + rng.normal(size=ROWS)})
    imputations = gf.impute(blanked(data, rng, "x"), 3, 2, **settings)
    assert estimate(imputations, "y ~ x", "x") == pytest.approx(1.5, abs=0.06)


def test_a_hazard_is_imputed_for_whatever_the_shape_of_the_times(rng):
    x = rng.normal(size=ROWS)
    event, end = (rng.exponential(size=ROWS) / np.exp(x)) ** 2.5, np.exp(rng.normal(2, 2, ROWS))
    data = pd.DataFrame({"x": x, "t": np.minimum(event, end), "e": 1 + (event <= end)})
    formula = "Surv(t, e == 2) ~ x"
    best = estimate(gf.impute(data, 2), formula, "x")
    imputations = gf.impute(blanked(data, rng, "x", share=0.5), 5, 3)
    assert estimate(imputations, formula, "x") == pytest.approx(best, abs=0.05)
    assert "imputed-again" in codes(imputations.analyse(formula))


@pytest.mark.parametrize("shape", [np.inf, 1.5])
def test_a_rate_is_imputed_for_even_if_counts_are_overdispersed(rng, shape):
    x, log_t = rng.normal(size=(2, ROWS))
    frailty = rng.gamma(shape, 1 / shape, ROWS) if np.isfinite(shape) else 1
    y = rng.poisson(frailty * np.exp(1 + 0.5 * log_t + 0.7 * x))
    data = gf.read(pd.DataFrame({"x": x, "t": np.exp(0.5 * log_t), "y": y}), na={"y": []})
    formula = "y ~ x + offset(log(t))"
    imputations = gf.impute(blanked(data, rng, "x"), 3, 5, analysis=formula, family="poisson")
    best = estimate(gf.impute(data, 2), formula, "x", family="poisson")
    assert estimate(imputations, formula, "x") == pytest.approx(best, abs=0.03)


@pytest.mark.parametrize("stands_for", ["x", "y"])
def test_a_column_outside_the_formula_informs_without_bias(rng, stands_for):
    full = curved(rng)
    full["proxy"] = full[stands_for] + 0.2 * rng.normal(size=ROWS)
    data, formula = blanked(full, rng, "x"), "y ~ x + I(x^2) + z"
    imputations = gf.impute(data, 3, 5, analysis=formula)
    assert estimate(imputations, formula, "I(x^2)") == pytest.approx(1, abs=0.04)
    error = (imputations[0].x - full.x)[data.x.isna()].std()
    assert (error < 0.35) == (stands_for == "x")


def test_gaps_in_the_outcome_keep_the_curve_too(rng):
    formula = "y ~ x + I(x^2) + z"
    imputations = gf.impute(blanked(curved(rng), rng, "x", "y", share=0.3), 3, 5, analysis=formula)
    assert estimate(imputations, formula, "I(x^2)") == pytest.approx(1, abs=0.05)


def test_a_derived_square_is_a_curve(rng):
    imputations = gf.impute(blanked(curved(rng), rng, "x"), 3, 5, derived={"square": "x^2"})
    assert estimate(imputations, "y ~ x + square + z", "square") == pytest.approx(1, abs=0.04)


def test_ignored_rows_keep_the_curve_and_inform_nothing(rng):
    data, formula = blanked(curved(rng), rng, "x"), "y ~ x + I(x^2) + z"
    ignored = np.arange(ROWS) >= ROWS // 2
    frame = gf.impute(data, 1, 5, analysis=formula, ignore=ignored)[0]
    theirs = frame[ignored]
    assert np.polyfit(theirs.x, theirs.y - theirs.z, 2)[0] == pytest.approx(1, abs=0.06)
    changed = data.assign(y=data.y.mask(ignored, -data.y))
    again = gf.impute(changed, 1, 5, analysis=formula, ignore=ignored)[0]
    assert again[~ignored].equals(frame[~ignored])


@pytest.mark.parametrize("levels", [2, 3, 8])
def test_a_category_keeps_its_interaction(rng, levels):
    z, code = rng.normal(size=ROWS), rng.integers(levels, size=ROWS)
    y = rng.binomial(1, expit(z * np.where(code == 1, 1.5, -0.5)))
    data, formula = pd.DataFrame({"g": code, "z": z, "y": y}), "y ~ C(g) * z"
    best = gf.impute(data, 2).analyse(formula).summary().estimate
    term = next(name for name in best.index if name.endswith("=1:z"))
    found = estimate(gf.impute(blanked(data, rng, "g"), 4, 5), formula, term)
    assert found == pytest.approx(best[term], rel=0.15)


def arms(rng):
    x, is_drug = rng.normal(size=ROWS), rng.random(ROWS) < 0.5
    y = np.where(is_drug, x, -x) + rng.normal(size=ROWS)
    return pd.DataFrame({"arm": np.where(is_drug, "drug", "placebo"), "x": x, "y": y})


def test_groups_are_imputed_apart(rng):
    data = blanked(arms(rng), rng, "x")
    imputations = gf.impute(data, 2, 3, by="arm")
    slopes = [np.polyfit(part.x, part.y, 1)[0] for _, part in imputations[0].groupby("arm")]
    assert slopes == pytest.approx([1, -1], abs=0.1)
    assert imputations.summary().gaps["x"] == data.x.isna().sum()
    assert imputations[1].x[data.x.notna()].equals(data.x.dropna())


def test_a_column_may_apply_to_one_group_only(rng):
    data = arms(rng).assign(dose=lambda d: (10 + d.x).where(d.arm == "drug"))
    data = blanked(data, rng, "dose", share=0.2)
    frame = gf.impute(data, 1, 2, by="arm", only_if={"dose": "arm == 'drug'"})[0]
    assert frame.dose.isna().equals(frame.arm == "placebo")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.assign(arm=d.arm.mask(d.index == 4)), "'arm' is blank in row 5"),
        (lambda d: d.assign(arm=d.arm.mask(d.x.isna().cumsum() == 1, "odd")), "Fewer than 10 rows"),
        (lambda d: d.assign(x=d.x.mask((d.arm == "drug") | (d.index < 99))), "Where arm = drug"),
    ],
)
def test_groups_that_cannot_be_imputed_apart_are_refused(rng, change, message):
    with pytest.raises(gf.DataError, match=message):
        gf.impute(change(blanked(arms(rng), rng, "x")), 2, 1, by="arm")


def test_a_group_outside_the_formula_is_no_evidence_within_itself(rng):
    data = blanked(curved(rng), rng, "x").assign(arm=np.arange(ROWS) % 2)
    imputations = gf.impute(data, 2, 3, by="arm")
    assert estimate(imputations, "y ~ x + I(x^2) + z", "I(x^2)") == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("family", ["poisson", "linear"])
def test_outcomes_past_every_donor_follow_the_regression(rng, family):
    x, log_t = rng.normal(size=(2, ROWS))
    data = pd.DataFrame({"x": x, "t": np.exp(log_t), "y": rng.poisson(np.exp(log_t + 0.6 * x))})
    formula = "y ~ x + offset(log(t))"
    if family == "linear":
        data, formula = data.assign(y=np.exp(0.6 * x + 0.3 * log_t)).drop(columns="t"), "log(y) ~ x"
    data = gf.read(data.assign(y=data.y.mask(rng.random(ROWS) < expit(1.2 * x))), na={"y": []})
    imputations = gf.impute(data, 8, 4, analysis=formula, family=family)
    assert estimate(imputations, formula, "x") == pytest.approx(0.6, abs=0.04)


def test_a_slope_between_predictors_may_differ_by_group(rng):
    z, noise, errors = rng.normal(size=(3, ROWS))
    g = rng.integers(2, size=ROWS)
    x = g * z + 0.6 * noise
    data = pd.DataFrame({"x": x, "z": z, "g": g, "y": 0.5 * x + 0.5 * x * g + z + errors})
    imputations = gf.impute(blanked(data, rng, "x", share=0.5), 4, 5, analysis="y ~ x * g + z")
    assert estimate(imputations, "y ~ x * g + z", "x:g") == pytest.approx(0.5, abs=0.11)


def test_a_spread_may_differ_by_group(rng):
    g = rng.integers(2, size=ROWS)
    x = (1 + 2 * g) * rng.normal(size=ROWS)
    data = pd.DataFrame({"x": x, "g": g, "y": 0.3 * x**2 + g + rng.normal(size=ROWS)})
    frame = gf.impute(gappy := blanked(data, rng, "x"), 1, 5, analysis="y ~ I(x^2) + g")[0]
    assert frame.x[gappy.x.isna() & (g == 0)].std() == pytest.approx(1, abs=0.1)


def test_a_square_is_kept_far_from_zero(rng):
    u = rng.normal(size=600)
    data = pd.DataFrame({"u": u, "y": rng.binomial(1, expit(u * u - 1))})
    data, formula = blanked(data, rng, "u"), "y ~ u + I(u^2)"
    near, far = (
        estimate(gf.impute(data.assign(u=data.u + origin), 10, 5), formula, "I(u^2)")
        for origin in (0, 400)
    )
    assert far == pytest.approx(near, rel=0.1)


def test_an_outcome_that_is_nearly_determined_stays_so(rng):
    data = curved(rng).assign(y=lambda d: d.x + d.x**2 + d.z + 0.1 * rng.normal(size=ROWS))
    frame = gf.impute(blanked(data, rng, "x", share=0.6), 1, analysis="y ~ x + I(x^2) + z")[0]
    assert (frame.y - frame.x - frame.x**2 - frame.z).std() < 0.12
