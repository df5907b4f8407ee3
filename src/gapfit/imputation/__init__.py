"""Filling gaps: the chained sampler, its methods, and stored models for new patients."""
