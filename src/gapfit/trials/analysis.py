"""A trial's tables of results, whichever method of analysis made them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix
from gapfit.errors import SettingError, require_choice
from gapfit.notices import Notice
from gapfit.trials.comparisons import Comparisons, find_pair
from gapfit.trials.declared_outcome import DeclaredOutcome
from gapfit.trials.endpoints import Endpoint
from gapfit.trials.event_times import DROPOUT, event_names
from gapfit.trials.imputation_method import Imputation
from gapfit.trials.inference import AT_ONCE, FEWEST_DF, Answer, differences
from gapfit.trials.layout import Layout
from gapfit.trials.methods import Question
from gapfit.trials.regimes import Regime, first_treatments
from gapfit.trials.settings import Settings
from gapfit.trials.subgroups import read_subgroups
from gapfit.trials.tipping import Tipping
from gapfit.trials.weighted_means import WeightedMeans


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    layout: Layout
    settings: Settings
    comparisons: Comparisons
    endpoints: Mapping[str, Endpoint]  # the main one first, under its label
    answers: Mapping[str, Answer]
    notices: tuple[Notice, ...]
    _visits: dict[str, tuple[str, dict[float, Answer]]] = field(default_factory=dict)

    @property
    def endpoint(self) -> Endpoint:
        """The main outcome."""
        return self.endpoints[self._name(None)]

    @property
    def regimes(self) -> Sequence[Regime]:
        """The arms or regimes that are compared."""
        return self.comparisons.regimes

    def _name(self, outcome: str | None) -> str:
        if outcome is None:
            return next(iter(self.endpoints))
        require_choice("outcome", outcome, self.endpoints)
        return outcome

    def completed(self, number: int) -> Matrix:
        """One imputation as numbers and level codes, shaped (slots, patients)."""
        if not isinstance(method := self.comparisons.method, Imputation):
            raise SettingError(
                f"method={self.settings.method!r} draws no values; use method='imputation'."
            )
        return method.tables.patients.completed(number)

    def slots_in_all(self, indices: list[int]) -> Cube:
        """Some slots of every imputation, shaped (imputations, slots, patients)."""
        return np.array([self.completed(number)[indices] for number in range(self.settings.m)])

    @property
    def advised_m(self) -> int | None:
        """Imputations for standard errors that would vary by 5% on a rerun (von Hippel 2020).

        It is None for a method that draws nothing.
        """
        if self.settings.method != "imputation":
            return None
        count, pairs = len(self.regimes), self.comparisons.pairs
        weights = differences(pairs, count) if 0 < len(pairs) <= AT_ONCE else np.eye(count)
        every = [answer.means for answer in self.answers.values()]
        return max(each.advised_m(weights) for each in every if isinstance(each, WeightedMeans))

    def summary(self, level: float = 0.95, *, outcome: str | None = None) -> pd.DataFrame:
        """The mean outcome under each arm or regime. A binary outcome's mean is a share.

        Args:
            level: The confidence level.
            outcome: The name of one of the design's further `outcomes`.

        Returns:
            A row for each regime, with `n`, `mean`, `se`, `lower` and `upper`. The same columns
            follow with `complete_` before their names, from only those who stayed. `mc_error` is
            the Monte Carlo error of `mean`.
        """
        name, comparisons = self._name(outcome), self.comparisons
        table = comparisons.summary(self.answers[name], level)
        complete = comparisons.summary(comparisons.complete_cases(self.endpoints[name]), level)
        errors = table.pop("mc_error")
        return table.join(complete.drop(columns="mc_error").add_prefix("complete_")).join(errors)

    def contrasts(
        self,
        level: float = 0.95,
        *,
        simultaneous: bool = True,
        outcome: str | None = None,
        scale: str = "difference",
    ) -> pd.DataFrame:
        """The contrasts that `trial` was given: by default, each regime less every later one.

        Args:
            level: The confidence level.
            simultaneous: Whether the limits and `p` hold for all the rows at once. Either way,
                the limits exclude no effect exactly where `p` is under 1 less the level.
            outcome: The name of one of the design's further `outcomes`.
            scale: For a binary outcome, also `"risk-ratio"` or `"odds-ratio"`. `se` and `mc_error`
                are then of the ratio's logarithm.

        Returns:
            A row for each pair, with `estimate`, `se`, `df`, `lower`, `upper`, a two-sided `p`,
            and `mc_error`, the Monte Carlo error of the estimate.
        """
        answer = self.answers[self._name(outcome)]
        return self.comparisons.contrasts(answer, level, simultaneous, scale)

    def by_outcome(self, level: float = 0.95, *, simultaneous: bool = True) -> pd.DataFrame:
        """The differences in every outcome of the design, with no allowance for their number.

        Args:
            level: The confidence level.
            simultaneous: As for `contrasts`, within each outcome.

        Returns:
            The rows of `contrasts`, for each `outcome`.
        """
        tables = {
            name: self.contrasts(level, simultaneous=simultaneous, outcome=name)
            for name in self.endpoints
        }
        return pd.concat(tables, names=["outcome"])

    def _at_visits(self, outcome: str | None) -> tuple[str, dict[float, Answer]]:
        if (name := self._name(outcome)) not in self._visits:
            endpoints = self.endpoints[name].at_each_visit(self.layout)
            answers = self.comparisons.later_answers(
                [Question(each) for each in endpoints.values()]
            )
            label = list(endpoints.values())[-1].label
            self._visits[name] = label, dict(zip(endpoints, answers, strict=True))
        return self._visits[name]

    def _stacked(self, tables: Mapping[float, pd.DataFrame], **attrs: Any) -> pd.DataFrame:
        design = self.layout.design
        visits = [design.label_of(time) if design.labelled_times else time for time in tables]
        table = pd.concat(list(tables.values()), keys=visits, names=["visit"])
        table.attrs = attrs
        return table

    def by_visit(
        self,
        level: float = 0.95,
        *,
        simultaneous: bool = True,
        outcome: str | None = None,
        scale: str = "difference",
    ) -> pd.DataFrame:
        """The contrasts at every visit: `y_12 - y_0` becomes `y_3 - y_0`, and so on.

        An outcome of several visits, such as an average, gives its variable at each.

        Args:
            level: The confidence level.
            simultaneous: As for `contrasts`, within each visit.
            outcome: As for `contrasts`.
            scale: As for `contrasts`.

        Returns:
            The rows of `contrasts`, for each `visit`.
        """
        label, answers = self._at_visits(outcome)
        contrasts = self.comparisons.contrasts
        tables = {t: contrasts(each, level, simultaneous, scale) for t, each in answers.items()}
        return self._stacked(tables, outcome=label, scale=scale)

    def means_by_visit(self, level: float = 0.95, *, outcome: str | None = None) -> pd.DataFrame:
        """The means that `by_visit` contrasts.

        Args:
            level: The confidence level.
            outcome: As for `contrasts`.

        Returns:
            A row for each `visit` and `regime`, with `n`, `mean`, `se`, limits and `mc_error`.
        """
        label, answers = self._at_visits(outcome)
        tables = {time: self.comparisons.summary(each, level) for time, each in answers.items()}
        return self._stacked(tables, outcome=label)

    def by_group(
        self,
        column: str,
        level: float = 0.95,
        *,
        simultaneous: bool = True,
        outcome: str | None = None,
        scale: str = "difference",
    ) -> pd.DataFrame:
        """The contrasts within subgroups, and whether they differ between them.

        Args:
            column: A baseline category of the design, or a condition such as `"age > 65"`.
            level: The confidence level.
            simultaneous: As for `contrasts`, within each subgroup.
            outcome: As for `contrasts`.
            scale: As for `contrasts`. The interaction is tested on this scale.

        Returns:
            The rows of `contrasts`, for each subgroup. `n` and `n_less` count the two regimes'
            patients, and `p_interaction` tests that the contrast is the same in every subgroup.
        """
        answer, levels = self._in_subgroups(column, outcome)
        table = self.comparisons.within_subgroups(answer, levels, level, simultaneous, scale)
        table.attrs = {"outcome": self._name(outcome), "scale": scale}
        return table

    def means_by_group(
        self, column: str, level: float = 0.95, *, outcome: str | None = None
    ) -> pd.DataFrame:
        """The means that `by_group` contrasts.

        Args:
            column: As for `by_group`.
            level: The confidence level.
            outcome: As for `contrasts`.

        Returns:
            A row for each subgroup and `regime`, with `n`, `mean`, `se`, limits and `mc_error`.
        """
        answer, levels = self._in_subgroups(column, outcome)
        rows = pd.MultiIndex.from_product([levels, self.comparisons.names])
        table = answer.summary(level).set_axis(rows)
        table.loc[answer.means.combine(np.eye(answer.count)).df < FEWEST_DF, ["lower", "upper"]] = (
            np.nan
        )
        return table

    def _in_subgroups(self, column: str, outcome: str | None) -> tuple[Answer, pd.Index]:
        subgroups, endpoint = (
            read_subgroups(self.layout, column),
            self.endpoints[self._name(outcome)],
        )
        comparisons = self.comparisons
        if isinstance(method := comparisons.method, Imputation):
            comparisons = replace(comparisons, method=method.for_subgroups(subgroups))
        (answer,) = comparisons.later_answers([Question(endpoint, subgroups)])
        return answer, pd.Index(subgroups.levels, name=subgroups.name)

    def time_to(
        self,
        event: str | Sequence[str] | None = None,
        *,
        by: str = "arm",
        times: Sequence[float] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """The curve of discontinuation, or of another event, with no adjustment for baseline.

        Args:
            event: The column of a later stage's times, of the intercurrent event's, or of death's;
                `"dropout"`; or a list, for the first of several. By default, that of the main
                outcome if it has one, and otherwise the first of these that the design has.
            by: `"arm"` for each first treatment, or `"regime"`.
            times: By default, the visits.
            level: The confidence level.

        Returns:
            A row for each `time` and `regime`. `share` have had the event by then, with `se`,
            `lower` and `upper`. `mean_time` is the mean time without it until then, with
            `mean_time_se` and so on.
        """
        require_choice("by", by, ["arm", "regime"])
        event = event or self.endpoint.declared.time_to or event_names(self.layout)[0]
        events = [event] if isinstance(event, str) else list(event)
        times = self.layout.times[1:].tolist() if times is None else sorted(set(times))
        if not times:
            raise SettingError("Give at least one time.")
        regimes = first_treatments(self.layout) if by == "arm" else self.regimes
        outcomes = [DeclaredOutcome(time_to=events, by=time) for time in times]
        outcomes += [DeclaredOutcome(time_to=events, up_to=time) for time in times]
        endpoints = [Endpoint.of(self.layout, outcome).unadjusted() for outcome in outcomes]
        answers = self.comparisons.later_answers(
            [Question(each, regimes=regimes) for each in endpoints]
        )
        names = pd.Index([regime.name for regime in regimes], name="regime")
        tables = [each.summary(level).drop(columns="mc_error").set_axis(names) for each in answers]
        shares = pd.concat(tables[: len(times)], keys=times, names=["time"])
        spans = pd.concat(tables[len(times) :], keys=times, names=["time"]).drop(columns="n")
        table = shares.join(spans.add_prefix("mean_time_"))
        table = table.rename(columns={"mean": "share", "mean_time_mean": "mean_time"})
        table.attrs = {
            "event": " or ".join(events),
            "start": float(self.layout.times[0]),
            "at_visits": set(events) <= {DROPOUT, self.layout.design.intercurrent.visit},
        }
        return table

    def _tipping(
        self, contrast: tuple[str, str] | None, outcome: str | None, **options: Any
    ) -> Tipping:
        self.comparisons.require_pairs()
        pair = find_pair(self.regimes, contrast) if contrast else None
        endpoint = self.endpoints[self._name(outcome)]
        return Tipping(comparisons=self.comparisons, endpoint=endpoint, pair=pair, **options)

    def tipping_point(
        self,
        deltas: Sequence[float],
        *,
        where: str | None = None,
        variable: str | None = None,
        visits: Sequence[float | str] | None = None,
        contrast: tuple[str, str] | None = None,
        outcome: str | None = None,
        scale: str = "difference",
        level: float = 0.95,
        simultaneous: bool = True,
    ) -> pd.DataFrame:
        """How a contrast moves as the values imputed after dropout are shifted.

        Args:
            deltas: The shifts to try, each as `by` in `Delta`.
            where: A condition that picks the patients to shift. By default, all dropouts.
            variable: The variable to shift. By default, the outcome's.
            visits: The visits to shift. By default, all of them.
            contrast: The names of two regimes. By default, the first row of `contrasts` that the
                shift can move.
            outcome: As for `contrasts`.
            scale: As for `contrasts`.
            level: The confidence level.
            simultaneous: As for `contrasts`, so that no shift gives the same limits and `p`.

        Returns:
            A row for each delta, with `estimate`, `se`, `lower`, `upper` and `p`. `tipped` marks
            those whose interval leads to another conclusion than no shift does.
        """
        shifted = {"where": where, "variable": variable, "visits": visits}
        limits = {"scale": scale, "level": level, "simultaneous": simultaneous}
        return self._tipping(contrast, outcome, **shifted, **limits).along(deltas)

    def tipping_grid(
        self,
        deltas: Sequence[float],
        deltas_less: Sequence[float] | None = None,
        *,
        where: str | None = None,
        variable: str | None = None,
        visits: Sequence[float | str] | None = None,
        contrast: tuple[str, str] | None = None,
        outcome: str | None = None,
        scale: str = "difference",
        level: float = 0.95,
        simultaneous: bool = True,
    ) -> pd.DataFrame:
        """`tipping_point` with a shift for each of the contrast's two arms.

        Args:
            deltas: The shifts to try in the first arm.
            deltas_less: Those in the second. By default, the same.
            where: As for `tipping_point`.
            variable: As for `tipping_point`.
            visits: As for `tipping_point`.
            contrast: As for `tipping_point`.
            outcome: As for `contrasts`.
            scale: As for `contrasts`.
            level: The confidence level.
            simultaneous: As for `contrasts`, so that no shift gives the same limits and `p`.

        Returns:
            The columns of `tipping_point`, in a row for each `delta` and `delta_less`.
        """
        shifted = {"where": where, "variable": variable, "visits": visits}
        limits = {"scale": scale, "level": level, "simultaneous": simultaneous}
        tipping = self._tipping(contrast, outcome, **shifted, **limits)
        return tipping.grid(deltas, deltas if deltas_less is None else deltas_less)
