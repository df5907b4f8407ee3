"""Trials with dropout: their design, time-ordered imputation, and treatment regimes."""
