"""What the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

Row = dict[str, Any]


def timings(work: Callable[[], object], repeats: int) -> np.ndarray:
    """Seconds for each call, after one that is not timed."""
    work()
    seconds = np.empty(repeats)
    for repeat in range(repeats):
        began = time.perf_counter()
        work()
        seconds[repeat] = time.perf_counter() - began
    return seconds


def median(work: Callable[[], object], repeats: int) -> float:
    return float(np.median(timings(work, repeats)))


def row(work: str, unit: str, ours: float, peers: dict[str, float] | None = None) -> Row:
    """Times in seconds, shown in `unit`, beside the quickest of the peers."""
    scale = {"s": 1, "ms": 1e3, "us": 1e6}[unit]
    result: Row = {"work": work, "unit": unit, "ours": ours * scale}
    if peers:
        name = min(peers, key=peers.__getitem__)
        result |= {"peer": peers[name] * scale, "peer_name": name, "ratio": peers[name] / ours}
    return result


def markdown(result: Row) -> str:
    def number(value: float) -> str:
        return f"{float(f'{value:.3g}'):,g}"

    peer = ratio = ""
    if result.get("peer"):
        peer = f"{number(result['peer'])} {result['unit']}, {result['peer_name']}"
        ratio = f"{number(result['ratio'])}x"
    return f"| {result['work']} | {number(result['ours'])} {result['unit']} | {peer} | {ratio} |"
