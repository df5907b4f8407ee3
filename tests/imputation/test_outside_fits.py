import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

import gapfit as gf


@pytest.fixture(scope="module")
def data():
    rng, site = np.random.default_rng(0), np.repeat(range(30), 10)
    frame = pd.DataFrame({"x": rng.normal(size=300), "site": site, "arm": site % 2})
    return frame.assign(
        y=frame.x * 3 * rng.normal(size=30)[site]
        + rng.normal(0, 4, 30)[site]
        + rng.normal(0, 5, 300),
        g=rng.choice(list("abc"), 300),
        grade=rng.choice([1, 3, 5], 300),
        visits=rng.negative_binomial(2, 0.4, 300),
        days=rng.exponential(size=300),
        died=np.arange(300) % 5 // 4,
    )


def pooled(fit):
    return gf.pool([fit, fit])


FITS = {
    "cox": (lambda d: smf.phreg("days ~ x + g", d, status=d.died.to_numpy()).fit(), 60 - 3),
    "clustered cox": (
        # statsmodels' robust errors are undefined if anyone is censored before the first event.
        lambda d: smf.phreg("days ~ x + g", d).fit(groups=d.site.to_numpy()),
        29,
    ),
    "gee": (lambda d: smf.gee("died ~ x + g", "site", d, family=sm.families.Binomial()).fit(), 29),
    "negative binomial": (lambda d: smf.negativebinomial("visits ~ x + g", d).fit(disp=0), 296),
    "ordered": (
        lambda d: OrderedModel.from_formula("grade ~ x + g", d).fit(disp=0, method="bfgs"),
        295,
    ),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_fit_pools_to_its_own_table(kind, data):
    make, df = FITS[kind]
    fit = make(data)
    table = pooled(fit).summary()
    assert table.index.tolist() == fit.model.exog_names
    assert table.estimate.tolist() == pytest.approx(list(fit.params))
    assert table.se.tolist() == pytest.approx(list(fit.bse))
    assert (table.df == df).all()
    assert pooled(fit).wald("g").df1 == 2


@pytest.mark.parametrize("as_arrays", [False, True])
def test_multinomial_levels_are_labelled_as_in_the_summary(as_arrays, data):
    fit = smf.mnlogit("grade ~ x", data).fit(disp=0)
    term = "x (grade=5)"
    if as_arrays:
        fit = sm.MNLogit(data.grade.to_numpy(), fit.model.exog).fit(disp=0)
        term = "x1 (y=5)"
    row = pooled(fit).summary().loc[term]
    assert [row.estimate, row.se] == pytest.approx(
        [np.asarray(fit.params)[1, 1], np.asarray(fit.bse)[1, 1]]
    )
    assert pooled(fit).wald(term.split()[0]).df1 == 2


def test_a_mixed_model_gives_variances_and_df_by_level(data):
    fit = smf.mixedlm("y ~ x + arm + days", data, groups=data.site, re_formula="~x").fit()
    table = pooled(fit).summary()
    assert table.estimate.tolist() == pytest.approx(
        [*fit.fe_params, *fit.cov_re.to_numpy()[np.tril_indices(2)]]
    )
    assert table.se[:4].tolist() == pytest.approx(fit.bse_fe.tolist())
    assert table.df[["arm", "x", "days"]].tolist() == [28, 28, 268]
    assert pooled(fit).wald("days").p == pytest.approx(table.p["days"])


def test_the_error_of_a_variance_matches_the_closed_form_for_balanced_groups(data):
    between = 10 * data.groupby("site").y.mean().var()
    within = data.groupby("site").y.var().mean()
    row = pooled(smf.mixedlm("y ~ 1", data, groups=data.site).fit()).summary().loc["Group Var"]
    se = np.sqrt(2 * between**2 / 29 + 2 * within**2 / 270) / 10
    assert [row.estimate, row.se] == pytest.approx([(between - within) / 10, se], rel=2e-3)


class CoxPHFitter:
    """The parts of lifelines' class that are read. lifelines itself needs pandas before 3."""

    def __init__(self, fit, errors):
        self.summary = pd.DataFrame({"coef": fit.params, "se(coef)": errors}, fit.model.exog_names)
        self.variance_matrix_ = pd.DataFrame(fit.cov_params())
        self.event_observed = fit.model.status


def test_a_lifelines_fit_pools_like_the_same_fit_from_statsmodels(data):
    fit = FITS["cox"][0](data)
    ours = pooled(CoxPHFitter(fit, fit.bse))
    pd.testing.assert_frame_equal(ours.summary(), pooled(fit).summary())
    assert ours.wald("g").equals(pooled(fit).wald("g"))


def test_robust_errors_from_lifelines_are_not_mixed_with_its_naive_covariances(data):
    fit = FITS["cox"][0](data)
    robust = pooled(CoxPHFitter(fit, 2 * fit.bse))
    assert robust.summary().se.tolist() == pytest.approx(2 * fit.bse)
    with pytest.raises(gf.DataError, match="no joint test"):
        robust.wald("g")
