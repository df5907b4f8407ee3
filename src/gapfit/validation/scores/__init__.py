"""How well risks match outcomes: a file for each outcome type."""
