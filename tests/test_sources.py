"""Which edits change the hash of a stage's code. test_reruns.py has the package's own stages."""

from importlib.metadata import version

import pytest

from shotflow import sources

FILES = {
    "theirs/__init__.py": "from . import at_start\n",
    "theirs/at_start.py": "",
    "theirs/stages/__init__.py": "",
    "theirs/stages/train.py": '''"""Train."""
from typing import TYPE_CHECKING
from ..task import TASK
if TYPE_CHECKING:
    from theirs.hints import Hint

def train(rate=0.5):
    import theirs.lazy, uninstalled
    return TASK.fit({"rate": rate})
''',
    "theirs/task.py": """class Their(Task[int]):
    def fit(self, settings):
        from .fitting import fit
        return self.prepare()

    def prepare(self):
        from theirs import preparing

    def draw(self):
        import matplotlib
        from .drawing import draw
""",
    "theirs/fitting.py": "import sklearn.tree, PIL, tqdm\n",
    **{f"theirs/{name}.py": "" for name in ("hints", "lazy", "preparing", "drawing", "unused")},
    "uninstalled.py": "",
    "net.py": "import torch, uninstalled\n",
    "theirs-1.dist-info/METADATA": "Name: theirs\nVersion: 1\n",
    "theirs-1.dist-info/entry_points.txt": "[shotflow.state.models]\nplug = theirs.lazy:Net\n",
}


@pytest.fixture
def changed_by(tmp_path, monkeypatch):
    """A function that says whether an edit changes the code of what it names."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    sources.forget()

    def changed(file, old="", new="EDITED = 1\n", named="theirs.stages.train"):
        before, text = sources.code_of(named), (tmp_path / file).read_text()
        assert old in text
        (tmp_path / file).write_text(text.replace(old, new, 1))
        sources.forget()
        return sources.code_of(named) != before

    return changed


def test_comments_docstrings_and_layout_change_nothing(changed_by):
    train = "theirs/stages/train.py"
    assert not changed_by(train, '"""Train."""', "# A comment.\n\n")
    assert not changed_by(train, "0.5):", '.50,\n):\n    """A docstring."""')
    assert not changed_by(train, '({"rate": rate})', "(\n{'rate': (rate),}  # why\n)")
    assert changed_by(train, ".50", ".51")
    assert changed_by(train, "def train", "def (")


def test_every_form_of_import_counts_and_nothing_else_does(changed_by):
    for name in ("__init__", "at_start", "stages/__init__", "lazy", "fitting", "preparing"):
        assert changed_by(f"theirs/{name}.py"), name
    assert changed_by("uninstalled.py")
    for name in ("hints", "unused", "drawing"):
        assert not changed_by(f"theirs/{name}.py"), name
    assert not changed_by("theirs/task.py", "import matplotlib", "import plotly")
    assert changed_by("theirs/task.py", "self.prepare()", "2 * self.prepare()")


def test_a_users_file_and_a_plug_in_count(changed_by, tmp_path):
    assert changed_by("net.py", named=str(tmp_path / "net.py"))
    assert changed_by("uninstalled.py", named=str(tmp_path / "net.py"))
    assert changed_by("theirs/lazy.py", named="shotflow.state.models.plug")
    assert not changed_by("theirs/lazy.py", named="shotflow.state.models.fast")


def test_libraries_come_from_the_imports(changed_by):
    wanted = {"PIL": version("pillow"), "sklearn": version("scikit-learn")}
    assert sources.code_of("theirs.stages.train").libraries == wanted
