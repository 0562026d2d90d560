"""One file a family of response networks."""
