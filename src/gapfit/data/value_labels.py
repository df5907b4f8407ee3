"""What a statistical package's value labels make of a column: categories, or numbers with codes.

The labels decide, so that a column has the same type in any batch of patients.
"""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.data.codes import is_usual_code, reads_as_missing
from gapfit.data.values import Level, distinct_values, level_key, plain

_AMOUNT = re.compile(
    r"(?i)[\d<>≤≥]|\b(none|never|zero|nil|less|more|fewer|under|over|above|below|limit|trace"
    r"|undetect\w*|not detected)\b"
)


def are_categories(labels: Mapping[Level, str], measure: str, values: Vector) -> bool:
    """Otherwise they mark the ends or anchors of a scale, or a measure's special codes."""
    if any(isinstance(code, str) for code in labels):
        return True
    real = np.array(sorted(_real_codes(labels)), float)
    if real.size < 2:
        return False
    if np.setdiff1d(values[~np.isnan(values)], list(labels)).size > max(2 * len(labels), 10):
        return False  # a measure whose lowest few values have words
    steps = np.diff(real)
    if (np.diff(sorted(labels)) == 1).all() or (measure == "nominal" and np.ptp(real) <= 3):
        return True
    anchors = (steps > 1).all() and (real.size == 2 or (np.ptp(steps) <= 1 and real[0] <= 1))
    return not anchors or (measure == "nominal" and real.size > 2)


def _real_codes(labels: Mapping[Level, str]) -> list[Level]:
    meant = [code for code, label in labels.items() if not reads_as_missing(label)]
    plain_codes = [code for code in meant if not is_usual_code(float(code))]
    if len(meant) == 2 and min(meant) in (0, 1) and float(max(meant)) <= 100:
        return meant  # such as the ends of a scale from 1 to 9
    return [
        code
        for code in meant
        if code in plain_codes
        or -float(code) in meant
        or any(abs(float(code) - float(other)) == 1 for other in plain_codes)
    ]


def labelled_gaps(labels: Mapping[Level, str], values: Vector) -> list[Level]:
    """A measure's labelled codes that stand for a gap, unlike `88: none` or `90: 90 or over`."""
    return [
        code
        for code, label in labels.items()
        if reads_as_missing(label)
        or (code in labelled_apart(labels, values) and not _AMOUNT.search(_words(code, label)))
    ]


def labelled_apart(labels: Mapping[Level, str], values: Vector) -> list[Level]:
    """The labelled codes that cannot be a measure's values, since they lie outside the rest."""
    if not labels or any(isinstance(code, str) for code in labels):
        return []
    real, unlabelled = _real_codes(labels), np.setdiff1d(values[~np.isnan(values)], list(labels))
    low, high = unlabelled.min(initial=np.inf), unlabelled.max(initial=-np.inf)
    apart = []
    for code, label in labels.items():
        number = float(code)
        quoted = re.search(rf"(?<![\d.]){re.escape(str(code))}(?![.\d])", _words(code, label))
        if quoted or number == 0 or (code in real and len(real) > 1):
            continue
        if is_usual_code(number):
            if not low - 1 <= number <= high + 1 or number < 0 <= low:
                apart.append(code)
        elif unlabelled.size >= 10 and max(low - number, number - high) > (high - low) / 2:
            apart.append(code)
    return apart


def _words(code: Level, label: str) -> str:
    """Stata can start each label with its code."""
    return re.sub(rf"^\(?{re.escape(str(code))} ?[.:=)] ?(?=\D)", "", label)


def merged_labels(levels: Mapping[Level, Level]) -> list[Level]:
    """The labels that several codes share."""
    return [label for label, count in Counter(levels.values()).items() if count > 1]


def as_categories(series: pd.Series, levels: Mapping[Level, Level], ordered: bool) -> pd.Series:
    """Each code's level, in the order given. A code that has none is a level of its own."""
    places, distinct = distinct_values(series)
    found = {level_key(code): level for code, level in levels.items()}
    in_text = any(isinstance(level, str) for level in levels.values())
    own = [
        levels.get(value, found.get(level_key(value), str(value) if in_text else plain(value)))
        for value in distinct
    ]
    by_code = dict(levels) | dict(zip(distinct, own, strict=True))
    if in_text and not any(isinstance(code, str) for code in by_code):
        by_code = dict(sorted(by_code.items()))
    order = list(dict.fromkeys(by_code.values()))
    codes = np.append(pd.Index(order).get_indexer(own), -1)[places]
    return pd.Series(pd.Categorical.from_codes(codes, order, ordered), name=series.name)
