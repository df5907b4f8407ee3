"""The sampler: it runs a schedule of steps, each of which redraws some rows of one column.

Chained equations (`sampler.py`) and a trial's pass through time (`trials/schedule.py`) are two
schedules. A schedule is read one step at a time, so a step may depend on the draws before it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector

# From a state, some of its rows and (imputations, rows) uniforms, to values of the same shape.
Draw: TypeAlias = Callable[[Any, Indices, Matrix], Matrix]


class State(Protocol):
    """Several imputations of one table, side by side."""

    count: int

    def store(self, target: int, rows: Indices, draws: Matrix) -> None: ...


class ColumnModel(ABC):
    """Where a step's draws come from. Unlike a method, it may read the whole state."""

    # Whether, after the first pass, it is a model of the column's present values in every row,
    # given the other columns but for `outcome_slots`. Otherwise it learns from the observed rows.
    learns_from_imputed = False
    outcome_slots: Sequence[int] = ()

    @abstractmethod
    def fit(self, state: Any, step: "Step") -> Draw:
        """Draw any parameters from the step's generator."""


class Rule(Protocol):
    def draw(self, model: Draw, state: Any, rows: Indices, uniforms: Matrix, /) -> Matrix:
        """The model's draws, made to obey the rule."""


class Step(NamedTuple):
    target: int
    rows: Indices
    model: ColumnModel
    rng: np.random.Generator
    predictors: Any = None  # slots of the state's working table, or a table of the step's own
    rules: Sequence[Rule] = ()  # each acts on what those before it give
    iteration: int = 0


def run_schedule(state: State, schedule: Iterable[Step]) -> Iterator[tuple[Step, Draw]]:
    """Take each step, and yield it with its fitted model, under its rules."""
    for step in schedule:
        draw = step.model.fit(state, step)
        for rule in step.rules:
            draw = partial(rule.draw, draw)
        redraw(state, step.target, step.rows, draw, step.rng)
        yield step, draw


def redraw(state: State, target: int, rows: Indices, draw: Draw, rng: np.random.Generator) -> None:
    if rows.size:
        state.store(target, rows, draw(state, rows, rng.random((state.count, rows.size))))


@dataclass(frozen=True)
class Prepared(ColumnModel):
    """A model that needs no fit, or that was fitted once for many steps."""

    draw: Draw

    def fit(self, state: State, step: Step) -> Draw:
        return self.draw


def any_observed(observed: Vector) -> Prepared:
    """A start for gaps that must hold something before a model can be used."""
    ordered = np.sort(observed)
    return Prepared(lambda _, rows, uniforms: ordered[(uniforms * ordered.size).astype(np.int64)])
