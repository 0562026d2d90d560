"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, TypeVar

import typer

from shotflow.api import load
from shotflow.errors import ShotflowError

app = typer.Typer()
ModelPath = Annotated[Path, typer.Argument(help="A study's `model` folder.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Family = Annotated[
    str | None, typer.Option(help="The model's network, if it is your own: my_file.py:MyNet.")
]
ModelT = TypeVar("ModelT")


def _load_as(model_type: type[ModelT], path: Path, family: str | None, needs: str) -> ModelT:
    model = load(path, family=family)
    if not isinstance(model, model_type):
        raise ShotflowError(f"{needs}; this is a {model.recipe.task} model")
    return model


@app.command()
def predict(
    model: ModelPath,
    files: Annotated[list[Path], typer.Argument(help="Raw files, laid out like the study's.")],
    out: Out,
    family: Family = None,
) -> None:
    """Write each file's prediction, events and flags as CSV."""
    from shotflow.models.predict_files import predict_files

    predict_files(load(model, family=family), files, out, typer.echo)


@app.command()
def replay(
    model: ModelPath,
    file: Annotated[Path, typer.Argument(help="A raw file.")],
    plot: Annotated[
        Path | None, typer.Option(help="Also draw the latencies, to this file.")
    ] = None,
    family: Family = None,
) -> None:
    """Play a shot through the real-time stream, and show the latency of its decisions."""
    from shotflow.state.model import StateModel
    from shotflow.state.realtime import replay

    loaded = _load_as(StateModel, model, family, "a replay needs a state model")
    result = replay.replay(loaded, loaded.read(file))
    typer.echo(result)
    if plot:
        result.plot(plot)


@app.command()
def export(
    model: ModelPath,
    out: Out,
    c: Annotated[bool, typer.Option("--c", help="Also write the stream step as C.")] = False,
    family: Family = None,
) -> None:
    """Write the model as ONNX, checking each file against the model."""
    for path, error in load(model, family=family).export(out, c).items():
        typer.echo(f"{path}: matches the model to {error:.1e}")


@app.command()
def plan(
    model: ModelPath,
    schedule: Annotated[Path, typer.Argument(help="A YAML or CSV file of breakpoints.")],
    out: Out = Path("plans"),
    scan: Annotated[list[str] | None, typer.Option(help="A parameter to scan; repeatable.")] = None,
    points: Annotated[int, typer.Option(min=2, help="Points along each scanned parameter.")] = 32,
    optimise: Annotated[bool, typer.Option("--optimise", help="Seek the schedule's goal.")] = False,
    family: Family = None,
) -> None:
    """Predict and plot a discharge's schedule, scan its parameters, or optimise them."""
    import torch

    from shotflow.response.model import ResponseModel
    from shotflow.response.planning import output

    torch.set_num_threads(1)  # one discharge is too small to share between cores
    loaded = _load_as(ResponseModel, model, family, "planning needs a response model")
    planner, stem = loaded.plan(schedule), out / schedule.stem
    if scan:
        typer.echo("\n".join(output.write_scan(planner, list(dict.fromkeys(scan)), points, stem)))
    if optimise:
        typer.echo("\n".join(output.write_optimum(planner, stem)))
    if not scan and not optimise:
        typer.echo("\n".join(output.write_prediction(planner, stem)))


@app.command()
def convert_labels(source: Path, target: Path) -> None:
    """Turn a table of intervals into TokTagger's JSON, or back."""
    from shotflow.state import toktagger

    toktagger.convert_labels(source, target)
