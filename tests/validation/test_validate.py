import itertools
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import brier_score_loss, roc_auc_score

import gapfit as gf
from gapfit.validation import refits
from studies.designs import pure_noise
from tests.support import PBC_FORMULA, REFERENCE, STRATEGIES, notices, reference

IN_R = pd.DataFrame(reference("five_validation")["complete"]).loc[
    ["C", "Brier", "Intercept", "Slope"]
]
GIVEN = pd.read_csv(REFERENCE / "five_resamples.csv")
MODEL = gf.Model("y ~ .")


def with_given_splits(method, data, **options):
    splits = {"folds": GIVEN.fold} if "cv" in method else {"resamples": GIVEN.drop(columns="fold")}
    return gf.validate(MODEL, data, method=method, **splits, **options)


def assert_matches(ours, theirs):
    assert ours[theirs.index].tolist() == pytest.approx(theirs.tolist(), abs=1e-6)


@pytest.mark.parametrize(
    ("method", "sample", "name_in_r"),
    [
        ("boot_optimism", "training", "boot_mean_on_resample"),
        ("boot_optimism", "original", "boot_mean_on_original"),
        (".632", "out-of-bag", "boot_mean_out_of_bag"),
        ("cv_optimism", "training", "cv_mean_on_training"),
        ("cv_average", "held-out", "cv_mean_on_fold"),
        ("cv_average", "pooled", "cv_pooled_out_of_fold"),
    ],
)
def test_each_samples_scores_match_r(method, sample, name_in_r, five_complete):
    result = with_given_splits(method, five_complete)
    assert_matches(result.summary()["apparent"], IN_R.apparent)
    assert_matches(result.per_resample().loc[sample].mean(), IN_R[name_in_r])


HELD_OUT = IN_R.cv_pooled_out_of_fold.mask(IN_R.index == "C", IN_R.cv_mean_on_fold)
CORRECTED = {
    "boot_optimism": IN_R.apparent - IN_R.boot_mean_on_resample + IN_R.boot_mean_on_original,
    "boot_simple": IN_R.boot_mean_on_original,
    ".632": 0.368 * IN_R.apparent + 0.632 * IN_R.boot_mean_out_of_bag,
    "cv_optimism": IN_R.apparent - IN_R.cv_mean_on_training + HELD_OUT,
    "cv_average": HELD_OUT,
}


@pytest.mark.parametrize("method", CORRECTED)
def test_corrected_scores_follow_from_rs(method, five_complete):
    summary = with_given_splits(method, five_complete).summary()
    assert_matches(summary["corrected"], CORRECTED[method])
    assert summary["optimism"].equals(summary["apparent"] - summary["corrected"])
    assert (summary["corrected"]["Eavg":"ECI"] > 0).all()


def test_632_plus_follows_efron_and_tibshirani(five_complete):
    result = with_given_splits(".632+", five_complete, scores={"mine": brier_score_loss})
    y, risk = five_complete.y.to_numpy(), result.fitted.predict(five_complete).to_numpy()
    uninformed = [0.5, np.mean((y[:, None] - risk) ** 2), np.log(y.mean() / (1 - y.mean())), 0]
    rate = (IN_R.boot_mean_out_of_bag - IN_R.apparent) / (uninformed - IN_R.apparent)
    weight = 0.632 / (1 - 0.368 * rate)
    corrected = result.summary()["corrected"]
    assert_matches(corrected, (1 - weight) * IN_R.apparent + weight * IN_R.boot_mean_out_of_bag)
    assert corrected["mine"] == pytest.approx(corrected["Brier"], abs=1e-5)


def test_none_gives_apparent_scores_alone(five):
    result = gf.validate(MODEL, five, method="none")
    assert result.summary()["corrected"].isna().all()
    assert result.per_resample().empty


@pytest.mark.parametrize("method", ["boot_optimism", ".632+", "cv_optimism", "cv_average"])
def test_users_scores_are_resampled_like_ours(method, five):
    scores = {"auc": gf.Score(roc_auc_score, pooled=False), "mse": brier_score_loss}
    model = gf.Model("y ~ .", missing="complete-case")
    summary = gf.validate(model, five, method=method, resamples=8, scores=scores).summary()
    tolerance = 1e-3 if method == ".632+" else 1e-12  # which permutes, for a user's score
    # A user's score has no known bounds, so its limits lie a little differently.
    widths = summary.pop("upper") - summary.pop("lower")
    assert widths[["auc", "mse"]].tolist() == pytest.approx(
        widths[["C", "Brier"]].tolist(), rel=0.03
    )
    expected = summary.loc[["C", "Brier"]].to_numpy()
    assert summary.loc[["auc", "mse"]].to_numpy() == pytest.approx(
        expected, abs=tolerance, nan_ok=True
    )


@pytest.mark.parametrize("method", ["boot_optimism", ".632+", "cv_average"])
def test_monte_carlo_error_is_the_spread_between_seeds(method):
    data = pure_noise(200, 6, 0, np.random.default_rng(0))
    data["y"] = data.X0 + np.random.default_rng(1).logistic(size=200) > 0.5
    runs = [
        gf.validate(MODEL, data, method=method, resamples=40, seed=seed).summary()
        for seed in range(40)
    ]
    stated = np.sqrt(np.mean([run["mc_error"] ** 2 for run in runs], axis=0))
    ratios = stated / np.std([run["corrected"] for run in runs], axis=0, ddof=1)
    assert ((ratios > 0.6) & (ratios < 1.6)).all()


@pytest.mark.parametrize("missing", STRATEGIES)
@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_the_seed_alone_decides_the_numbers(missing, method, pbc):
    model = gf.Model(PBC_FORMULA, missing=missing)
    one, three, reseeded = (
        gf.validate(model, pbc, method=method, resamples=6, seed=seed, jobs=jobs)
        for seed, jobs in [(1, 1), (1, 3), (2, 1)]
    )
    assert one.summary().equals(three.summary())
    assert one.notices == three.notices
    assert not one.summary().equals(reseeded.summary())


def test_a_forest_gives_the_same_numbers_in_worker_processes(five):
    model = gf.Model("y ~ .", missing=gf.MultipleImputation(2), learner=RandomForestClassifier(5))
    one, two = (gf.validate(model, five, resamples=4, jobs=jobs) for jobs in (1, 2))
    assert one.summary().equals(two.summary())


def test_the_default_method_suits_the_case(five):
    def chosen(model, data):
        result = gf.validate(model, data, resamples=2)
        assert result.reason in " ".join(str(result).split())
        return result.method

    assert chosen(MODEL, five) == "boot_optimism"
    assert chosen(MODEL, five[:200]) == "cv_average"
    assert chosen(gf.Model("y ~ .", missing="pattern"), five) == "cv_average"
    assert chosen(gf.Model("y ~ X4", learner=RandomForestClassifier(5)), five) == "cv_average"


def recorded_splits(data, **options):
    """The training frames that a user's own functions are given."""
    seen = []
    model = gf.CustomModel(
        outcome="y", fit=seen.append, predict=lambda _, rows: rows.X4.rank(pct=True)
    )
    gf.validate(model, data, **options)
    return seen[1:]


def test_clusters_are_resampled_whole(five):
    data = five.assign(site=np.arange(800) % 40)
    for sample in recorded_splits(data, method="boot_simple", resamples=5, cluster="site"):
        assert (sample.site.value_counts() % 20 == 0).all()
        assert sample.site.nunique() < 40
    folds = recorded_splits(data, folds=5, repeats=2, cluster="site")
    assert [(fold.site.nunique(), len(fold)) for fold in folds] == [(32, 640)] * 10


def test_few_clusters_are_left_out_one_at_a_time(five):
    result = gf.validate(MODEL, five.assign(site=np.arange(800) % 6), cluster="site", resamples=12)
    assert (result.method, result.folds, result.resamples) == ("cv_average", 6, 12)
    assert "site" not in result.fitted.coefficients


def test_clusters_stop_copies_of_a_patient_from_validating_each_other():
    noise = pure_noise(100, 20, 0, np.random.default_rng(2)).reset_index(names="who")
    data = pd.concat([noise] * 4)
    honest = gf.validate(MODEL, data, cluster="who").summary().loc["C", "corrected"]
    leaky = gf.validate(gf.Model("y ~ . - who"), data).summary().loc["C", "corrected"]
    assert honest < 0.6 < 0.7 < leaky


def test_given_splits_count_the_callers_rows_even_without_an_outcome(five):
    data = five.assign(y=five.y.mask(five.index < 10), row=five.index)
    (sample,) = recorded_splits(data, resamples=[[5, 700, 700, *range(20, 60)]])
    assert sample.row.tolist() == [700, 700, *range(20, 60)]
    first, _ = recorded_splits(data, folds=np.where(data.row < 400, "early", "late"))
    assert first.row.tolist() == list(range(400, 800))


def failing_on(calls):
    counter = itertools.count()

    def fit(data):
        if next(counter) in calls:
            raise RuntimeError("no luck")

    return gf.CustomModel(outcome="y", fit=fit, predict=lambda _, rows: rows.X4.rank(pct=True))


@pytest.mark.parametrize("method", ["boot_optimism", "cv_average"])
def test_a_few_failures_are_counted_and_many_are_refused(method, five):
    result = gf.validate(failing_on({3, 9}), five, method=method, resamples=40)
    assert (result.failed, notices(result)["resample-failed"].resamples) == (2, 2)
    assert (result.summary()["n"] == 38).all()
    assert str(result).count("no luck") == 1
    with pytest.raises(gf.GapfitError, match=r"3 of the first 10 resamples failed.*no luck"):
        gf.validate(failing_on({3, 9, 10}), five, method=method, resamples=40)


def test_an_interruption_stops_the_threads(five, monkeypatch):
    calls, refit = itertools.count(), refits._refit

    def interrupted(*arguments):
        if next(calls) == 20:
            raise KeyboardInterrupt
        return refit(*arguments)

    monkeypatch.setattr(refits, "_refit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gf.validate(MODEL, five, resamples=5000, jobs=2)
    time.sleep(0.5)
    assert next(calls) < 200


def test_the_progress_bar_shows_in_a_notebook_but_not_in_a_pipe(five, capsys, monkeypatch):
    gf.validate(MODEL, five, resamples=3)
    assert "Resampling" not in capsys.readouterr().err
    monkeypatch.setitem(__import__("sys").modules, "ipykernel", None)
    gf.validate(MODEL, five, resamples=3)
    assert "0/3" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "jackknife"}, "choose from 'boot_optimism'"),
        ({"resamples": 0}, "whole number from 1"),
        ({"resamples": 2.5}, "whole number"),
        ({"resamples": [[0, 800]]}, "from 0 to 799"),
        ({"resamples": GIVEN.to_numpy()}, "transpose"),
        ({"method": ".632", "folds": 5}, "no folds"),
        ({"folds": 300}, "265 cases of the rarer outcome are too few"),
        ({"folds": [0, 1]}, "each of the 800 rows"),
        ({"repeats": 2, "resamples": 20}, "give one of them"),
        ({"cluster": "X1"}, "missing in row"),
        ({"cluster": "y", "folds": GIVEN.fold}, "split a cluster"),
        ({"jobs": 0}, "jobs"),
        ({"seed": -1}, "seed"),
        ({"scores": {"C": len}}, "new names"),
    ],
)
def test_a_bad_option_gets_its_cause(options, message, five):
    with pytest.raises(gf.GapfitError, match=message):
        gf.validate(MODEL, five, **options)
