"""Regime means in simulated trials like CATIE: bias in standard errors, and coverage."""

import numpy as np
import pandas as pd

import gapfit as gf
from studies.checks import MOST_COVERAGE, Check

VISITS = [f"panss_{month}" for month in (0, 1, 3, 6, 9, 12, 15, 18)]


def roughness(frame, imputed):
    """The root mean square change of PANSS into a visit that had to be imputed."""
    return np.sqrt(np.mean(np.diff(frame[VISITS])[imputed[:, 1:]] ** 2))


def trials(count, awkward=False, m=25, patients=1460, truth_from=400_000):
    truth, rows = gf.true_regime_means(truth_from, awkward=awkward), []
    for seed in range(count):
        data, design = gf.simulate_trial(patients, awkward=awkward, seed=seed)
        result = gf.trial(data, design, m=m, seed=seed, jobs=1, progress=False)
        found, contrasts = result.summary(), result.contrasts()
        true = [truth[first] - truth[second] for first, second in contrasts.index]
        whole = gf.simulate_trial(patients, awkward=awkward, dropout=False, seed=seed)[0]
        gaps = data[VISITS].isna().to_numpy()
        row = {
            "all contrasts covered": (contrasts.lower.le(true) & contrasts.upper.ge(true)).all(),
            "roughness over the truth's": roughness(next(result.imputations()), gaps)
            / roughness(whole, gaps),
        }
        for prefix in ("", "complete_"):
            row[prefix + "error"], row[prefix + "se"] = (
                found[prefix + "mean"] - truth,
                found[prefix + "se"],
            )
            row[prefix + "covered"] = found[prefix + "lower"].le(truth) & found[
                prefix + "upper"
            ].ge(truth)
        rows.append(pd.DataFrame(row))
    return pd.concat(rows)


def run():
    for name, results in (("matching", trials(300)), ("awkward", trials(100, awkward=True))):
        regimes = results.groupby(level=0, sort=False)
        bias, coverage = ((-0.25, 0.25), (0.93, MOST_COVERAGE)) if name == "matching" else ((), ())
        for regime, own in regimes:
            standardised = own.error / own.error.std()
            yield Check.of_mean(f"{name}, {regime}: bias over SE", standardised, *bias)
            yield Check.of_share(f"{name}, {regime}: coverage", own.covered, *coverage)
        by_trial = results.groupby(np.arange(len(results)) // regimes.ngroups).mean()
        for figure, values in by_trial.items():
            yield Check.of_mean(f"{name}, over all regimes: {figure}", values)
