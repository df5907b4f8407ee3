"""A whole analysis of a trial: the checks, the imputations, and the regime means."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix, Vector
from gapfit.data.column_names import find_name
from gapfit.data.values import Level
from gapfit.errors import DataError, SettingError, listed, require_choice, require_count, some
from gapfit.imputation.delta import Shift, tipping_table
from gapfit.imputation.options import Delta, as_deltas
from gapfit.notices import Log, Notice
from gapfit.seeds import generator
from gapfit.trials import paths
from gapfit.trials.combining import Combined
from gapfit.trials.estimation import Endpoint, RegimeMeans, estimate, with_limits
from gapfit.trials.layout import Layout
from gapfit.trials.reference import ASSUMPTIONS, Reference
from gapfit.trials.regimes import Regime, choose_regimes
from gapfit.trials.schedule import impute_trial
from gapfit.trials.steps import Assumptions
from gapfit.workers import ONE_CORE, Workers, even_batches

_PATIENTS_PER_BATCH = 8000  # imputations advance together while their tables are this small
_THIN, _HEAVY = 10, 0.1


@dataclass(frozen=True)
class Settings:
    m: int
    variance: str
    resamples: int
    assume: str
    reference: Level | None
    delta: Sequence[Delta]
    seed: int
    workers: Workers

    def __post_init__(self) -> None:
        require_count("m", self.m, least=2)
        require_count("resamples", self.resamples, least=10)
        require_count("seed", self.seed, least=0)
        require_choice("variance", self.variance, ["rubin", "bootstrap"])
        require_choice("assume", self.assume, ASSUMPTIONS)
        if (self.assume == "MAR") != (self.reference is None):
            raise SettingError(
                "Give assume='jump-to-reference' or 'copy-reference' together with the reference "
                "arm."
            )


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    layout: Layout
    settings: Settings
    endpoint: Endpoint
    regimes: Sequence[Regime]
    notices: tuple[Notice, ...]
    _draws: Matrix  # (imputations, gaps)
    _imputed: Combined
    _complete: Combined

    def completed(self, number: int) -> Matrix:
        """One imputation as numbers and level codes, shaped (slots, patients)."""
        values = self.layout.values.copy()
        values[np.isnan(values)] = self._draws[number]
        return values

    def slots_in_all(self, indices: list[int]) -> Cube:
        """Some slots of every imputation, shaped (imputations, slots, patients)."""
        return np.array([self.completed(number)[indices] for number in range(self.settings.m)])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The mean outcome under each regime.

        Args:
            level: The confidence level.

        Returns:
            A row for each regime, with `n`, `mean`, `se`, `lower` and `upper`. The same columns
            follow with `complete_` before their names, from only those who stayed.
        """
        each, tables = np.eye(len(self.regimes)), []
        for combined in (self._imputed, self._complete):
            table = with_limits(combined.table(each)[0], level).drop(columns="df")
            table.insert(0, "n", combined.patients)
            tables.append(table.rename(columns={"estimate": "mean"}))
        names = pd.Index([regime.name for regime in self.regimes], name="regime")
        return tables[0].join(tables[1].add_prefix("complete_")).set_axis(names)

    def contrasts(self, level: float = 0.95, *, simultaneous: bool = True) -> pd.DataFrame:
        """Every regime's mean less every later one's.

        Args:
            level: The confidence level.
            simultaneous: Whether the limits hold for all the differences at once.

        Returns:
            A row for each pair, with `estimate`, `se`, `df`, `lower` and `upper`.
        """
        if len(self.regimes) < 2:
            raise SettingError("There is only one regime, so nothing to contrast it with.")
        pairs = list(itertools.combinations(range(len(self.regimes)), 2))
        each = np.eye(len(self.regimes))
        table, covariance = self._imputed.table(np.array([each[a] - each[b] for a, b in pairs]))
        names = [(self.regimes[a].name, self.regimes[b].name) for a, b in pairs]
        table = with_limits(table, level, covariance if simultaneous else None)
        return table.set_axis(pd.MultiIndex.from_tuples(names, names=["regime", "less"]))

    def tipping_point(
        self,
        deltas: Sequence[float],
        *,
        where: str | None = None,
        variable: str | None = None,
        contrast: tuple[str, str] | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """How a contrast moves as the values imputed after dropout are shifted.

        Args:
            deltas: The shifts to try, each as `by` in `Delta`.
            where: A condition that picks the patients to shift. By default, all dropouts.
            variable: The variable to shift. By default, the outcome's.
            contrast: The names of two regimes. By default, the first two.
            level: The confidence level.

        Returns:
            A row for each delta, with `estimate`, `se`, `lower` and `upper`. `tipped` marks those
            whose interval leads to another conclusion than no shift does.
        """
        names = [regime.name for regime in self.regimes]
        first, second = contrast or [*names, ""][:2]
        for name in (first, second):
            require_choice("A regime of the contrast", name, names)
        regimes, rows = [self.regimes[names.index(name)] for name in (first, second)], []
        for by in (0, *deltas):
            shift = Delta(variable or self.endpoint.variable, by, where=where)
            settings = replace(self.settings, delta=(*self.settings.delta, *as_deltas(shift)))
            again = analyse(self.layout, settings, Log(), Analysis, regimes)
            rows.append(again.contrasts(level).iloc[0].drop("df"))
        table = tipping_table(rows, deltas)
        table.attrs = {"contrast": f"[{first}] less [{second}]", "where": where}
        return table


Result = TypeVar("Result", bound=Analysis)


def analyse(
    layout: Layout,
    settings: Settings,
    log: Log,
    result: type[Result],
    regimes: Sequence[Regime] = (),
) -> Result:
    if len(wrong := paths.impossible_paths(layout)):
        cases = some([f"{who} {problem}" for who, problem in wrong.itertuples(index=False)], 3)
        raise DataError(
            f"Some paths are impossible under the design: patient {cases}; correct the data or "
            "the design. gapfit.check_trial (--check) lists them all."
        )
    endpoint = Endpoint.of(layout)
    regimes = regimes or choose_regimes(layout)
    trial = _Trial(layout, regimes, endpoint, _assumptions(layout, settings, log))
    gaps = np.isnan(layout.values)
    draws, estimates = [], []
    for table in trial.impute(settings.m, (settings.seed, 0), settings.workers):
        draws.append(table[gaps])
        estimates.append(trial.regime_means(table))
        if np.isnan(endpoint.values(layout, table)).any():
            message = (
                "The outcome does not exist for some, such as the dead; means are of the others."
            )
            log.add("outcome-not-applicable", message)
    combined = Combined.of(estimates)
    if settings.variance == "bootstrap":
        task = partial(trial.bootstrap, settings.seed)
        means = settings.workers.run(task, settings.resamples, 0.1, True, "Bootstrap")
        combined = replace(combined, resampled=np.array(list(means)))
    _note_weights(layout, regimes, combined.heaviest, log)
    stayed = ~paths.dropped_out(layout)
    complete = Combined.of([estimate(layout, regimes, endpoint, layout.values, stayed)])
    notices = log.notices()
    return result(layout, settings, endpoint, regimes, notices, np.array(draws), combined, complete)


@dataclass(frozen=True)
class _Trial:
    """The patients or a bootstrap sample of them, with what is assumed and what is estimated."""

    layout: Layout
    regimes: Sequence[Regime]
    endpoint: Endpoint
    assumed: Assumptions

    def impute(self, m: int, seed: tuple[int, ...], workers: Workers) -> Iterator[Matrix]:
        sizes = even_batches(m, max(1, _PATIENTS_PER_BATCH // self.layout.patients))
        task = partial(self._impute_batch, sizes, seed)
        with closing(workers.run(task, len(sizes), 1.0, True, "Imputing")) as batches:
            for batch in batches:
                yield from batch

    def _impute_batch(self, sizes: list[int], seed: tuple[int, ...], number: int) -> Cube:
        layout, outcome = self.layout, self.endpoint.variable
        completed = impute_trial(layout, outcome, self.assumed, sizes[number], (*seed, number))
        for wrong, problem in paths.faults(layout, lambda index: completed[:, index]):
            if wrong.any():
                raise DataError(
                    "No legal path could be imputed for the patient in row "
                    f"{np.nonzero(wrong)[-1][0] + 1}, who {problem}; "
                    "make the design's conditions cover every case."
                )
        return completed

    def regime_means(self, table: Matrix) -> RegimeMeans:
        everyone = np.ones(self.layout.patients, bool)
        return estimate(self.layout, self.regimes, self.endpoint, table, everyone)

    def bootstrap(self, seed: int, number: int) -> Matrix:
        """The regime means in two imputations of one sample."""
        rows = generator(seed, 1, number).integers(self.layout.patients, size=self.layout.patients)
        sample = replace(self, layout=self.layout.taking(rows))
        tables = sample.impute(2, (seed, 2, number), ONE_CORE)
        return np.array([sample.regime_means(table).means for table in tables])


def _assumptions(layout: Layout, settings: Settings, log: Log) -> Assumptions:
    shifts: dict[str, list[Shift]] = {}
    for delta in settings.delta:
        name = find_name(list(layout.series), delta.column)
        slot = layout.slots[layout.series[name][-1]]
        if slot.column.kind == "unordered" or not slot.period:
            raise SettingError(
                f"Cannot shift {name!r}; shift a number or an ordered level that is measured "
                "after baseline."
            )
        shifts.setdefault(name, []).append(Shift.of(delta, layout.columns))
    if settings.reference is None:
        return Assumptions(shifts, None)
    if len(layout.stages) != 1:
        raise SettingError(f"{settings.assume} is for a trial of one stage; use delta for others.")
    column = layout.slots[layout.stages[0].treatment].column
    if (arm := column.code_of(settings.reference)) is None:
        raise SettingError(
            f"The reference cannot be {settings.reference!r}; use {listed(column.levels)}."
        )
    if smooth := [name for name, variable in layout.design.variables.items() if variable.smooth]:
        log.add(
            "smooth-not-used", "Against a reference arm, {} has a model for each visit.", smooth
        )
    return Assumptions(shifts, Reference(arm, settings.assume == "jump-to-reference"))


def _note_weights(layout: Layout, regimes: Sequence[Regime], heaviest: Vector, log: Log) -> None:
    """A cell is the patients who were really given one of a regime's treatments, on its path."""
    for regime, share in zip(regimes, heaviest, strict=True):
        if np.isnan(share):
            message = "No patient follows {} in some imputation, so it has no mean."
            log.add("regime-empty", message, [regime.name])
        elif share > _HEAVY:
            message = "One patient has over a tenth of the weight in {}."
            log.add("extreme-weight", message, [regime.name])
        on_path = np.ones(layout.patients, bool)
        for stage, choices in zip(layout.stages, regime.stages, strict=True):
            group = paths.membership(layout, stage, layout.values.__getitem__)
            given = layout.values[stage.treatment]
            cells = [
                on_path & (group == g) & (given == code)
                for g, code in enumerate(choices)
                if code >= 0
            ]
            if any(cell.sum() < _THIN for cell in cells):
                message = (
                    f"Under {_THIN} patients were seen on a branch of {{}}, "
                    "so its interval may be too narrow."
                )
                log.add("thin-cell", message, [regime.name])
            on_path &= np.isnan(given) | np.any(cells, axis=0)
