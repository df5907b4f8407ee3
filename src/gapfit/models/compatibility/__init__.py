"""What imputation must know of a formula, to be compatible with it."""

from gapfit.models.compatibility.choice import development_analysis

__all__ = ["development_analysis"]
