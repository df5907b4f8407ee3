import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gapfit as gf
from gapfit.missingness import gap_predictors


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(300, 12))).add_prefix("x")
    sites = pd.cut(numbers.x0 + rng.normal(size=300), 6, labels=list("abcdef")).astype(str)
    table = numbers.assign(site=sites, arm=rng.choice(list("abc"), 300))
    chances = stats.norm.cdf(np.outer(numbers.x0, np.linspace(0, 0.6, 14)) - 0.7)
    return table.mask(rng.random(table.shape) < chances)


def test_a_pair_is_tested_on_the_rows_that_have_its_predictor(data):
    table = gf.describe(data).gap_predictors.set_index(["gap", "predictor"])
    known = data.dropna(subset="x0")
    assert table.rows["x9", "x0"] == len(known)
    assert table.strength["x9", "x0"] == pytest.approx(known.x0.corr(known.x9.isna()))
    known = data.dropna(subset="site")
    counts = pd.crosstab(known.site, known.x9.isna())
    assert table.strength["x9", "site"] == pytest.approx(stats.contingency.association(counts))


def test_a_long_list_is_cut_without_changing_any_p_value_and_says_so(data, monkeypatch):
    whole = gf.describe(data)
    assert len(whole.gap_predictors) == 14 * 13
    assert "are listed" not in " ".join(str(whole).split())
    monkeypatch.setattr(gap_predictors, "_MOST_LISTED", 12)
    cut = gf.describe(data)
    assert cut.gap_predictors.equals(whole.gap_predictors.head(12))
    assert set(cut.gap_predictors.predictor) >= {"x0", "site"}
    assert "182 pairs of a gap and a column were tested, and only the 12 with" in str(cut)
