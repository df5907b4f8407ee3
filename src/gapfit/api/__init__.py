"""The public verbs, a thin file each, and the results that they return."""
