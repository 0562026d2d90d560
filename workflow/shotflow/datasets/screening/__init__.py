"""Which shots can be used, and which are odd beside the others."""
