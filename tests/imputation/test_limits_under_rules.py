import numpy as np
import pandas as pd
import pytest

import gapfit as gf


def cohort(whole=False, limit=5, rows=300):
    rng = np.random.default_rng(0)
    z = rng.standard_normal(rows)
    x = np.exp(1.8 + 0.5 * z + 0.6 * rng.standard_normal(rows))
    x = np.maximum(np.rint(x), 1) if whole else x
    below, gaps = x < limit, rng.random(rows) < 0.1
    cells = pd.Series(x, dtype=object).mask(below, f"<{limit}").mask(gaps)
    y = rng.random(rows) < 1 / (1 + np.exp(2 - np.log(x)))
    return pd.DataFrame({"y": y.astype(int), "x": cells, "z": z}), below & ~gaps, gaps


def drawn(data, **settings):
    return np.array([frame["x"] for frame in gf.impute(data, 5, 2, **settings)])


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("bounds", [(3, None), (0, 30), (6, None)])
def test_no_bound_moves_a_value_across_its_limit(whole, bounds):
    data, below, gaps = cohort(whole)
    values = drawn(data, bounds={"x": bounds}, methods="linear")
    assert (values[:, below] < 5).all()
    assert (values[:, gaps] >= bounds[0]).all()
    assert bounds[0] > 5 or (values[:, below] >= bounds[0]).all()
    assert whole == (values % 1 == 0).all()


def test_a_value_under_one_is_not_rounded_to_a_zero_that_the_column_lacks():
    data, below, _ = cohort(whole=True, limit=2)
    values = drawn(data.replace("<2", "<1"), bounds={"x": (0, None)})[:, below]
    assert ((values > 0) & (values < 1)).all()


def test_a_shift_moves_the_gaps_and_not_the_censored_values():
    data, below, gaps = cohort()
    moved = drawn(data, delta={"x": 10}) - drawn(data)
    assert np.allclose(moved[:, gaps], 10)
    assert not moved[:, below].any()
    with pytest.raises(gf.SettingError, match="it has no gap"):
        gf.impute(data[~gaps], delta={"x": 10})


@pytest.mark.parametrize("others_too", [False, True])
def test_ignored_rows_keep_to_their_own_limits_and_change_nothing(others_too):
    data = cohort(limit=5 if others_too else 0)[0]
    new = pd.DataFrame({"y": 0, "x": ["<3", ">40", None, "<0.01"], "z": [0, 0, 0, np.nan]})
    ignored = np.arange(len(data) + len(new)) >= len(data)
    values = drawn(pd.concat([data, new], ignore_index=True), ignore=ignored)
    low, high, _, lowest = values[:, ignored].T
    assert ((low > 0) & (low < 3) & (high > 40) & (high < 1000)).all()
    assert ((lowest > 0) & (lowest < 0.01)).all()
    assert np.unique(low).size == np.unique(high).size == 5
    assert np.array_equal(values[:, ~ignored], drawn(data))


@pytest.mark.parametrize("limit", [0, 5])
@pytest.mark.parametrize("reference", ["real", "synthetic"])
def test_a_stacked_patient_keeps_to_the_limit_and_has_one_risk(limit, reference, tmp_path):
    strategy = gf.StackedImputation(m=3, iterations=2, draws=12, reference=reference)
    fitted = gf.Model("y ~ log(x) + z", missing=strategy).fit(cohort(limit=limit)[0])
    new = pd.DataFrame({"x": ["<4", 4, None, 20, ">20"], "z": 0.0})
    risks = fitted.predict(new)
    assert risks[0] < risks[1] < risks[2] < risks[3] < risks[4]
    assert [fitted.predict(new.iloc[[row]]).item() for row in range(5)] == risks.tolist()
    fitted.save(tmp_path / "model.json", allow_patient_rows=True)
    assert gf.load(tmp_path / "model.json").predict(new).tolist() == risks.tolist()


def test_censored_values_are_a_subgroup_of_their_own():
    data, below, gaps = cohort()
    groups = gf.validate(gf.Model("y ~ z"), data, resamples=5).by_group("x")
    assert groups.loc["<5", "rows"].max() == below.sum()
    assert groups.loc["(missing)", "rows"].max() == gaps.sum()


def test_a_censored_status_is_refused():
    data = cohort()[0].assign(time=np.arange(1, 301))
    with pytest.raises(gf.DataError, match="'x' holds '<5', a censored value"):
        gf.Model("Surv(time, x > 8) ~ z", horizon=100).fit(data)
