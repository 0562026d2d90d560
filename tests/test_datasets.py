import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import RobustScaler, StandardScaler

from making import dataset_of, wandering, write_shots
from shotflow import ShotflowError
from shotflow.datasets.scaler import Scaler
from shotflow.datasets.windows import covering_starts, cut, overlap_average
from shotflow.shots.finding.listing import Entry, batches
from shotflow.shots.store import Store
from shotflow.tasks import open_dataset


@given(st.integers(1, 200), st.integers(1, 50), st.integers(1, 60))
def test_windows_cover_every_sample_and_average_back_to_it(samples, length, step):
    values = wandering(samples)
    starts = covering_starts(samples, length, step)
    assert starts[-1] + length >= samples and (starts[-1] + length == samples or len(starts) == 1)
    np.testing.assert_allclose(
        overlap_average(cut(values, starts, length), starts, samples), values, atol=1e-5
    )


def test_overlaps_are_averaged():
    windows = np.float32([[1, 1, 1], [3, 3, 3]])[..., None]
    assert overlap_average(windows, np.array([0, 1]), 4)[:, 0].tolist() == [1, 2, 2, 3]


@pytest.mark.parametrize(("kind", "peer"), [("robust", RobustScaler), ("standard", StandardScaler)])
def test_scalers_agree_with_scikit_learn(kind, peer):
    values = wandering(500).astype(float) * [1, 1e19]
    values[3, 0] = np.nan
    np.testing.assert_allclose(
        Scaler.fit(values, kind).scale(values), peer().fit_transform(values), atol=1e-5
    )


def test_idle_constant_and_log_inputs_scale_and_return():
    values = np.column_stack(
        [np.r_[np.zeros(90), np.full(10, 2e6)], np.full(100, 7), np.arange(100)]
    )
    scaler = Scaler.fit(values, "robust", [False, False, True])
    assert np.abs(scaler.scale(values)).max() < 10
    np.testing.assert_allclose(scaler.unscale(scaler.scale(values)), values, rtol=1e-5, atol=1e-4)


def test_a_bad_shot_is_set_aside_and_too_many_stop_the_run(tmp_path):
    raw = write_shots(tmp_path / "raw")
    (raw / "3.csv").write_text("")
    summary = open_dataset(dataset_of(raw, tmp_path / "one")[1]).summary
    assert [shot["shot"] for shot in summary["rejected"]] == ["3"] and len(summary["shots"]) == 9
    assert "too few shots" in summary["warnings"][0]
    for shot in (4, 5):
        (raw / f"{shot}.csv").write_text("time,other\n0,1\n1,2\n")
    with pytest.raises(ShotflowError, match=r"(?s)3 of 10 shots are bad.*max_rejected.*light"):
        dataset_of(raw, tmp_path / "many")


def test_missing_samples_lose_their_labels(tmp_path):
    def blank(shot, signal):
        return np.where(np.abs(np.arange(300) - 100) < 20, np.nan, signal)

    shot = open_dataset(dataset_of(write_shots(tmp_path / "raw", change=blank), tmp_path)[1]).train[
        0
    ]
    assert np.isfinite(shot.inputs).all()
    assert np.flatnonzero(shot.labels < 0).tolist() == list(
        range(86, 120)
    )  # five steps are bridged


def test_a_store_that_lost_a_chunk_is_refused(tmp_path):
    dataset_of(write_shots(tmp_path / "raw"), tmp_path)
    (tmp_path / "store.zarr" / "light" / "c.0.0").unlink()
    with pytest.raises(ShotflowError, match="incomplete or damaged"):
        Store(tmp_path / "store.zarr")


def test_a_large_archive_gets_larger_batches():
    assert 50 < len(batches([Entry(str(n), f"/raw/{n}.csv") for n in range(20_000)], 16)) < 120
