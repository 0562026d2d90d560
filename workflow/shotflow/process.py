"""How the CLI and each stage run as a process."""

import gc
import logging
import os
import sys
from collections.abc import Callable

from shotflow.errors import ShotflowError


def run_as_process(work: Callable[[], object]) -> None:
    """Show progress on stderr, and the user's own errors without a traceback."""
    # The collector would walk torch's modules again and again as they load, and once more at exit.
    gc.set_threshold(200_000)
    # NumPy's products here are small, and its threads would only fight torch's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logger = logging.getLogger("shotflow")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        work()
    except (ShotflowError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()
