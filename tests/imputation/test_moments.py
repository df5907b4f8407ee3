import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import gapfit as gf
from tests.support import notices, reference

AIR = gf.example("airquality")[["Ozone", "Solar.R", "Wind", "Temp"]]


def test_normal_em_matches_r():
    estimate, expected = gf.em(AIR), reference("airquality")["em"]
    assert estimate.means.tolist() == pytest.approx(expected["mean"], rel=1e-5)
    assert estimate.covariance.to_numpy() == pytest.approx(
        np.array(expected["covariance"]), rel=1e-5
    )


def test_the_log_likelihood_is_that_of_the_observed_values():
    estimate, total = gf.em(AIR), 0
    for _, row in AIR.iterrows():
        seen = row.dropna().index
        total += stats.multivariate_normal.logpdf(
            row[seen], estimate.means[seen], estimate.covariance.loc[seen, seen]
        )
    assert estimate.log_likelihood.iloc[-1] == pytest.approx(total)


def test_the_log_likelihood_rises_with_mixed_types_and_restarts_agree(pbc):
    columns = ["dead_4y", "age", "ascites", "spiders", "edema", "chol", "copper", "stage"]
    estimate = gf.em(pbc[columns], restarts=3, types={"stage": "ordered"})
    assert estimate.converged
    assert len(estimate.log_likelihood) > 10
    assert estimate.log_likelihood.diff().min() > -1e-7
    assert estimate.restarts == pytest.approx([estimate.log_likelihood.iloc[-1]] * 4, abs=1e-3)


def test_restarts_escape_a_saddle_point():
    # Murray (1977): from zero correlation EM stays there, though the maxima are at a half each way.
    x = [1, 1, -1, -1, 2, 2, -2, -2, *[np.nan] * 4]
    y = [1, -1, 1, -1, *[np.nan] * 4, 2, 2, -2, -2]
    data = pd.DataFrame({"x": x, "y": y})
    assert gf.em(data, restarts=0).covariance.x.y == pytest.approx(0, abs=1e-9)
    best = gf.em(data)
    assert abs(best.covariance.x.y / best.covariance.x.x) == pytest.approx(0.5, abs=1e-5)


def test_a_table_of_counts_has_its_closed_form():
    cells = {("a", "x"): 30, ("a", "y"): 10, ("b", "x"): 5, ("b", "y"): 15, ("b", None): 40}
    data = pd.DataFrame(
        [cell for cell, count in cells.items() for _ in range(count)], columns=["g", "h"]
    )
    assert gf.em(data).shares["h"]["y"] == pytest.approx(0.4 * 10 / 40 + 0.6 * 15 / 20, abs=1e-6)


def test_a_category_missing_at_random_is_recovered():
    rng = np.random.default_rng(0)
    group = rng.choice(3, 20_000, p=[0.6, 0.3, 0.1])
    x = np.array([0, 2, -1])[group] + rng.standard_normal(group.size)
    labels = pd.Series(np.array(list("abc"))[group]).mask(rng.random(group.size) < expit(x - 1))
    assert labels.value_counts(normalize=True)["b"] < 0.2
    shares = gf.em(pd.DataFrame({"g": labels, "x": x}), restarts=0).shares["g"]
    assert shares.tolist() == pytest.approx([0.6, 0.3, 0.1], abs=0.012)


def test_too_many_combinations_are_refused_at_once():
    data = pd.DataFrame(np.random.default_rng(1).integers(0, 2, (100, 25)), dtype=float)
    data.iloc[0] = np.nan
    with pytest.raises(gf.DataError, match="combinations"):
        gf.em(data)


def test_pairwise_moments_match_pandas():
    moments = gf.pairwise(AIR)
    pd.testing.assert_series_equal(moments.means, AIR.mean())
    pd.testing.assert_frame_equal(moments.covariance, AIR.cov())
    pd.testing.assert_frame_equal(moments.correlation, AIR.corr())
    assert moments.counts.loc["Ozone"].tolist() == [116, 111, 116, 116]
    assert moments.positive_definite


def test_clashing_pairs_are_named_and_can_be_repaired():
    x, gap = np.random.default_rng(2).standard_normal(30), np.full(30, np.nan)
    data = pd.DataFrame({"a": [*x, *x, *gap], "b": [*x, *gap, *x], "c": [*gap, *x, *-x]})
    moments = gf.pairwise(data)
    assert not moments.positive_definite
    assert notices(moments)["not-positive-definite"].subjects == ("a", "b", "c")
    assert np.linalg.eigvalsh(moments.repaired())[0] > 0
    assert np.diag(moments.repaired()) == pytest.approx(data.var())
    apart = gf.pairwise(data[30:].assign(c=data.c))
    assert "shares too few rows" in str(apart)
