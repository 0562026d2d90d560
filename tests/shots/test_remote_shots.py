import hashlib

import pytest

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.ingest import ingest_shots
from shotflow.shots.store import Store

LAYOUT = Layout(time_unit="s", inputs={"x": {}})
TEXT = b"time,x\n0,1\n1,2\n"
HASH = hashlib.sha256(TEXT).hexdigest()


@pytest.fixture
def sheet(server, tmp_path):
    for name in ("a b.csv", "2.csv"):
        (server.folder / name).write_bytes(TEXT)
    rows = [
        f"1,1.csv,{server.url}/a%20b.csv?key=secret,{HASH}",
        f"2,2.csv,{server.url}/2.csv,{'0' * 64}",
    ]
    (tmp_path / "sheet.csv").write_text(
        "\n".join(["shot,file,url,sha256", *rows, f"3,3.csv,{server.url}/3.csv,"])
    )
    return tmp_path / "sheet.csv"


def test_downloads_are_retried_checked_and_cached(server, sheet, tmp_path):
    server.faults += [503, "cut"]
    for _ in range(2):
        ingest_shots(Shots(sheet=sheet), LAYOUT, tmp_path / "out")
    found = Store(tmp_path / "out")
    assert [(one["sha256"], one["file"]) for one in found.shots] == [
        (HASH, f"{server.url}/a%20b.csv")
    ]
    assert "SHA-256" in found.rejected[0]["reason"] and "has no" in found.rejected[1]["reason"]
    assert server.asked.count("/a%20b.csv?key=secret") == 3


@pytest.mark.parametrize("faults", [[503] * 4, ["cut"] * 4, [403]])
def test_a_failing_network_fails_the_job(server, sheet, tmp_path, faults):
    server.faults += faults
    with pytest.raises(ShotflowError, match="check the address") as caught:
        ingest_shots(Shots(sheet=sheet), LAYOUT, tmp_path / "out")
    assert not isinstance(caught.value, BadShotError) and not (tmp_path / "out").exists()


def test_a_full_disk_fails_the_job(sheet, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shotflow.shots.remote.fetch._save", full)
    with pytest.raises(OSError, match="No space"):
        ingest_shots(Shots(sheet=sheet), LAYOUT, tmp_path / "out")


def test_local_files_come_before_the_urls(server, sheet, tmp_path):
    ingest_shots(Shots(sheet=sheet, data=str(server.folder)), LAYOUT, tmp_path / "out")
    found = Store(tmp_path / "out")
    assert [one["shot"] for one in found.rejected] == ["1", "2", "3"] and not server.asked
    assert "SHA-256" in found.rejected[1]["reason"]


def test_s3_is_anonymous_without_keys(server, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    (server.folder / "bucket").mkdir()
    (server.folder / "bucket" / "1.csv").write_bytes(TEXT)
    server.faults += [503, "cut"]
    ingest_shots(
        Shots(data="s3://bucket", pattern="{shot}.csv", fetch=["1-2"]), LAYOUT, tmp_path / "out"
    )
    found = Store(tmp_path / "out")
    assert [list(shot.signals["x"].values) for shot in found] == [[1, 2]]
    assert "has no" in found.rejected[0]["reason"] and not server.signed


@pytest.mark.parametrize("faults", [[503] * 4, ["cut"] + [503] * 4])
def test_a_failing_s3_server_fails_the_job(server, tmp_path, monkeypatch, faults):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    (server.folder / "bucket").mkdir()
    (server.folder / "bucket" / "1.csv").write_bytes(TEXT)
    server.faults += faults
    shots = Shots(data="s3://bucket", pattern="{shot}.csv", fetch=["1"])
    with pytest.raises(ShotflowError, match="check the address and the network") as caught:
        ingest_shots(shots, LAYOUT, tmp_path / "out")
    assert not isinstance(caught.value, BadShotError)
