import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import gapfit as gf
from studies.designs import pure_noise


@pytest.mark.parametrize("strength", [1, 20, 60])
def test_the_lasso_matches_statsmodels(strength, five_complete):
    x = five_complete.drop(columns="y")
    data = ((x - x.mean()) / x.std(ddof=0)).assign(y=five_complete.y)
    theirs = sm.Logit(data.y, sm.add_constant(data[x.columns])).fit_regularized(
        alpha=[0] + [strength] * 5, acc=1e-12, disp=0
    )
    ours = gf.Model("y ~ .", learner=gf.Logistic("lasso", strength)).fit(data).coefficients
    assert ours.tolist() == pytest.approx(theirs.params.tolist(), abs=1e-5)
    assert (ours == 0).tolist() == (theirs.params == 0).tolist()


def test_backward_elimination_matches_wald_tests_by_hand(pbc):
    terms = ["age", "sex", "edema", "bili", "albumin", "days"]
    data = pbc.assign(days=np.random.default_rng(0).random(len(pbc)))
    ours = gf.Model(f"dead_4y ~ {' + '.join(terms)}", learner=gf.Backward(0.05)).fit(data)
    while True:
        fit = smf.logit(f"dead_4y ~ {' + '.join(terms)}", data).fit(disp=0)
        p = fit.wald_test_terms(scalar=True).table.pvalue.drop("Intercept")
        if p.max() <= 0.05:
            break
        terms.remove(p.idxmax())
    assert 1 < len(terms) < 6
    assert ours.predict(data).tolist() == pytest.approx(fit.predict(data).tolist(), abs=1e-6)
    with pytest.raises(gf.SettingError, match="would mislead"):
        ours.summary()


def test_margins_and_kept_columns_stay():
    rng = np.random.default_rng(0)
    data = pure_noise(2000, 5, 0, rng)
    data["y"] = data.X0 * data.X1 + data.X2**2 + rng.logistic(size=2000) > 1
    learner = gf.Backward(1e-4, keep=["x4"])
    fitted = gf.Model("y ~ X0 * X1 + X2 + X2^2 + X3 + X4", learner=learner).fit(data)
    assert fitted.coefficients[fitted.coefficients == 0].index.tolist() == ["X3"]
    with pytest.raises(gf.DataError, match="no column 'X9'"):
        gf.Model("y ~ .", learner=gf.Backward(keep="X9")).fit(data)


@pytest.mark.parametrize("learner", [gf.Backward(), gf.Logistic("lasso")], ids=repr)
def test_selection_is_repeated_in_every_resample(learner, five):
    model = gf.Model("y ~ .", missing=gf.MultipleImputation(5), learner=learner)
    selection = gf.validate(model, five, resamples=30).selection()
    assert selection.kept[:4].all()
    assert selection.share[["X1", "X2", "X4"]].min() > 0.95
    assert 0 < selection.share["X5"] < 1


def test_selection_does_not_make_noise_look_useful():
    model = gf.Model("y ~ .", missing=gf.MultipleImputation(3), learner=gf.Backward())
    results = [
        gf.validate(model, pure_noise(200, 12, 2, np.random.default_rng(seed)), resamples=5)
        for seed in range(15)
    ]
    c = np.mean([result.summary().loc["C", ["apparent", "corrected"]] for result in results], 0)
    assert c[0] > 0.57
    assert 0.46 < c[1] < 0.54
