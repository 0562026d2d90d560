"""One file a figure, with its table."""
