"""What a score is, and what the scores of every outcome type have in common."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gapfit.arrays import Indices, Matrix, Outcomes, Vector
from gapfit.errors import SettingError, UserCodeError, listed
from gapfit.notices import Log
from gapfit.numerics.ranks import summarise_gaps
from gapfit.scoring.sample_size import SampleSize
from gapfit.user_code import call

_PERMUTATIONS = 50


@dataclass(frozen=True)
class Score:
    """A score of your own, for the `scores` of `validate`, `evaluate` and `score`.

    Args:
        function: `function(y, risk)` gets two arrays, and returns a number. A binary y is 0 and 1,
            and a time to event has the fields `y["time"]`, `y["event"]`, `y["cause"]` (0 if
            censored, 1 for the event, more for one that competes) and `y["entry"]`.
        pooled: In cross-validation, score each repeat's out-of-fold risks together. Otherwise
            score each fold and average, as is done for C without clusters.

    Example:
        >>> import gapfit as gf
        >>> share_treated = gf.Score(lambda y, risk: (risk > 0.2).mean(), pooled=False)
        >>> model = gf.Model("dead_4y ~ age + log(bili)")
        >>> scores = {"treated": share_treated}
        >>> result = gf.validate(model, gf.example("pbc"), method="none", scores=scores)
        >>> result.summary().index[-1]
        'treated'
    """

    function: Callable[[Outcomes, Vector], float]
    _: KW_ONLY
    pooled: bool = True


class Measure(NamedTuple):
    """What validation needs to know about a score, besides its value."""

    name: str
    low: float = -math.inf
    high: float = math.inf
    pooled: bool = True
    fixed_by_fitting: bool = False  # a regression makes it perfect on its own rows
    linked: bool = False  # its limits are found on the log or logit scale that its bounds give
    aligned: bool = False  # with folds of clusters, risks are pooled once their intercepts agree
    heavy_tailed: bool = False  # a few samples give wild values, which must not set its limits
    lower_is_better: bool = False
    sentence: str = ""  # for a report's opening, with {} for the value
    # One that is added on request has a function of outcomes and risks: ours take weights too.
    weighted: Callable[[Outcomes, Vector, Vector], float] | None = None
    function: Callable[[Outcomes, Vector], float] | None = None


CONCORDANCE = Measure(
    "C",
    low=0,
    high=1,
    pooled=False,
    linked=True,
    aligned=True,
    sentence="C, the chance of ranking two patients in the order of their outcomes, is {}.",
)
SLOPE = Measure(
    "Slope",
    fixed_by_fitting=True,
    aligned=True,
    sentence="The calibration slope is {}, where 1 is ideal and less means too extreme.",
)
BRIER = Measure("Brier", 0, 1, linked=True, lower_is_better=True)
DISTANCES = tuple(
    Measure(name, 0, lower_is_better=True) for name in ("Eavg", "E50", "E90", "Emax", "ECI")
)
DISTANCE_KEY = (
    "Eavg, E50, E90 and Emax are the mean, median, 90th percentile and largest distance from the "
    "calibration curve, and ECI is 100 times the mean squared distance."
)
ExtraScores = Mapping[str, Score | Callable[..., float] | str] | Sequence[str] | str | None


class Curve(NamedTuple):
    """A calibration curve, at each distinct risk."""

    risks: Vector
    gaps: Vector  # observed less predicted
    patients: Vector

    def at(self, risks: Vector) -> Vector:
        """The gap elsewhere. Beyond the curve's ends it is held, never extrapolated."""
        return np.interp(risks, self.risks, self.gaps)


class Scored(NamedTuple):
    values: Vector
    curve: Curve | None


class Predictions(NamedTuple):
    """Outcomes and risks, sorted once and then scored under any weighting of the rows."""

    y: Outcomes
    risks: Vector  # NaN for a row that the model does not cover
    order: Indices

    @classmethod
    def of(cls, y: Outcomes, risks: Vector) -> "Predictions":
        return cls(y, risks, np.argsort(risks))

    def weighted(self, counts: Vector) -> tuple[Indices, Vector]:
        """The rows that have a risk and a count, from the lowest risk up, with those counts."""
        rows = self.order[((counts > 0) & (self.risks == self.risks))[self.order]]
        return rows, counts[rows]


def repeated(values: Vector, counts: Vector) -> Vector:
    """Each value as often as it counts, to the nearest whole number, for placing knots."""
    return values.repeat(np.rint(counts).astype(np.int64))


class Scorer:
    """A subclass computes its `core` scores and a curve. Distances and extra scores follow them."""

    optional: Sequence[Measure] = ()  # the scores that may be asked for by name
    curved = True  # it fits a calibration curve
    key = ""  # what the core scores mean, for a report
    methods_text = ""  # how they are computed, for its methods
    headline: tuple[str, ...] = ()  # for tables with no room for all; the first ranks models
    loss = 0  # the index of the score that says how overfitted the curve is
    follows_counts = True  # a small change of the rows' counts moves the scores in proportion
    smooth = True  # a small change of the risks moves the scores in proportion

    def __init__(
        self, core: Sequence[Measure], bounds: tuple[float, float], extra: ExtraScores = None
    ) -> None:
        self.extra = _choose_extra(extra, core, self.optional)
        self.measures = (*core, *(DISTANCES if self.curved else ()), *self.extra)
        self.names = tuple(measure.name for measure in self.measures)
        self.runs_users_code = any(measure.function for measure in self.extra)
        self.bounds = bounds  # of a prediction
        self.distances = slice(len(core), len(self.measures) - len(self.extra))

    @property
    def leading(self) -> Measure:
        """The score by which one model is said to be better than another."""
        return self.measures[self.names.index(self.headline[0])]

    def without_curve(self) -> Self:
        """The same, but quicker, since it fits no curve. Its distances have no value."""
        brief = copy(self)
        brief.curved = False
        return brief

    def compute(self, predictions: Predictions, counts: Vector, curved: bool, log: Log) -> Scored:
        """The core scores, and if wanted the curve. The rows' counts may be fractions."""
        raise NotImplementedError

    def core_scores(self, predictions: Predictions) -> Vector:
        """With each row counted once, and no curve or notices."""
        return self.compute(predictions, np.ones(predictions.y.size), False, Log()).values

    def notice_assumptions(self, predictions: Predictions, log: Log) -> None:
        """Give notice if the whole cohort clearly breaks what the scores assume."""

    def sample_size(
        self, parameters: int, y: Outcomes, scores: Mapping[str, float]
    ) -> SampleSize | None:
        """What a model with these scores needs, if there are criteria for its kind of outcome."""
        return None

    def recalibration(self, predictions: Predictions, slope: bool) -> tuple[float, float]:
        """The line that would calibrate the predictions, on the scale of the model's equation."""
        scores = dict(zip(self.names, self.core_scores(predictions).tolist(), strict=False))
        if not {"Intercept", "Slope", "CITL"} <= scores.keys():
            raise SettingError("This kind of model cannot be recalibrated; fit it again instead.")
        return (scores["Intercept"], scores["Slope"]) if slope else (scores["CITL"], 1.0)

    def score(self, predictions: Predictions, counts: Vector, log: Log) -> Scored:
        core, curve = self.compute(predictions, counts, self.curved, log)
        values = self._with_extra(core, predictions, counts, pooled_too=True)
        if curve:
            values[self.distances] = summarise_gaps(curve.gaps[None], curve.patients)[0]
        return Scored(values, curve)

    def score_fold(self, predictions: Predictions) -> Vector:
        """Those scores that have a meaning on few rows, and NaN for the rest."""
        once = np.ones(predictions.y.size)
        return self._with_extra(self.core_scores(predictions), predictions, once, pooled_too=False)

    def score_uninformed(self, predictions: Predictions, rng: np.random.Generator) -> Vector:
        """The scores if the same risks had nothing to do with the outcomes."""
        covered = ~np.isnan(predictions.risks)
        ordered = Predictions.of(predictions.y[covered], predictions.risks[covered])
        shuffled = (ordered._replace(y=rng.permutation(ordered.y)) for _ in range(_PERMUTATIONS))
        brief, once = self.without_curve(), np.ones(ordered.y.size)
        return np.mean([brief.score(each, once, Log()).values for each in shuffled], axis=0)

    def measure(self, risks: Vector, gaps: Matrix, patients: Vector) -> Matrix:
        """The distances for each row of gaps."""
        low, high = self.bounds
        return summarise_gaps(np.clip(gaps, low - risks, high - risks), patients)

    def _with_extra(
        self, core: Vector, predictions: Predictions, counts: Vector, pooled_too: bool
    ) -> Vector:
        values = np.full(len(self.names), np.nan)
        values[: core.size] = core
        for index, measure in enumerate(self.extra, self.distances.stop):
            if measure.pooled and not pooled_too:
                continue
            if measure.weighted:
                rows, weights = predictions.weighted(counts)
                if rows.size:
                    y, risks = predictions.y[rows], predictions.risks[rows]
                    values[index] = measure.weighted(y, risks, weights)
            else:
                values[index] = _users_score(measure, predictions, counts)
        return values


def _users_score(measure: Measure, predictions: Predictions, counts: Vector) -> float:
    """A user's function takes no weights, so it has no value where the counts are fractions."""
    assert measure.function is not None
    repeats = counts.astype(np.int64) * ~np.isnan(predictions.risks)
    if (counts % 1).any() or not repeats.any():
        return math.nan
    y, risks = predictions.y.repeat(repeats), predictions.risks.repeat(repeats)
    value = call(f"The score {measure.name!r}", measure.function, y, risks)
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
        raise UserCodeError(f"The score {measure.name!r} must return one number.")
    return value if np.isfinite(value) else math.nan


def _choose_extra(
    given: ExtraScores, core: Sequence[Measure], optional: Sequence[Measure]
) -> list[Measure]:
    """The measures for some optional scores' names, or for a mapping of names to scores."""
    offered = {measure.name: measure for measure in optional}
    taken = {measure.name for measure in (*core, *DISTANCES)}
    wanted: Any = [given] if isinstance(given, str) else given or ()
    if isinstance(wanted, Sequence):
        wanted = {str(name): name for name in wanted}
    chosen = []
    for name, score in wanted.items() if isinstance(wanted, Mapping) else [("", None)]:
        if isinstance(score, str) and score == name and name in taken:
            continue  # optional for one kind of outcome, and always given for this one
        score = Score(score) if callable(score) else score
        if isinstance(score, Score) and name not in taken:
            chosen.append(Measure(name, pooled=score.pooled, function=score.function))
        elif isinstance(score, str) and score in offered and name not in taken:
            chosen.append(offered[score]._replace(name=name))
        else:
            remedy = "map new names to functions: {'mine': function(y, risk)}"
            if offered:
                remedy = f"list any of {listed(offered)}, or {remedy}"
            raise SettingError(f"scores must {remedy}.")
    return chosen
