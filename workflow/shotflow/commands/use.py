"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated

import typer

import shotflow

app = typer.Typer()
ModelPath = Annotated[Path, typer.Argument(help="A study's `model` folder.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]


@app.command()
def predict(
    model: ModelPath,
    files: Annotated[list[Path], typer.Argument(help="Raw files, laid out like the study's.")],
    out: Out,
) -> None:
    """Write each file's prediction, events and flags as CSV."""
    from shotflow.deploy.predict_files import predict_files

    predict_files(shotflow.load(model), files, out)
