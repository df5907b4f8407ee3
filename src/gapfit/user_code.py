"""Calling a user's function or estimator, and checking what comes back."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np

from gapfit.arrays import Vector
from gapfit.errors import UserCodeError
from gapfit.notices import Log


def call(what: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        text = " ".join(str(error).split())
        raise UserCodeError(f"{what} raised {type(error).__name__}: {text}") from error


@contextmanager
def noting_warnings(what: str, log: Log) -> Iterator[None]:
    """Warnings become notices, so that one arising in every resample is shown once."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    for warning in caught:
        first_line = str(warning.message).strip().partition("\n")[0]
        log.add("user-warning", f"{what} gave a {warning.category.__name__}: {{}}", [first_line])


@contextmanager
def seeding_numpy(rng: np.random.Generator, runs_in_threads: bool) -> Iterator[None]:
    """Seed NumPy's global generator for a user's code, without advancing rng, and then restore it.

    Built-in code never uses that generator, and runs in threads that would share it.
    """
    if runs_in_threads:
        yield
        return
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(deepcopy(rng).spawn(1)[0].integers(2**32, size=4))  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def call_noting_warnings(what: str, log: Log, function: Callable[..., Any], *arguments: Any) -> Any:
    with noting_warnings(what, log):
        return call(what, function, *arguments)


def seeded_clone(estimator: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy, with every `random_state` that the user left unset drawn from rng.

    That includes those of splitters, and of the estimators in a grid of settings.
    """
    from sklearn.base import clone

    settings = estimator.get_params()
    unset = [
        key for key, value in settings.items() if key.endswith("random_state") and value is None
    ]
    copy = clone(estimator).set_params(**{key: int(rng.integers(2**31)) for key in unset})
    for part, _ in nested_parts(copy):
        if getattr(part, "random_state", 0) is None:
            part.random_state = int(rng.integers(2**31))
    return copy


def nested_parts(
    value: Any, parents: tuple[Any, ...] = ()
) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each estimator and splitter within a value, with the estimators that enclose it."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from nested_parts(item, parents)
    elif isinstance(value, type):
        return
    elif hasattr(value, "get_params"):
        yield value, parents
        yield from nested_parts(value.get_params(deep=False), (*parents, value))
    elif hasattr(value, "get_n_splits"):
        yield value, parents


def is_forkable(estimator: Any) -> bool:
    """Whether it is all scikit-learn's, on one core. Other code may hang in a fork."""
    for part, _ in nested_parts(estimator):
        settings = part.get_params(deep=False) if hasattr(part, "get_params") else {}
        functions = [value for value in settings.values() if callable(value)]
        modules = [getattr(each, "__module__", None) or "" for each in (type(part), *functions)]
        is_theirs = all(module.startswith(("sklearn.", "numpy")) for module in modules)
        if not is_theirs or settings.get("n_jobs") not in (None, 1):
            return False
    return True


def checked_predictions(what: str, returned: Any, rows: int, bounds: tuple[float, float]) -> Vector:
    are_risks, (low, high) = bounds == (0, 1), bounds
    one = "risk" if are_risks else "number"
    try:
        found = np.array(returned, float)
    except (TypeError, ValueError):
        raise UserCodeError(f"{what} did not return numbers; return one {one} per row.") from None
    if found.shape not in ((rows,), (rows, 1)):
        example = ", such as predict_proba(...)[:, 1]" if are_risks else ""
        raise UserCodeError(
            f"{what} returned shape {found.shape} for {rows} rows; "
            f"return one {one} per row{example}."
        )
    if not (valid := np.isfinite(found) & (found >= low) & (found <= high)).all():
        within = f" from {low:g} to {high:g}" if np.isfinite([low, high]).any() else ""
        raise UserCodeError(
            f"{what} returned {found[~valid][0]}; return a {one}{within} for every row, "
            "including those with gaps."
        )
    return found.reshape(rows)
