"""Columns that name a patient or a record, and measure nothing."""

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
