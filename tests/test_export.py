import shutil

import numpy as np
import onnxruntime
import pytest
import torch

from making import as_shot, probabilities, recipe, untrained, wandering
from shotflow import ShotflowError
from shotflow.state.realtime.graphs import StateShot


def session(path):
    return onnxruntime.InferenceSession(path)


@pytest.mark.parametrize(
    "settings", [{"stride": "100 us"}, {"raw_rate": 2e4, "signal": {"sign": -1, "saturation": 0.9}}]
)
def test_the_exported_step_equals_the_stream_and_survives_nan(tmp_path, settings):
    model = untrained(recipe(**settings), width=8, layers=3, memory=4)
    written = model.export(tmp_path, c=bool(shutil.which("cc")))
    assert {"shot.onnx", "step.onnx"} <= {path.name for path in written}
    step, stream = session(tmp_path / "step.onnx"), model.stream()
    state = np.zeros(step.get_inputs()[1].shape, np.float32)
    for samples in wandering(50 * stream.stride, seed=7).reshape(50, -1, 2):
        p, valid, state = step.run(None, {"samples": samples, "state": state})
        np.testing.assert_allclose(p, stream.step(samples), atol=1e-4)
    _, invalid, state = step.run(None, {"samples": samples * np.nan, "state": state})
    assert (valid[0], invalid[0]) == (1, 0) and np.isfinite(state).all()


def test_whole_shot_graphs_equal_predict_at_other_lengths(tmp_path):
    samples = wandering(41, seed=7)
    state = untrained(recipe(raw_rate=2e4, delay="offline"), width=8, layers=3)
    state.export(tmp_path / "state")
    (got,) = session(tmp_path / "state" / "shot.onnx").run(None, {"inputs": samples[:, None]})
    np.testing.assert_allclose(
        got, probabilities(state.run(as_shot(samples, 2e4)).columns), atol=1e-4
    )
    response = untrained(recipe("response", rate="1 kHz"))
    response.export(tmp_path / "response")
    got, _ = session(tmp_path / "response" / "shot.onnx").run(None, {"inputs": samples})
    np.testing.assert_allclose(
        got[:, 0], response.run(as_shot(samples, 1e3)).columns["a"][::4], atol=1e-4
    )


@pytest.mark.parametrize(
    ("task", "family"),
    [
        *(("state", family) for family in ("dense", "cnn", "rnn", "crnn", "resnet", "inception")),
        *(("response", family) for family in ("mlp", "lstm", "encoder", "encoder_decoder")),
    ],
)
def test_window_models_export(tmp_path, task, family):
    errors = untrained(recipe(task, window="800 us"), family, width=8).export(tmp_path)
    assert errors[tmp_path / "windows.onnx"] < 1e-4


def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    features = StateShot.features
    monkeypatch.setattr(StateShot, "features", lambda graph, blocks: 2 * features(graph, blocks))
    with pytest.raises(ShotflowError, match=r"shot\.onnx differs"):
        untrained(recipe()).export(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("change", ["option", "hook"])
def test_a_torch_without_the_tracing_exporter_is_named(tmp_path, monkeypatch, change):
    if change == "option":
        monkeypatch.setattr(torch.onnx, "export", lambda *arguments, **ignored: None)
    else:
        monkeypatch.delattr(torch.onnx, "register_custom_op_symbolic")
    with pytest.raises(ShotflowError, match="lacks the tracing ONNX exporter"):
        untrained(recipe()).export(tmp_path)
    assert not list(tmp_path.iterdir())
