"""Which shots a study uses, and where their files are."""

from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from shotflow.config.base import Duration, Frozen, Share


class Simulation(Frozen):
    """Simulated shots, used when `data` is not given."""

    machine: Literal["compass", "west"]
    """The machine that the shots resemble."""
    count: PositiveInt = 40
    """Shots with labels or targets."""
    test: NonNegativeInt = 0
    """compass: further labelled shots, in `unsupervised/` as the paper's test shots are."""
    unlabelled: NonNegativeInt = 0
    """compass: further shots with no labels, in `unsupervised/`."""
    duration: Duration | None = None
    """A shot's typical length. The default is the paper's: 140 ms, or 22 s."""
    seed: NonNegativeInt = 0
    """Seed of the simulator."""


class Shots(Frozen):
    """The shots of a study."""

    data: str | None = None
    """The folder or URL that holds the raw files, or one file that holds the shots."""
    sheet: Path | None = None
    """A table with a row a shot: `shot`, and any of `file`, `split`, `url` and `sha256`."""
    pattern: str | None = None
    """File names under `data`: `{shot}` is the shot, `*` anything, and `**/` any folders."""
    fetch: tuple[str, ...] = ()
    """The shots to take where `data` is a URL and there is no sheet, such as `30400-30471`."""
    simulate: Simulation | None = None
    """What to simulate when `data` is not given."""
    simulated: bool = False
    """Whether the files in `data` come from a simulation. Every result then says so."""
    max_rejected: Share = 0.2
    """The run stops when more than this share of the shots is set aside."""
    mix_releases: bool = False
    """Go on where the files state different releases of their source, whose scales may differ."""
    batch: int = Field(200, ge=1)
    """The mean number of shots in an ingest job, and so in a store. It doubles past 100 stores."""
