"""Columns that name a patient, a record or a cluster, and measure nothing."""

import re

import numpy as np

from gapfit.arrays import Vector

_PATIENT = re.compile(
    r"(?i)id|mrn|patient|subject|subj|participant|person|seqn|eid"
    r"|(p|pt|pat|patient|subj|usubj|subject|participant|person|record|case|study|nhs|chi)"
    r"[\W_]?(id|no|nr|num|number)"
)
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|mrn)|rowid)|.*[a-z]I[Dd]")
# These also name real predictors, such as a count of tumours, but those repeat their values.
_SERIAL = re.compile(r"(?i).*(no|nr|number|code|index|record|row|case|unnamed: \d+)")
_CLUSTER = re.compile(
    r"(?i)((study|trial|clinical|recruiting|gp)[\W_]?)?"
    r"(?P<kind>site|centre|center|cluster|clinic|practice|hospital|hosp|ward|facility|inst"
    r"|institution|school|village|community|district|county|region|herd)"
    r"([\W_]?(?P<suffix>id|no|nr|num|number|code))?"
)
_ALSO_VISITS = ("clinic", "practice", "hospital", "hosp", "ward")
_MOST_SCHOOLING = 30  # years


def names_a_patient(name: str) -> bool:
    return bool(_PATIENT.fullmatch(name.strip()))


def names_an_identifier(name: str) -> bool:
    return names_a_patient(name) or bool(_IDENTIFIER.fullmatch(name.strip()))


def numbers_identify(name: str, numbers: Vector, named: bool) -> bool:
    """Whether known numbers are identifiers. A column `named` in a formula gets the doubt."""
    distinct, whole = np.unique(numbers).size, (numbers == np.rint(numbers)).all()
    by_name = distinct > 2 and (names_an_identifier(name) if whole else names_a_patient(name))
    if named:
        return by_name and distinct == numbers.size
    # Measurements this crowded would repeat some value; serial numbers do not.
    crowded = np.ptp(numbers) < 2 * distinct or _SERIAL.fullmatch(name)
    return by_name or bool(whole and distinct == numbers.size >= 30 and crowded)


def numbers_are_clusters(name: str, numbers: Vector) -> bool:
    """Whether known numbers are the repeating codes of sites, schools, patients or the like."""
    found = _CLUSTER.fullmatch(name.strip())
    if not (found or names_an_identifier(name)) or (numbers != np.rint(numbers)).any():
        return False
    codes, counts = np.unique(numbers, return_counts=True)
    if not 2 < codes.size < numbers.size:
        return False
    if not found or found["suffix"]:
        return True
    # Years of schooling and counts of visits heap on one value, and are seldom in blocks of rows.
    in_blocks = np.count_nonzero(np.diff(numbers)) < codes.size
    is_heaped = not in_blocks and counts.max() > 2 * np.median(counts)
    kind, commonest = found["kind"].lower(), codes[counts.argmax()]
    if kind == "school":
        return not (is_heaped and commonest >= 6 and codes[-1] <= _MOST_SCHOOLING)
    return not (kind in _ALSO_VISITS and is_heaped and commonest == 0)
