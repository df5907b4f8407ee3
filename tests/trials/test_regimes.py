import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import gapfit as gf
from studies import regimes
from tests.support import ROOT, notices
from tests.trials.support import CARRY_OVER, ORDINARY, SMART, ordinary, smart

SMART_TRUTH = [2, 0, -1, -1]


def test_complete_data_give_weighted_means_and_a_clustered_sandwich():
    data = smart(400)
    result = gf.trial(data, SMART)
    copies = [
        data[(data["first"] == a) & (data.second.fillna(b) == b)].assign(regime=f"{a}; {b}")
        for a in (1, -1)
        for b in (1, -1)
    ]
    long = pd.concat(copies).reset_index()
    model = smf.wls("y ~ 0 + regime", long, weights=np.where(long.responded, 2, 4))
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": long["index"], "use_correction": False})
    names = [f"regime[{name}]" for name in result.summary().index]
    assert result.summary()["mean"].tolist() == pytest.approx(fit.params[names].tolist())
    assert result.summary().complete_se.tolist() == pytest.approx(fit.bse[names].tolist())
    covariance = fit.cov_params().loc[names, names].to_numpy()[:2, :2]
    assert result.contrasts().se.iloc[0] ** 2 == pytest.approx([1, -1] @ covariance @ [1, -1])


def test_observed_shares_give_the_means_of_the_cells():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(1 * (rng.random((300, 3)) < [0.5, 0.4, 0.25]), columns=["A1", "O2", "A2"])
    data = data.assign(ID=data.index, Y=data.sum(axis=1) + rng.standard_normal(300))
    found = (
        gf.trial(data, ROOT / "examples" / "codiacs.toml")
        .summary()
        .loc["1; 0 if O2 = 0, 1 if O2 = 1"]
    )
    arm = data[data.A1 == 1]
    cells, share = [arm.Y[(o == arm.O2) & (o == arm.A2)] for o in (0, 1)], arm.O2.mean()
    assert found["mean"] == pytest.approx((1 - share) * cells[0].mean() + share * cells[1].mean())
    variance = share * (1 - share) * (cells[0].mean() - cells[1].mean()) ** 2 / len(arm)
    variance += ((1 - share) * cells[0].sem()) ** 2 + (share * cells[1].sem()) ** 2
    assert found.se**2 == pytest.approx(variance)


def test_an_adjusted_contrast_is_the_analysis_of_covariance():
    data = ordinary(300, dropout=False)
    fit = smf.ols("y_3 ~ arm + y_0", data).fit(cov_type="HC0")
    found = gf.trial(data, ORDINARY).contrasts().iloc[0]
    assert -found.estimate == pytest.approx(fit.params.iloc[1])
    assert found.se == pytest.approx(fit.bse.iloc[1], rel=0.01)


def test_simultaneous_limits_are_tukeys_for_equal_arms():
    y = np.random.default_rng(0).standard_normal(2000)
    data = pd.DataFrame({"arm": np.repeat(list("abcd"), 2000), "y": np.tile(y, 4)})
    design = {"outcome": {"value": "y"}, "variables": {"y": {"at": 1}}}
    result = gf.trial(data, design | {"stages": [{"treatment": "arm", "options": list("abcd")}]})
    found, tukey = result.contrasts(), stats.studentized_range.ppf(0.95, 4, 4000) / 2**0.5
    assert (found.upper / found.se).tolist() == pytest.approx([tukey] * 6, abs=0.02)


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ({"value": "y_3 - y_0"}, lambda d: d.y_3 - d.y_0),
        ({"value": "y < -1"}, lambda d: d.y_3 < -1),
        ({"average": "y"}, lambda d: (d.y_0 / 2 + d.y_1 + d.y_2 + d.y_3 / 2) / 3),
    ],
)
def test_each_kind_of_outcome_is_recovered_despite_dropout(outcome, expected):
    whole = ordinary(dropout=False)
    truth = expected(whole).groupby(whole.arm).mean().tolist()
    design = ORDINARY | {"outcome": outcome}
    assert gf.trial(whole, design).summary()["mean"].tolist() == pytest.approx(truth)
    assert gf.trial(ordinary(), design, m=5).summary()["mean"].tolist() == pytest.approx(
        truth, abs=0.07
    )


def test_imputing_a_smart_keeps_its_regimes_apart():
    data, rng = smart(), np.random.default_rng(1)
    early, late = rng.random((2, len(data))) < [[0.35], [0.45]] * (data.x > 0).to_numpy()
    data.loc[early, ["responded", "second"]] = data.loc[early | late, "y"] = np.nan
    found = gf.trial(data, SMART, m=10).summary()
    assert found["mean"].tolist() == pytest.approx(SMART_TRUTH, abs=0.12)
    assert (found.complete_mean - SMART_TRUTH).abs().max() > 0.25


def test_reference_based_effects_match_their_closed_forms():
    data = ordinary(20_000)
    last = data[data.arm == "drug"].filter(like="y_").notna().sum(axis=1) - 1
    kept = {"jump-to-reference": 3 * (last == 3), "copy-reference": last * CARRY_OVER ** (3 - last)}
    for assume, effect in kept.items():
        found = gf.trial(data, ORDINARY, m=4, assume=assume, reference="placebo").contrasts()
        assert found.estimate.item() == pytest.approx(-effect.mean(), abs=0.04)


def test_the_bootstrap_agrees_with_rubin_at_random_and_is_narrower_under_a_jump():
    def ratio(**options):
        rubin, boot = (
            gf.trial(ordinary(300), ORDINARY, variance=v, resamples=150, **options)
            .contrasts()
            .iloc[0]
            for v in ("rubin", "bootstrap")
        )
        assert rubin.estimate == boot.estimate
        return boot.se / rubin.se

    assert ratio() == pytest.approx(1, abs=0.15)
    assert ratio(assume="jump-to-reference", reference="placebo") < 1


def test_a_shift_moves_a_mean_by_its_size_times_the_share_shifted():
    data = ordinary(1000)
    data["why"] = np.where(data.y_3.isna(), np.where(data.id % 2, "harm", "moved"), None)
    design = ORDINARY | {"dropout_reason": "why", "outcome": {"value": "y_3"}}
    result, where = gf.trial(data, design, m=3), "arm == 'drug' and why == 'harm'"
    share = (data.why == "harm")[data.arm == "drug"].mean()
    table = result.tipping_point([1, 3 / share], where=where)
    assert (table.estimate - result.contrasts().estimate.item()).tolist() == pytest.approx(
        [share, 3]
    )
    assert table.tipped.tolist() == [False, True]


def test_a_shift_of_a_binary_outcome_is_on_its_log_odds():
    y = np.tile([0, 1, np.nan], 2000)
    design = {"outcome": {"value": "y"}, "variables": {"y": {"at": 1}}}
    found = gf.trial(pd.DataFrame({"y": y}), design, m=5, delta={"y": np.log(3)}).summary()
    assert found.loc["everyone", "mean"] == pytest.approx(1 / 3 + 0.75 / 3, abs=0.01)


def test_thin_cells_heavy_weights_and_empty_regimes_are_flagged():
    data = smart(60)
    result = gf.trial(data[(data["first"] == 1) | (data.second == 1)], SMART)
    assert notices(result)["regime-empty"].subjects == ("-1; -1",)
    assert {"thin-cell", "extreme-weight"} <= set(notices(result))
    assert result.contrasts().upper.notna().sum() == 3
    assert not gf.trial(smart(), SMART).notices


def test_embedded_regimes_never_repeat_a_drug():
    data, design = gf.simulate_trial(300)
    names = gf.trial(data, design | {"regimes": {}}, m=2).summary().index
    assert len(names) == 27
    assert all(name.count(name.partition(";")[0]) == 1 for name in names)


def test_simulated_regime_means_are_unbiased_where_complete_cases_are_not():
    found = regimes.trials(6, m=3, truth_from=30_000).mean()
    assert abs(found.error) < 0.5 < 2.5 < -found.complete_error
    assert found.covered > 0.88 > 0.4 > found.complete_covered
    assert found["roughness over the truth's"] == pytest.approx(1, abs=0.05)
