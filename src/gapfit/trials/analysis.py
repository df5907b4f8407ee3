"""A whole analysis of a trial: the checks, the imputations, and the regime means."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from gapfit.arrays import Cube, Matrix
from gapfit.data.column_names import find_name
from gapfit.data.values import Level
from gapfit.errors import DataError, SettingError, listed, require_choice, require_count, some
from gapfit.imputation.delta import Shift, tipping_table
from gapfit.imputation.options import Delta, as_deltas
from gapfit.notices import Log, Notice
from gapfit.seeds import generator
from gapfit.trials import estimation, paths
from gapfit.trials.estimation import Combined, Endpoint, RegimeMeans, with_limits
from gapfit.trials.layout import Layout
from gapfit.trials.reference import ASSUMPTIONS, Reference
from gapfit.trials.regimes import Regime, choose_regimes
from gapfit.trials.schedule import impute_trial
from gapfit.trials.steps import Assumptions
from gapfit.workers import Workers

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
    _patients: np.ndarray
    _imputed: Combined
    _complete: RegimeMeans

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
        sides = (
            (self._imputed, self._patients),
            (Combined.of([self._complete]), self._complete.patients),
        )
        for combined, patients in sides:
            table = with_limits(combined.table(each)[0], level).drop(columns="df")
            tables.append(
                table.rename(columns={"estimate": "mean"}).assign(n=patients)[
                    ["n", "mean", "se", "lower", "upper"]
                ]
            )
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
    assumed = _assumptions(layout, settings, log)
    everyone = np.ones(layout.patients, bool)
    gaps = np.isnan(layout.values)
    draws, estimates = [], []
    for table in _impute(
        layout, endpoint, assumed, settings.m, (settings.seed, 0), settings.workers
    ):
        draws.append(table[gaps])
        estimates.append(estimation.estimate(layout, regimes, endpoint, table, everyone))
        if np.isnan(endpoint.values(layout, table)).any():
            message = (
                "The outcome does not exist for some, such as the dead; means are of the others."
            )
            log.add("outcome-not-applicable", message)
    combined = Combined.of(estimates)
    if settings.variance == "bootstrap":
        task = partial(_bootstrap, layout, regimes, endpoint, assumed, settings.seed)
        with closing(
            settings.workers.run(task, settings.resamples, 0.1, True, "Bootstrap")
        ) as means:
            combined = replace(combined, resampled=np.array(list(means)))
    _note_weights(layout, regimes, estimates, log)
    patients = np.mean([each.patients for each in estimates], axis=0)
    complete = estimation.complete_cases(layout, regimes, endpoint)
    return result(
        layout,
        settings,
        endpoint,
        regimes,
        log.notices(),
        np.array(draws),
        patients,
        combined,
        complete,
    )


def _impute(
    layout: Layout,
    endpoint: Endpoint,
    assumed: Assumptions,
    m: int,
    seed: tuple[int, ...],
    workers: Workers,
) -> Iterator[Matrix]:
    size = max(1, _PATIENTS_PER_BATCH // layout.patients)
    sizes = [min(size, m - done) for done in range(0, m, size)]
    task = partial(_impute_batch, layout, endpoint.variable, assumed, sizes, seed)
    with closing(workers.run(task, len(sizes), 1.0, True, "Imputing")) as batches:
        for batch in batches:
            yield from batch


def _impute_batch(
    layout: Layout,
    outcome: str | None,
    assumed: Assumptions,
    sizes: list[int],
    seed: tuple[int, ...],
    number: int,
) -> Cube:
    completed = impute_trial(layout, outcome, assumed, sizes[number], (*seed, number))
    for wrong, problem in paths.faults(layout, lambda index: completed[:, index]):
        if wrong.any():
            raise DataError(
                "No legal path could be imputed for the patient in row "
                f"{np.nonzero(wrong)[-1][0] + 1}, who "
                f"{problem}; make the design's conditions cover every case."
            )
    return completed


def _bootstrap(
    layout: Layout,
    regimes: Sequence[Regime],
    endpoint: Endpoint,
    assumed: Assumptions,
    seed: int,
    number: int,
) -> Matrix:
    sample = layout.taking(
        generator(seed, 1, number).integers(layout.patients, size=layout.patients)
    )
    tables = _impute(sample, endpoint, assumed, 2, (seed, 2, number), Workers(1, False))
    everyone = np.ones(layout.patients, bool)
    return np.array(
        [estimation.estimate(sample, regimes, endpoint, t, everyone).means for t in tables]
    )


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


def _note_weights(
    layout: Layout, regimes: Sequence[Regime], estimates: Sequence[RegimeMeans], log: Log
) -> None:
    """A cell is the patients who were really given one of a regime's treatments, on its path."""
    heaviest = np.mean([each.heaviest for each in estimates], axis=0)
    for regime, share in zip(regimes, heaviest, strict=True):
        if np.isnan(share):
            log.add(
                "regime-empty",
                "No patient follows {} in some imputation, so it has no mean.",
                [regime.name],
            )
        elif share > _HEAVY:
            log.add(
                "extreme-weight", "One patient has over a tenth of the weight in {}.", [regime.name]
            )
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
