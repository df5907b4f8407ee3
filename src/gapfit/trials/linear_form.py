"""An expression as a constant and a coefficient for each column, where it is linear in them."""

from typing import NamedTuple

from gapfit.data.trees import ColumnReference, Operation, Tree, Value


class LinearForm(NamedTuple):
    constant: float
    coefficients: dict[int, float]

    def times(self, factor: float) -> "LinearForm":
        scaled = {index: factor * each for index, each in self.coefficients.items()}
        return LinearForm(factor * self.constant, scaled)

    def plus(self, other: "LinearForm") -> "LinearForm":
        summed = dict(self.coefficients)
        for index, coefficient in other.coefficients.items():
            summed[index] = summed.get(index, 0.0) + coefficient
        return LinearForm(self.constant + other.constant, summed)


def linear_form(tree: Tree, indices: list[int]) -> LinearForm | None:
    """`indices` gives the key of each of the tree's columns."""
    match tree:
        case Value(bool(value) | float(value)):
            return LinearForm(float(value), {})
        case ColumnReference(index):
            return LinearForm(0.0, {indices[index]: 1.0})
        case Operation(name, arguments):
            return _operate(name, [linear_form(each, indices) for each in arguments])
    return None


def _operate(name: str, parts: list[LinearForm | None]) -> LinearForm | None:
    match name, parts:
        case "negative", [LinearForm() as only]:
            return only.times(-1)
        case "+", [LinearForm() as left, LinearForm() as right]:
            return left.plus(right)
        case "-", [LinearForm() as left, LinearForm() as right]:
            return left.plus(right.times(-1))
        case "*", [LinearForm() as left, LinearForm() as right] if not left.coefficients:
            return right.times(left.constant)
        case "*", [LinearForm() as left, LinearForm() as right] if not right.coefficients:
            return left.times(right.constant)
        case "/", [LinearForm() as left, LinearForm() as right] if not right.coefficients:
            return left.times(1 / right.constant) if right.constant else None
    return None
