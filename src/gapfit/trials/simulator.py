"""A simulated trial shaped like CATIE. The drugs' names are real, and every effect is made up."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Indices, Vector
from gapfit.errors import require_count
from gapfit.seeds import DEFAULT_SEED, generator

DRUGS = ("olanzapine", "quetiapine", "risperidone", "clozapine", "ziprasidone")
_BENEFIT = np.array([9.0, 4.0, 6.0, 12.0, 5.0])  # points of PANSS, in the long run
_WEIGHT_GAIN = np.array([2.0, 0.7, 0.6, 1.8, -0.2])
_SEDATION = np.array([0.4, 0.7, 0.0, 1.0, -0.2])
_MOVEMENT = np.array([-0.3, -0.5, 0.6, -0.7, 0.2])
_MONTHS = 18
_SKIPPED, _UNKNOWN_AT_BASELINE = 0.08, 0.03
_LABELS = {
    "sex": ("f", "m"),
    "site": ("clinic", "hospital", "university"),
    "schooling": ("primary", "secondary", "tertiary"),
    "sedation": ("none", "mild", "severe"),
    "reason": ("inefficacy", "side effects", "own choice"),
    "pathway": ("efficacy", "tolerability"),
    "drug1": DRUGS,
    "drug2": DRUGS,
}


def simulated_design() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "simulated.toml").read_text(encoding="utf-8"))


def simulate_trial(
    patients: int = 1460, *, dropout: bool = True, awkward: bool = False, seed: int = DEFAULT_SEED
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Simulated data in wide form, and their design.

    Args:
        patients: How many to randomise.
        dropout: Without it, nothing is missing, and the same seed gives the same patients.
        awkward: Add what the imputation models do not allow for: skewed errors that carry over
            between visits, drugs that suit some patients, and dropout that jumps at a threshold.
        seed: The same seed gives the same trial.

    Returns:
        A frame with a row for each patient, and the design as a dict, both as `trial` takes them.

    Example:
        >>> import gapfit as gf
        >>> data, design = gf.simulate_trial(200)
        >>> len(data), design["outcome"]
        (200, {'average': 'panss'})
    """
    require_count("patients", patients)
    design = simulated_design()
    columns = _Course(design, patients, awkward, generator(seed, 0), None).run()
    if dropout:
        _lose(columns, design, awkward, generator(seed, 1))
    for name, values in columns.items():
        if labels := _LABELS.get(name.partition("_")[0]):
            columns[name] = np.array([*labels, None])[np.nan_to_num(values, nan=-1).astype(int)]
    return pd.DataFrame({"id": np.arange(1, patients + 1), **columns}), design


def true_regime_means(patients: int = 50_000, *, awkward: bool = False, seed: int = 0) -> pd.Series:
    """The simulated trial's mean PANSS over time, had everyone followed each regime to the end.

    Args:
        patients: How many to simulate under each regime. More give a more exact answer.
        awkward: As for `simulate_trial`.
        seed: The same seed gives the same means.

    Returns:
        The means, by the names that the regimes have in the design.

    Example:
        >>> import gapfit as gf
        >>> truth = gf.true_regime_means(500)
        >>> len(truth), bool(truth.between(60, 75).all())
        (9, True)
    """
    design, means = simulated_design(), {}
    visits = design["visits"]
    for name, regime in design["regimes"].items():
        columns = _Course(design, patients, awkward, generator(seed, 2), regime).run()
        means[name] = np.trapezoid([columns[f"panss_{v}"].mean() for v in visits], visits) / _MONTHS
    return pd.Series(means, name="truth")


def _staged(design: Mapping[str, Any]) -> list[str]:
    """The columns that only those who switch have."""
    ends = [f"{name}_end1" for name, v in design["variables"].items() if v.get("end_of_stage")]
    return ["switched", "reason", "pathway", *ends, "drug2"]


def _expit(x: Any) -> Vector:
    return 1 / (1 + np.exp(-x))


class _Course:
    """Every patient's whole course, with nobody lost."""

    def __init__(
        self,
        design: Mapping[str, Any],
        size: int,
        awkward: bool,
        rng: np.random.Generator,
        regime: Any,
    ) -> None:
        self.design = design
        self.size = size
        self.awkward = awkward
        self.rng = rng
        self.regime = regime
        self.age = np.maximum(rng.standard_normal(size), -4)  # so that no age is negative
        self.male = 1.0 * (rng.random(size) < 0.74)
        site = rng.choice(3, size, p=[0.5, 0.3, 0.2])
        schooling = rng.choice(3, size, p=[0.25, 0.4, 0.35])
        self.level = (
            75
            - 1.5 * self.age
            + 3 * (site == 1)
            - 2 * (schooling - 1)
            + 13 * rng.standard_normal(size)
        )
        self.trend = 9 * rng.standard_normal(size)
        self.build = 30 - self.male + 5 * rng.standard_normal(size)
        self.drug: Indices = (
            rng.integers(3, size=size) if regime is None else np.full(size, DRUGS.index(regime[0]))
        )
        self.since = np.zeros(size)
        self.carried = np.zeros(size)
        self.latest: dict[str, Vector] = {}
        self.columns = {
            "age": np.round(41 + 10 * self.age),
            "sex": self.male,
            "site": 1.0 * site,
            "schooling": 1.0 * schooling,
            "drug1": 1.0 * self.drug,
        }

    def measure(self, month: float, worse: Vector | float = 0.0) -> dict[str, Vector]:
        rng, size, drug, latest = self.rng, self.size, self.drug, self.latest
        onset, noise = 1 - np.exp(-(month - self.since) / 2), rng.standard_normal(size)
        benefit = _BENEFIT[drug] * onset
        if self.awkward:
            noise = self.carried = 0.7 * self.carried + 0.7 * (rng.exponential(size=size) - 1)
            benefit = benefit * (1 + (drug % 2 * 2 - 1) * np.tanh((self.level - 75) / 10))
        lapse = 0.05 * (80 - latest["adherence"]) if month else 0
        panss = (
            self.level + (self.trend - 4) * month / _MONTHS - benefit + lapse + worse + 6 * noise
        )
        found = {"panss": np.clip(np.round(panss), 30, 210)}
        ill = (found["panss"] - 70) / 15
        bmi = self.build + _WEIGHT_GAIN[drug] * onset + 0.8 * rng.standard_normal(size)
        found["bmi"] = np.round(np.clip(bmi, 12, 70), 1)
        drowsy = _SEDATION[drug] * (month > 0) + 0.9 * latest.get("sedation", 0.5)
        found["sedation"] = 1.0 * np.digitize(drowsy + rng.logistic(size=size), [1.2, 3])
        stiff = rng.random(size) < _expit(
            _MOVEMENT[drug] * (month > 0) - 1 + 1.2 * (latest.get("movement", 0) > 0)
        )
        found["movement"] = stiff * np.ceil(rng.gamma(2, 1.2, size))
        found["qol"] = np.round(np.clip(3 - 0.4 * ill + 0.7 * rng.standard_normal(size), 0, 6), 1)
        taking = (
            80 + 0.5 * (latest.get("adherence", 80) - 80) - 2 * ill + 12 * rng.standard_normal(size)
        )
        return found | {"adherence": np.clip(np.round(taking), 0, 100)}

    def run(self) -> dict[str, Any]:
        variables = self.design["variables"]
        for name in _staged(self.design):
            self.columns[name] = np.full(self.size, np.nan)
        for month in range(_MONTHS + 1):
            if month:
                self.switch(month - 0.5)
            for name, values in self.measure(month).items():
                visits = variables[name]["visits"]
                if month in (self.design["visits"] if visits == "all" else visits):
                    self.columns[f"{name}_{month}"] = self.latest[name] = values
        return self.columns

    def switch(self, time: float) -> None:
        rng, size = self.rng, self.size
        ill = (self.latest["panss"] - 70) / 15
        drowsy = self.latest["sedation"]
        hazard = _expit(-3.1 - 0.04 * time + 0.5 * ill + 0.4 * drowsy + 0.2 * (self.drug > 0))
        now = np.isnan(self.columns["switched"]) & (rng.random(size) < hazard)
        leanings = np.stack([0.7 * ill, 0.8 * drowsy - 0.4, np.full(size, -0.3)], axis=1)
        reason = (leanings + rng.gumbel(size=(size, 3))).argmax(axis=1)
        tolerability = rng.random(size) < np.array([0.2, 0.9, 0.6])[reason]
        # Half get the pathway's own drug, and the rest a first-line drug not yet taken.
        drug = np.where(
            rng.random(size) < 0.5, 3 + tolerability, (self.drug + rng.integers(1, 3, size)) % 3
        )
        if self.regime is not None:
            second = self.regime[1]
            names = [second[p] if isinstance(second, dict) else second for p in _LABELS["pathway"]]
            drug = np.array([DRUGS.index(name) for name in names])[1 * tolerability]
        measured = self.measure(time, 4.0 * (reason == 0))
        found: dict[str, Any] = {f"{name}_end1": values for name, values in measured.items()}
        found |= {"switched": time, "reason": reason, "pathway": tolerability, "drug2": drug}
        for name, values in found.items():
            self.columns[name] = np.where(now, values, self.columns[name])
        self.drug, self.since = np.where(now, drug, self.drug), np.where(now, time, self.since)


def _lose(
    columns: dict[str, Any], design: Mapping[str, Any], awkward: bool, rng: np.random.Generator
) -> None:
    """Skip items at random, and drop patients by the symptoms that they were last seen with."""
    size = columns["age"].size
    for name, values in columns.items():
        variable, _, visit = name.partition("_")
        if variable in design["variables"] and name != "panss_0":
            rate = _SKIPPED if visit not in ("", "0") else _UNKNOWN_AT_BASELINE
            columns[name] = np.where(rng.random(size) < rate, np.nan, values)
    gone, seen = np.zeros(size, bool), columns["panss_0"]
    staged = _staged(design)
    for month in range(1, _MONTHS + 1):
        ill = (seen - 70) / 15
        gone |= rng.random(size) < _expit(
            -3.2 + (1.4 * (ill > 0.5) - 0.4 if awkward else 0.55 * ill)
        )
        unseen = gone & (columns["switched"] > month - 1)
        for name, values in columns.items():
            if name in staged or name.endswith(f"_{month}"):
                columns[name] = np.where(unseen if name in staged else gone, np.nan, values)
        now = columns.get(f"panss_{month}", seen)
        seen = np.where(np.isnan(now), seen, now)
