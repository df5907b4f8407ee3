"""Models keep the curves and products of incomplete columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import gapfit as gf
from studies.curved_designs import Design
from tests.support import notices

FEW = gf.MultipleImputation(3)
PLAIN = gf.MultipleImputation(3, compatible=False)


def cohorts(design, rows):
    both = design.cohort(np.random.default_rng(1), rows)
    return (gf.read(data, na={"x": []}) for data in both)


@pytest.mark.parametrize(
    "design",
    [
        Design("square", "normal", "binary", "predictors"),
        Design("product", "skewed", "continuous", "outcome"),
        Design("product", "two-humped", "Cox", "outcome"),
        Design("spline", "skewed", "Cox", "predictors"),
    ],
    ids="-".join,
)
def test_coefficients_are_those_of_the_complete_data(design):
    full, data = cohorts(design, 10_000)
    term, horizon = list(design.truth)[-1], 1.0 if design.outcome == "Cox" else None
    best, ours, plain = (
        gf.Model(design.formula, missing=missing, horizon=horizon).fit(rows).coefficients[term]
        for missing, rows in [(FEW, full), (FEW, data), (PLAIN, data)]
    )
    assert ours == pytest.approx(best, rel=0.07)
    assert plain != pytest.approx(best, rel=0.12)


@pytest.mark.parametrize("learner", [gf.Logistic("ridge"), gf.Logistic("lasso"), gf.Backward()])
def test_penalties_and_selection_keep_the_curve(learner):
    design = Design("square", "normal", "binary", "predictors")
    full, data = cohorts(design, 5000)
    model = gf.Model(design.formula, missing=FEW, learner=learner)
    best, ours = (model.fit(rows).coefficients["I(x^2)"] for rows in (full, data))
    assert ours == pytest.approx(best, rel=0.12)


def parabola(errors, rows=6000):
    rng = np.random.default_rng(2)
    z, noise = rng.normal(size=(2, rows))
    x = 0.5 * z + noise
    full = pd.DataFrame({"x": x, "z": z, "y": 0.5 * x + 0.4 * x**2 + 0.5 * z + errors(rng, x)})
    return full, full.assign(x=full.x.mask(rng.random(rows) < 0.4))


@pytest.mark.parametrize(
    "errors",
    [
        lambda rng, x: 1.5 * rng.exponential(size=x.size),
        lambda rng, x: rng.normal(size=x.size) * np.exp(0.4 * x),
        lambda rng, x: 0.5 * rng.normal(size=x.size) + 1.5 * np.abs(x - 0.5),
    ],
    ids=["skewed", "widening", "another curve"],
)
def test_least_squares_needs_no_true_normal_model(errors):
    model = gf.Model("y ~ x + I(x^2) + z", missing=FEW)
    best, ours = (model.fit(rows).coefficients["I(x^2)"] for rows in parabola(errors))
    assert ours == pytest.approx(best, rel=0.05)


def test_a_learner_without_a_likelihood_keeps_the_curve():
    full, data = parabola(lambda rng, x: x**2 + 0.3 * rng.normal(size=x.size), 1500)
    tree = DecisionTreeRegressor(min_samples_leaf=20)
    ours, plain = (
        (
            gf.Model("y ~ x + z", missing=missing, learner=tree).fit(data).predict(full) - full.y
        ).std()
        for missing in (FEW, PLAIN)
    )
    assert ours < 0.85 * plain


def test_a_straight_formula_is_imputed_plainly():
    data = parabola(lambda rng, x: rng.normal(size=x.size), 300)[1]
    ours, plain = (gf.Model("y ~ x + z", missing=each).fit(data) for each in (FEW, PLAIN))
    assert ours.coefficients.equals(plain.coefficients)


def test_chains_that_give_several_imputations_keep_the_variance_between_them():
    design = Design("square", "normal", "binary", "predictors")
    _, data = cohorts(design, 8000)
    reused = gf.Model(design.formula, missing=gf.MultipleImputation(40)).fit(data).summary()
    afresh = gf.impute(data, 40, 5, analysis=design.formula).analyse(design.formula).summary()
    assert reused.se["I(x^2)"] == pytest.approx(afresh.se["I(x^2)"], rel=0.2)
    assert reused.estimate["I(x^2)"] == pytest.approx(afresh.estimate["I(x^2)"], rel=0.03)


def test_a_method_that_cannot_be_compatible_is_named():
    data = parabola(lambda rng, x: rng.normal(size=x.size), 300)[1]
    model = gf.Model("y ~ rcs(x, 3)", missing=gf.MultipleImputation(2, methods={"x": "linear"}))
    assert notices(model.fit(data))["method-not-compatible"].subjects == ("x",)


@pytest.mark.parametrize(("formula", "said"), [("log(chol)", True), ("chol", False)])
def test_the_methods_say_when_imputation_was_compatible(formula, said, tmp_path):
    model = gf.Model(f"dead_4y ~ age + {formula}", missing=FEW)
    gf.validate(model, gf.example("pbc"), method="none").report(tmp_path / "report.html")
    assert ("Bartlett JW" in (tmp_path / "report.html").read_text()) == said


@pytest.mark.parametrize("relation", [lambda z, w: 0.7 * (z * z - 1), lambda z, w: z * w])
def test_a_straight_formula_is_right_where_its_predictors_bend(relation):
    rng = np.random.default_rng(4)
    z, w, noise = rng.normal(size=(3, 20_000))
    x = relation(z, w) + 0.5 * noise
    full = pd.DataFrame({"x": x, "z": z, "w": w, "y": x + z + rng.logistic(size=x.size) > 1})
    data = full.assign(x=full.x.mask(rng.random(x.size) < 1 / (1 + np.exp(-w))))
    best, ours, plain = (
        gf.Model("y ~ x + z + w", missing=missing).fit(rows).coefficients[["x", "z"]]
        for missing, rows in [(FEW, full), (FEW, data), (PLAIN, data)]
    )
    assert (ours / best - 1).abs().max() < 0.05 < 0.08 < (plain / best - 1).abs().max()
