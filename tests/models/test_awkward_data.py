"""Tables as clinics really keep them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gapfit as gf
from tests.support import STRATEGIES, notices, quietly

FORMULA = "dead_4y ~ age + sex + ascites + log(bili) + rcs(chol, 3)"
every_strategy = pytest.mark.parametrize("missing", STRATEGIES)


def risks(data, formula=FORMULA, **options):
    return quietly(gf.Model(formula, **options).fit(data).predict, data).to_numpy()


def same(one, other):
    np.testing.assert_allclose(one, other, atol=1e-7)


@every_strategy
def test_a_nearly_repeated_column_is_named_and_harmless(missing, five):
    noise = 1e-7 * np.random.default_rng(0).standard_normal(800)
    twin = (2 * five.X1 + noise).mask(five.index % 9 == 0)
    model = gf.Model("y ~ .", missing=missing)
    result = gf.validate(model, five.assign(twin=twin), resamples=5)
    assert notices(result)["collinear"].subjects == ("X1 and twin",)
    expected = gf.validate(model, five, resamples=5).summary().loc["C", "corrected"]
    assert result.summary().loc["C", "corrected"] == pytest.approx(expected, abs=0.04)


@every_strategy
def test_constant_and_nearly_empty_columns_are_counted_fallbacks(missing, five):
    rare = np.where(five.index == 3, "rare", np.where(five.X5 > 0, "a", "b"))
    data = five.assign(flat=1.5, word="same", rare=rare).dropna().reset_index(drop=True)
    data.loc[0, "rare"] = "rare"
    if missing != "complete-case":
        data.loc[:1, "scarce"] = [1.0, 2.0]
    result = gf.validate(gf.Model("y ~ .", missing=missing), data, method=".632", resamples=30)
    assert notices(result)["level-rare"].subjects[0] == "rare=rare"
    assert notices(result)["constant"].subjects == ("flat", "word")
    assert notices(result)["term-unused"].resamples == 30
    assert (result.summary()["n"] == 30).all()
    if missing in ("multiple", "stacked"):
        assert 0 < notices(result)["column-empty"].resamples < 30


@every_strategy
def test_no_complete_row_is_refused_by_complete_case_alone(missing, five_complete):
    data = five_complete.copy()
    data.loc[::2, "X1"] = data.loc[1::2, "X2"] = np.nan
    if missing == "complete-case":
        with pytest.raises(gf.DataError, match=r"0 of 800 rows are complete.*missing='multiple'"):
            risks(data, "y ~ .", missing=missing)
    else:
        assert gf.score(data.y, risks(data, "y ~ .", missing=missing))["C"] > 0.7


@every_strategy
def test_one_gap_or_none(missing, five_complete):
    expected = risks(five_complete, "y ~ .")
    same(risks(five_complete, "y ~ .", missing=missing), expected)
    five_complete.loc[0, "X1"] = np.nan
    assert np.abs(risks(five_complete, "y ~ .", missing=missing) - expected)[1:].max() < 0.02


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("note", [f"seen by team {row}" for row in range(800)], "free text"),
        ("patient_id", np.arange(800) * 7919, "identifier"),
        ("visit", pd.date_range("2020", periods=800), "date"),
        ("day", [f"{1 + row % 5}/03/2021" for row in range(800)], "date"),
        ("blank", np.nan, "empty"),
    ],
)
def test_what_is_no_predictor_is_left_out_or_refused(name, values, message, five):
    data = five.assign(**{name: values})
    fitted = gf.Model("y ~ .").fit(data)
    assert notices(fitted)["column-left-out"].subjects == (name,)
    assert fitted.coefficients.equals(gf.Model("y ~ .").fit(five).coefficients)
    with pytest.raises(gf.DataError, match=f"'{name}'.*{message}"):
        gf.Model(f"y ~ X1 + {name}").fit(data)


def test_serial_numbers_are_left_out_but_counts_are_kept(five):
    rows = np.arange(800)
    serials = {"x": rows + 100, "nhs_number": rows * 7919, "nummer": [f"{r:05}" for r in rows]}
    fitted = gf.Model("y ~ .").fit(five.assign(**serials, tumour_number=rows % 5, P=rows % 4))
    assert notices(fitted)["column-left-out"].subjects == tuple(serials)


def test_an_absent_column_is_never_replaced_by_one_that_is_spelt_alike(five):
    data = five.rename(columns={"X4": "Y", "X5": "x1"})
    fitted = gf.Model("y ~ .").fit(data)
    for absent in ("Y", "x1"):
        with pytest.raises(gf.DataError, match=f"no column '{absent}'"):
            fitted.predict(data.drop(columns=absent))
    assert fitted.predict(data.rename(columns={"X2": " x2"})).equals(fitted.predict(data))


@every_strategy
@pytest.mark.parametrize("unit", [1e9, 1e-9])
def test_units_do_not_matter(missing, unit, pbc):
    scaled = pbc.assign(age=pbc.age * unit, chol=pbc.chol * unit, bili=pbc.bili * unit)
    same(risks(scaled, missing=missing), risks(pbc, missing=missing))


@pytest.mark.parametrize(
    "recode",
    [
        lambda column: column.astype("category"),
        lambda column: column.astype("string"),
        lambda column: column.fillna(" "),
        lambda column: column.map({"no": False, "yes": True}),
        lambda column: column.map({"no": False, "yes": True}).astype("boolean"),
        lambda column: column.map({"no": 1, "yes": 2}).astype("Int64"),
        lambda column: column.where(column.index % 3 > 0, column.str.upper() + ". "),
    ],
)
def test_a_category_may_be_stored_in_any_way(recode, pbc):
    same(risks(pbc.assign(ascites=recode(pbc.ascites))), risks(pbc))


def test_spellings_merge_with_a_notice_unless_declared_apart(pbc):
    data = pbc.assign(gene=np.resize(["AA", "Aa", "aa", "AA", "None"], len(pbc)))
    merged = gf.Model("dead_4y ~ gene").fit(data)
    assert merged.columns[0].levels == ("AA", "None")
    assert notices(merged)["levels-merged"].subjects == ("gene",)
    apart = gf.Model("dead_4y ~ gene", types={"gene": ["None", "aa", "Aa", "AA"]}).fit(data)
    same(apart.predict(data), data.groupby("gene").dead_4y.transform("mean"))


def test_ordered_categories_keep_their_order(pbc):
    order = ["none", "untreated", "resistant"]
    data = pbc.assign(edema=pd.Categorical(pbc.edema, order, ordered=True))
    (column,) = gf.Model("dead_4y ~ edema").fit(data).columns
    assert (column.kind, column.levels) == ("ordered", tuple(order))
    with pytest.raises(gf.SettingError, match=r"order of .* is unknown"):
        gf.Model("dead_4y ~ edema", types={"edema": "ordered"}).fit(pbc)


def test_polars_frames_give_the_same_risks(pbc):
    frame = pl.DataFrame({name: [None if v != v else v for v in pbc[name]] for name in pbc})
    same(risks(frame), risks(pbc))


def test_integer_names_and_a_level_that_spells_another_name(five):
    data = five.assign(X2=np.sign(five.X2).clip(0), X21=five.X5).drop(columns="X5")
    expected = risks(data, "y ~ .")
    same(risks(data, "y ~ X1 + C(X2) + X3 + X4 + X21"), expected)
    same(risks(data.set_axis(range(6), axis=1), "`0` ~ ."), expected)


def test_a_repeated_index_comes_back(pbc):
    data = pbc.set_axis(np.arange(len(pbc))[::-1] // 3)
    predicted = gf.Model(FORMULA).fit(data).predict(data)
    assert predicted.index.equals(data.index)
    same(predicted, risks(pbc))


@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_rows_sorted_by_outcome_validate_alike(method, five_complete):
    one, other = (
        gf.validate(gf.Model("y ~ ."), data, method=method).summary().loc[["C", "Slope"]]
        for data in (five_complete, five_complete.sort_values("y"))
    )
    assert (abs(one.corrected - other.corrected) < 4 * np.hypot(one.mc_error, other.mc_error)).all()


@pytest.mark.parametrize(
    ("codes", "event"),
    [
        ((False, True), None),
        (("no", "YES"), None),
        (("FALSE", "true"), None),
        ((2, 1), "1"),
        (("alive", "dead"), "Dead"),
    ],
)
def test_outcome_codes(codes, event, pbc):
    data = pbc.assign(dead_4y=[codes[int(y)] for y in pbc.dead_4y])
    same(risks(data, event=event), risks(pbc))
    if event:
        with pytest.raises(gf.DataError, match="event="):
            risks(data)


@pytest.mark.parametrize(("values", "message"), [([0, 1, 2], "two values"), ([1], "only 1")])
def test_an_outcome_needs_exactly_two_values(values, message, pbc):
    with pytest.raises(gf.DataError, match=message):
        risks(pbc.assign(dead_4y=np.resize(values, len(pbc))))


def test_rows_without_an_outcome_are_removed_and_counted(pbc):
    fitted = gf.Model(FORMULA).fit(gf.example("pbc"))
    assert "73 of 418" in notices(fitted)["no-outcome"].message
    same(fitted.predict(pbc), risks(pbc))


@pytest.mark.parametrize("value", ["5-10", "pending", np.inf, 0])
def test_a_bad_number_is_reported_with_its_row(value):
    data = gf.example("pbc").astype({"bili": object})
    data.loc[300, ["dead_4y", "bili"]] = [1, value]
    with pytest.raises(gf.DataError, match=f"'bili' holds '?{value}'? in row 301"):
        risks(data)


@every_strategy
def test_new_patients_that_development_cannot_speak_for(missing, pbc):
    fitted, patient = gf.Model(FORMULA, missing=missing).fit(pbc), pbc[:1]
    with pytest.raises(gf.DataError, match="'x' in row 1, which is not one of its levels"):
        fitted.predict(patient.assign(sex="x"))
    with pytest.raises(gf.DataError, match="no column 'chol'"):
        fitted.predict(patient.rename(columns={"chol": "chl"}))
    for changed in (patient.assign(age=700), patient.assign(chol=5.2)):
        with pytest.warns(gf.GapfitWarning, match="check the units"):
            fitted.predict(changed)
    if missing != "complete-case":
        ageless = quietly(fitted.predict, patient.assign(age=None))
        assert 0.5 < ageless[0] < 1
        assert notices(ageless)["pattern-not-covered"].subjects == ("age",)
        nothing = quietly(fitted.predict, patient.map(lambda _: None))
        if missing in ("mean", "indicator", "regression"):  # the risk of one typical patient
            assert 0 < nothing[0] < 0.5
        else:
            assert nothing[0] == pytest.approx(pbc.dead_4y.mean(), abs=0.08)
        assert "pattern-not-covered" in notices(nothing)


def test_a_level_that_no_complete_row_has_is_refused(pbc):
    data = pbc.assign(sex=pbc.sex.mask(pbc.chol.isna(), "other"))
    fitted = gf.Model(FORMULA, missing="complete-case").fit(data)
    assert quietly(fitted.predict, data).notna().sum() == 242
    with pytest.raises(gf.DataError, match="never fitted on"):
        fitted.predict(pbc[:1].assign(sex="other"))
