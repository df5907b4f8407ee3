import numpy as np
import pytest

from gapfit.trials.combining import Combined

ONE = np.eye(1)


def combined(means, within, noise=0.0):
    many = np.array([1e6])
    return Combined(np.reshape(means, (-1, 1)), within * ONE, noise * ONE, many, many, 1 / many)


def imputed_randomisations(rng, options, size=400, m=200):
    """Nine tenths leave before they are randomised. No treatment has any effect, and y is known.

    With endless imputations a regime's mean then has a variance that can be written down.
    """
    y, left = rng.standard_normal(size), np.arange(size) >= size // 10
    agrees = rng.random((m, size)) < 1 / options
    agrees[:, ~left] = np.arange(size // 10) % options == 0
    shares = agrees / agrees.sum(axis=1, keepdims=True)
    means = shares @ y
    errors = y - means[:, None]
    within = np.square(shares * errors).sum(axis=1).mean()
    noise = np.square((shares - 1 / size) * left * errors).sum(axis=1).mean()
    return combined(means, within, noise), (0.9 + 0.1 * options) / size


@pytest.mark.parametrize("options", [2, 5])
def test_the_noise_of_imputed_randomisations_is_not_counted(options):
    """Rubin's rules alone give 2.6 and 6.1 times the variance."""
    rng = np.random.default_rng(0)
    trials = [imputed_randomisations(rng, options) for _ in range(30)]
    variances = [each.table(ONE)[1].item() / truth for each, truth in trials]
    assert np.mean(variances) == pytest.approx(1, abs=0.15)


def test_noise_that_exceeds_a_variance_takes_it_only_to_zero():
    assert combined([0, 2], within=5, noise=3).table(ONE)[1].item() == pytest.approx(2 + 0 + 1)
    assert combined([0, 4], within=1, noise=3).table(ONE)[1].item() == pytest.approx(0 + 5 + 4)


def test_monte_carlo_error_and_missing_information():
    means = np.random.default_rng(0).standard_normal(10_000)
    found = combined(means, within=3).precision(ONE).iloc[0]
    assert found.tolist() == pytest.approx([0.01, 0.25], rel=0.03)


def test_a_transformed_variance_follows_the_delta_method():
    table = combined([0.2, 0.2], within=1e-4).transformed(np.log, np.reciprocal).table(ONE)[0]
    assert table.loc[0, ["estimate", "se"]].tolist() == pytest.approx([np.log(0.2), 0.05])
