"""What imputation must know of a formula, to be compatible with it."""

from collections.abc import Collection, Sequence

from gapfit.data.schema import Column
from gapfit.imputation.sampler import Analysis
from gapfit.models.design import Design
from gapfit.models.families.outcome import Cases
from gapfit.models.learners import Learner


def development_analysis(
    columns: Sequence[Column], design: Design, learner: Learner, cases: Cases, own: Collection[str]
) -> Analysis | None:
    """None where plain imputation will do. The outcome's auxiliaries are the last of the columns.

    Those named in `own` keep the methods that the user chose.
    """
    return None
