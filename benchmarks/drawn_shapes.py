"""Tables and models of random shapes, for finding the slow ones that nobody thought to time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import ensemble

import gapfit as gf
from gapfit.models.strategies import STRATEGIES

RESPONSES = {"binary": "y", "time to event": "Surv(time, y)", "continuous": "y", "count": "y"}
REGRESSIONS = {
    "binary": gf.Logistic,
    "time to event": gf.Cox,
    "continuous": gf.Linear,
    "count": gf.Poisson,
}
FORMULAS = ("plain", "splines", "interactions", "logs")
MOST_CELLS = 60_000
ROWS_PER_CLUSTER = 25


@dataclass(frozen=True)
class Shape:
    seed: int
    rows: int
    numbers: int
    flags: int
    categories: int
    levels: int
    is_ordered: bool
    incomplete_share: float  # of the columns
    missing_share: float  # of each of those
    is_skewed: bool
    is_clustered: bool
    has_few_events: bool
    outcome: str
    formula: str
    strategy: str
    learner: str

    @property
    def columns(self):
        return self.numbers + self.flags + self.categories

    def __str__(self):
        kind = "ordered" if self.is_ordered else "unordered"
        parts = [
            f"{self.rows:,} x {self.columns}",
            f"{self.flags} flags" if self.flags else "",
            f"{self.categories} {kind} of {self.levels} levels" if self.categories else "",
            f"{self.missing_share:.0%} missing in {self.incomplete_share:.0%} of columns",
            "skew" if self.is_skewed else "",
            "clusters" if self.is_clustered else "",
            "few events" if self.has_few_events else "",
        ]
        recipe = [self.outcome, self.formula, f"`{self.strategy}`", self.learner]
        return f"{', '.join(filter(None, parts))}; {', '.join(recipe)}"


def draw_shape(rng):
    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    def between(low, high):
        """Evenly on a logarithmic scale."""
        return round(low * (high / low) ** rng.random())

    rows = between(300, MOST_CELLS // 4)
    columns = between(4, min(100, rows // 15, MOST_CELLS // rows))
    categories = min(one_of(0, 1, 2, 5), columns - 2)
    flags = int(one_of(0, 0.2, 0.6) * (columns - categories - 2))
    strategy = one_of(*STRATEGIES)
    outcome = one_of("binary", "continuous") if strategy == "native" else one_of(*RESPONSES)
    learners = ["plain", "plain", "backward", *REGRESSIONS[outcome].penalties]
    if outcome in ("binary", "continuous") and rng.random() < 0.3:
        learners = ["boosting", "forest"]
    return Shape(
        seed=int(rng.integers(2**32)),
        rows=rows,
        numbers=columns - categories - flags,
        flags=flags,
        categories=categories,
        levels=between(3, min(40, rows // 30)),
        is_ordered=rng.random() < 0.3,
        incomplete_share=one_of(0.1, 0.3, 0.6, 1.0),
        # Complete cases need some rows with no gap.
        missing_share=0.01 if strategy == "complete-case" else one_of(0.02, 0.1, 0.2, 0.5),
        is_skewed=rng.random() < 0.4,
        is_clustered=rng.random() < 0.2,
        has_few_events=outcome != "continuous" and rng.random() < 0.25,
        outcome=outcome,
        formula=one_of(*FORMULAS),
        strategy=strategy,
        learner="boosting" if strategy == "native" else one_of(*learners),
    )


def table(shape):
    rng = np.random.default_rng(shape.seed)
    sites = rng.integers(shape.rows // ROWS_PER_CLUSTER, size=shape.rows)
    shared = rng.standard_normal(shape.rows)
    if shape.is_clustered:
        shared += rng.standard_normal(sites.max() + 1)[sites] / 2
    latent = shared / 2 + rng.standard_normal((shape.columns, shape.rows))
    signal = shared / 2 + (latent[0] - latent[1] + latent[-1]) / 3
    numbers, flags, categories = np.split(latent, [shape.numbers, shape.numbers + shape.flags])

    columns = {}
    for number, values in enumerate(numbers):
        columns[f"x{number}"] = (10 * np.exp(values) if shape.is_skewed else 10 + values).round(3)
    for number, values in enumerate(flags):
        columns[f"f{number}"] = (values > rng.uniform(0, 1.5)).astype(float)
    for number, values in enumerate(categories):
        cuts = np.linspace(-2, 2, shape.levels + 1)[1:-1]
        labels = [f"level {code}" for code in range(shape.levels)]
        codes = np.digitize(values, cuts)
        columns[f"g{number}"] = pd.Categorical.from_codes(codes, labels, shape.is_ordered)
    data = pd.DataFrame(columns)
    incomplete = rng.permutation(shape.columns) < shape.incomplete_share * shape.columns
    data = data.mask((rng.random(data.shape) < shape.missing_share) & incomplete)
    if shape.is_clustered:
        data["site"] = sites
    return data.assign(**_outcome_columns(shape, signal, rng))


def _outcome_columns(shape, signal, rng):
    share = max(0.02, 20 / shape.rows) if shape.has_few_events else 0.3
    if shape.outcome == "continuous":
        y = signal + rng.standard_normal(shape.rows)
        return {"y": np.exp(y / 2) if shape.is_skewed else y}
    if shape.outcome == "count":
        return {"y": rng.poisson(share * np.exp(signal))}
    time = rng.exponential(np.exp(-signal))
    time /= np.quantile(time, share)
    if shape.outcome == "binary":
        return {"y": (time < 1).astype(int)}
    ends = rng.uniform(0.5, 1.5, shape.rows)
    return {"y": (time < ends).astype(int), "time": np.minimum(time, ends)}


def model(shape, data):
    terms = [name for name in data if name not in ("y", "time", "site")]
    bent = min(shape.numbers, 3)
    if shape.formula == "splines":
        terms[:bent] = [f"rcs({name}, 4)" for name in terms[:bent]]
    elif shape.formula == "logs":
        terms[:bent] = [f"log({name})" for name in terms[:bent]]
    elif shape.formula == "interactions":
        terms += ["x0:x1", f"x0:{terms[-1]}"]
    return gf.Model(
        f"{RESPONSES[shape.outcome]} ~ {' + '.join(terms)}",
        missing=shape.strategy,
        learner=_learner(shape),
        horizon=1.0 if shape.outcome == "time to event" else None,
        types={"y": "count"} if shape.outcome == "count" else {},
        cluster="site" if shape.is_clustered else None,
    )


def _learner(shape):
    regression = REGRESSIONS[shape.outcome]
    match shape.learner, shape.outcome:
        case "plain", _:
            return regression()
        case "backward", _:
            return gf.Backward(learner=regression())
        case "boosting", "binary":
            return ensemble.HistGradientBoostingClassifier(max_iter=20)
        case "boosting", _:
            return ensemble.HistGradientBoostingRegressor(max_iter=20)
        case "forest", "binary":
            return ensemble.RandomForestClassifier(20, min_samples_leaf=10)
        case "forest", _:
            return ensemble.RandomForestRegressor(20, min_samples_leaf=10, max_features="sqrt")
    return regression(shape.learner)
