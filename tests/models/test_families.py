"""What every outcome family owes the rest of the pipeline."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import gapfit as gf
from gapfit.models.families.likelihood import Parameters, Penalty, Tables
from gapfit.models.families.lookup import FAMILIES, family_of
from gapfit.models.families.outcome import Cases
from gapfit.models.formula import Response
from gapfit.numerics.logistic import standardize

PBC = gf.example("pbc").assign(days=lambda data: data.days + data.id / 1000)  # with no ties
OUTCOMES = {
    "binary": "died",
    "time-to-event": "Surv(days, died)",
    "continuous": "albumin",
    "count": "died",
}


@pytest.fixture(params=FAMILIES)
def fit(request):
    """A likelihood, 2,000 copies of one table with an offset, and their estimates."""
    family = family_of(request.param)
    outcome, y, _ = family.outcome.named(Response.named(OUTCOMES[request.param]), None).read(PBC)
    likelihood = family.regression.likelihood(
        Cases(y, np.arange(418), 0, outcome, np.empty((0, 418)))
    )
    x = standardize(np.array([PBC.age, np.log(PBC.bili)])[:, None].repeat(2000, axis=1))[0]
    tables = Tables(x, np.tile(0.3 * (PBC.sex == "f").to_numpy(), (2000, 1)))
    return likelihood, tables, likelihood.fit(tables, Penalty())


def test_the_fit_is_where_the_density_is_highest(fit):
    likelihood, tables, estimates = fit
    one, (beta, nuisance) = Tables(*(part[:1] for part in tables)), estimates.parameters

    def total(coefficients):
        return likelihood.log_density(one, Parameters(coefficients[None], nuisance[:1])).sum()

    np.testing.assert_allclose(approx_fprime(beta[0], total, 1e-7), 0, atol=0.01)
    assert total(beta[0] + [0, 0.2, 0]) < total(beta[0]) - 1


def test_draws_vary_as_the_standard_errors_say(fit):
    likelihood, tables, estimates = fit
    drawn = likelihood.draw(tables, estimates, np.random.default_rng(0)).beta[:, 1:]
    first = 0 if likelihood.has_intercept else 1
    root = np.tril(estimates.roots[0])[first:, first:]
    errors = np.sqrt(np.linalg.inv(root @ root.T).diagonal()[-2:])
    np.testing.assert_allclose(drawn.std(axis=0), errors, rtol=0.06)
    assert (abs(drawn.mean(axis=0) - estimates.parameters.beta[0, 1:]) < errors / 10).all()


@pytest.mark.parametrize(
    "work",
    [
        lambda: gf.Model("died ~ age", types={"died": "ordinal"}).fit(PBC),
        lambda: gf.score(PBC.died, PBC.died, kind="ordinal"),
    ],
)
def test_an_unknown_kind_is_never_taken_for_another(work):
    with pytest.raises(gf.SettingError, match="cannot be 'ordinal'"):
        work()
