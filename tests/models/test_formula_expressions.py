"""Expressions of several columns, comparisons, reference levels, offsets and Surv conditions."""

import json
import pickle

import msgspec
import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import gapfit as gf
from gapfit.data.schema import Column
from gapfit.models.file import terms as stored
from tests.support import reference

IN_R = reference("formula_fits")
RICH = (
    "dead_4y ~ I(copper / chol^2) + I(chol > 300 & sex == 'f') + pmin(platelet, 300)"
    " + C(stage, ref=3) + offset(log(bili))"
)
STRATEGIES = [
    *("multiple", "stacked", "em", "pattern", "available-case"),
    *("complete-case", "mean", "indicator", "regression"),
]


@pytest.fixture
def data():
    pbc = gf.example("pbc")
    pbc["status"] = np.where(pbc.died == 1, 2, pbc.id % 5 == 0)
    return pbc[["days", "status", "dead_4y", "age", "sex", "bili", "albumin", "stage"]].dropna()


def reopened(fitted, folder):
    fitted.save(folder / "model.json")
    return gf.load(folder / "model.json")


@pytest.mark.parametrize("formula", IN_R)
def test_estimates_and_errors_match_glm_lm_and_coxph(formula, data, tmp_path):
    family = "linear" if formula.startswith("days ~") else None  # or it might be a count
    learner = gf.Linear() if family else None
    horizon = 1000 if "Surv" in formula else None
    fitted = gf.Model(formula, learner=learner, horizon=horizon).fit(data)
    loaded = reopened(fitted, tmp_path)
    analysed = gf.impute(data, m=2).analyse(formula, family=family)
    for result in (fitted, loaded, analysed):
        table = result.summary()
        assert table.iloc[:, 0].tolist() == pytest.approx(IN_R[formula]["estimate"], rel=1e-6)
        assert table.iloc[:, 1].tolist() == pytest.approx(IN_R[formula]["se"], rel=1e-5)
    assert loaded.predict(data).equals(fitted.predict(data))


@pytest.mark.filterwarnings("ignore:.*incomplete")
@pytest.mark.parametrize("missing", STRATEGIES)
def test_every_strategy_serves_gaps_and_is_stored(missing, pbc, tmp_path):
    fitted = gf.Model(RICH, missing=missing).fit(pbc)
    risks = fitted.predict(pbc)
    complete = pbc[["copper", "chol", "platelet", "stage"]].notna().all(axis=1)
    assert risks.notna().equals(complete | (missing != "complete-case"))
    assert pickle.loads(pickle.dumps(fitted)).predict(pbc).equals(risks)
    fitted.save(tmp_path / "model.json", min_cell=1, allow_patient_rows=True)
    loaded = gf.load(tmp_path / "model.json")
    assert loaded.predict(pbc).tolist() == pytest.approx(risks.tolist(), nan_ok=True)


def test_a_submodel_drops_an_expression_that_lacks_any_column(pbc):
    fitted = gf.Model("dead_4y ~ age + I(bili / chol)", missing="available-case").fit(pbc)
    lacking = pbc[pbc.chol.isna()]
    expected = gf.Model("dead_4y ~ age").fit(pbc).predict(lacking)
    assert fitted.predict(lacking).tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("missing", ["multiple", "em", "regression"])
def test_draws_keep_every_column_where_the_expression_is_defined(missing, pbc):
    fitted = gf.Model("dead_4y ~ log(bili / (copper - 3.5))", missing=missing).fit(pbc)
    assert fitted.predict(pbc, details=True)[["risk", "lower"]].notna().all().all()


def test_an_undefined_ratio_names_its_cells(pbc):
    fitted = gf.Model("dead_4y ~ I(bili / (albumin - 1))").fit(pbc)
    with pytest.raises(gf.DataError, match=r"'bili' holds 2.* and column 'albumin' holds 1"):
        fitted.predict({"bili": 2, "albumin": 1})


def test_coefficients_are_named_by_level(data):
    fitted = gf.Model('dead_4y ~ C(sex, ref="m") + C(stage, ref=3) + I(age > 50)').fit(data)
    names = ["sex=f", "stage=1", "stage=2", "stage=4", "I(age > 50)=True"]
    assert fitted.coefficients.index.tolist()[1:] == names


def test_an_estimator_sees_true_levels_whatever_the_reference(data):
    only_four = make_column_transformer(
        (OneHotEncoder(categories=[[4]], handle_unknown="ignore"), ["stage"])
    )
    learner = make_pipeline(only_four, LogisticRegression(C=1e9, tol=1e-10))
    risks = gf.Model("dead_4y ~ C(stage, ref=4)", learner=learner).fit(data).predict(data)
    expected = data.dead_4y.groupby(data.stage == 4).transform("mean")
    assert risks.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_odd_levels_and_names_are_not_taken_for_syntax(data):
    data = data.assign(band=np.where(data.age > 50, "(50, 99] & _0", "young!"))
    data = data.assign(**{"or": data.bili, "in": data.sex == "f"})
    odd = gf.Model("dead_4y ~ I(band == '(50, 99] & _0') + or + I(or > 2 or !`in`) + in").fit(data)
    usual = gf.Model("dead_4y ~ I(age > 50) + bili + I(bili > 2 | sex == 'm') + I(sex == 'f')")
    assert odd.coefficients.tolist() == pytest.approx(usual.fit(data).coefficients.tolist())


def test_a_wald_test_of_a_column_takes_every_expression_of_it(data):
    pooled = gf.Model("dead_4y ~ age + I(bili / albumin) + I(albumin > 3)").fit(data).pooled
    both = pooled.wald(["I(bili / albumin)", "I(albumin > 3)"])
    assert both.df1 == 2
    assert pooled.wald("albumin").equals(both)
    assert pooled.wald("bili").equals(pooled.wald("I(bili / albumin)"))


def test_backward_keeps_offsets_and_expressions_of_kept_columns(data):
    data = data.assign(noise=np.random.default_rng(1).uniform(1, 2, len(data)))
    formula = "dead_4y ~ I(noise / age) + I(noise > 1.5) + albumin + offset(log(bili))"
    fitted = gf.Model(formula, learner=gf.Backward(p=1e-9, keep=["age"])).fit(data)
    expected = gf.Model("dead_4y ~ I(noise / age) + offset(log(bili))").fit(data).coefficients
    kept = fitted.coefficients[fitted.coefficients != 0]
    assert kept.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize(
    ("left", "learner"),
    [
        ("dead_4y", gf.Logistic("ridge", strength=1e9)),
        ("dead_4y", gf.Logistic("lasso", strength=1e9)),
        ("albumin", gf.Linear("ridge", strength=1e9)),
        ("Surv(days, status == 2)", gf.Cox("ridge", strength=1e9)),
    ],
)
def test_a_penalty_shrinks_towards_the_offset(left, learner, data):
    horizon = 1000 if "Surv" in left else None
    shrunk = gf.Model(f"{left} ~ age + offset(log(bili))", learner=learner, horizon=horizon)
    alone = gf.Model(f"{left} ~ offset(log(bili))", horizon=horizon).fit(data).predict(data)
    assert alone.nunique() == data.bili.nunique()
    assert shrunk.fit(data).predict(data).tolist() == pytest.approx(alone.tolist(), abs=1e-4)


@pytest.mark.parametrize(
    "terms",
    [
        "I(age > {third})",
        "I(age > {third} & bili > 0)",
        "I(age + 10 * (age > {third}))",
        "age + pmin(age, {third})",
        "pmax(age - {third}, 0)",
        "I(age > {tenth}) + I(age > {twelfth})",
        "I(age > {tenth}) * sex",
    ],
)
def test_a_comparison_that_few_patients_meet_is_not_saved(terms, data, tmp_path):
    oldest = np.sort(data.age)[::-1]
    formula = "albumin ~ " + terms.format(third=oldest[2], tenth=oldest[9], twelfth=oldest[11])
    with pytest.raises(gf.GapfitError, match=r"(?i)fewer than"):
        gf.Model(formula).fit(data).save(tmp_path / "model.json")
    common = "albumin ~ " + terms.format(third=55, tenth=50, twelfth=60)
    gf.Model(common).fit(data).save(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("event", "statuses"),
    [
        ("status == 2", [2]),
        ("status > 0", [1, 2]),
        ("status == 1 | status == 2", [1, 2]),
        ("!(status %in% c(0, 1, 9))", [2]),
        ("`how it ended` == 'status: died'", [2]),
    ],
)
def test_a_condition_on_the_status_is_the_same_as_recoding(event, statuses, data, tmp_path):
    data["how it ended"] = data.status.map({0: "alive", 1: "moved", 2: "status: died"})
    data["event"] = data.status.isin(statuses)
    data = data.astype({"status": float, "event": float})
    data.loc[data.index[:9], ["status", "event", "how it ended"]] = np.nan
    fitted = reopened(gf.Model(f"Surv(days, {event}) ~ bili", horizon=1000).fit(data), tmp_path)
    recoded = gf.Model("Surv(days, event) ~ bili", horizon=1000).fit(data)
    assert fitted.predict(data).tolist() == pytest.approx(recoded.predict(data).tolist())

    def scores(model, cohort, **options):
        return gf.evaluate(model, cohort, **options).summary().to_numpy()

    elsewhere = data[data.status != 1]
    expected = scores(recoded, elsewhere)
    np.testing.assert_allclose(scores(fitted, elsewhere), expected)
    np.testing.assert_allclose(scores(fitted, elsewhere, outcome="Surv(days, event > 0)"), expected)
    functions = {"fit": lambda _: recoded, "predict": lambda model, rows: model.predict(rows)}
    custom = gf.CustomModel(outcome=f"Surv(days, {event})", **functions, horizon=1000)
    same = gf.CustomModel(outcome="Surv(days, event)", **functions, horizon=1000)
    found, wanted = (gf.validate(model, data, resamples=2).summary() for model in (custom, same))
    assert found.equals(wanted)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Surv(days, status == 2 & age > 50) ~ bili", "a condition on one"),
        ("Surv(days, status - 1) ~ bili", "a condition on one"),
        ("Surv(days, status) ~ bili", "which of them is the event"),
        ("Surv(days, status == 2) ~ I(age / days)", "cannot also be a predictor"),
        ("I(bili > 2) ~ age", "one outcome column"),
        ("I(bili / age) ~ sex", "one outcome column"),
        ("dead_4y ~ C(stage, ref=7)", "no level of 'stage'"),
        ("dead_4y ~ C(sex, ref=age)", "needs quotes"),
        ("dead_4y ~ I(sex == 'x')", "no level of 'sex'"),
        ("dead_4y ~ offset(sex)", "needs numbers"),
        ("dead_4y ~ I(1 + 1)", "names no column"),
        ("dead_4y ~ I(age" + " + age" * 120 + ")", "too long"),
        ("dead_4y ~ I(age" + " + age" * 900 + ")", "too long"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_formula_gets_its_cause(formula, message, data):
    with pytest.raises(gf.GapfitError, match=message):
        gf.Model(formula, horizon=1000 if "Surv" in formula else None).fit(data)


def operation(name, *arguments):
    return {"kind": "operation", "name": name, "arguments": arguments}


def nested(depth):
    return operation("abs", nested(depth - 1)) if depth else {"kind": "variable", "index": 0}


@pytest.mark.parametrize(
    "damage",
    [
        {"expression": nested(101)},
        {"expression": operation("+", *[nested(0)] * 2001)},
        {"expression": operation("floor", nested(0))},
        {"expression": operation("log", nested(0), nested(0))},
        {"expression": operation("+")},
        {"expression": {"kind": "variable", "index": 2}},
        {"expression": {"kind": "constant", "value": 1.0}},
        {"expression": operation("+", nested(0), {"kind": "constant", "value": "a"})},
        {"columns": [0, 9]},
        {"first_level": 1},
    ],
)
def test_a_damaged_expression_is_refused(damage, data, tmp_path):
    gf.Model("dead_4y ~ I(bili / age)").fit(data).save(path := tmp_path / "model.json")
    content = json.loads(path.read_text())
    content["terms"][0][0].update(damage)
    path.write_text(json.dumps(content))
    with pytest.raises(gf.DataError, match="damaged"):
        gf.load(path)


@pytest.mark.parametrize("power", [2.0, 0.5, -1.0, 1 / 3])
def test_the_steps_of_version_1_give_the_same_bits(power):
    steps = [["add", 1.0], ["log", 0.0], ["multiply", 0.1], ["power", power], ["exp", 0.0]]
    old = {"column": 0, "label": "x", "steps": steps, "knots": [], "first_level": None}
    stored.from_version_1(content := {"terms": [[old]]})
    record = msgspec.convert(content["terms"][0][0], stored.SavedFactor)
    x = np.random.default_rng(0).lognormal(1, 0.5, size=1000)
    found = stored.read_factor(record, [Column("x", "continuous")]).numbers(x[None])
    assert np.array_equal(found, np.exp((np.log(x + 1.0) * 0.1) ** power))
