"""Reading a column of the times of death or of an intercurrent event. A blank means never."""

import numpy as np
import pandas as pd

from gapfit.arrays import Vector
from gapfit.data.schema import to_numbers
from gapfit.errors import DataError
from gapfit.notices import Log


def read_times(name: str, cells: pd.Series, visits: Vector, log: Log) -> Vector:
    times = to_numbers(name, cells)
    blank = np.isnan(times)
    # Real events may all fall at times 0 and 1, but then blanks stand for "never", not zeros.
    if np.isin(times[~blank], (0, 1)).all() and (times == 0).sum() > blank.sum():
        raise DataError(
            f"{name!r} holds only 0 and 1, so it says whether and not when; give each patient's "
            "time, with a blank for never."
        )
    if (early := times < visits[0]).any():
        raise DataError(
            f"{name!r} holds {times[early][0]:g}, which is before the start at {visits[0]:g}; "
            "correct it, or leave it blank for never."
        )
    if late := int((times > visits[-1]).sum()):
        message = (
            f"{late:,} patients have a time in {{}} after the last visit, so it affects none of "
            "their values; check that it is in the visits' units."
        )
        log.add("time-after-follow-up", message, [name])
    return times


def require_mostly_in_follow_up(name: str, times: Vector, visits: Vector) -> None:
    """Or days given for weeks would turn every assumption into missing at random."""
    if (times > visits[-1]).sum() > (times <= visits[-1]).sum():
        raise DataError(
            f"Most times in {name!r} are after the last visit, at {visits[-1]:g}; give them in the "
            "visits' units, and leave blank those that came after follow-up."
        )
