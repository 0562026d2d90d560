"""Play a recorded shot through the stream, a stride at a time, and time each decision."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from shotflow.owned import writing
from shotflow.shots.resample import sample_at
from shotflow.shots.shot import Array, Shot
from shotflow.state.events.tracker import Event
from shotflow.state.model import StateModel
from shotflow.state.realtime.conditioning import raw_conversions

PERCENTILES = (50, 90, 99, 99.9, 100)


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
        values = np.percentile(microseconds, PERCENTILES)
        edges = np.geomspace(microseconds.min(), microseconds.max() * 1.001, 13)
        counts = np.histogram(microseconds, edges)[0]
        lines = [
            f"{len(self.probabilities)} decisions, {len(self.events)} events; "
            f"greatest difference from predict: {self.difference:.1e}",
            "latency (us): "
            + ", ".join(
                f"p{p:g} {value:.1f}" for p, value in zip(PERCENTILES, values, strict=True)
            ),
            f"{(self.latencies > self.deadline).mean():.2%} took over {1e6 * self.deadline:g} us",
        ]
        bars = ["#" * int(np.ceil(40 * count / counts.max())) for count in counts]
        rows = zip(edges[1:], counts, bars, strict=True)
        return "\n".join(lines + [f"  < {edge:8.1f} us {n:7d} {bar}" for edge, n, bar in rows])

    def plot(self, path: Path) -> None:
        import matplotlib as mpl

        from shotflow.report.style import STYLE, legend_below, panels

        with mpl.rc_context(STYLE), writing(path) as partial:
            figure, axes = panels(1, 1, 2.2)
            microseconds = 1e6 * self.latencies
            edges = np.geomspace(microseconds.min(), microseconds.max() * 1.001, 60)
            axes[0, 0].hist(microseconds, edges, log=True)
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
        np.array(latencies), stream.stride / rate, probabilities, events, float(difference)
    )
