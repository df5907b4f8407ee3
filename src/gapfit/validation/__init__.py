"""Scoring risks, and correcting the scores by resampling the whole recipe."""
