"""Multilevel imputation, for rows that come in sites, schools or patients."""
