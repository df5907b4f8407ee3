"""`gapfit.plot_hazards`."""

from typing import TYPE_CHECKING

from gapfit.errors import SettingError
from gapfit.models.cox_tables import require_checks
from gapfit.models.fitted import Fitted
from gapfit.report.hazards import plot_periods

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_hazards(fitted: Fitted) -> "Figure":
    """Plot each term's effect over time, to show how a Cox model's hazards are not proportional.

    It draws `fitted.check_hazards(by_period=True)`. Of over twelve terms, it takes those with the
    least p.

    Args:
        fitted: A Cox model, from `Model.fit`, a validation's `fitted`, or `load`.

    Returns:
        A matplotlib figure.

    Example:
        >>> import gapfit as gf
        >>> model = gf.Model("Surv(days, died) ~ age + log(bili)", horizon=1461)
        >>> len(gf.plot_hazards(model.fit(gf.example("pbc"))).axes)
        2
    """
    if not isinstance(fitted, Fitted):
        raise SettingError("plot_hazards needs a fitted Cox model; give it model.fit(data).")
    return plot_periods(require_checks(fitted._fit, fitted.outcome), fitted.outcome.columns[-2])
