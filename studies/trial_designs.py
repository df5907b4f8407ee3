"""Simulated trials that share no assumption with the imputer, other than missing at random.

Patients have lasting levels and trends, errors are skewed or heavy-tailed, and who leaves depends
on what was seen, differently in each arm. Each trial's first contrast has a known true value.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr


class Simulated(NamedTuple):
    data: pd.DataFrame
    design: dict
    truth: float  # of the first regime less the second


class TrialSimulator(NamedTuple):
    simulate: Callable[..., Simulated]  # from a generator, the patients and the effect
    patients: int
    effect: float
    is_shift: bool  # the effect only adds a constant to some patients' values

    def __call__(self, seed, patients=None, effect=None):
        effect = self.effect if effect is None else effect
        return self.simulate(np.random.default_rng(seed), patients or self.patients, effect)


def _two_arms(y, drug, truth, baseline=None, adjust=("y_0",), **keys):
    """`y` is shaped (patients, visits), with baseline first."""
    baseline, visits = baseline or {}, list(range(y.shape[1]))
    columns = {f"y_{visit}": y[:, visit] for visit in visits}
    data = pd.DataFrame({"arm": np.where(drug, "drug", "placebo"), **baseline, **columns})
    design = {
        "visits": visits,
        "variables": {name: {} for name in baseline} | {"y": {"visits": "all"}},
        "stages": [{"treatment": "arm", "options": ["drug", "placebo"]}],
        "outcome": {"value": f"y_{visits[-1]}", "adjust": list(adjust)},
    }
    return Simulated(data, design | keys, truth)


def _randomise(rng, patients):
    return rng.permutation(patients) % 2 == 1


def _lost(rng, log_odds):
    """Which values are lost, given the log-odds of leaving after each visit."""
    leaves = rng.random(log_odds.shape) < expit(log_odds)
    return np.pad(np.logical_or.accumulate(leaves, axis=1)[:, :-1], ((0, 0), (1, 0)))


def _benefit(drug, effect, visits):
    """It builds up, and is whole at the last visit."""
    return effect * drug[:, None] * np.sqrt(np.linspace(0, 1, visits + 1))


def _running_mean(y):
    return y.cumsum(axis=1) / np.arange(1, y.shape[1] + 1)


def small(rng, patients, effect):
    """Three visits, heavy tails, and five baseline variables, of which one matters."""
    drug, x = _randomise(rng, patients), rng.standard_normal((5, patients))
    level = 0.6 * x[0] + 0.8 * rng.standard_normal(patients)
    y = level[:, None] + 0.7 * rng.standard_t(5, (patients, 4))
    lost = _lost(rng, np.where(drug[:, None], -2.3 - 0.3 * y, -2.2 + 0.8 * y + 0.4 * x[0][:, None]))
    y = np.where(lost, np.nan, y + _benefit(drug, effect, 3))
    return _two_arms(y, drug, effect, {f"x{number}": row for number, row in enumerate(x)})


def lasting_level(rng, patients, effect):
    """Twelve visits. Placebo's patients leave when they have done badly on the whole."""
    drug = _randomise(rng, patients)
    y = rng.standard_normal((patients, 1)) + rng.laplace(0, 0.7, (patients, 13))
    lost = _lost(rng, np.where(drug[:, None], -4, -3.4 + 0.6 * y + 0.5 * _running_mean(y)))
    return _two_arms(np.where(lost, np.nan, y + _benefit(drug, effect, 12)), drug, effect)


def long_and_thin(rng, patients, effect):
    """Fifteen visits, with patients' own trends, errors that carry over, and skipped visits."""
    drug, errors = _randomise(rng, patients), rng.exponential(0.7, (patients, 16)) - 0.7
    for visit in range(1, 16):
        errors[:, visit] += 0.4 * errors[:, visit - 1]
    level, trend = rng.standard_normal((2, patients, 1))
    y = level + trend * np.linspace(0, 1, 16) + errors
    skipped = (rng.random(y.shape) < 0.05) & (np.arange(16) > 0)
    seen = pd.DataFrame(np.where(skipped, np.nan, y)).ffill(axis=1).to_numpy()
    lost = _lost(rng, np.where(drug[:, None], -3.9, -3.8 + 0.7 * seen))
    return _two_arms(np.where(lost | skipped, np.nan, y + _benefit(drug, effect, 15)), drug, effect)


def skewed_marker(rng, patients, effect):
    """Five visits of a product of gammas, which the drug multiplies."""
    drug = _randomise(rng, patients)
    untreated = rng.gamma(3, 1 / 3, (patients, 1)) * rng.gamma(4, 1 / 4, (patients, 6))
    y = 10 * untreated * np.exp(_benefit(drug, effect, 5))
    lost = _lost(rng, -3 + 1.4 * (y > 12))
    return _two_arms(np.where(lost, np.nan, y), drug, 10 * np.expm1(effect))


def binary(rng, patients, effect):
    """Six visits of a threshold on a lasting level. Those who do not respond leave."""
    drug = _randomise(rng, patients)
    latent = 0.8 * rng.standard_normal((patients, 1)) + 0.6 * rng.standard_normal((patients, 7))
    y = 1.0 * (latent + _benefit(drug, effect, 6) > 0.5)
    lost = _lost(rng, np.where(drug[:, None], -3, -2.2 - 1.5 * y))
    truth = ndtr(effect - 0.5) - ndtr(-0.5)
    return _two_arms(np.where(lost, np.nan, y), drug, truth, adjust=())


def counts(rng, patients, effect):
    """Four visits of overdispersed counts, a third of them zero."""
    drug = _randomise(rng, patients)
    rate = 1.6 * rng.gamma(1.5, 1 / 1.5, (patients, 1)) * np.exp(_benefit(drug, effect, 4))
    y = 1.0 * rng.poisson(rate)
    lost = _lost(rng, np.where(drug[:, None], -2.8, -3 + 0.4 * np.minimum(y, 4)))
    return _two_arms(np.where(lost, np.nan, y), drug, 1.6 * np.expm1(effect))


def frail_counts(rng, patients, effect):
    """Four visits of counts with a lasting frailty. Those with high counts mostly leave."""
    drug = _randomise(rng, patients)
    rate = 4 * rng.gamma(0.8, 1 / 0.8, (patients, 1)) * np.exp(_benefit(drug, effect, 4))
    y = 1.0 * rng.poisson(rate)
    lost = _lost(rng, np.where(np.arange(5) > 0, -3.2 + 0.25 * y, -np.inf))
    return _two_arms(np.where(lost, np.nan, y), drug, 4 * np.expm1(effect))


def subgroups(rng, patients, effect):
    """Three visits. The drug does more for those with a marker, who also leave it more often."""
    drug, marker = _randomise(rng, patients), rng.random(patients) < 0.4
    age, site = rng.normal(60, 10, patients), rng.choice(list("abcd"), patients)
    y = rng.standard_normal((patients, 1)) + rng.gumbel(0, 0.6, (patients, 4))
    y += _benefit(drug, 1.0, 3) * 1.2 * (marker[:, None] - 0.4)
    lost = _lost(rng, -2.8 + 1.8 * (drug & marker)[:, None] + 0.3 * y)
    baseline = {"marker": np.where(marker, "yes", "no"), "age": age, "site": site}
    return _two_arms(np.where(lost, np.nan, y + _benefit(drug, effect, 3)), drug, effect, baseline)


def two_stages(rng, patients, effect):
    """Those who do not respond are randomised again, and 40% leave, half of them before that."""
    first, second = rng.choice([1, -1], (2, patients))
    level = rng.standard_normal(patients)
    y = level[:, None] + rng.uniform(-1.4, 1.4, (patients, 4))
    responded = y[:, 1] > 0.3
    lost = _lost(rng, -1.8 + 0.5 * y * (first == 1)[:, None])
    y[:, 2:] += 0.5 * first[:, None]
    # The second treatment matters only after the first, and only to those who get it.
    y[:, 2:] += (effect * ~responded * (first == 1) * (second == 1))[:, None] * [0.6, 1]
    columns = {f"y_{visit}": np.where(lost, np.nan, y)[:, visit] for visit in range(4)}
    second = np.where(responded | lost[:, 1], np.nan, second)
    data = pd.DataFrame({"first": first, "second": second, **columns})
    design = {
        "visits": [0, 1, 2, 3],
        "variables": {"y": {"visits": "all"}},
        "stages": [
            {"treatment": "first", "options": [1, -1]},
            {"treatment": "second", "options": [1, -1], "time": 1, "when": "y_1 <= 0.3"},
        ],
        "outcome": {"value": "y_3"},
    }
    not_responding = ndtr(0.3 - np.linspace(-1.4, 1.4, 2001)).mean()
    return Simulated(data, design, effect * not_responding)


def clusters(rng, patients, effect):
    """Three visits in 30 practices of unequal size, each with its own level and skewed drift."""
    practice = rng.choice(30, patients, p=rng.dirichlet(np.full(30, 8.0)))
    drug = _randomise(rng, 30)[practice]
    drift = (rng.gamma(4, 0.2, (30, 1)) - 0.8) * np.linspace(0, 1, 4)
    shared = 0.3 * rng.standard_normal((30, 1)) + drift + 0.1 * rng.standard_normal((30, 4))
    own = 0.7 * rng.standard_normal((patients, 1)) + rng.logistic(0, 0.4, (patients, 4))
    y = shared[practice] + own
    lost = _lost(rng, np.where(drug[:, None], -2.2, -1.9 + 0.7 * y))
    y = np.where(lost, np.nan, y + _benefit(drug, effect, 3))
    data, design, truth = _two_arms(y, drug, effect, cluster="practice")
    return Simulated(data.assign(practice=practice), design, truth)


DESIGNS = {
    "3 visits, 60 patients": TrialSimulator(small, 60, -0.8, True),
    "12 visits, a lasting level, 1,000 patients": TrialSimulator(lasting_level, 1000, -0.3, True),
    "15 visits, some skipped, 100 patients": TrialSimulator(long_and_thin, 100, -0.8, True),
    "a skewed marker, 200 patients": TrialSimulator(skewed_marker, 200, -0.4, False),
    "a binary outcome, 300 patients": TrialSimulator(binary, 300, 0.5, False),
    "counts, 500 patients": TrialSimulator(counts, 500, -0.4, False),
    "counts whose tail leaves, 300 patients": TrialSimulator(frail_counts, 300, -0.7, False),
    "effects that differ by subgroup, 200 patients": TrialSimulator(subgroups, 200, 0.5, True),
    "two stages, 100 patients": TrialSimulator(two_stages, 100, 3.0, False),
    "30 randomised clusters, 450 patients": TrialSimulator(clusters, 450, -0.4, True),
}
