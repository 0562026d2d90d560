import ctypes
import hashlib
import socketserver
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.ingest import ingest
from shotflow.shots.read import read_shot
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
        ingest(Shots(sheet=sheet), LAYOUT, tmp_path / "out")
    found = Store(tmp_path / "out")
    assert [(one["sha256"], one["file"]) for one in found.shots] == [
        (HASH, f"{server.url}/a%20b.csv")
    ]
    assert "SHA-256" in found.rejected[0]["reason"] and "has no" in found.rejected[1]["reason"]
    assert server.asked.count("/a%20b.csv?key=secret") == 3


@pytest.mark.parametrize("faults", [[503] * 3, ["cut"] * 3, [403]])
def test_a_failing_network_fails_the_job(server, sheet, tmp_path, faults):
    server.faults += faults
    with pytest.raises(ShotflowError, match="check the address") as caught:
        ingest(Shots(sheet=sheet), LAYOUT, tmp_path / "out")
    assert not isinstance(caught.value, BadShotError) and not (tmp_path / "out").exists()


def test_a_full_disk_fails_the_job(sheet, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shotflow.shots.fetch._save", full)
    with pytest.raises(OSError, match="No space"):
        ingest(Shots(sheet=sheet), LAYOUT, tmp_path / "out")


def test_local_files_come_before_the_urls(server, sheet, tmp_path):
    ingest(Shots(sheet=sheet, data=str(server.folder)), LAYOUT, tmp_path / "out")
    found = Store(tmp_path / "out")
    assert found.shots[0]["notes"] == ["its SHA-256 is not the sheet's"]
    assert [one["shot"] for one in found.rejected] == ["1", "3"] and not server.asked


def test_s3_is_anonymous_without_keys(server, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    (server.folder / "bucket").mkdir()
    (server.folder / "bucket" / "1.csv").write_bytes(TEXT)
    server.faults.append(503)
    ingest(Shots(data="s3://bucket", pattern="{shot}.csv", fetch=["1-2"]), LAYOUT, tmp_path / "out")
    found = Store(tmp_path / "out")
    assert [list(shot.signals["x"].values) for shot in found] == [[1, 2]]
    assert "has no" in found.rejected[0]["reason"] and not server.signed


class Mdsip(socketserver.StreamRequestHandler):
    """Speaks MDSip's wire protocol, and answers just the expressions that the reader sends."""

    def receive(self):
        from mdsthin.message import Message

        if not (head := self.rfile.read(ctypes.sizeof(Message))):
            return None, None
        message = Message.from_buffer_copy(head)
        message.ndims = 0  # all requests are scalars, and the login keeps a version in `dims`
        body = bytearray(self.rfile.read(message.msglen - len(head)))
        return message, message.unpack_data(body).data()

    def send(self, value, status=1):
        from mdsthin.message import Message

        message = Message(value)
        message.status = status
        self.wfile.write(message.pack())

    def handle(self):
        from mdsthin.exceptions import TreeFOPENR, TreeNNF

        answers = {
            r"_shotflow = (\ip); size(data(_shotflow))": 2,
            "data(_shotflow)": np.array([1e3, 2e3], np.float32),
            "units_of(_shotflow)": "A",
            "data(dim_of(_shotflow))": np.array([10.0, 20.0]),
            "units_of(dim_of(_shotflow))": "ms",
            ("TreeOpen($,$)", "tcv", 7): 1,
            ("TreeOpen($,$)", "tcv", 8): TreeFOPENR.status,
        }
        self.receive()
        self.send(None)
        while (request := self.receive())[0]:
            arguments = [self.receive()[1] for _ in range(request[0].nargs - 1)]
            key = (request[1], *arguments) if arguments else request[1]
            self.send(answers.get(key, 0), 1 if key in answers else TreeNNF.status)


def test_mdsplus():
    pytest.importorskip("mdsthin")
    inputs = {"ip": {"path": r"\gone", "aliases": [r"\ip"], "unit": "kA"}}
    with socketserver.TCPServer(("127.0.0.1", 0), Mdsip) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        tree = f"mdsplus://127.0.0.1:{running.server_address[1]}/tcv"
        trace = read_shot(f"{tree}/7", Layout(inputs=inputs)).signals["ip"]
        with pytest.raises(BadShotError, match="cannot open shot 8"):
            read_shot(f"{tree}/8", Layout(inputs=inputs))
        running.shutdown()
    assert_allclose([trace.time, trace.values], [[0.01, 0.02], [1, 2]])
