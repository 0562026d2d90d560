"""The simulate stage: write a simulation's raw files."""

import logging
from pathlib import Path

import numpy as np

from shotflow.config.shots import Simulation
from shotflow.files import atomic
from shotflow.shots.finding.simulated import simulated_files
from shotflow.simulate import compass, west

logger = logging.getLogger(__name__)


def simulate_shots(simulation: Simulation, out: Path) -> None:
    """Each shot has its own seed, so it stays the same when shots are added."""
    files = simulated_files(simulation)
    with atomic(out) as folder:
        for shot, file in files.items():
            rng = np.random.default_rng([simulation.seed, shot])
            path = folder / file
            path.parent.mkdir(parents=True, exist_ok=True)
            if simulation.machine == "west":
                west.write_shot(path, shot, rng, simulation.duration or 22.0)
            else:
                labelled = shot <= simulation.count + simulation.test
                compass.write_shot(path, shot, rng, simulation.duration or 0.14, labelled)
    logger.info("%d shots simulated", len(files))
