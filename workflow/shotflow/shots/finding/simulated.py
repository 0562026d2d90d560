"""The names of the files that a simulation writes."""

from shotflow.config.shots import Simulation


def simulated_files(simulation: Simulation) -> dict[int, str]:
    """Each shot's file. COMPASS shots lie in the two folders of the paper's public set."""
    if simulation.machine == "west":
        return {shot: f"{shot}.h5" for shot in range(1, simulation.count + 1)}
    total = simulation.count + simulation.test + simulation.unlabelled
    return {
        shot: f"{'supervised' if shot <= simulation.count else 'unsupervised'}/sim-{shot}.csv"
        for shot in range(1, total + 1)
    }
