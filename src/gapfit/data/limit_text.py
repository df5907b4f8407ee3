"""How a censored value is written: `<5`, `< 0,5`, `>=1000` or `≤5`."""

import math
import re
import unicodedata

from gapfit.data.limits import beyond_limit

SIGN = "(?:[<>]=?|[≤≥])[ \u00a0\u202f]*"  # in the syntax that Python and Arrow share
_LIMIT = re.compile(rf"({SIGN})([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_DECIMAL_COMMA = re.compile(r"(?<![0-9])(0),(?=[0-9]+$)|([0-9]),(?=[0-9]{1,2}$)")  # no thousands


def _parts(value: object) -> tuple[str, float] | None:
    if not isinstance(value, str):
        return None
    text = unicodedata.normalize("NFKC", value).strip().replace("\u2212", "-")
    found = text.startswith(("<", ">", "≤", "≥")) and _LIMIT.fullmatch(
        _DECIMAL_COMMA.sub(r"\1\2.", text)
    )
    if not found or not math.isfinite(limit := float(found[2])):
        return None
    return found[1].strip(), limit


def parse_limit(value: object) -> float | None:
    """A cell such as `<5` as the gap that carries its limit. None for any other cell."""
    if (parts := _parts(value)) is None:
        return None
    sign, limit = parts
    return beyond_limit(limit, sign[0] in "<≤", or_equal=sign not in ("<", ">"))


def is_limit(value: object) -> bool:
    return _parts(value) is not None


def limit_key(text: str) -> str:
    """What `< 0,5` and `<0.50` share. Any other text is unchanged."""
    parts = _parts(text)
    return text if parts is None else f"{parts[0]}{parts[1]:.15g}"
