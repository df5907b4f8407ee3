"""From each earlier version of the model file to the next, on the decoded JSON.

A step changes only what it recognises. Whatever is damaged passes through, to be refused by the
checks of the current version.
"""

from collections.abc import Callable
from typing import Any

from gapfit.models.file import terms
from gapfit.models.file.format import VERSION

Content = dict[str, Any]


def _from_version_1(content: Content) -> None:
    """Version 1 kept single patients' values, and a Cox baseline that rose only in steps."""
    terms.from_version_1(content)
    content["min_cell"] = 1
    match content.get("outcome"):
        case {"horizon": _}:
            content["outcome"]["horizons"] = [content["outcome"].pop("horizon")]
    match content.get("strategy"):
        case {"submodels": list(submodels)}:
            holders = submodels
        case strategy:
            holders = [strategy]
    for holder in holders:
        match holder:
            case {"equation": {"baseline": list(knots)}}:
                for knot in knots:
                    if isinstance(knot, list):
                        knot.append(False)


_STEPS: dict[int, Callable[[Content], None]] = {1: _from_version_1}


def migrate(content: Content) -> Content:
    """Bring a file's content up to the current version, in place."""
    while content["version"] < VERSION:
        _STEPS[content["version"]](content)
        content["version"] += 1
    return content
