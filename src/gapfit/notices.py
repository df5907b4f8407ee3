"""Structured records of everything that gapfit decided, dropped or rescued."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gapfit.errors import GapfitWarning, listed


@dataclass(frozen=True)
class Notice:
    """Something that gapfit inferred, dropped or rescued. `str` gives it in words.

    Attributes:
        code: Its kind, which stays the same between releases where the wording may not.
        message: What happened.
        subjects: The columns or terms that it is about.
        in_full_data: Whether it arose in the fit to all the data.
        resamples: How many resamples it arose in.

    Example:
        >>> import gapfit as gf
        >>> fitted = gf.Model("dead_4y ~ age").fit(gf.example("pbc"))
        >>> fitted.notices[0].message
        "Removed 73 of 418 rows, which have no 'dead_4y'."
    """

    code: str
    message: str
    subjects: tuple[str, ...] = ()
    in_full_data: bool = True
    resamples: int = 0

    def __str__(self) -> str:
        if not self.resamples:
            return self.message
        where = "the full data and " if self.in_full_data else ""
        plural = "s" if self.resamples > 1 else ""
        return f"{self.message} (In {where}{self.resamples} resample{plural}.)"


class Log:
    """Collects the notices of one fit. Repeats merge, and their subjects are united."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], dict[str, None]] = {}

    def add(self, code: str, message: str, subjects: Iterable[str] = ()) -> None:
        """Record a notice. The subjects take the place of `{}` in the message."""
        self.entries.setdefault((code, message), {}).update(dict.fromkeys(subjects))

    def extend(self, other: "Log") -> None:
        for (code, message), subjects in other.entries.items():
            self.add(code, message, subjects)

    def notices(self, resamples: Sequence["Log"] = ()) -> tuple[Notice, ...]:
        """Summarise this log, together with those of any resamples, one notice per kind."""
        merged = Log()
        for log in (self, *resamples):
            merged.extend(log)
        counts = Counter(key for log in resamples for key in log.entries)
        return tuple(
            Notice(
                code,
                message.replace("{}", listed(subjects), 1) if subjects else message,
                tuple(subjects),
                in_full_data=(code, message) in self.entries,
                resamples=counts[code, message],
            )
            for (code, message), subjects in merged.entries.items()
        )

    def warn(self, known: Sequence[Notice] = ()) -> tuple[Notice, ...]:
        """Warn of what is not already known, on behalf of the public function that calls this."""
        notices = self.notices()
        for notice in notices:
            subjects = set(notice.subjects)
            if not any(old.code == notice.code and subjects <= set(old.subjects) for old in known):
                warnings.warn(str(notice), GapfitWarning, stacklevel=3)
        return notices
