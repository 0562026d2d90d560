"""The commands that run the workflow."""

import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from shotflow.commands.use import Family

app = typer.Typer()
Extra = Annotated[list[str] | None, typer.Argument(metavar="[-- SNAKEMAKE_ARGS]")]
Data = Annotated[str | None, typer.Option(help="The folder or URL of the raw files.")]
Out = Annotated[Path | None, typer.Option(help="The results folder.  [default: results]")]


def _run(config: Path | dict[str, Any] | None, extra: list[str] | None, **overrides: Any) -> None:
    from shotflow.pipeline.launch import run_workflow
    from shotflow.pipeline.pipes import ForgivingStream, outlive_closed_pipes

    def show(text: str) -> None:
        ForgivingStream(sys.stdout).write(text + "\n")

    outlive_closed_pipes(logging.getLogger("shotflow"))
    try:
        run_workflow(config, snakemake_args=extra or [], show=show, **overrides)
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command again to go on.", err=True)
        raise typer.Exit(130) from None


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
    if preset and config:
        raise typer.BadParameter("give --preset or --config, not both")
    _run(config, extra, preset=preset, data=data, out=out, budget=budget, seed=seed)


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
    family: Family = None,
) -> None:
    """Label an archive of shots in parallel, and write a catalogue."""
    shots = {"data": data, "pattern": pattern, "sheet": sheet}
    archive = {
        "model": model,
        "shots": shots,
        "table": labels,
        "trust_expressions": trust_expressions,
        "family": family,
    }
    _run({"archives": {name: archive}}, extra, out=out)
