"""One file a family of state networks."""
