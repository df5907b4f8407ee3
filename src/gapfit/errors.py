"""What gapfit raises. Every message is one line that gives the cause, then the remedy."""

from collections.abc import Collection, Iterable, Sequence
from numbers import Integral

# Far past what any analysis needs, so that a slip of the finger is an error and not an endless run.
MOST = {
    "m": 10_000,
    "iterations": 10_000,
    "donors": 10_000,
    "restarts": 10_000,
    "repeats": 10_000,
    "outer": 10_000,
    "draws": 100_000,
    "resamples": 100_000,
    "patients": 10_000_000,
    "jobs": 1_024,
}


class GapfitError(Exception):
    """The root of every error that gapfit raises on purpose.

    Example:
        >>> import gapfit as gf
        >>> try:
        ...     gf.read("absent.csv")
        ... except gf.GapfitError as error:
        ...     print(type(error).__name__)
        DataError
    """


class DataError(GapfitError, ValueError):
    """The data cannot be read or used as they are.

    Example:
        >>> import gapfit as gf
        >>> try:
        ...     gf.Model("died ~ weight").fit(gf.example("pbc"))
        ... except gf.DataError as error:
        ...     print(type(error).__name__)
        DataError
    """


class FormulaError(GapfitError, ValueError):
    """The formula cannot be understood, or does not fit the data.

    Example:
        >>> import gapfit as gf
        >>> try:
        ...     gf.Model("died ~ age +* sex").fit(gf.example("pbc"))
        ... except gf.FormulaError as error:
        ...     print(type(error).__name__)
        FormulaError
    """


class SettingError(GapfitError, ValueError):
    """An option has a value that it cannot take.

    Example:
        >>> import gapfit as gf
        >>> try:
        ...     gf.MultipleImputation(m=0)
        ... except gf.SettingError as error:
        ...     print(type(error).__name__)
        SettingError
    """


class UserCodeError(GapfitError):
    """A caller's own function or estimator failed, or returned something unusable.

    Example:
        >>> import gapfit as gf
        >>> model = gf.CustomModel(outcome="died", fit=lambda data: 1 / 0, predict=max)
        >>> try:
        ...     model.fit(gf.example("pbc"))
        ... except gf.UserCodeError as error:
        ...     print(type(error).__name__)
        UserCodeError
    """


class GapfitWarning(UserWarning):
    """A notice about a plain value, such as a Series of risks, which has nowhere to print it.

    Example:
        >>> import gapfit as gf
        >>> import warnings
        >>> with warnings.catch_warnings(action="ignore", category=gf.GapfitWarning):
        ...     filled = gf.fill(gf.example("pbc"), "mean")
        >>> filled.attrs["notices"][0].code
        'column-left-out'
    """


def listed(items: Iterable[object], most: int = 6) -> str:
    """Quote items for a message, cutting a long list short."""
    return some([repr(item) for item in items], most)


def some(names: Sequence[str], most: int = 6) -> str:
    """Names for a label, cutting a long list short."""
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest} more" if rest > 0 else "")


def require_choice(setting: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise SettingError(f"{setting} cannot be {value!r}; choose from {listed(choices, 20)}.")


def require_count(setting: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise SettingError(f"{setting} cannot be {value!r}; give a whole number from {least} up.")
    if setting in MOST and int(value) > MOST[setting]:
        raise SettingError(f"{setting} cannot be {value!r}; the limit is {MOST[setting]:,}.")


def require_level(level: float) -> None:
    if not 0 < level < 1:
        raise SettingError(f"level cannot be {level!r}; give a share, such as 0.95.")
