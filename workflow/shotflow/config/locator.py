"""Where an array is in a raw file."""

from shotflow.config.base import Frozen


class Locator(Frozen):
    """Where an array and its clock are in a raw file."""

    path: str | None = None
    """The column, dataset, row number or MDSplus expression. The default is the signal's name."""
    aliases: tuple[str, ...] = ()
    """Other paths to try, in order."""
    channel: str | None = None
    """Which channel of a 2-D array: its name, or its number from 0 where there are no names."""
    time: str | None = None
    """The path of its clock, if that is not the usual one."""
    time_unit: str | None = None
    """The unit of its clock, if that is not the usual one. It overrides what a file says."""

    def paths(self, name: str) -> tuple[str, ...]:
        return (self.path or name, *self.aliases)
