"""The tutorial runs in a real Jupyter kernel."""

import nbformat
from nbclient import NotebookClient

from making import REPO


def test_the_tutorial_runs_and_shows_progress_and_results(tmp_path):
    notebook = nbformat.read(REPO / "docs" / "tutorial.ipynb", 4)
    check = "assert table['test_set'].nunique() == 1 and table['score']['first'] > 0.6"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}})
    client.execute()
    first_run = notebook.cells[1].outputs
    assert any(" jobs |" in output.get("text", "") for output in first_run)
    assert "test scores" in first_run[-1]["data"]["text/html"]
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[3].outputs)
