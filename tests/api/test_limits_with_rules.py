"""Detection limits, rules and clusters, used together."""

import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.data.expressions import Expression
from gapfit.data.limits import is_censored
from gapfit.data.schema import Column

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")
BMI = {"bmi": "wgt / hgt^2"}


def cohort(n=600, sites=12):
    rng = np.random.default_rng(0)
    hgt, bmi, age = rng.normal(1.7, 0.09, n), rng.normal(28, 4.5, n), rng.uniform(20, 110, n)
    y = bmi + 0.1 * age + rng.normal(0, 4, n)
    columns = {"hgt": hgt, "wgt": bmi * hgt**2, "bmi": bmi, "age": age, "y": y}
    return pd.DataFrame({"site": np.arange(n) % sites + 1, **columns})


def censored(data, name, limit):
    return data.assign(**{name: data[name].astype(object).mask(data[name] > limit, f">{limit}")})


def with_gaps(data, name="age"):
    return data.assign(**{name: data[name].mask(data.index % 7 < 2)})


def fit(formula, data, **rules):
    return gf.Model(formula, missing=gf.MultipleImputation(m=2, **rules)).fit(data)


def test_a_new_patients_limit_overrules_bounds_that_it_defies():
    fitted = fit("y ~ age", cohort(), bounds={"age": (18, 75)})
    ages = ["70", ">70", "75", "100", ">100"]
    predictions = fitted.predict(pd.DataFrame({"age": ages}))
    assert (np.diff(predictions) > 0).all()


def test_sources_are_drawn_given_a_derived_limit():
    full = cohort(2000).drop(columns="site")
    data = with_gaps(censored(full, "bmi", 30), "wgt")
    imputations = gf.impute(data, 1, 3, derived=BMI, jobs=1)
    completed, drawn = imputations[0], (full.bmi > 30) & data.wgt.isna()
    np.testing.assert_allclose(completed.bmi, completed.wgt / completed.hgt**2)
    assert (completed.bmi[drawn] > 30).all()
    assert completed.bmi[drawn].mean() == pytest.approx(full.bmi[drawn].mean(), abs=0.6)
    assert "derived-differs" not in {notice.code for notice in imputations.notices}


def test_a_new_patients_derived_limit_is_kept():
    fitted = fit("y ~ bmi", cohort(), derived=BMI)
    patients = {"hgt": 1.7, "wgt": [60, 60, 100, 100, None], "bmi": [">30", 30, ">30", None, ">30"]}
    found = fitted.predict(pd.DataFrame(patients), details=True)
    predictions = found.iloc[:, 0]
    assert predictions[0] == pytest.approx(predictions[1])
    assert predictions[2] == predictions[3]
    assert predictions[4] > predictions[1] + 2  # the mean above 30 is near 33
    assert found.warning.str.contains("over 1%").tolist() == [True, True, False, False, False]


def test_a_source_is_not_solved_past_its_limit():
    fitted = fit("y ~ wgt", cohort(), derived=BMI)
    found = fitted.predict(pd.DataFrame({"hgt": 1.7, "wgt": [">100", 100], "bmi": 25}))
    assert found[0] == pytest.approx(found[1])


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("x > 10", [0, 0, 1, np.nan, 1]),
        ("4 > x", [1, np.nan, 0, np.nan, 0]),
        ("x >= 4", [0, np.nan, 1, np.nan, 1]),
        ("x == 4", [0, np.nan, 0, np.nan, 0]),
        ("x != 50", [1, 1, np.nan, np.nan, 1]),
        ("x > -1", [np.nan, np.nan, 1, np.nan, 1]),
        ("x * 10 > 10", [np.nan, np.nan, np.nan, np.nan, 1]),
    ],
)
def test_a_limit_settles_what_it_can(condition, expected):
    column = Column("x", "continuous")
    values = column.encode(pd.Series(["<4", "<=4", ">40", None, "20"]))
    np.testing.assert_array_equal(Expression(condition, [column])(lambda _: values), expected)
    assert not is_censored(Expression("2 * x", [column])(lambda _: values)).any()


def test_a_limit_settles_whether_a_column_applies():
    data = cohort()
    data["wgt"] = data.wgt.where(data.age < 60)
    fitted = gf.Model("y ~ age + wgt", only_if={"wgt": "age < 60"}).fit(data)
    found = fitted.predict(pd.DataFrame({"age": [">80", "<40"], "wgt": None}), details=True)
    assert found.missing.tolist() == ["", "wgt"]


@pytest.mark.parametrize(("sites", "as_text"), [(12, False), (150, False), (150, True)])
def test_conditions_can_name_the_clusters(sites, as_text):
    data = with_gaps(cohort(sites=sites))[["site", "age", "y"]]
    here, where = data.site == 8, "site == 8"
    if as_text:
        data, where = data.assign(site="s" + data.site.astype(str)), "site == 's8'"
    mine = here & data.age.isna()
    assert mine.any()

    def impute(**settings):
        return gf.impute(data, 2, 2, cluster="site", jobs=1, **settings)

    pd.testing.assert_frame_equal(impute(ignore=where)[0], impute(ignore=here)[0])
    shifted = impute(delta=gf.Delta("age", 5, where=where))
    np.testing.assert_allclose(shifted[0].age - impute()[0].age, 5 * mine, atol=1e-9)
    ruled = impute(only_if={"age": where.replace("==", "!=")})
    assert ruled[0].age.isna().equals(mine)
    assert shifted.predictors == ruled.predictors == {"age": ["y"]}


def test_conditions_name_the_clusters_within_groups_and_in_tipping_points():
    data = with_gaps(cohort())[["site", "age", "y"]]
    data["arm"] = np.where(data.site > 6, "a", "b")
    imputations = gf.impute(data, 2, 2, cluster="site", by="arm", only_if={"age": "site > 2"})
    assert imputations[0].age.isna().equals(data.age.isna() & (data.site <= 2))
    table = imputations.tipping_point("age ~ arm", "arm=b", "age", [0, 50], where="site == 4")
    assert table.estimate[50] > table.estimate[0] + 2


@pytest.mark.parametrize("setting", [{"ignore": "hgt > 2"}, {"derived": BMI}])
def test_an_excluded_column_is_said_to_be_so(setting):
    with pytest.raises(gf.DataError, match="'hgt' is excluded; to use it, take it out of exclude="):
        gf.impute(with_gaps(cohort()), exclude=["hgt"], **setting)


def test_a_group_with_limits_alone_is_named():
    data = censored(cohort(), "age", 90)
    data.loc[data.site == 1, "age"] = ">90"
    with pytest.raises(gf.DataError, match=r"site = 1.*limits alone.*in place of by=") as caught:
        gf.impute(data, 1, 1, by="site")
    assert "ignore=" not in str(caught.value)


def test_a_censored_value_is_no_gap_in_a_pattern():
    data = cohort()
    evaluation = gf.evaluate(fit("y ~ age", data), censored(data, "age", 90), jobs=1)
    assert evaluation.by_pattern().rows.to_dict() == {"complete": len(data)}


def test_an_evaluation_uses_the_models_own_clusters(tmp_path):
    data = cohort()
    gf.Model("y ~ age", cluster="site").fit(data).save(tmp_path / "model.json")
    fitted = gf.load(tmp_path / "model.json")
    assert gf.evaluate(fitted, data, jobs=1).clusters == 12
    assert gf.evaluate(fitted, data, cluster=False, jobs=1).clusters is None
    assert gf.evaluate(fitted, data.drop(columns="site"), jobs=1).clusters is None
    assert gf.evaluate(fitted, data.assign(site=1), jobs=1).clusters is None
    with pytest.raises(gf.DataError, match=r"missing in row 1; .*cluster=False"):
        gf.evaluate(fitted, with_gaps(data, "site"))


def test_a_model_takes_none_for_no_rules():
    assert gf.Model("y ~ age", only_if=None) == gf.Model("y ~ age")


def test_a_completed_count_is_not_taken_for_a_code():
    rng = np.random.default_rng(0)
    visits = np.concatenate([rng.integers(0, 4, 200), [4, 9], np.full(20, np.nan)])
    data = pd.DataFrame({"visits": visits, "y": rng.normal(size=visits.size)})

    def nines(x_observed, y_observed, x_missing, rng):
        return np.full(len(x_missing), 9.0)

    imputations = gf.impute(data, 2, 1, methods={"visits": nines}, jobs=1)
    pooled = imputations.analyse("y ~ visits", reimpute=False)
    slope = np.polyfit(imputations[0].visits, data.y, 1)[0]
    assert pooled.summary().estimate["visits"] == pytest.approx(slope)


def test_a_strategy_takes_none_for_no_rules():
    assert gf.MultipleImputation(bounds=None, only_if=None, derived=None) == gf.MultipleImputation()


def test_naming_the_clusters_is_no_reason_to_impute_again():
    data = with_gaps(cohort())[["site", "age", "y"]]
    imputations = gf.impute(data, 2, 1, cluster="site", ignore="site == 8", jobs=1)
    assert "imputed-again" not in {notice.code for notice in imputations.analyse("y ~ age").notices}


def test_a_derived_limit_in_ignored_rows_alone_follows_its_formula():
    full = cohort().drop(columns="site")
    data = with_gaps(censored(full, "bmi", 36), "wgt")
    completed = gf.impute(data, 1, 2, derived=BMI, ignore=full.bmi > 36, jobs=1)[0]
    np.testing.assert_allclose(completed.bmi, completed.wgt / completed.hgt**2)
