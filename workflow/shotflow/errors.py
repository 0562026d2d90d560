"""Errors that are the user's to fix, shown without a traceback."""


class ShotflowError(ValueError):
    """The message names the cause and the cure."""


class BadShotError(ShotflowError):
    """One shot cannot be used. Ingest sets it aside and goes on."""
