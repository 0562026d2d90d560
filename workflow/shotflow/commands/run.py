"""The commands that run the workflow."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
Extra = Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE_ARGS]")]
Data = Annotated[str | None, typer.Option(help="The folder or URL of the raw files.")]
Out = Annotated[Path | None, typer.Option(help="The results folder.  [default: results]")]


@app.command()
def run(
    extra: Extra = None,
    preset: Annotated[str | None, typer.Option(help="A study that ships with shotflow.")] = None,
    config: Annotated[Path | None, typer.Option(help="A config file.")] = None,
    data: Data = None,
    out: Out = None,
    budget: Annotated[str | None, typer.Option(help="quick or full.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seed of the search and of training.")] = None,
) -> None:
    """Run studies from raw shots to the report, or go on after an interruption."""
    from shotflow.pipeline.launch import launch

    if preset and config:
        raise typer.BadParameter("give --preset or --config, not both")
    overrides = {"preset": preset, "data": data, "out": out, "budget": budget, "seed": seed}
    launch(config, {key: value for key, value in overrides.items() if value is not None}, extra)


@app.command()
def label(
    model: Annotated[Path, typer.Argument(help="A saved state model.")],
    data: Annotated[str, typer.Argument(help="The folder or URL of the raw files.")],
    extra: Extra = None,
    pattern: Annotated[str | None, typer.Option(help="File names, such as '{shot}.npy'.")] = None,
    sheet: Annotated[Path | None, typer.Option(help="A shot sheet.")] = None,
    labels: Annotated[str | None, typer.Option(help="A table of existing labels.")] = None,
    trust_expressions: Annotated[
        bool, typer.Option("--trust-expressions", help="Send the model's TDI code to MDSplus.")
    ] = False,
    name: Annotated[str, typer.Option(help="The catalogue's folder under --out.")] = "archive",
    out: Out = None,
) -> None:
    """Label an archive of shots in parallel, and write a catalogue."""
    from shotflow.pipeline.launch import launch

    shots = {"data": data, "pattern": pattern, "sheet": sheet}
    archive = {
        "model": model,
        "shots": shots,
        "table": labels,
        "trust_expressions": trust_expressions,
    }
    launch(None, {"archives": {name: archive}} | ({"out": out} if out else {}), extra)
