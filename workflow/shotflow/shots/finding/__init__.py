"""Which shots there are, and where their files lie."""
