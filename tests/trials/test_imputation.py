import numpy as np
import pandas as pd
import pytest

import gapfit as gf
from gapfit.numerics.mixed import CrossProducts, gibbs
from tests.support import ROOT, reference
from tests.trials.support import ORDINARY, SMART, ordinary, smart


@pytest.fixture(scope="module")
def catie():
    data, design = gf.simulate_trial()
    holes = np.random.default_rng(0).random((3, len(data))) < 0.05
    for name, hole in zip(("switched", "pathway", "drug2"), holes, strict=True):
        data[name] = data[name].mask(hole)
    return data, design, gf.trial(data, design, m=4)


def test_every_path_is_legal_and_no_observed_value_changes(catie):
    data, design, result = catie
    staged = ["switched", "reason", "pathway", "drug2", *data.filter(like="_end1")]
    observed = data.where(data.notna())  # pandas 2 tells None from NaN
    for frame in result.imputations():
        pd.testing.assert_frame_equal(frame.where(data.notna()), observed)
        assert gf.check_trial(frame, design).empty
        assert frame.drop(columns=staged).notna().all().all()
        assert frame[staged].notna().nunique(axis=1).eq(1).all()
        assert (frame.drug1 != frame.drug2).all()
        assert set(frame.pathway[frame.drug2 == "clozapine"]) == {"efficacy"}
        assert frame.filter(like="panss").stack().dropna().between(30, 210).all()
        stayed = data.panss_18.notna() & data[staged].isna().all(axis=1)
        assert frame.switched[stayed].isna().all()


def test_transitions_and_treatments_resemble_the_lost_truth(catie):
    data, _, result = catie
    whole, frames = gf.simulate_trial(dropout=False)[0], pd.concat(result.imputations())
    assert data.switched.notna().mean() + 0.1 < whole.switched.notna().mean()
    assert frames.switched.notna().mean() == pytest.approx(whole.switched.notna().mean(), abs=0.04)
    drawn = frames.drug2[np.tile(data.drug2.isna(), 4)].dropna()
    assert drawn.isin(["clozapine", "ziprasidone"]).mean() == pytest.approx(0.5, abs=0.06)
    lost = frames[np.tile(data.qol_18.isna(), 4)]
    assert lost.qol_18.corr(lost.panss_18) == pytest.approx(
        whole.qol_18.corr(whole.panss_18), abs=0.06
    )


def test_every_dropout_can_be_made_to_switch_on_leaving():
    data, design = gf.simulate_trial(400)
    frame = next(gf.trial(data, design | {"transitions": "at-dropout"}, m=2).imputations())
    months = data.filter(regex=r"_\d+$").notna() * [
        int(c.split("_")[1]) for c in data.filter(regex=r"_\d+$")
    ]
    left = data.switched.isna() & (months.max(axis=1) < 18)
    assert frame.switched[left].equals(months.max(axis=1)[left] + 0.5)


def test_the_seed_alone_decides_the_numbers():
    one, two = (gf.trial(ordinary(), ORDINARY, m=6, jobs=jobs).summary() for jobs in (1, 2))
    assert one.equals(two)


@pytest.mark.parametrize("smooth", [None, "intercept"])
def test_a_skipped_visit_is_informed_by_later_ones(smooth):
    whole = ordinary(dropout=False)
    design = ORDINARY | {"variables": {"y": {"visits": "all", "smooth": smooth}}}
    skipped = whole.id % 3 == 0
    frame = next(gf.trial(whole.assign(y_1=whole.y_1.mask(skipped)), design, m=2).imputations())

    def relation(data):
        rows = data[skipped & (data.arm == "placebo")]
        return (rows.y_1 - 0.7 * rows.y_0).corr(rows.y_2 - 0.49 * rows.y_0)

    assert relation(frame) == pytest.approx(relation(whole), abs=0.17 if smooth else 0.08)


@pytest.mark.parametrize("size", [1, 2])
def test_the_mixed_models_posterior_is_pans(size):
    found = reference("mixed")
    y, arm = (np.array(found[name], float).reshape(120, 5) for name in ("y", "arm"))
    time, seen = np.tile(np.arange(5) / 4, (120, 1)), ~np.isnan(y)
    x = np.array([time**0, time, arm, time * arm, np.nan_to_num(y)]) * seen
    products = np.einsum("anv,bnv->abn", x, x)
    moments = CrossProducts(
        seen.sum(), products.sum(axis=2), products[:size], products[:size, :size]
    )
    rng, fit, draws = np.random.default_rng(0), None, []
    for _ in range(4000):
        fit = gibbs(moments, 0.0, 1 if fit else 20, fit, rng)
        draws.append([*fit.beta, fit.residual, *fit.covariance.ravel()])
    mean, sd = (np.array(found["posterior"][size - 1][name]) for name in ("mean", "sd"))
    assert np.abs((np.mean(draws, axis=0) - mean) / sd).max() < 0.15
    assert np.std(draws, axis=0).tolist() == pytest.approx(sd.tolist(), rel=0.08)


def test_a_recorded_second_treatment_settles_a_missing_response():
    whole = smart(600)
    data = whole.assign(responded=whole.responded.mask(whole.index % 4 == 0))
    data["second"] = data.second.mask(data.index % 5 == 0)
    for frame in gf.trial(data, SMART, m=3).imputations():
        assert frame.second.notna().equals(frame.responded == 0)
        assert (frame.responded[data.second.notna()] == 0).all()


def test_long_and_wide_data_give_the_same_result():
    wide = ordinary(200)
    long = (
        pd.wide_to_long(wide, "y", "id", "week", sep="_").reset_index().dropna().sort_values("id")
    )
    long["arm"] = long.arm.where(long.week == 0)
    expected = gf.trial(wide, ORDINARY).summary()
    assert gf.trial(long, ORDINARY | {"visit": "week"}).summary().equals(expected)


def every_key(size=900):
    """Long data for the stored design: three stages, deaths, and a variable for women only."""
    rng = np.random.default_rng(0)
    sex, first = rng.choice(["f", "m"], size), rng.choice(["a", "a", "b"], size)
    responded, level = rng.integers(2, size=size), rng.normal(50, 10, size)
    second = np.where(
        responded, None, np.where(rng.random(size) < 0.5, "c", np.where(first == "a", "b", "a"))
    )
    ends, died = rng.choice([0, 4, 8, 12, 12, 12], size), rng.random(size) < 0.2
    rescued = (responded == 0) & (ends == 12) & (rng.random(size) < 0.6)
    once = pd.DataFrame(
        {"who": range(size), "age": rng.normal(60, 9, size), "sex": sex, "first": first}
    )
    once = once.assign(
        died=np.where(died & (ends < 12), ends + 1, np.nan),
        why=np.where(~died & (ends < 12), "moved", None),
        responded=np.where(ends >= 4, responded, np.nan),
        second=np.where(ends >= 4, second, None),
        score_end1=np.where((ends >= 4) & (responded == 0), level + rng.normal(0, 3, size), np.nan),
        rescued=np.where(rescued, rng.uniform(5, 12, size), np.nan),
        cause=np.where(rescued, "relapse", None),
        third=np.where(rescued, rng.choice(["d", "e"], size), None),
        score_end2=np.where(rescued, level + rng.normal(0, 3, size), np.nan),
    )
    once["sex"] = once.sex.mask(once.who % 10 == 0)
    visits = [
        once.assign(
            week=week,
            score=level + rng.normal(0, 3, size),
            hormone=np.where((sex == "f") & (week in (0, 12)), rng.normal(5, 1, size), np.nan),
        )[ends >= week]
        for week in (0, 4, 8, 12)
    ]
    return pd.concat(visits)


def test_nothing_is_imputed_after_death_or_where_it_does_not_apply():
    result = gf.trial(every_key(), ROOT / "tests" / "stored" / "v1-design.toml", m=3)
    for frame in result.imputations():
        assert frame["score.12"].isna().equals(frame.died.notna())
        assert frame["hormone.12"].notna().equals((frame.sex == "f") & frame.died.isna())
        assert frame.second.notna().equals((frame.responded == 0) & ~(frame.died < 4))
        assert not (frame.third.notna() & frame.second.isna()).any()
        assert frame.third[frame.why.notna()].notna().any()
    assert result.missing().loc["score", "not_applicable"][12] == frame.died.notna().sum()
    assert result.summary().loc["main", "mean"] == pytest.approx(0, abs=0.8)
