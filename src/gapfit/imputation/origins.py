"""What each coefficient is made of, and which coefficients a name stands for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from gapfit.errors import SettingError, listed


class Part(NamedTuple):
    """One factor of the product that a coefficient multiplies."""

    columns: frozenset[str]
    labels: frozenset[str]  # what else it goes by, such as log(bili) or edema=resistant


Origin: TypeAlias = tuple[Part, ...]  # empty for an intercept


def coefficients_named(name: str, terms: Sequence[str], origins: Sequence[Origin]) -> list[int]:
    """The coefficients that hold a column, a factor or an interaction, or else have that name."""
    holders = _holders(origins)
    found = set()
    for factors in _readings(name, holders):
        shared = set.intersection(*(holders[factor] for factor in factors))
        if wide_enough := frozenset(i for i in shared if len(origins[i]) >= len(factors)):
            found.add(wide_enough)
    if len(found) > 1:
        raise SettingError(
            f"{name!r} could be a column or an interaction; put `backticks` around each column."
        )
    chosen = sorted(found.pop()) if found else [i for i, term in enumerate(terms) if term == name]
    if not chosen:
        raise SettingError(f"No term is called {name!r}; choose from {listed(terms, 12)}.")
    return chosen


def _holders(origins: Sequence[Origin]) -> dict[str, set[int]]:
    """The coefficients that hold each column or label. A column comes before a like label."""
    by_column: dict[str, set[int]] = {}
    by_label: dict[str, set[int]] = {}
    for index, origin in enumerate(origins):
        for part in origin:
            for column in part.columns:
                by_column.setdefault(column, set()).add(index)
            for label in part.labels:
                by_label.setdefault(label, set()).add(index)
    return by_label | by_column | {f"`{column}`": held for column, held in by_column.items()}


def _readings(name: str, known: dict[str, set[int]]) -> Iterator[list[str]]:
    """Each way to cut a name into known factors at its colons, which a column may hold too."""
    for end, character in enumerate(name + ":"):
        if character != ":":
            continue
        head = name[:end] if name[:end] in known else name[:end].strip()
        if head in known and end == len(name):
            yield [head]
        elif head in known:
            yield from ([head, *rest] for rest in _readings(name[end + 1 :], known))
