import numpy as np
import pytest
import torch
from sklearn import metrics as sklearn
from torch.distributions import Normal, kl_divergence

from making import CLASSES, as_shot, probabilities, recipe, untrained, wandering
from shotflow.models.network import TrainingShots
from shotflow.state.metrics import calibration_error, confusion, metrics, summary
from shotflow.state.recipe import LabelledShot
from shotflow.state.ssvae import ConditionalVae
from shotflow.training.networks import build_network

PAPER = ["dense", "cnn", "rnn", "crnn", "resnet", "inception"]


@pytest.mark.parametrize("delay", [0, 3, 8])
@pytest.mark.parametrize("family", ["fast", *PAPER])
def test_samples_after_the_delay_change_no_prediction(family, delay):
    settings = {"stride": "100 us", "delay": f"{50 * delay} us", "smooth": "150 us"}
    model, samples = untrained(recipe(**settings), family, width=8), wandering(1500)
    changed = samples.copy()
    changed[800:] += 5  # the first sample after a decision
    before, after = (model.run(as_shot(values, 2e5)).columns for values in (samples, changed))
    may_see = before["time"] + delay * 50e-6 > 1 + 799.5 / 2e5
    np.testing.assert_array_equal(probabilities(before)[~may_see], probabilities(after)[~may_see])
    assert (probabilities(before)[may_see][0] != probabilities(after)[may_see][0]).any()


def test_an_offline_model_does_see_ahead():
    model, samples = untrained(recipe(delay="offline")), wandering(1500)
    before, after = (
        model.run(as_shot(samples + k * (np.arange(1500) > 800)[:, None], 2e5)) for k in (0, 5)
    )
    assert (probabilities(before.columns)[70] != probabilities(after.columns)[70]).any()


@pytest.mark.parametrize(("channels", "window"), [(1, 1), (3, 7), (5, 33)])
@pytest.mark.parametrize("family", PAPER)
def test_every_family_trains_in_the_vae_at_any_shape(family, channels, window):
    shape = recipe(channels=channels, window=f"{50 * window} us")
    network = build_network(shape, family, {"width": 4, "semi_supervised": True})
    labels = np.arange(60, dtype=np.int8) % 4
    shot = LabelledShot("1", 0, 2e4, wandering(60, channels), np.ones(60, bool), labels)
    network.objective(TrainingShots([shot], [shot]), 4)(np.random.default_rng(0)).backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize(
    ("family", "params", "weights", "within"),
    [
        ("inception", {"bottleneck": 32}, 300_740, 0),
        ("inception", {}, 561_000, 500),
        ("crnn", {}, 1_210_000, 5000),
    ],
)
def test_the_papers_networks_have_the_papers_sizes(family, params, weights, within):
    network = build_network(recipe(channels=5, rate="200 kHz", window="800 us"), family, params)
    assert abs(network.count_weights() - weights) <= within


def literal_labelled_bound(vae, window, label, noise):
    one_hot = torch.eye(4, dtype=torch.float64)[label]
    encoded = vae.encoder(torch.cat([window.flatten(), one_hot]))
    posterior = Normal(encoded[:3], encoded[3:].exp())
    decoded = vae.decoder(torch.cat([posterior.mean + posterior.stddev * noise, one_hot]))
    likelihood = sum(
        Normal(decoded[5 * channel + step], vae.log_scale[channel, 0].exp()).log_prob(
            window[channel, step]
        )
        for channel in range(2)
        for step in range(5)
    )
    return likelihood - kl_divergence(posterior, Normal(0.0, 1.0)).sum() + np.log(1 / 4)


def test_the_bound_is_equations_8_to_10_computed_literally():
    torch.manual_seed(0)
    vae = ConditionalVae(2, 5, 4, 3).double()
    vae.log_scale.data.normal_()
    windows, logits = torch.randn(5, 2, 5).double(), 3 * torch.randn(5, 4).double()
    labels, q = torch.tensor([2, 0]), logits.softmax(1)
    torch.manual_seed(1)
    noise = torch.randn(5, 4, 3)
    labelled = [literal_labelled_bound(vae, windows[n], labels[n], noise[n, 0]) for n in (0, 1)]
    unlabelled = [
        sum(
            q[n, y] * (literal_labelled_bound(vae, windows[n], y, noise[n, y]) - q[n, y].log())
            for y in range(4)
        )
        for n in (2, 3, 4)
    ]
    objective = sum(labelled) / 2 + sum(unlabelled) / 3 + 7.0 * (q[0, 2].log() + q[1, 0].log()) / 2
    torch.manual_seed(1)
    assert vae.loss(windows, logits, labels, 7.0).item() == pytest.approx(-objective.item() / 7.0)


@pytest.mark.parametrize("present", [2, 4])
def test_scores_agree_with_scikit_learn(present):
    rng = np.random.default_rng(0)
    truth = rng.integers(-1, present, 500)
    said = np.where(rng.random(500) < 0.6, np.abs(truth), rng.integers(0, 3, 500))
    known = (truth[truth >= 0], said[truth >= 0])
    precision, recall, f1, _ = sklearn.precision_recall_fscore_support(
        *known, average="macro", zero_division=0
    )
    wanted = [
        f1,
        precision,
        recall,
        sklearn.cohen_kappa_score(*known),
        sklearn.accuracy_score(*known),
    ]
    assert list(summary(confusion(truth, said, 4)).values()) == pytest.approx(wanted)
    rows = {"counts": np.array([200, 300]), "truth": truth, "predicted": np.eye(4)[said]}
    scores = metrics(rows, recipe(), ["a", "b"])
    assert scores["by_class"][CLASSES[1]]["f1"] == pytest.approx(
        sklearn.f1_score(*known, average=None)[1]
    )
    assert scores["by_shot"]["a"]["confusion"].sum() == (truth[:200] >= 0).sum()


def test_calibration_error_by_hand():
    p = np.array([[0.9, 0.1]] * 4 + [[0.45, 0.55]])
    assert calibration_error(np.array([0, 0, 0, 1, 1]), p) == pytest.approx(0.8 * 0.15 + 0.2 * 0.45)
