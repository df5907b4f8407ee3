import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import gapfit as gf


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.lognormal(0, 0.5, 300) for name in ("x", "z", "w")})
    frame["g"] = rng.choice(list("abc"), 300)
    return frame.assign(y=0.3 * np.log(frame.x) ** 2 + frame.z + rng.normal(size=300))


def pooled_by(way, formula, data, folder):
    if way == "analyse":
        return gf.impute(data, 2).analyse(formula)
    fitted = gf.Model(formula, missing="complete-case").fit(data)
    if way == "loaded":
        fitted.save(folder / "model.json")
        fitted = gf.load(folder / "model.json")
    return fitted.pooled


@pytest.mark.parametrize("way", ["analyse", "fitted", "loaded"])
@pytest.mark.parametrize(
    ("name", "without"),
    [
        ("x", "z + g"),
        ("g", "x + I(x**2) + np.log(x) + z"),
        ("g:x", "x + I(x**2) + np.log(x) + z + g"),
        ("x^2", "x * g + np.log(x) * g + z"),
        ("log(x):g", "x * g + I(x**2) + np.log(x) + z"),
    ],
)
def test_a_name_is_tested_as_the_f_test_of_all_its_terms(way, name, without, data, tmp_path):
    pooled = pooled_by(way, "y ~ x * g + x^2 + log(x) * g + z", data, tmp_path)
    full = smf.ols("y ~ x * g + I(x**2) + np.log(x) * g + z", data).fit()
    statistic, p, df = full.compare_f_test(smf.ols(f"y ~ {without}", data).fit())
    assert pooled.wald(name)[["F", "p", "df1"]].tolist() == pytest.approx([statistic, p, df])


@pytest.mark.parametrize("way", ["analyse", "fitted", "loaded"])
def test_an_interaction_with_a_spline_is_tested_whole(way, data, tmp_path):
    pooled = pooled_by(way, "y ~ rcs(x, 4) * z + w", data, tmp_path)
    assert pooled.wald("x:z").equals(pooled.wald(["x:z", "x':z", "x'':z"]))
    assert [pooled.wald(name).df1 for name in ("x:z", "z:x", "rcs(x)", "z")] == [3, 3, 6, 4]
    with pytest.raises(gf.SettingError, match="No term is called 'x:w'"):
        pooled.wald("x:w")


@pytest.mark.parametrize("name", ["x:w", "x=1", "x'", "g=b", "log(z)", "a: b"])
def test_an_odd_name_is_only_that_column(name, data, tmp_path):
    formula = "y ~ rcs(x, 3) + g + log(z) + `{0}` + `{0}`:g"
    plain = pooled_by("analyse", formula.format("w"), data, tmp_path)
    odd = pooled_by("loaded", formula.format(name), data.rename(columns={"w": name}), tmp_path)
    assert len(set(odd.terms)) == len(odd.terms)
    for ours, theirs in [(name, "w"), (f"{name}:g", "w:g"), ("x", "x"), ("g", "g"), ("z", "z")]:
        assert odd.wald(ours).tolist() == pytest.approx(plain.wald(theirs).tolist())


def test_a_column_named_like_an_interaction_is_kept_apart(data, tmp_path):
    renamed = data.rename(columns={"z": "x:w"})
    pooled = pooled_by("analyse", "y ~ x * w + `x:w`", renamed, tmp_path)
    with pytest.raises(gf.SettingError, match="backticks"):
        pooled.wald("x:w")
    assert pooled.wald("`x:w`").p < 1e-10 < pooled.wald("`x`:`w`").p
    model = gf.Model("y ~ x * w + `x:w`", learner=gf.Backward(1e-6), missing="complete-case")
    kept = gf.validate(model, renamed, resamples=5).selection().kept
    assert kept[["`x:w`", "x:w"]].tolist() == [True, False]


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
def test_statsmodels_terms_know_their_columns(engine, data, monkeypatch):
    from statsmodels.formula import options

    monkeypatch.setattr(options, "formula_engine", engine)
    renamed = data.rename(columns={"w": "x:w"})
    fit = smf.ols("y ~ np.log(x) * C(g) + I(x**2) + I(x * z) + Q('x:w')", renamed).fit()
    pooled = gf.pool([fit, fit])
    assert [pooled.wald(name).df1 for name in ("x", "g", "x:g", "z", "x:w")] == [5, 4, 2, 1, 1]
    by_name = gf.pool([fit.params] * 2, [fit.cov_params()] * 2, df=fit.df_resid)
    assert by_name.wald("x").equals(pooled.wald("x"))
