"""From an open raw file to a shot, whichever reader opened it."""
