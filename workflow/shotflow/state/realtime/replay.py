"""Play a recorded shot through the stream, a stride at a time, and time each decision."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shotflow.owned import writing
from shotflow.shots.resample import sample_at
from shotflow.shots.shot import Array, Shot
from shotflow.state.events.tracker import Event
from shotflow.state.model import StateModel
from shotflow.state.realtime.cleaning import raw_conversions

PERCENTILES = (50, 90, 99, 99.9, 100)
LONGEST_BAR = 40  # characters


def _bin_edges(values: Array, count: int) -> Array:
    return np.geomspace(values.min(), values.max() * 1.001, count)


@dataclass(frozen=True)
class Replay:
    latencies: Array
    """Seconds that each call of `step` took."""
    deadline: float
    """Seconds between calls in real time."""
    probabilities: Array
    events: list[Event]
    difference: float
    """The greatest difference from `predict`'s probabilities."""

    def __str__(self) -> str:
        microseconds = 1e6 * self.latencies
        percentiles = [f"p{p:g} {np.percentile(microseconds, p):.1f}" for p in PERCENTILES]
        late = (self.latencies > self.deadline).mean()
        lines = [
            f"{len(self.probabilities)} decisions, {len(self.events)} events; "
            f"greatest difference from predict: {self.difference:.1e}",
            "latency (us): " + ", ".join(percentiles),
            f"{late:.2%} took over {1e6 * self.deadline:g} us",
        ]
        counts, edges = np.histogram(microseconds, _bin_edges(microseconds, 13))
        for count, edge in zip(counts, edges[1:], strict=True):
            bar = "#" * math.ceil(LONGEST_BAR * count / counts.max())
            lines.append(f"  < {edge:8.1f} us {count:7d} {bar}")
        return "\n".join(lines)

    def plot(self, path: Path) -> None:
        """Draw the latencies to `path`. It never replaces a file that shotflow did not write."""
        import matplotlib as mpl

        from shotflow.report.style import STYLE, legend_below, panels

        with mpl.rc_context(STYLE), writing(path) as partial:
            figure, axes = panels(1, 1, 2.2)
            microseconds = 1e6 * self.latencies
            axes[0, 0].hist(microseconds, _bin_edges(microseconds, 60), log=True)
            axes[0, 0].axvline(1e6 * self.deadline, color="black", linestyle="--", label="stride")
            axes[0, 0].set(xlabel="latency (us)", ylabel="decisions", xscale="log")
            legend_below(figure)
            figure.savefig(partial)


def raw_samples(model: StateModel, shot: Shot) -> tuple[Array, float, float]:
    """A shot's inputs as a digitiser would send them, with their rate and first time."""
    traces = [shot.signals[name] for name in model.inputs]
    fastest = min(traces, key=lambda trace: trace.step)
    start, rate = float(fastest.time[0]), 1 / fastest.step
    clock = start + np.arange(round((fastest.time[-1] - start) * rate) + 1) / rate
    # Only the samples themselves: the stream bridges gaps by its own rule.
    columns = [
        sample_at(trace, clock, 0.0 if trace is fastest else None, causal=True) for trace in traces
    ]
    gains, offsets = raw_conversions(model.recipe)
    return ((np.column_stack(columns) - offsets) / gains).astype(np.float32), rate, start


def replay(model: StateModel, shot: Shot) -> Replay:
    """Stream a shot that `model.read` gave, and compare the answers with those of `predict`."""
    predicted = model.run(shot).columns
    samples, rate, start = raw_samples(model, shot)
    stream = model.stream(rate, start)
    latencies, rows, events = [], [], list[Event]()
    for at in range(0, len(samples), stream.stride):
        chunk = samples[at : at + stream.stride]
        began = time.perf_counter()
        result = stream.step(chunk)
        latencies.append(time.perf_counter() - began)
        rows.append(result)
        events += stream.events
        stream.events.clear()
    probabilities = np.vstack(rows)
    streamed = probabilities[model.recipe.delay // model.recipe.stride :]
    whole = np.column_stack([predicted[f"p_{name}"] for name in model.outputs])
    count = min(len(streamed), len(whole))
    difference = np.nanmax(np.abs(streamed[:count] - whole[:count]), initial=0)
    return Replay(
        latencies=np.array(latencies),
        deadline=stream.stride / rate,
        probabilities=probabilities,
        events=events,
        difference=float(difference),
    )
