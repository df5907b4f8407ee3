"""`gapfit.sample_size`."""

from gapfit.errors import SettingError, require_count
from gapfit.scoring.sample_size import (
    SampleSize,
    binary_ceiling,
    binary_criteria,
    r_squared_from_c,
)


def sample_size(
    parameters: int, prevalence: float, *, c: float | None = None, r_squared: float | None = None
) -> SampleSize:
    """The fewest rows for developing a model of a binary outcome (Riley et al. 2019).

    Args:
        parameters: The candidate coefficients, beside the intercept.
        prevalence: The share of patients with the event.
        c: The C statistic that the model is expected to reach.
        r_squared: Or its Cox-Snell R-squared.

    Returns:
        A `SampleSize`, with the rows `needed` and the `criteria` behind that number.

    Example:
        >>> import gapfit as gf
        >>> gf.sample_size(parameters=24, prevalence=0.174, r_squared=0.288).needed
        662
    """
    require_count("parameters", parameters)
    if not 0 < prevalence < 1:
        raise SettingError(f"prevalence cannot be {prevalence!r}; write 10% as 0.1.")
    if c is not None and r_squared is None and 0.5 < c < 1:
        r_squared = r_squared_from_c(c, prevalence)
    elif c is not None or r_squared is None or not 0 < r_squared < binary_ceiling(prevalence):
        raise SettingError(
            "Give either c, between 0.5 and 1, or r_squared, between 0 and "
            f"{binary_ceiling(prevalence):.2f} at this prevalence."
        )
    return SampleSize(parameters, r_squared, binary_criteria(parameters, r_squared, prevalence))
