import numpy as np
import pytest

import gapfit as gf
from tests.support import notices


def models(*strategies):
    return {name: gf.Model("y ~ .", missing=name) for name in strategies}


@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_each_model_gets_the_validation_that_it_would_get_alone(method, five):
    both = gf.compare(models("mean", "pattern"), five, method=method, resamples=10)
    alone = gf.validate(gf.Model("y ~ .", missing="pattern"), five, method=method, resamples=10)
    assert both.results["pattern"].summary().equals(alone.summary())
    assert both.summary().loc["pattern"].tolist() == alone.summary().corrected.tolist()
    expected = both.summary().diff().loc["pattern"]
    assert both.differences().difference["pattern"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_differences_are_paired(method, five):
    pair = models("mean", "indicator") | {"twin": gf.Model("y ~ .", missing="mean")}
    both = gf.compare(pair, five, method=method, resamples=50)
    differences, alone = both.differences(), both.first.summary().loc["C"]
    assert np.abs(differences.loc["twin"].to_numpy()).max() == 0
    paired = differences.loc["indicator", "C"]
    assert 0 < paired.upper - paired.lower < (alone.upper - alone.lower) / 3


def test_complete_cases_cannot_win_by_skipping_the_hard_patients(five):
    both = gf.compare(models("multiple", "complete-case"), five, resamples=20)
    own = {name: result.summary().corrected.C for name, result in both.results.items()}
    assert own["complete-case"] > own["multiple"] + 0.03
    assert np.ptp(both.summary().C) < 0.005
    assert both.rows_in_common == len(five.dropna())
    assert both.summary("all").index.tolist() == ["multiple"]
    assert "complete-case" in notices(both)["common-patients"].message


def test_the_neediest_model_decides_the_method(five):
    assert gf.compare(models("mean", "pattern"), five, resamples=4).first.method == "cv_average"


def test_models_must_share_their_outcome(five):
    other = {"a": gf.Model("y ~ X4"), "b": gf.Model("y ~ X4", event=0)}
    with pytest.raises(gf.SettingError, match="different outcomes"):
        gf.compare(other, five)
    with pytest.raises(gf.SettingError, match="two or more"):
        gf.compare(models("mean"), five)
