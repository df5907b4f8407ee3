"""Several horizons from one set of refits, and the checks by risk group."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import gapfit as gf
from gapfit.cli import run
from gapfit.report.risk_groups import shareable_points, with_enough_events
from gapfit.validation.risk_groups import RiskGroups
from tests.validation.test_horizon_scores import censored_at, population

RNG = np.random.default_rng(5)
DATA = censored_at(population(500, RNG), RNG.uniform(1, 12, 500)).drop(columns="risk")
DATA = DATA.assign(z=RNG.integers(2, size=500))
HORIZONS = [4, 1.5]
OPTIONS = {"method": "boot_optimism", "resamples": 10, "jobs": 1}

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.GapfitWarning")


def model(horizon, terms="x + z"):
    return gf.Model(f"Surv(time, status) ~ {terms}", event=1, horizon=horizon, missing="mean")


@pytest.fixture(scope="module")
def several():
    return gf.validate(model(HORIZONS), DATA, **OPTIONS)


def test_each_horizon_has_the_result_that_it_would_have_alone(several):
    alone = gf.validate(model(1.5), DATA, **OPTIONS)
    part = several.at(1.5)
    for table in ("summary", "per_resample", "calibration_groups"):
        assert_frame_equal(getattr(several, table)().loc[1.5], getattr(alone, table)())
    assert_frame_equal(part.decision_curve([0.2]), alone.decision_curve([0.2]))
    assert_frame_equal(part.without("x"), alone.without("x"))
    assert_frame_equal(several.stability()[1.5].patients, alone.stability().patients)
    assert several.predictions[1.5].tolist() == pytest.approx(part.fitted.predict(DATA).tolist())
    assert (part.title, part.horizons, part.at(1.5)) == (alone.title, (1.5,), part)
    assert several.sample_size()[1.5].needed == alone.sample_size().needed
    with pytest.raises(gf.SettingError, match="not for 2"):
        several.at(2)


def test_one_set_of_refits_serves_every_horizon():
    fits = []
    custom = gf.CustomModel(
        outcome="Surv(time, status)",
        event=1,
        horizon=HORIZONS,
        fit=fits.append,
        predict=lambda _, d: np.outer(1 / (1 + np.exp(-d.x)), [0.6, 0.3]),
    )
    result = gf.validate(custom, DATA, method="boot_simple", resamples=3, interval="none", jobs=1)
    result.stability()
    result.without("z")
    assert len(fits) == 1 + 3 + 3
    predicted = result.risk_groups(1, times=[1, 1.5]).predicted
    assert predicted.tolist() == pytest.approx([np.nan, 0.15], abs=0.01, nan_ok=True)


def test_the_neediest_horizon_decides_when_to_stop(monkeypatch):
    monkeypatch.setattr("gapfit.validation.enough.WANTED_ERROR", 0.0009)
    early, late, both = (
        gf.validate(model(horizon, "x"), DATA, interval="none", jobs=1).resamples
        for horizon in (0.5, 4, [4, 0.5])
    )
    assert both == early > late


def test_a_comparison_has_each_horizon():
    models = {terms: model(HORIZONS, terms) for terms in ("z", "x")}
    options = OPTIONS | {"interval": "harrell"}
    found = gf.compare(models, DATA, **options)
    alone = gf.compare({terms: model(1.5, terms) for terms in models}, DATA, **options)
    assert_frame_equal(found.differences().loc[1.5], alone.differences())
    assert found.to_dict()["differences"]["x"]["1.5"] == alone.to_dict()["differences"]["x"]
    assert "patients, by 1.5:" in repr(found)


def test_recalibration_mends_each_horizon(several):
    sooner = DATA.assign(time=DATA.time**1.5 / 3)
    before = gf.evaluate(several.fitted, sooner)
    for slope, score, ideal in ((True, "Slope", 1), (False, "CITL", 0)):
        risks = before.recalibrate(slope).predict(sooner)
        after = gf.score(sooner[["time", "status"]], risks, horizon=HORIZONS[::-1], event=1)
        assert after.xs(score, level="score").tolist() == pytest.approx([ideal] * 2, abs=1e-5)
        assert after.xs("O/E", level="score").tolist() == pytest.approx([1, 1], abs=0.07)
    assert before.at(1.5).summary().estimate["O/E"] > 1.3


def test_the_commands_take_several_horizons(several, tmp_path, capsys):
    DATA.to_csv(data := tmp_path / "data.csv", index=False)
    several.fitted.save(saved := tmp_path / "model.json")
    options = "--horizon 1.5 --horizon 4 --censoring predictors --json"
    assert run(["evaluate", str(saved), str(data), *options.split()]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["horizons"], printed["censoring"]) == ([1.5, 4], "predictors")
    assert list(printed["scores"]) == ["1.5", "4"]


def test_risk_groups_follow_a_true_model_over_time():
    rng = np.random.default_rng(6)
    data = censored_at(population(6000, rng), rng.uniform(1, 12, 6000))
    table = gf.validate(model(4, "x"), data, method="none").risk_groups(3)
    assert table.loc[1].index.tolist() == [0, 1, 2, 3, 4]
    assert table.xs(0, level="time").at_risk.tolist() == [2000] * 3
    assert table.predicted.tolist() == pytest.approx(table.observed.tolist(), abs=0.02)
    assert table.observed[3, 4] > 3 * table.observed[1, 4]


def test_a_report_shows_no_point_or_step_of_few_events(several):
    early = several.at(1.5)
    assert early.calibration_groups().events.between(1, 4).any()
    points = shareable_points(early, 5)
    assert not points.at_horizon(0.95).events.between(1, 4).any()
    groups = RiskGroups.of(early._task, 5).made_of(points)
    assert set(groups.cuts) <= set(points.cuts)
    for _, curve in groups.over_time(early._risks_by(groups.round_times(5)), 0.95).groupby("group"):
        steps = pd.Series(np.diff(with_enough_events(curve, 5).events, prepend=0))
        assert not steps.between(1, 4).any()
        assert steps.sum() == curve.events.iloc[-1]


def test_a_report_has_every_horizon(several, tmp_path):
    evaluation = gf.evaluate(several.fitted, DATA)
    evaluation.report(file := tmp_path / "report.html")
    assert all(text in file.read_text() for text in ("By 4:", "By 1.5:", "Risk groups"))
    first, _, third = np.sort(DATA.time[(DATA.status == 1) & (DATA.time > 2)])[:3]
    with pytest.raises(gf.SettingError, match="between"):
        gf.evaluate(several.fitted.at([first, third]), DATA).report(file)
