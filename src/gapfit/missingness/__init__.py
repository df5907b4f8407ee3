"""Where the gaps are, what they are related to, and how to make some."""
