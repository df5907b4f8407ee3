"""What a Cox model keeps of its check of proportional hazards. It is small, and goes in a file."""

import numpy as np

from gapfit.data.fields import Count, Flags, Numbers, Rows, RowsWithGaps
from gapfit.data.records import Context, Record, require, require_shape

TEST_COLUMNS = "chisq", "df", "p", "change"


class HazardCheck(Record, frozen=True):
    """Tests of proportional hazards, and each term's effect in a few periods.

    Attributes:
        tests: For each term, and then for all, the chi-square, its degrees of freedom, p, and how
            many-fold the hazard ratio for one standard deviation changes over follow-up.
        ends: Of the periods, which start at 0. The last also holds any later events.
        fewest_events: Those in the smallest period.
        is_relative: Whether a term has several coefficients. Its effect is then a multiple of the
            fitted one, and is otherwise a log hazard ratio.
        overall: Each term's effect over all follow-up.
        effects: Each term's in each period, with their standard `errors`.
    """

    terms: tuple[str, ...]
    tests: RowsWithGaps
    ends: Numbers
    fewest_events: Count
    is_relative: Flags
    overall: Numbers
    effects: Rows
    errors: Rows

    def check(self, context: Context) -> None:
        count, what = len(self.terms), "a check of hazards"
        require(count and self.ends.size, f"{what} is empty")
        require_shape(np.nan_to_num(self.tests), (count + 1, len(TEST_COLUMNS)), what)
        for by_term in (self.is_relative, self.overall):
            require_shape(by_term, (count,), what)
        for by_period in (self.effects, self.errors):
            require_shape(by_period, (count, self.ends.size), what)
