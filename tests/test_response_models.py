import numpy as np
import pytest
import torch
from scipy.stats import pearsonr
from sklearn.metrics import mean_squared_error, r2_score
from statsmodels.tsa.stattools import grangercausalitytests

from making import as_shot, recipe, untrained, wandering
from shotflow.models.network import TrainingShots
from shotflow.response.causality import granger_tests, greatest_correlation, least_granger_p
from shotflow.response.metrics import metrics
from shotflow.response.recipe import MeasuredShot
from shotflow.training.networks import build_network

SEES_AHEAD = dict.fromkeys(["mlp", "lstm", "encoder", "decoder"], False)
SEES_AHEAD |= {"encoder_decoder": True, "unmasked_encoder": True}
SHAPE = recipe("response", rate="1 kHz", window="16 ms", raw_rate=1e3)


@pytest.mark.parametrize(("family", "sees_ahead"), SEES_AHEAD.items())
def test_which_models_see_later_samples(family, sees_ahead):
    network, window = untrained(SHAPE, family).network, torch.from_numpy(wandering(16))[None]
    changed = window.clone()
    changed[0, 10:, 0] += 3
    assert (
        torch.allclose(network(window)[0, :10], network(changed)[0, :10], atol=1e-6) != sees_ahead
    )


@pytest.mark.parametrize("samples", [5, 16, 53])
@pytest.mark.parametrize("family", ["fast", *SEES_AHEAD])
def test_any_length_trains_and_is_predicted_whole(family, samples):
    columns = untrained(SHAPE, family).run(as_shot(wandering(samples), 1e3)).columns
    assert len(columns["time"]) == samples and np.isfinite(columns["a"]).all()
    targets = np.float32([[0, np.nan], [1, 2]])
    shot = MeasuredShot(
        "1",
        0,
        1e3,
        wandering(samples),
        np.ones(samples, bool),
        target_time=np.array([0, samples - 1.2]) / 1e3,
        targets=targets,
    )
    network = build_network(SHAPE, family, {})
    for seed in range(3):
        assert network.objective(TrainingShots([shot], []), 2)(
            np.random.default_rng(seed)
        ).isfinite()


def test_the_lstms_state_is_carried_into_a_window():
    network, inputs = untrained(SHAPE, "lstm").network, wandering(40)
    shot = MeasuredShot("1", 0, 1e3, inputs, np.ones(40, bool))
    window = network.batch_outputs([(shot, 24)], torch.from_numpy(inputs[None, 24:]))
    np.testing.assert_allclose(window[0], network.curves(inputs).values[24:], atol=1e-6)


def test_pooling_by_hand():
    pooled = untrained(recipe("response", 1, rate="1 kHz")).network.pool(
        np.arange(7, dtype=np.float32)[:, None]
    )
    assert pooled.tolist() == [[0, 0], [1.5, 3.5], [5.5, 6]]


def test_scores_agree_with_scikit_learn_over_measured_samples_and_shot_means():
    truth = wandering(90)
    predicted = truth + 0.2 * wandering(90, seed=1)
    truth[::4, 1] = np.nan
    rows = {"counts": np.array([30, 30, 30]), "truth": truth, "predicted": predicted}
    scores, known = metrics(rows, SHAPE, list("xyz"))["by_target"]["b"], ~np.isnan(truth[:, 1])
    pair = truth[known, 1], predicted[known, 1]
    means = [[values[np.flatnonzero(known) // 30 == n].mean() for n in range(3)] for values in pair]
    assert [scores[key] for key in ("mse", "r2", "shot_mean_mse", "shot_mean_r2")] == pytest.approx(
        [mean_squared_error(*pair), r2_score(*pair), mean_squared_error(*means), r2_score(*means)],
        1e-4,
    )


@pytest.mark.parametrize("interpolated", [False, True])
def test_granger_and_pearson_agree_with_statsmodels_and_scipy(interpolated):
    inputs = wandering(400, 3).astype(float) * [1, 1e6, 1]
    target = 0.2 * np.roll(inputs[:, 0], 2) + wandering(400, 1, 5)[:, 0]
    if interpolated:
        target = np.interp(np.arange(400), np.arange(0, 400, 40), target[::40])
    inputs[:, 2] = 4
    least, r = least_granger_p(inputs, target), greatest_correlation(inputs, target)
    for column in (0, 1):
        x = inputs[:, column]
        theirs = grangercausalitytests(np.column_stack([target, x / x.std()]), 4)
        tests = ("ssr_ftest", "ssr_chi2test", "lrtest", "params_ftest")
        wanted = np.array([[theirs[lag][0][test][1] for test in tests] for lag in range(1, 5)])
        ours = [granger_tests(inputs, target, lag)[:, column] for lag in range(1, 5)]
        np.testing.assert_allclose(ours, wanted, rtol=1e-5)
        assert least[column] == pytest.approx(wanted.min(), 1e-5)
        lagged = [abs(pearsonr(x[lag:], target[: 400 - lag])[0]) for lag in range(5)]
        assert r[column] == pytest.approx(max(lagged))
    assert np.isnan([least[2], r[2]]).all()
