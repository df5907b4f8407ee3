"""Imputed categories of 3 to 40 levels, some rare, give honest intervals, and little bias."""

from functools import partial
from unittest.mock import patch

import numpy as np
from scipy import stats
from scipy.special import expit, softmax

from gapfit.data.schema import Column
from gapfit.imputation.methods import choose_method
from gapfit.imputation.methods.multinomial import Multinomial
from gapfit.imputation.sampler import Sampler
from gapfit.notices import Log
from studies.checks import COVERAGE, Check

ROWS, M = 800, 5
NAMES = ("the odd levels' coefficient", "a number's coefficient", "a share", "a rare share")


def cohort(levels, rows, rng):
    """A category that a skewed number predicts strongly; then 7 numbers; then the outcome."""
    skewed = rng.gamma(2, 0.5**0.5, rows)
    place = np.arange(levels)
    logits = np.outer(skewed, np.cos(2.0 * place)) - np.log1p(place) - 2.0 * (place == levels - 1)
    below = softmax(logits, axis=1).cumsum(axis=1)[:, :-1]
    category = (below < rng.random((rows, 1))).sum(axis=1)
    related = 0.5 * skewed + rng.standard_normal(rows)
    outcome = category % 2 + 0.5 * skewed + 0.5 * related + rng.standard_normal(rows)
    return np.vstack([category, related, skewed, rng.standard_normal((5, rows)), outcome])


def estimates(table, levels):
    """Those of `NAMES`, and their variances."""
    category, related, skewed, *_, outcome = table
    x = np.column_stack([category % 2, related, skewed, np.ones(outcome.size)])
    beta, squares = np.linalg.lstsq(x, outcome)[:2]
    variances = np.linalg.inv(x.T @ x).diagonal() * squares / (outcome.size - 4)
    shares = np.array([np.mean(category == 1), np.mean(category >= 0.66 * levels)])
    return [*beta[:2], *shares], [*variances[:2], *shares * (1 - shares) / outcome.size]


def pooled(levels, rng, rows=ROWS):
    """Rubin's estimates and half-widths. Two columns lack a third, by the outcome and the skew."""
    values = cohort(levels, rows, rng)
    chance = expit(0.6 * values[-1] - 0.3 * values[2] - 1.2)
    values[:2][rng.random((2, rows)) < chance] = np.nan
    columns = [Column("category", "unordered", tuple(range(levels)))]
    columns += [Column(f"x{number}", "continuous") for number in range(len(values) - 1)]
    sampler = Sampler(columns, [choose_method(each, None, 5) for each in columns], values, Log())
    tables = np.concatenate(list(sampler.complete(M, 5, rng)), axis=1).swapaxes(0, 1)
    found, variances = np.swapaxes([estimates(table, levels) for table in tables], 0, 1)
    between = (1 + 1 / M) * found.var(axis=0, ddof=1) + 1e-12
    total = variances.mean(axis=0) + between
    return found.mean(axis=0), stats.t.ppf(0.975, (M - 1) * (total / between) ** 2) * total**0.5


def errors_and_widths(levels, cohorts):
    truth = estimates(cohort(levels, 200_000, np.random.default_rng(0)), levels)[0]
    truth[:2] = 1.0, 0.5
    results = [pooled(levels, np.random.default_rng([levels, k])) for k in range(cohorts)]
    found, widths = np.swapaxes(results, 0, 1)
    return (found - truth).T, widths.T


def checks(label, errors, widths, errors_of_full_fits=None):
    """The normal approximation overstates a rare level's share, even with fits made in full.

    So where it is used, that bias is shown, and is held to be no greater than theirs.
    """
    for name, error, width in zip(NAMES, errors, widths, strict=True):
        bias = f"{label}, {name}: bias in standard errors"
        if name == NAMES[-1] and errors_of_full_fits is not None:
            yield Check.of_mean(bias, error / error.std())
            excess = (error - errors_of_full_fits[-1]) / error.std()
            yield Check.of_mean(f"{bias}, less that of full fits", excess, high=0.0)
        else:
            yield Check.of_mean(bias, error / error.std(), -0.5, 0.5)
        yield Check.of_share(f"{label}, {name}: coverage", np.abs(error) <= width, *COVERAGE)


def run(scale=1.0):
    for levels, cohorts in [(3, int(1500 * scale)), (10, int(700 * scale))]:
        with patch("gapfit.imputation.methods.Multinomial", partial(Multinomial, exact=True)):
            full = errors_and_widths(levels, cohorts)[0]
        yield from checks(f"{levels} levels", *errors_and_widths(levels, cohorts), full)
        with patch.object(Sampler, "batch_sizes", lambda _, m: [1] * m):  # as for a long table
            found = errors_and_widths(levels, cohorts)
        yield from checks(f"{levels} levels, one chain", *found, full)
    yield from checks("40 levels", *errors_and_widths(40, int(500 * scale)))
