"""Continuous outcomes, and what every kind of outcome must do with every strategy."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.nonparametric.smoothers_lowess import lowess

import gapfit as gf
from gapfit.cli import run
from gapfit.scoring.sample_size import continuous_criteria, survival_criteria
from studies import other_outcomes
from studies.checks import Check
from tests.support import STRATEGIES, quietly

PBC = gf.example("pbc")
KINDS = {
    "time to event": ("Surv(days, died)", {"horizon": 1461}),
    "continuous": ("albumin", {}),
}
TERMS = "age + ascites + edema + log(bili) + rcs(chol, 3)"


def test_linear_regression_is_least_squares():
    ours, theirs = (
        gf.Model("albumin ~ age + bili").fit(PBC),
        smf.ols("albumin ~ age + bili", PBC).fit(),
    )
    assert ours.summary().se.tolist() == pytest.approx(theirs.bse.tolist())
    assert ours.predict(PBC).tolist() == pytest.approx(theirs.fittedvalues.tolist())


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (gf.Linear(), LinearRegression()),
        (gf.Linear("ridge", 50), make_pipeline(StandardScaler(), Ridge(50))),
    ],
)
def test_scikit_learns_regressors_give_the_same_predictions(ours, theirs):
    first, second = (
        gf.Model(f"albumin ~ {TERMS}", missing="mean", learner=each).fit(PBC)
        for each in (ours, theirs)
    )
    assert first.predict(PBC).tolist() == pytest.approx(second.predict(PBC).tolist())


def test_continuous_scores_match_other_libraries():
    y, predicted = PBC.albumin, 4 - 0.3 * np.sqrt(PBC.bili) - PBC.age / 300
    line = np.polyfit(predicted, y, 1)
    errors = (
        metrics.root_mean_squared_error(y, predicted),
        metrics.mean_absolute_error(y, predicted),
    )
    expected = [metrics.r2_score(y, predicted), *errors, line[1], line[0], (y - predicted).mean()]
    assert gf.score(y, predicted)[:6].tolist() == pytest.approx(expected)
    spline = (
        gf.Model("albumin ~ rcs(p, 5)")
        .fit(PBC.assign(p=predicted))
        .predict(predicted.to_frame("p"))
    )
    assert gf.score(y, predicted).Eavg == pytest.approx((spline - predicted).abs().mean())
    smooth = lowess(y, predicted, it=0, return_sorted=False)
    assert gf.score(y, predicted, curve="lowess").Eavg == pytest.approx(
        abs(smooth - predicted).mean(), abs=1e-4
    )


def test_few_values_are_continuous_only_when_declared():
    with pytest.raises(gf.DataError, match=r"4 different values.*stage=continuous"):
        gf.Model("stage ~ age").fit(PBC)
    for options in ({"types": {"stage": "continuous"}}, {"learner": gf.Linear()}):
        assert gf.Model("stage ~ age", **options).fit(PBC).predict(PBC).between(2, 4).all()
    with pytest.raises(gf.DataError, match="must have two values"):
        gf.Model("albumin ~ age", learner=gf.Logistic()).fit(PBC)


def test_an_outcomes_units_change_nothing_but_its_scale():
    plain, huge = (
        gf.validate(
            gf.Model(f"albumin ~ {TERMS}"), PBC.assign(albumin=PBC.albumin * k), resamples=5
        )
        .summary()
        .corrected
        for k in (1, 1e9)
    )
    assert [huge.R2, huge.Slope, huge.Eavg / 1e9] == pytest.approx(
        [plain.R2, plain.Slope, plain.Eavg]
    )


@pytest.mark.parametrize("missing", STRATEGIES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_strategy_serves_every_outcome(kind, missing, tmp_path):
    left, options = KINDS[kind]
    missing = gf.StackedImputation(3, reference="synthetic") if missing == "stacked" else missing
    model = gf.Model(f"{left} ~ {TERMS}", missing=missing, **options)
    one, two = (gf.validate(model, PBC, method=".632+", resamples=3, jobs=jobs) for jobs in (1, 2))
    assert one.summary().equals(two.summary())
    assert np.isfinite(one.summary().corrected).all()
    # One pattern has a rare level among its own rows.
    one.fitted.save(tmp_path / "model.json", min_cell=1 if missing == "pattern" else 5)
    loaded, blind = gf.load(tmp_path / "model.json"), PBC.drop(columns=["days", "died", "albumin"])
    assert quietly(loaded.predict, blind).equals(one.predictions)
    assert quietly(loaded.predict, blind[410:411]).equals(one.predictions[410:411])
    if options:
        earlier = quietly(loaded.predict, blind, horizon=730)
        assert earlier.equals(quietly(one.fitted.predict, blind, horizon=730))
        refitted = gf.Model(model.formula, missing=missing, horizon=730).fit(PBC)
        # Between its knots the baseline is a line, within two of the 29 or more deaths by then.
        # A small pattern's own submodel has far fewer.
        rows = blind.dropna(subset=["chol", "ascites"]) if missing == "pattern" else blind
        assert earlier[rows.index].tolist() == pytest.approx(
            quietly(refitted.predict, rows).tolist(), rel=2 / 29, nan_ok=True
        )


def test_a_regressor_can_take_the_gaps_itself():
    model = gf.Model(
        "albumin ~ bili + chol",
        missing="native",
        learner=HistGradientBoostingRegressor(max_iter=15),
    )
    result = gf.validate(model, PBC, resamples=3)
    assert result.method == "cv_average"
    assert 0 < result.summary().corrected.R2 < result.summary().apparent.R2


@pytest.mark.parametrize("kind", KINDS)
def test_every_command_serves_every_outcome(kind, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PBC.to_csv("pbc.csv", index=False)
    model = [f"{KINDS[kind][0]} ~ {TERMS}", *["--horizon", "1461"] * (kind != "continuous")]
    for command in [
        [
            "validate",
            "pbc.csv",
            *model,
            "--resamples",
            "5",
            "--backward",
            "0.2",
            "--report",
            "v.html",
        ],
        ["compare", "pbc.csv", *model, "--resamples", "4", "--report", "c.html", "--json"],
        ["fit", "pbc.csv", *model, "--penalty", "ridge", "-o", "model.json"],
        ["evaluate", "model.json", "pbc.csv", "--report", "e.html", "--recalibrate", "new.json"],
        ["predict", "new.json", "pbc.csv", "--details"],
    ]:
        capsys.readouterr()
        assert run(command) == 0
    heading, report = (
        capsys.readouterr().out.split("\n")[0],
        (tmp_path / "v.html").read_text("utf-8"),
    )
    assert (",prediction," if kind == "continuous" else ",risk,") in heading
    assert ("Nelson-Aalen" in report) == ("Net benefit" in report) == (kind != "continuous")


def test_sample_sizes_are_the_published_ones():
    # The examples in the documentation of pmsampsize.
    assert max(survival_criteria(30, 0.051, 0.065 * 2.07, 0.1).values()) == 5143
    assert max(continuous_criteria(25, 0.2).values()) == 918


@pytest.mark.parametrize("kind", KINDS)
def test_noise_validates_as_useless(kind):
    found = np.mean(
        other_outcomes.on_noise(kind, other_outcomes.MODELS[kind], (200, 30, 0), 25, resamples=10)
    )
    assert found < 0 if kind == "continuous" else 0.47 <= found <= 0.53


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:.*past the development range")  # a few of thousands are
def test_corrected_scores_hold_for_new_patients(kind):
    found = other_outcomes.against_truth(kind, "at random", 25, 5000, resamples=10, interval="none")
    for (name, values), limit in zip(found.items(), [0.005, 0.03], strict=False):
        mean = Check.of_mean(name, values)
        assert abs(mean.value) < limit + 2 * mean.error
