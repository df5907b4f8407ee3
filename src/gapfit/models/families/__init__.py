"""Outcome families, a folder each: how the outcome is read, modelled and scored."""
