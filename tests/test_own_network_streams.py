"""Networks that are neither fast nor windowed, written as a user would write them."""

import re
import tracemalloc

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from making import REPO, as_shot, probabilities, recipe, untrained, wandering
from shotflow import ShotflowError, load
from shotflow.commands import use
from shotflow.models.weights import save_model
from shotflow.state.model import StateModel
from shotflow.state.network import StateNetwork
from shotflow.state.realtime.parity import require_parity
from shotflow.training.networks import build_network

RECIPE = recipe(stride="150 us", delay="300 us")  # a decision for each 30 raw samples
REACH = 11


class Convolution(StateNetwork):
    """Defines nothing for the stream."""

    padding = (REACH - 1, 0)

    def __init__(self, recipe, params):
        super().__init__(recipe, params)
        self.layer = nn.Conv1d(self.n_inputs, self.n_outputs, REACH)

    def decide(self, inputs, decisions):
        logits = self.layer(functional.pad(self.tensor(inputs).T, self.padding)).T
        return logits[(decisions + 1) * self.recipe.stride - 1]


class BoundedConvolution(Convolution):
    look_back = REACH


class Gru(StateNetwork):
    def __init__(self, recipe, params):
        super().__init__(recipe, params)
        self.gru, self.head = nn.GRU(self.n_inputs, 8), nn.Linear(8, self.n_outputs)

    def decide(self, inputs, decisions):
        outputs, _ = self.gru(self.tensor(inputs))
        return self.head(outputs[(decisions + 1) * self.recipe.stride - 1])


class CarriedGru(Gru):
    def stepper(self):
        stride, hidden = self.recipe.stride, None

        def step(inputs):
            nonlocal hidden
            outputs, hidden = self.gru(self.tensor(inputs), hidden)
            return self.head(outputs[stride - 1 :: stride])

        return step


def model_of(kind):
    card = untrained(RECIPE).card
    return StateModel(card, kind(RECIPE, None).eval())


@pytest.mark.parametrize("chunk", [7, 30, 200, 9000])
@pytest.mark.parametrize("kind", [Convolution, BoundedConvolution, Gru, CarriedGru])
def test_the_stream_equals_predict_through_a_gap(kind, chunk):
    model, samples = model_of(kind), wandering(1800)
    samples[700:800, 1] = np.nan
    stream = model.stream()
    rows = np.vstack([stream.step(samples[at : at + chunk]) for at in range(0, 1800, chunk)])
    streamed = rows[2:]  # the first two describe instants before the start
    whole = probabilities(model.run(as_shot(samples, 2e5)).columns)
    assert len(streamed) == 58 and 0 < np.isnan(streamed[:, 0]).sum() < 12
    np.testing.assert_allclose(streamed, whole[:58], atol=1e-5)


def test_a_saved_network_from_the_users_file_streams_as_it_predicts(tmp_path, capsys):
    page = (REPO / "docs" / "real-time.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.S)
    (tmp_path / "my_file.py").write_text(next(text for text in blocks if "class MyNet" in text))
    family = f"{tmp_path}/my_file.py:MyNet"
    card = untrained(RECIPE).card.model_copy(update={"family": "my_file.py:MyNet"})
    save_model(tmp_path / "model", card, build_network(RECIPE, family, {}))

    model, samples = load(tmp_path / "model", family=family), wandering(1800)
    stream = model.stream()
    streamed = np.array([stream.step(stride) for stride in samples.reshape(60, 30, 2)])
    whole = probabilities(model.predict(as_shot(samples, 2e5)))
    assert np.isfinite(streamed).all()
    np.testing.assert_allclose(streamed[2:], whole[:58], atol=1e-5)

    rows = np.column_stack([np.arange(1800) / 2e5, samples])
    np.savetxt(tmp_path / "1.csv", rows, delimiter=",", header="time [s],in0,in1", comments="")
    use.replay(tmp_path / "model", tmp_path / "1.csv", family=family)
    assert float(re.search(r"from predict: (\S+)", capsys.readouterr().out)[1]) < 1e-5


@pytest.mark.parametrize("kind", [BoundedConvolution, CarriedGru])
def test_a_look_back_or_a_stepper_bounds_the_memory(kind, caplog):
    stream, samples = model_of(kind).stream(), wandering(3000)
    tracemalloc.start()
    for _ in range(100):  # 240 kB of inputs
        stream.step(samples)
        stream.events.clear()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 60_000 and not caplog.records


def test_a_stream_that_keeps_the_whole_shot_says_so(caplog):
    model_of(Gru).stream()
    assert "Gru defines neither `look_back` nor `stepper`" in caplog.text


def test_two_streams_share_no_state():
    model, samples = model_of(CarriedGru), wandering(300)
    first, second = model.stream(), model.stream()
    np.testing.assert_array_equal(first.step(samples), second.step(samples))


class LooksAhead(BoundedConvolution):
    padding = (REACH - 2, 1)


class Understated(Convolution):
    look_back = 5


class Forgetful(Gru):
    def stepper(self):
        return lambda inputs: self.decide(inputs, np.arange(len(inputs) // self.recipe.stride))


class AnswersEachSample(Gru):
    def stepper(self):
        return lambda inputs: self.head(self.gru(self.tensor(inputs))[0])


@pytest.mark.parametrize("kind", [LooksAhead, Understated, Forgetful])
def test_a_network_whose_stream_would_differ_is_refused(kind):
    with pytest.raises(ShotflowError, match=f"{kind.__name__} cannot stream.*differ"):
        model_of(kind).stream()


def test_a_stepper_with_the_wrong_shape_is_refused():
    with pytest.raises(ShotflowError, match=r"shape \(1, 4\), not a Tensor of shape \(3, 4\)"):
        model_of(AnswersEachSample).stream()


def test_a_changed_fast_network_does_not_stream_as_the_original():
    model = untrained(RECIPE)

    class Changed(type(model.network)):
        def forward(self, features):
            return torch.tanh(5 * super().forward(features))

    with pytest.raises(ShotflowError, match="Changed cannot stream"):
        StateModel(model.card, Changed(RECIPE, model.network.params).eval()).stream()

    Changed.stepper = StateNetwork.stepper
    StateModel(model.card, Changed(RECIPE, model.network.params).eval()).stream()


def test_the_fast_stepper_refuses_other_channels():
    with pytest.raises(ShotflowError, match=r"takes \(time, 2\)"):
        untrained(RECIPE).network.stepper()(wandering(3, channels=5))


@pytest.mark.parametrize("family", ["fast", "dense", "cnn", "rnn", "crnn", "resnet", "inception"])
def test_the_built_in_families_pass_the_same_check(family):
    require_parity(untrained(RECIPE, family, width=8).network)
