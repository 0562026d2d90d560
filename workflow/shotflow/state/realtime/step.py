"""The stream's step as a torch module, with its whole state in one vector."""

import torch
from torch import Tensor
from torch.nn import functional

from shotflow.models.export.faults import confirmed_faults, context_rows
from shotflow.shots.shot import Array
from shotflow.state.card import StateCard
from shotflow.state.features import MEMORIES
from shotflow.state.models.fast import RESIDUAL, FastNetwork
from shotflow.state.realtime.cleaning import cleaning_of
from shotflow.state.realtime.graphs import StateGraph, join_features
from shotflow.state.realtime.resampling import Timing
from shotflow.state.realtime.watching import limits_of
from shotflow.state.recipe import LONG_GAP

State = dict[str, Tensor]
"""The parts of the state vector, by name. A truth is a float, 1 or 0, so that it fits there."""


def _floats(array: Array) -> Tensor:
    return torch.from_numpy(array.astype("float32", order="C"))


def _delayed(rows: Tensor, shift: int) -> Tensor:
    return torch.cat([torch.zeros(shift, rows.shape[1]), rows[:-shift]])


def _hold(values: Tensor, good: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    """Each row's latest good value within `reach` rows, and whether there is one.

    The look back doubles at each pass, since ONNX has no running maximum.
    """
    covered = 0
    while covered < reach:
        shift = min(covered + 1, reach - covered)
        values = torch.where(good > 0, values, _delayed(values, shift))
        good = torch.maximum(good, _delayed(good, shift))
        covered += shift
    return values, good


class StateStep(StateGraph):
    """One stride of raw samples and the state, to probabilities, validity and the next state.

    The state starts as zeros. The probabilities are the stream's, and so NaN where an input is
    missing or faulty. A decision is also invalid if a bad sample in its stride was bridged.
    """

    network: FastNetwork

    def __init__(self, card: StateCard, network: FastNetwork, timing: Timing) -> None:
        super().__init__(card, network)
        recipe, channels, params = self.recipe, network.n_inputs, network.params
        cleaning, taps = cleaning_of(recipe), torch.tensor(timing.taps)
        self.rules = {
            name: _floats(cleaning.rules[name]) for name in cleaning.rules.dtype.names or ()
        }
        self.fills = _floats(cleaning.fills.T)
        self.expendable = _floats(limits_of(recipe)["expendable"])
        self.factor = timing.factor
        # The past samples that are needed: raw to bridge a gap, fine to filter, grid to see faults.
        self.raw_kept = int(timing.longest_gap)
        self.fine_kept = max(len(taps) - self.factor, 1)
        self.grid_kept = context_rows(recipe)
        # The filter and the decimation, as one matrix on the kept and the new samples.
        self.filter = torch.zeros(recipe.stride, self.fine_kept + recipe.stride * self.factor)
        self.reach = torch.zeros_like(self.filter)
        for row in range(recipe.stride):
            stop = self.fine_kept + (row + 1) * self.factor
            self.filter[row, stop - len(taps) : stop] = taps
            self.reach[row, stop - len(taps) : stop] = 1
        self.rings = [f"ring {depth}" for depth in range(params.layers)]
        self.shapes = {
            "started": (1,),
            "raw": (self.raw_kept, channels),
            "raw good": (self.raw_kept, channels),
            "fine": (self.fine_kept, channels),
            "fine holes": (self.fine_kept, channels),
            "grid": (self.grid_kept, channels),
            "grid present": (self.grid_kept, channels),
            "begun": (1, channels),
            "blind for": (1,),
            "skips": (1,),
            "unsettled": (1,),
            "seen": (1,),
            "last": (1, channels),
            "means": (1, channels, 2, len(MEMORIES)),
            "memory": (1, params.memory),
            "cell": (1, params.memory),
        } | {name: (2**depth, params.width) for depth, name in enumerate(self.rings)}
        self.sizes = [torch.Size(shape).numel() for shape in self.shapes.values()]

    def clean(self, raw: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Physical values, which of them are good, and which are wild."""
        rules = self.rules
        values = raw * rules["gain"] + rules["offset"]
        values = torch.where(rules["magnitude"] > 0, values.abs(), values)
        measured = (values >= rules["low"]) & (values <= rules["high"])
        for fill in self.fills:
            measured = measured & (raw != fill)
        good = measured & (values >= rules["tame_low"]) & (values <= rules["tame_high"])
        idle = raw.isnan() & (rules["idle"] > 0)
        ceiling = rules["saturation"]
        values = torch.where(good, values.clamp(-ceiling, ceiling), 0)
        return values, (good | idle).float(), (measured & ~good).float()

    def resample(self, values: Tensor, good: Tensor, state: State) -> tuple[Tensor, Tensor]:
        """The stride on the grid, and which of its values are there. Updates `state`."""
        values, good = torch.cat([state["raw"], values]), torch.cat([state["raw good"], good])
        state["raw"], state["raw good"] = values[-self.raw_kept :], good[-self.raw_kept :]
        fine, bridged = (part[self.raw_kept :] for part in _hold(values, good, self.raw_kept))
        holes, started = 1 - bridged, state["started"] > 0
        fine = torch.cat([torch.where(started, state["fine"], fine[:1]), fine])
        holes = torch.cat([state["fine holes"], holes])
        state["fine"], state["fine holes"] = fine[-self.fine_kept :], holes[-self.fine_kept :]
        state["started"] = torch.ones(1)
        return self.filter @ fine, (self.reach @ holes < 0.5).float()

    def gaps(self, block: Tensor, present: Tensor, state: State) -> Tensor:
        """Which of the stride's rows have a missing, stuck or dead input. Updates `state`."""
        so_far = torch.ones(self.recipe.stride, self.recipe.stride).tril()
        begun = (state["begun"] + so_far @ present).clamp(max=1)
        needed = torch.maximum(begun, 1 - self.expendable)
        any_missing = torch.minimum(needed, 1 - present).amax(1)
        all_missing = 1 - present.amax(1)
        gaps = torch.maximum(any_missing, all_missing)
        grid = torch.cat([state["grid"], block])
        there = torch.cat([state["grid present"], present])
        state["grid"], state["grid present"] = grid[-self.grid_kept :], there[-self.grid_kept :]
        state["begun"] = begun[-1:]
        for confirmed, _ in confirmed_faults(self.recipe, grid[None], there[None], drawn={}):
            gaps = torch.maximum(gaps, confirmed[0])
        return gaps

    def decide(self, block: Tensor, state: State) -> tuple[Tensor, State]:
        """The network's probabilities for a scaled stride, and its own part of the next state."""
        network = self.network
        first_previous = torch.where(state["seen"] > 0, state["last"], block[:1])
        previous = torch.cat([first_previous, block])[:-1]
        level, change = block.mean(0, keepdim=True), (block - previous).abs().mean(0, keepdim=True)
        seen = (state["seen"] + 1).clamp(max=float(MEMORIES[-1]))
        latest, means = torch.stack([level, change], 2)[..., None], state["means"]
        means = means + (latest - means) / torch.minimum(seen, torch.tensor(MEMORIES))
        hidden = network.stem(join_features(block[None], level, means))
        after = {"seen": seen, "last": block[-1:], "means": means}

        for layer, name in zip(network.layers, self.rings, strict=True):
            after[name] = torch.cat([state[name], hidden])[1:]
            both = layer(torch.cat([state[name][:1], hidden], 1))
            value, gate = both.split(network.params.width, 1)
            hidden = hidden + RESIDUAL * value * gate.sigmoid()

        lstm = dict(network.lstm.named_parameters())
        gates = functional.linear(hidden, lstm["weight_ih_l0"], lstm["bias_ih_l0"])
        gates = gates + functional.linear(state["memory"], lstm["weight_hh_l0"], lstm["bias_hh_l0"])
        enter, forget, update, leave = gates.split(network.params.memory, 1)
        after["cell"] = forget.sigmoid() * state["cell"] + enter.sigmoid() * update.tanh()
        after["memory"] = leave.sigmoid() * after["cell"].tanh()
        logits = network.head(torch.cat([hidden, after["memory"]], 1))
        return self.finish(logits)[0], after

    def answered(self, gaps: Tensor, wild: Tensor, state: State) -> Tensor:
        """Whether this stride's decision is given. Updates `state`."""
        recipe = self.recipe
        unanswered = torch.maximum(gaps, wild.reshape(recipe.stride, -1).amax(1))
        # For how many samples from this stride's last one each row would withhold decisions.
        spans = torch.arange(2.0 - recipe.stride, 2.0) + recipe.blind_span
        blind_for = torch.where(unanswered > 0, spans, 0).amax(0, keepdim=True)
        state["blind for"] = torch.maximum(blind_for, state["blind for"] - recipe.stride)
        answered = state["blind for"] + state["unsettled"] < 0.5
        skipped = gaps.amax(0, keepdim=True) > 0
        state["skips"] = torch.where(skipped, (state["skips"] + 1).clamp(max=LONG_GAP), 0)
        settled_a_little = (state["unsettled"] - 1).clamp(min=0)
        long_gap = state["skips"] > LONG_GAP - 0.5
        state["unsettled"] = torch.where(long_gap, float(recipe.settling), settled_a_little)
        return answered

    def forward(self, samples: Tensor, packed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        parts = zip(self.shapes.items(), packed.split(self.sizes), strict=True)
        state = {name: part.view(shape) for (name, shape), part in parts}
        values, good, wild = self.clean(samples)
        block, present = self.resample(values, good, state)
        gaps = self.gaps(block, present, state)
        scaled = torch.where(present > 0, self.scale(block), 0)
        probabilities, after = self.decide(scaled, state)
        skipped = gaps.amax(0, keepdim=True) > 0
        state |= {name: torch.where(skipped, state[name], part) for name, part in after.items()}

        answered = self.answered(gaps, wild, state)
        valid = torch.where(answered, good.flatten().amin(0, keepdim=True), 0)
        next_state = torch.cat([state[name].flatten() for name in self.shapes])
        return torch.where(answered, probabilities, torch.nan), valid, next_state
