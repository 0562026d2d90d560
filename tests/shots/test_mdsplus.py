import ctypes
import re
import socketserver
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose

from making import recipe, untrained
from shotflow import ShotflowError, load
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.models.weights import save_model
from shotflow.shots.reading.mdsplus_paths import is_plain_node
from shotflow.shots.reading.read import read_shot
from shotflow.state.archive import label_batch

SIGNAL, FLOATS = 195, 52
MS = (np.array([10.0, 20.0, 30.0]), "ms")
RADIUS = (np.array([0.7, 0.8, 0.9]), "m")
PROFILE = np.arange(9.0).reshape(3, 3)
# Each node's kind, data and dimensions. The first dimension is NumPy's last axis.
NODES = {
    r"\ip": (SIGNAL, np.float32([1e3, 2e3, 3e3]), [MS]),
    "IP": (SIGNAL, np.float32([1e3, 2e3, 3e3]), [MS]),
    r"\no_unit": (SIGNAL, np.float32([1e3, 2e3, 3e3]), [(MS[0], " ")]),
    r"\array": (FLOATS, np.float32([1e3, 2e3, 3e3]), [(np.int32([0, 1, 2]), " ")]),
    r"\radius_time": (SIGNAL, PROFILE, [RADIUS, MS]),
    r"\time_radius": (SIGNAL, PROFILE, [MS, RADIUS]),
    r"\unlabelled": (SIGNAL, PROFILE, [(RADIUS[0], " "), (MS[0], " ")]),
}


class Mdsip(socketserver.StreamRequestHandler):
    """Speaks MDSip's wire protocol, and answers the reader's expressions as a real server does."""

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

    def evaluate(self, expression):
        if found := re.fullmatch(r"_shotflow = \((.*)\); size\(data\(_shotflow\)\)", expression):
            self.node = NODES[found[1]]
            return self.node[1].size
        kind, data, dimensions = self.node
        if found := re.fullmatch(r"(\w+)\(dim_of\(_shotflow(?:, (\d))?\)\)", expression):
            values, unit = dimensions[int(found[2] or 0)]
            return {"data": values, "units": unit, "units_of": " "}[found[1]]
        return {"data": data, "units_of": "A", "kind": kind}[expression.removesuffix("(_shotflow)")]

    def handle(self):
        from mdsthin.exceptions import TreeFOPENR, TreeNNF

        self.receive()
        self.send(None)
        while (request := self.receive())[0]:
            arguments = [self.receive()[1] for _ in range(request[0].nargs - 1)]
            if request[1] == "TreeOpen($,$)":
                self.send(1 if arguments == ["tcv", 7] else TreeFOPENR.status)
                continue
            try:
                self.send(self.evaluate(request[1]))
            except KeyError:
                self.send(0, TreeNNF.status)


@pytest.fixture(scope="module")
def tree():
    pytest.importorskip("mdsthin")
    with socketserver.TCPServer(("127.0.0.1", 0), Mdsip) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"mdsplus://127.0.0.1:{running.server_address[1]}/tcv"
        running.shutdown()


def read(tree, signal, **layout):
    return read_shot(f"{tree}/7", Layout(inputs={"x": signal}, **layout)).signals["x"]


@pytest.mark.parametrize("signal", [{"path": r"\gone", "aliases": [r"\ip"]}, {"path": "IP"}])
def test_a_digitisers_dimension_has_its_own_unit(tree, signal):
    trace = read(tree, signal | {"unit": "kA"}, time_unit="s")
    assert_allclose([trace.time, trace.values], [[0.01, 0.02, 0.03], [1, 2, 3]])


def test_a_dimension_with_no_unit_takes_the_configs(tree):
    assert_allclose(read(tree, {"path": r"\no_unit"}, time_unit="ms").time, [0.01, 0.02, 0.03])


def test_an_index_is_not_a_clock(tree):
    with pytest.raises(BadShotError, match="no clock"):
        read(tree, {"path": r"\array"}, time_unit="s")
    assert_allclose(read(tree, {"path": r"\array"}, rate="1 kHz").time, [0, 0.001, 0.002])


@pytest.mark.parametrize(
    ("path", "values"), [(r"\radius_time", [1, 4, 7]), (r"\time_radius", [3, 4, 5])]
)
def test_a_profile_runs_along_its_time_dimension(tree, path, values):
    trace = read(tree, {"path": path, "channel": 1}, time_unit="s")
    assert_allclose([trace.time, trace.values], [[0.01, 0.02, 0.03], values])


def test_a_profiles_time_is_not_guessed(tree):
    with pytest.raises(BadShotError, match="no clock: set its time"):
        read(tree, {"path": r"\unlabelled", "channel": 1}, time_unit="s")


def test_a_shot_that_the_tree_lacks(tree):
    with pytest.raises(BadShotError, match="cannot open shot 8"):
        read_shot(f"{tree}/8", Layout(inputs={"x": {}}))


def test_only_a_node_is_plain():
    plain = ["IP", r"\ip", ".results:ip", ":ip", r"\magnetics::top.coils:pf_1"]
    code = [r"\ip * 2", "f(1)", "a;b", "_x", "$shot", "x=1", r"\ip[0]", "a b", "ip\n", "", '"a"']
    assert all(map(is_plain_node, plain)) and not any(map(is_plain_node, code))


def test_a_saved_model_sends_no_code_unless_it_is_trusted(tree, tmp_path):
    signal = {"path": "2 * data(x)", "aliases": [r"\ip"], "unit": "A"}
    model = untrained(recipe(channels=1, signal=signal))
    save_model(tmp_path, model.card, model.network)
    with pytest.raises(ShotflowError, match=r"'2 \* data\(x\)' is not a plain node"):
        load(tmp_path).read(f"{tree}/7")
    with pytest.raises(ShotflowError, match="--trust-expressions"):
        label_batch(tmp_path, "hash", Shots(data=tree, fetch=["7"]), tmp_path / "part")
    shot = load(tmp_path, trust_expressions=True).read(f"{tree}/7")
    assert_allclose(shot.signals["in0"].values, [1e3, 2e3, 3e3])
