import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import gapfit as gf
from tests.support import notices

AIR = gf.example("airquality")


def typed_table(rows=120):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "float": rng.standard_normal(rows) * 1e9,
            "small": rng.standard_normal(rows).astype("float32"),
            "count": pd.array(rng.poisson(4, rows), "Int64"),
            "flag": pd.array(rng.random(rows) < 0.5, "boolean"),
            "truth": pd.Series(rng.random(rows) < 0.5, dtype=object),
            "text": rng.choice(["Male", "Male", "male ", "Female", "None"], rows),
            "grade": pd.Categorical(
                rng.choice(["I", "II", "X"], rows), ["X", "II", "I", "?"], True
            ),
            "coded": pd.Categorical(rng.choice([10, 20, 30], rows)),
            7: rng.choice([1.0, 2.0], rows),
            "it's a name": rng.integers(0, 50, rows).astype(str),
        }
    )
    return data.mask(rng.random(data.shape) < 0.15).set_axis(np.arange(rows)[::-1] // 2)


@pytest.mark.parametrize("methods", [None, "linear", "tree", "forest", "two-part"])
def test_completed_data_keep_types_index_and_observed_values(methods):
    data = typed_table()
    before = data.copy()
    imputations = gf.impute(data, 2, 2, methods=methods)
    assert data.equals(before)
    data.iloc[:, 0] = 0  # later changes must not reach the result
    for completed in imputations:
        assert completed.notna().all().all()
        pd.testing.assert_frame_equal(
            completed.mask(before.isna().to_numpy()), before, check_exact=True
        )
        for name in ("text", "grade", "coded", 7, "truth"):
            assert completed[name].isin(before[name].dropna()).all()
    assert not imputations[0].equals(imputations[-1])
    assert len(imputations[:5]) == 2


def test_what_cannot_be_modelled_is_left_as_it_is():
    notes = [f"note {row}" if row % 4 else None for row in range(153)]
    extra = {
        "note": notes,
        "id": range(153),
        "when": pd.date_range("2020", periods=153),
        "no": np.nan,
    }
    imputations = gf.impute(AIR.assign(**extra), 2)
    assert imputations[1].equals(gf.impute(AIR, 2)[1].assign(**extra))
    left_out = [n.subjects for n in imputations.notices if n.code == "column-left-out"]
    assert sorted(sum(left_out, ())) == sorted(extra)


@pytest.mark.parametrize("unit", [1e9, 1e-9])
def test_units_do_not_matter(unit):
    scaled = gf.impute(AIR * [unit, 1, unit, 1, 1, 1], 2)[0]
    assert (scaled.Ozone / unit).tolist() == pytest.approx(gf.impute(AIR, 2)[0].Ozone)


def test_near_copies_and_constants_are_imputed_and_named():
    data = AIR.assign(twin=(2.54 * AIR.Ozone).round(1).fillna(AIR.Temp[:6]), flat=AIR.Ozone * 0 + 3)
    data.loc[::7, "twin"] = np.nan
    data.loc[4, "twin"] = np.nan
    data.loc[5, "twin"] = data.Ozone[5] * 2.54
    imputations = gf.impute(data, 2)
    assert notices(imputations)["collinear"].subjects == ("Ozone and twin",)
    assert imputations[0].notna().all().all()
    assert (imputations[0].flat == 3).all()


def test_polars_and_complete_data():
    frame = pl.DataFrame({name: AIR[name].to_numpy() for name in AIR}, nan_to_null=True)
    assert gf.impute(frame, 2)[0].equals(gf.impute(AIR, 2)[0])
    assert gf.impute(AIR.dropna(), 2)[1].equals(AIR.dropna())


def test_the_seed_alone_decides_the_values():
    big = gf.ampute(pd.DataFrame(np.random.default_rng(0).standard_normal((60_000, 4))), 0.1)
    one, two = (gf.impute(big, 4, 1, jobs=jobs).long() for jobs in (1, 2))
    assert one.equals(two)
    assert not one.equals(gf.impute(big, 4, 1, seed=2).long())


def test_only_the_imputed_cells_are_stored():
    data = gf.ampute(pd.DataFrame(np.random.default_rng(0).standard_normal((5000, 10))), 0.2)
    few, many = (len(pickle.dumps(gf.impute(data, m, 2))) for m in (2, 42))
    assert (many - few) / 40 < 1.1 * 8 * data.isna().sum().sum()


def test_long_form_is_laid_out_for_mice():
    imputations = gf.impute(AIR.set_axis(AIR.index + 500), 3)
    long = imputations.long()
    assert long.columns.tolist() == [".imp", ".id", *AIR]
    assert long[".id"].tolist() == list(range(1, 154)) * 4
    assert long[:153].iloc[:, 2:].equals(AIR)
    assert (long[long[".imp"] == 2].iloc[:, 2:].to_numpy() == imputations[1].to_numpy()).all()


def curved(rows=2000):
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 2, rows)
    data = pd.DataFrame({"x": x, "y": x**2 + 0.3 * rng.standard_normal(rows)})
    data["far"] = np.where(rng.random(rows) < np.where(abs(x) > 1, 0.9, 0.1), "yes", "no")
    return data, data.index % 3 == 0


@pytest.mark.parametrize("method", ["tree", "forest", ExtraTreesRegressor(50, min_samples_leaf=5)])
def test_flexible_methods_find_a_curve_and_keep_its_noise(method):
    data, gaps = curved()
    imputations = gf.impute(data.assign(y=data.y.mask(gaps)), 3, 1, methods={"y": method})
    residuals = np.array([(frame.y - frame.x**2)[gaps] for frame in imputations])
    assert [residuals.mean(), residuals.std()] == pytest.approx([0, 0.3], abs=0.04)


def test_a_regressor_that_overfits_does_not_hide_the_noise():
    data, gaps = curved()
    methods = {"y": ExtraTreesRegressor(10)}
    imputations = gf.impute(data.assign(y=data.y.mask(gaps)), 3, 1, methods=methods)
    assert 0.3 < np.std([(frame.y - frame.x**2)[gaps] for frame in imputations]) < 0.5


@pytest.mark.parametrize("method", ["tree", "forest", KNeighborsClassifier(30)])
def test_flexible_methods_draw_levels_with_their_chances(method):
    data, gaps = curved()
    gappy = data.assign(far=data.far.mask(gaps)).drop(columns="y")
    drawn = pd.concat(frame[gaps] for frame in gf.impute(gappy, 5, 1, methods={"far": method}))
    assert (drawn.far == "yes").groupby(abs(drawn.x) > 1).mean().tolist() == pytest.approx(
        [0.1, 0.9], abs=0.05
    )


def test_two_parts_can_pull_opposite_ways():
    rng = np.random.default_rng(2)
    x = rng.standard_normal(4000)
    y = np.where(rng.random(4000) < expit(1.5 * x), 10 - 2 * x + rng.standard_normal(4000), 0)
    gaps = np.arange(4000) % 2 == 0
    frame = gf.impute(
        pd.DataFrame({"x": x, "y": np.where(gaps, np.nan, y)}), 1, methods="two-part"
    )[0][gaps]
    assert np.polyfit(frame.x[frame.y > 0], frame.y[frame.y > 0], 1) == pytest.approx(
        [-2, 10], abs=0.15
    )
    assert (frame.y[frame.x > 0] > 0).mean() == pytest.approx((y[x > 0] > 0).mean(), abs=0.04)


def test_a_users_method_sees_labelled_frames_in_their_own_units(pbc):
    def by_sex(x_observed, y_observed, x_missing, rng):
        assert list(x_observed) == ["age", "sex"]
        assert x_missing.age.tolist() == pbc.age[pbc.chol.isna()].tolist()
        return x_missing.sex.map(y_observed.groupby(x_observed.sex).max()).astype(float)

    completed = gf.impute(pbc[["age", "sex", "chol"]], 1, methods={"chol": by_sex})[0]
    assert completed.chol.equals(pbc.chol.fillna(pbc.groupby("sex").chol.transform("max")))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (lambda *_: ["no"], "must return 76 values"),
        (lambda x, y, new, rng: ["maybe"] * len(new), "not one of its levels"),
        (lambda *_: 1 / 0, "ZeroDivisionError"),
        (LinearRegression(), "use a classifier"),
        (LogisticRegression(C=-1), "InvalidParameterError"),
        ("pmm", "cannot impute the binary column"),
    ],
)
def test_a_faulty_method_is_named(method, message, pbc):
    with pytest.raises(gf.GapfitError, match=message):
        gf.impute(pbc[["age", "ascites"]], 1, methods={"ascites": method})


def test_predictors_can_be_chosen_by_hand():
    imputations = gf.impute(
        AIR, 2, predictors={"Ozone": ["Wind"]}, auxiliary="Day", exclude="Month"
    )
    assert imputations.predictors == {
        "Ozone": ["Wind", "Day"],
        "Solar.R": ["Ozone", "Wind", "Temp", "Day"],
    }
    other = gf.impute(
        AIR.assign(Temp=AIR.Temp[::-1].values), 2, predictors={"Ozone": ["Wind"]}, auxiliary="Day"
    )
    assert other[0].Ozone.equals(imputations[0].Ozone)


def test_wide_data_get_their_most_related_predictors():
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.standard_normal((150, 120))).add_prefix("x")
    data["y"] = (data.x7 + data.x99 + 0.5 * rng.standard_normal(150)).mask(data.x50 > 0.7)
    imputations = gf.impute(data, 2, auxiliary=["x0"])
    assert {"x0", "x7", "x50", "x99"} <= set(imputations.predictors["y"])
    assert len(imputations.predictors["y"]) <= 26
    assert "predictors-chosen" in notices(imputations)
    assert len(gf.impute(data, 2, predictors="all").predictors["y"]) == 120


def test_visit_order():
    for order in ("monotone", ["Solar.R"]):
        assert gf.impute(AIR, 2, order=order).summary().index.tolist() == ["Solar.R", "Ozone"]


def test_r_hat_tells_stuck_chains_from_mixed_ones():
    def sticky(x_observed, y_observed, x_missing, rng):
        return (
            x_missing.iloc[:, 0] + 0.01 * rng.standard_normal(len(x_missing))
            if x_missing.shape[1]
            else rng.normal(rng.normal(), size=len(x_missing))
        )

    pair = pd.DataFrame({"a": AIR.Ozone, "b": AIR.Ozone + 1})
    assert notices(gf.impute(pair, methods=sticky))["not-mixed"].subjects == ("a", "b")
    mixed = gf.impute(AIR)
    assert mixed.summary().r_hat.between(0.9, 1.15).all()
    assert mixed.advised_m == 28  # 42 of 153 rows are incomplete


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"m": 0}, "whole number"),
        ({"methods": "guess"}, "choose from 'pmm'"),
        ({"predictors": {"Ozone": ["Wnd"]}}, "did you mean 'Wind'"),
        ({"predictors": {"Ozone": ["Wind"]}, "exclude": ["Wind"]}, "excluded"),
        ({"bounds": {"Ozone": (5, 1)}}, "Cannot bound"),
        ({"derived": {"Ozone": "2 * Temp", "Temp": "Ozone / 2"}}, "circle"),
        ({"derived": {"z": "__import__('os').getcwd()"}}, "Cannot read"),
        ({"only_if": {"Ozone": "Temp + 1"}}, "no condition"),
        ({"only_if": {"Ozone": "Temp = 1"}}, "Cannot read"),
        ({"only_if": {"Ozone": "Temp > 500"}}, "No row that may inform"),
        ({"delta": {"Wind": 1}}, "no gap"),
        ({"ignore": [True]}, "each of the 153 rows"),
        ({"ignore": "Ozone > 9"}, "open in row 5"),
    ],
)
def test_a_bad_setting_gets_its_cause(options, message):
    with pytest.raises(gf.GapfitError, match=message):
        gf.impute(AIR, **options)


@settings(max_examples=60)
@given(
    st.integers(1, 40),
    st.sampled_from([None, "linear", "tree", "two-part", "multinomial"]),
    st.booleans(),
)
def test_any_small_table_is_completed_or_gets_our_own_error(rows, methods, ignore):
    data = gf.read(typed_table(rows), na={"count": []})  # in a few rows, 9 may stand apart
    try:
        imputations = gf.impute(
            data, 2, 2, methods=methods, ignore=np.arange(rows) < ignore * rows // 3
        )
    except gf.GapfitError:
        assert rows < 8
        return
    assert (
        imputations[0][imputations.summary().index.intersection(data.columns)].notna().all().all()
    )
