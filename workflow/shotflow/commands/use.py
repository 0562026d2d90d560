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
    from shotflow.models.predict_files import predict_files

    predict_files(shotflow.load(model), files, out)


@app.command()
def replay(
    model: ModelPath,
    file: Annotated[Path, typer.Argument(help="A raw file.")],
    plot: Annotated[
        Path | None, typer.Option(help="Also draw the latencies, to this file.")
    ] = None,
) -> None:
    """Play a shot through the real-time stream, and show the latency of its decisions."""
    from shotflow.owned import writing
    from shotflow.state.realtime import replay

    loaded = shotflow.load(model)
    result = replay.replay(loaded, loaded.read(file))
    print(result)
    if plot:
        with writing(plot) as partial:
            result.plot(partial)


@app.command()
def export(
    model: ModelPath,
    out: Out,
    c: Annotated[bool, typer.Option("--c", help="Also write the stream step as C.")] = False,
) -> None:
    """Write the model as ONNX, checking each file against the model."""
    for path, error in shotflow.load(model).export(out, c).items():
        print(f"{path}: matches the model to {error:.1e}")


@app.command()
def plan(
    model: ModelPath,
    schedule: Annotated[Path, typer.Argument(help="A YAML or CSV file of breakpoints.")],
    out: Out = Path("plans"),
    scan: Annotated[list[str] | None, typer.Option(help="A parameter to scan; repeatable.")] = None,
    points: Annotated[int, typer.Option(min=2, help="Points along each scanned parameter.")] = 32,
    optimise: Annotated[bool, typer.Option("--optimise", help="Seek the schedule's goal.")] = False,
) -> None:
    """Predict and plot a discharge's schedule, scan its parameters, or optimise them."""
    import torch

    from shotflow.response.planning import output

    torch.set_num_threads(1)  # one discharge is too small to share between cores
    planner, stem = shotflow.load(model).plan(schedule), out / schedule.stem
    if scan:
        output.write_scan(planner, list(dict.fromkeys(scan)), points, stem)
    if optimise:
        output.write_optimum(planner, stem)
    if not scan and not optimise:
        output.write_prediction(planner, stem)


@app.command()
def convert_labels(source: Path, target: Path) -> None:
    """Turn a table of intervals into TokTagger's JSON, or back."""
    from shotflow.state import toktagger

    toktagger.convert_labels(source, target)
