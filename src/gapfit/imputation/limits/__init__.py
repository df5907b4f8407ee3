"""Imputing values that are known only to lie beyond a detection limit."""
