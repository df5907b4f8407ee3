"""Curves and products among the predictors, in the stored model for new patients."""
