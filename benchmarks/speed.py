"""Every speed benchmark, each beside its peer in the same run: `make benchmark DATA=DIR`."""

import argparse
import contextlib
import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=Path("results"), help="of the default run")
    parser.add_argument("--data", type=Path, help="holds compass/, for the training race")
    parser.add_argument("--peers", help="the Python of the peers' environment, for the same")
    given = parser.parse_args()
    shotflow = Path(sys.executable).with_name("shotflow")
    subprocess.run([shotflow, "run", "--out", given.results], check=True, stdout=sys.stderr)

    from threadpoolctl import threadpool_limits

    import inference
    import ingest
    import race
    from timing import markdown

    with contextlib.redirect_stdout(sys.stderr):
        with threadpool_limits(1):
            rows = [*inference.run(given.results)]
        rows += ingest.run()
        if given.data and given.peers:
            rows += race.run(given.data / "compass", os.fspath(Path(given.peers).absolute()))
    print("| work | shotflow | peer | ratio |", "|---|---|---|---|", *map(markdown, rows), sep="\n")
