"""Chunks that a Zarr store lacks, and servers that answer 403 for what they lack."""

import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.readers.zarr import ZarrReader
from shotflow.shots.reading.read import read_shot

N = np.arange(40)
PULSE = np.where((N > 22) & (N < 35), 2.0, 0)  # its first two chunks are all zero


def write(folder, version, values, fill=0):
    group = zarr.create_group(folder / "a.zarr", zarr_format=version).create_group("g")
    group.create_array("time", data=1 + N / 1000)
    group.create_array("x", data=values, chunks=(10,), fill_value=fill)
    return folder / "a.zarr"


def lose(path, chunk):
    next(file for file in (path / "g" / "x").rglob(str(chunk))).unlink()


def read(location, signal=(), **layout):
    inputs = {"x": {"path": "g/gone", "aliases": ["g/x"], **dict(signal)}}
    return read_shot(location, Layout(time_unit="s", inputs=inputs, **layout))


@pytest.mark.parametrize(("version", "remote"), [(2, False), (3, False), (3, True)])
@pytest.mark.parametrize(("values", "chunk"), [(N + 1.0, 1), (PULSE, 2)])
def test_a_lost_chunk_is_not_zeros(server, version, remote, values, chunk):
    lose(path := write(server.folder, version, values), chunk)
    with pytest.raises(BadShotError, match=r"x: \d+% .* chunk files that the store lacks"):
        read(f"{server.url}/a.zarr" if remote else path, {"absent": "idle"})


def test_a_change_inside_zarr_stops_the_job_and_blames_no_shot(tmp_path, monkeypatch):
    path, opened = write(tmp_path, 3, PULSE), ZarrReader.unstored

    def unstored(reader, name):
        monkeypatch.delattr(type(reader._node(name).metadata), "encode_chunk_key")
        return opened(reader, name)

    monkeypatch.setattr(ZarrReader, "unstored", unstored)
    with pytest.raises(ShotflowError, match="has no `encode_chunk_key`") as raised:
        read(path)
    assert not isinstance(raised.value, BadShotError)


def test_a_lost_chunk_is_a_gap_where_the_fill_is_nan(tmp_path):
    lose(path := write(tmp_path, 3, N + 1.0, np.nan), 1)
    shot = read(path)
    assert_allclose(shot.signals["x"].values, np.where(N // 10 == 1, np.nan, N + 1))
    assert "25% of its samples" in shot.provenance["notes"][0]


@pytest.mark.parametrize("version", [2, 3])
def test_chunks_that_the_writer_left_out_are_read(tmp_path, version):
    assert_allclose(read(write(tmp_path, version, PULSE)).signals["x"].values, PULSE)


@pytest.mark.parametrize(("fill", "read_as"), [(1, 1), (-999, np.nan)])
def test_only_a_sentinel_fill_means_missing(tmp_path, fill, read_as):
    path = write(tmp_path, 3, np.where(PULSE, 2.0, fill), fill)
    assert_allclose(read(path).signals["x"].values, np.where(PULSE, 2, read_as))


def test_an_array_with_no_chunks_is_absent_unless_the_config_knows_better(tmp_path):
    path = write(tmp_path, 3, np.zeros(40))
    with pytest.raises(BadShotError, match=r"none of its chunk files.*signals\.empty_chunks"):
        read(path)
    assert "taken as zero" in read(path, {"absent": "idle"}).provenance["notes"][0]
    assert_allclose(read(path, empty_chunks=True).signals["x"].values, np.zeros(40))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_403_for_missing_keys(server, monkeypatch, version, scheme):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    write(server.folder / "bucket", version, N + 1.0)
    server.missing = 403
    url = f"{server.url}/bucket" if scheme == "http" else "s3://bucket"
    assert_allclose(read(f"{url}/a.zarr").signals["x"].values, N + 1)


@pytest.mark.parametrize(
    ("missing", "forbidden"), [(403, "a.zarr"), (403, "g/x/c/1"), (404, "g/x/c/1"), (404, "g/x/")]
)
def test_a_real_refusal_fails_the_job(server, missing, forbidden):
    write(server.folder, 3, N + 1.0, np.nan)
    server.missing, server.forbidden = missing, forbidden
    with pytest.raises(ShotflowError, match="refuses") as caught:
        read(f"{server.url}/a.zarr", {"absent": "idle"})
    assert not isinstance(caught.value, BadShotError)
