"""From a file or a frame to typed columns and plain arrays."""
