import functools
import http.server
import re
import threading
from pathlib import Path

import pytest

from shotflow.shots.remote import fetch


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SHOTFLOW_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
    monkeypatch.setattr(fetch, "FIRST_PAUSE", 0.001)


@pytest.fixture
def real_data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real shots are not in ../shared/data: they cannot be redistributed")
    return folder


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.signed |= "Authorization" in self.headers
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "cut":
            data = Path(self.translate_path(self.path)).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", len(data))
            self.end_headers()
            self.wfile.write(data[:5])
        elif fault:
            self.send_error(fault)
        elif self.server.forbidden and re.search(self.server.forbidden, self.path):
            self.send_error(403)
        elif not Path(self.translate_path(self.path)).is_file():
            self.send_error(self.server.missing)
        elif "Range" in self.headers:
            self.send_range()
        else:
            super().do_GET()

    def send_range(self):
        data = Path(self.translate_path(self.path)).read_bytes()
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(data)}")
        self.send_header("Content-Length", last + 1 - first)
        self.end_headers()
        self.wfile.write(data[first : last + 1])

    def end_headers(self):
        self.send_header("ETag", '"0"')
        super().end_headers()

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path):
    """Serves `server.folder` on loopback. Anonymous path-style S3 is the same protocol."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.folder, running.url = folder, f"http://127.0.0.1:{running.server_port}"
        running.asked, running.faults, running.signed = [], [], False
        running.missing, running.forbidden = 404, None
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
