"""Timings beside other tools, measured side by side in one run."""
