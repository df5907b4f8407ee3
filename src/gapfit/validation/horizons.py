"""A result at several horizons, which is made of a whole result for each."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from numbers import Real
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import pandas as pd

from gapfit.data.values import plain
from gapfit.errors import SettingError, listed
from gapfit.notices import Notice

LEVEL = "horizon"


@dataclass(frozen=True, repr=False, eq=False)
class AtHorizons:
    _parts: tuple[Any, ...] = field(default=(), kw_only=True)  # none, unless there are several

    @property
    def horizons(self) -> tuple[float, ...]:
        """The times that risks are scored at. Only a time to event has any."""
        raise NotImplementedError

    @property
    def _each(self) -> tuple[Self, ...]:
        """The results that have one horizon, or none."""
        return self._parts or (self,)

    @property
    def _last(self) -> Self:
        """The result at the latest horizon, or the only one."""
        return max(self._each, key=lambda each: each.horizons)

    def at(self, horizon: float) -> Self:
        """The whole result at one of its horizons, from the same refits.

        Args:
            horizon: One of `horizons`.

        Returns:
            A result of the same kind, whose tables have no level for the horizon.
        """
        if not self.horizons:
            raise SettingError("Only the result for a time to event has horizons.")
        if not isinstance(horizon, Real) or horizon not in self.horizons:
            raise SettingError(
                f"This result is for {listed(map(plain, self.horizons))}, and not for "
                f"{horizon!r}; choose one of those, or give the model that horizon too."
            )
        return self._each[self.horizons.index(horizon)]

    def _keyed(self, values: Iterable[Any]) -> Any:
        """From a value for each horizon, the only one or a dict."""
        if not self._parts:
            return next(iter(values))
        return dict(zip(map(plain, self.horizons), values, strict=True))

    def _stacked(self, tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
        found = self._keyed(tables)
        return pd.concat(found, names=[LEVEL]) if self._parts else found


Result = TypeVar("Result", bound=AtHorizons)
Options = ParamSpec("Options")


def by_horizon(
    method: Callable[Concatenate[Result, Options], pd.DataFrame],
) -> Callable[Concatenate[Result, Options], pd.DataFrame]:
    """With several horizons, the table of one gains a first level of its index for them."""

    @wraps(method)
    def stacked(self: Result, /, *args: Options.args, **options: Options.kwargs) -> pd.DataFrame:
        return self._stacked(method(each, *args, **options) for each in self._each)

    return stacked


def merged_notices(owners: Mapping[str, Iterable[Notice]]) -> tuple[Notice, ...]:
    """Each notice once, with the names of those that it concerns unless that is all of them."""
    concerned: dict[Notice, list[str]] = {}
    for name, notices in owners.items():
        for notice in notices:
            concerned.setdefault(notice, []).append(name)
    return tuple(
        notice
        if len(names) == len(owners)
        else replace(notice, message=f"{', '.join(names)}: {notice.message}")
        for notice, names in concerned.items()
    )


def notices_by_horizon(parts: Iterable[Any]) -> tuple[Notice, ...]:
    return merged_notices({f"By {part.horizons[0]:g}": part.notices for part in parts})
