"""A table of characteristics by group, with what rests on too few patients withheld."""

from collections.abc import Mapping, Sequence

import numpy as np

from gapfit.data.schema import Column
from gapfit.missingness.characteristics import Profile
from gapfit.report.page import Cells
from gapfit.report.tables import WITHHELD
from gapfit.sharing import few, merged_groups, withheld

Profiles = Sequence[tuple[Column, Mapping[str, Profile]]]
EVERYONE = "All"
_SIGNED = {"=": "{}", "<=": "≤{}", ">=": "≥{}", "?": "unknown"}


def key(min_cell: int) -> str:
    said = "Medians with quartiles, and counts with their share of the known values."
    if min_cell == 1:
        return said
    return (
        f"{said} Quartiles are rounded, and need {4 * min_cell} values. A count is withheld if it "
        f"is under {min_cell}, or would give such a count by subtraction."
    )


def rare_levels(profiles: Profiles, min_cell: int) -> list[str]:
    """As `column=level`, which is how notices name them."""
    return [
        f"{column.name}={level}"
        for column, groups in profiles
        for level, count in zip(column.levels, _everyone(groups).cells, strict=False)
        if few(count, min_cell)
    ]


def _everyone(groups: Mapping[str, Profile]) -> Profile:
    return groups.get(EVERYONE) or Profile.joined(list(groups.values()))


def cohort_cells(profiles: Profiles, min_cell: int) -> Cells:
    """For groups that divide one cohort, beside which may stand a group of `EVERYONE`."""
    shared = []
    for column, groups in profiles:
        everyone = _everyone(groups)
        sizes = {name: profile.rows for name, profile in groups.items() if name != EVERYONE}
        parts = {
            name: Profile.joined([groups[member] for member in members])
            for name, members in merged_groups(sizes, min_cell).items()
        }
        shown = {}
        if len(parts) > 1:
            counts = np.transpose([part.cells for part in parts.values()])
            hidden = withheld(counts, min_cell, gaps_last=True)
            for (name, part), marks in zip(parts.items(), hidden.T, strict=True):
                shown[name] = part.rounded(min_cell).withholding(marks)
        if EVERYONE in groups or not shown:
            shown = {EVERYONE: everyone.shared(min_cell)} | shown
        shared.append((column, shown))
    return profile_cells(shared, rare_levels(profiles, min_cell), min_cell)


def profile_cells(profiles: Profiles, rare: list[str], min_cell: int) -> Cells:
    """Profiles that are ready to be shared, as text. The `rare` levels go unnamed."""
    table: Cells = []
    for column, groups in profiles:
        each = list(groups.values())
        if not table:
            table.append(["", *(f"{name} (n = {p.rows:,})" for name, p in groups.items())])
        table.append([column.name, *("" if column.levels else _quartiles(p) for p in each)])
        named = [f"{column.name}={level}" not in rare for level in column.levels]
        for code in np.flatnonzero(named).tolist():
            shares = (_level_share(profile, code) for profile in each)
            table.append([f"    {column.levels[code]}", *shares])
        if not all(named):
            table.append([f"    (levels of under {min_cell})", *[WITHHELD] * len(each)])
        if any(profile.missing != 0 for profile in each):
            table.append(["    (missing)", *(_share(p.missing, p.rows) for p in each)])
    return table or [["No column could be described."]]


def _quartiles(profile: Profile) -> str:
    if not profile.quartiles:
        return "-" if profile.missing == profile.rows else WITHHELD
    numbers = (f"{float(f'{q:.3g}'):g}" for q in profile.quartiles)
    signs = profile.signs or ("=", "=", "=")
    low, middle, high = (_SIGNED[sign].format(n) for sign, n in zip(signs, numbers, strict=True))
    return f"{middle} ({low} to {high})"


def _level_share(profile: Profile, code: int) -> str:
    count = profile.counts[code]
    if profile.missing is not None:
        return _share(count, profile.rows - profile.missing)
    # A share of the known values would give away how many are missing.
    return WITHHELD if count is None else f"{count:,}"


def _share(count: int | None, total: int) -> str:
    if count is None:
        return WITHHELD
    return f"{count:,} ({count / total:.0%})" if total else "-"
