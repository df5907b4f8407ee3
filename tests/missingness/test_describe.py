import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gapfit as gf
from tests.support import notices

AIR = gf.example("airquality")


def test_littles_test_has_its_published_value():
    test = gf.describe(AIR).little
    assert (round(test.statistic, 1), test.df, round(test.p, 5)) == (35.1, 14, 0.00142)


def test_littles_test_holds_its_level_and_has_power():
    def rejections(mechanism):
        rng = np.random.default_rng(0)
        tables = (
            pd.DataFrame(rng.standard_normal((150, 3)) + rng.standard_normal((150, 1)))
            for _ in range(200)
        )
        gappy = (gf.ampute(table, 0.4, mechanism, seed=seed) for seed, table in enumerate(tables))
        return np.mean([gf.describe(table).little.p < 0.05 for table in gappy])

    assert 0.02 <= rejections("MCAR") <= 0.08
    assert rejections("MAR") > 0.8


def test_amounts_patterns_and_flux_match_mice():
    description = gf.describe(AIR)
    assert description.columns["missing"].tolist() == [37, 7, 0, 0, 0, 0]
    assert description.rows.value_counts().to_dict() == {0: 111, 1: 40, 2: 2}
    assert description.patterns.index.tolist() == [111, 35, 5, 2]
    assert description.patterns["Ozone"].tolist() == [False, True, False, True]
    flux = description.columns.loc[["Ozone", "Solar.R", "Wind"], ["influx", "outflux"]]
    expected = [[0.20938215, 0.1136364], [0.03775744, 0.7954545], [0, 1]]
    assert flux.to_numpy() == pytest.approx(np.array(expected), abs=1e-7)
    assert not description.monotone
    assert gf.describe(AIR.assign(Ozone=AIR.Ozone.mask(AIR["Solar.R"].isna()))).monotone


def test_the_columns_behind_a_gap_are_found():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.standard_normal((1000, 3)), columns=["x", "age", "noise"])
    data["site"] = rng.choice(list("abc"), 1000)
    gap = rng.random(1000) < 0.1 + 0.2 * (data.site == "b") + 0.2 * (data.age > 0)
    table = gf.describe(data.assign(x=data.x.mask(gap))).gap_predictors.set_index("predictor")
    assert set(table.index[table.p < 0.05]) == {"age", "site"}
    assert table.strength["age"] == pytest.approx(np.corrcoef(gap, data.age)[0, 1])
    chi_square = stats.chi2_contingency(pd.crosstab(gap, data.site))
    assert table.strength["site"] == pytest.approx(np.sqrt(chi_square.statistic / 1000))
    assert table.p["site"] == pytest.approx(chi_square.pvalue * (3 - table.index.get_loc("site")))


def test_it_says_what_data_cannot_tell():
    assert "cannot tell missing at random (MAR) from missing not at random" in str(gf.describe(AIR))


def test_likely_codes_are_pointed_out_and_real_values_are_not():
    data = gf.example("pbc").assign(score=np.arange(418) % 100, change=np.arange(418) % 21 - 10)
    assert gf.describe(data).codes == {}
    coded = data.fillna({"chol": -99, "stage": 9, "protime": 999, "ascites": "Unknown", "trig": -1})
    expected = {"chol": [-99], "stage": [9], "protime": [999], "ascites": ["Unknown"], "trig": [-1]}
    assert gf.describe(coded).codes == expected


def test_every_column_is_counted_even_if_it_cannot_be_modelled():
    data = AIR.assign(note=[f"n{row}" if row % 3 else " " for row in range(153)], empty=np.nan)
    description = gf.describe(data.set_axis(data.index // 2))
    assert description.columns.loc[["note", "empty"], "missing"].tolist() == [51, 153]
    assert description.rows.index.equals(data.index // 2)
    assert description.little == gf.describe(AIR).little


def test_complete_data_and_copied_columns():
    assert "nothing" in str(gf.describe(AIR.dropna()))
    copied = gf.describe(AIR.assign(copy=2 * AIR.Wind))
    assert copied.little is None
    assert "little-not-run" in notices(copied)
