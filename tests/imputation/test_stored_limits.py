import numpy as np
import pytest
from scipy.stats import norm

from gapfit.data.limits import beyond_limit
from gapfit.data.schema import Column
from gapfit.imputation.stored import fit_stored

COLUMNS = [Column(name, "continuous") for name in "abc"] + [Column("g", "binary", (0, 1))]
GAP = np.nan


def below(limit):
    return beyond_limit(limit, is_below=True)


def above(limit):
    return beyond_limit(limit, is_below=False)


@pytest.fixture(scope="module")
def population():
    """Three correlated log-normal columns, whose means differ between two groups."""
    rng = np.random.default_rng(0)
    group = rng.random(200_000) < 0.4
    logs = 0.8 * rng.standard_normal(group.size) + 0.6 * rng.standard_normal((3, group.size))
    return np.vstack([np.exp(logs + 0.8 * group), group])


@pytest.fixture(scope="module")
def imputer(population):
    return fit_stored(COLUMNS, population[:, None, :20_000].copy(), 256)


def draws_for(imputer, *patient):
    return imputer.complete(np.array(patient)[:, None].copy())[:, 0]


@pytest.mark.parametrize(
    ("patient", "alike"),
    [
        ((below(0.5), GAP, GAP, GAP), lambda a, b, c, g: a < 0.5),
        ((above(4), GAP, GAP, 0), lambda a, b, c, g: (a > 4) & (g == 0)),
        ((below(1), below(0.4), GAP, GAP), lambda a, b, c, g: (a < 1) & (b < 0.4)),
        ((below(1), above(2), GAP, GAP), lambda a, b, c, g: (a < 1) & (b > 2)),
        ((below(1), 3, GAP, GAP), lambda a, b, c, g: (a < 1) & (abs(b - 3) < 0.3)),
    ],
)
def test_draws_match_the_patients_who_are_beyond_the_same_limits(
    imputer, population, patient, alike
):
    drawn, real = draws_for(imputer, *patient), population[:, alike(*population)]
    assert alike(*drawn).all()
    assert np.log(drawn[:3]).mean(axis=1) == pytest.approx(np.log(real[:3]).mean(axis=1), abs=0.07)
    assert np.log(drawn[:3]).std(axis=1) == pytest.approx(np.log(real[:3]).std(axis=1), abs=0.07)
    assert drawn[3].mean() == pytest.approx(real[3].mean(), abs=0.04)


def test_a_limit_outside_the_development_range_gives_draws_just_beyond_it(imputer):
    low, high = (draws_for(imputer, limit, GAP, GAP, GAP) for limit in (below(1e-6), above(1e6)))
    assert ((low[0] > 5e-7) & (low[0] < 1e-6)).all()
    assert ((high[0] > 1e6) & (high[0] < 2e6)).all()
    assert np.median(low[1]) < 0.3 < 6 < np.median(high[1])


def test_a_limit_that_everyone_meets_says_nothing(imputer):
    limited, plain = (np.log(draws_for(imputer, a, GAP, 2, 1)[:2]) for a in (below(1e6), GAP))
    assert limited.mean(axis=1) == pytest.approx(plain.mean(axis=1), abs=0.02)


def test_a_patient_is_completed_alike_beside_those_with_limits(imputer):
    patients = [(below(0.5), GAP, 1, GAP), (GAP, 2, GAP, 1), (above(3), below(2), GAP, 0)]
    together = imputer.complete(np.array(patients).T.copy())
    for row, patient in enumerate(patients):
        assert np.array_equal(together[:, row], draws_for(imputer, *patient))


def test_quantiles_extend_beyond_a_limit_at_development():
    values = np.random.default_rng(1).standard_normal((1, 5000))
    observed = np.where(values < -0.5, below(-0.5), values)
    imputer = fit_stored(COLUMNS[:1], values[:, None], 256, observed)
    drawn = draws_for(imputer, below(-0.5))
    assert drawn.mean() == pytest.approx(-norm.pdf(-0.5) / norm.cdf(-0.5), abs=0.04)
