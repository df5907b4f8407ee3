"""The closed set of things that a formula can say. Nothing in a formula is ever run as code."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from gapfit.arrays import Vector

Step: TypeAlias = tuple[Literal["add", "multiply", "power", "log", "exp"], float]


@dataclass(frozen=True)
class Factor:
    """One column, put through some steps, and then used whole, by level or as a spline."""

    column: str
    label: str = field(compare=False)
    steps: tuple[Step, ...] = ()
    as_levels: bool = False
    knots: int | tuple[float, ...] = 0  # how many to place, or where they are
    is_offset: bool = False  # its coefficient is 1

    def transform(self, x: Vector) -> Vector:
        for operation, number in self.steps:
            match operation:
                case "add":
                    x = x + number
                case "multiply":
                    x = x * number
                case "power":
                    x = x**number
                case "log":
                    x = np.log(x)
                case "exp":
                    x = np.exp(x)
        return x

    @property
    def needs_numbers(self) -> bool:
        return bool(self.steps or self.knots or self.is_offset)


Term: TypeAlias = tuple[Factor, ...]  # the product of its factors
