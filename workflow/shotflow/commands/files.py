"""Commands that look at raw files."""

from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()


@app.command()
def inspect(
    file: Annotated[str, Argument(help="A raw file, store or URL.")],
    image: Annotated[Path | None, Argument(help="Where to save the plot.")] = None,
    plot: Annotated[bool, Option("--plot", help="Also draw the signals.")] = False,
    format: Annotated[str | None, Option(help="The reader, if the ending does not tell.")] = None,
) -> None:
    """List a raw file's signals, units, clocks and ranges."""
    from shotflow.onboard.contents import contents, summary
    from shotflow.shots.formats import default_name

    found = contents(file, format)
    typer.echo(summary(found))
    if plot or image:
        from shotflow.onboard.plot import plot as draw

        names = (Path(f"{default_name(file)}{f'-{at}' if at else ''}.png") for at in count())
        typer.echo(draw(found, image or next(name for name in names if not name.exists())))


@app.command()
def init(
    files: Annotated[list[Path], Argument(help="Raw files, or a folder of them.")],
    out: Annotated[Path, Option(help="The config to write, or its folder.")] = Path("study.yaml"),
    input: Annotated[list[str] | None, Option(help="An input. Repeat for each.")] = None,
    target: Annotated[
        list[str] | None, Option(help="A signal to predict. Repeat for each.")
    ] = None,
    labels: Annotated[str | None, Option(help="The column of plasma states.")] = None,
    time_unit: Annotated[str | None, Option(help="The unit of time, such as ms.")] = None,
) -> None:
    """Write a commented starting config and a shot sheet."""
    from shotflow.onboard.guess import Choices
    from shotflow.onboard.starter import write_starter

    config = out if out.suffix.lower() in (".yaml", ".yml") else out / "study.yaml"
    typer.echo(write_starter(files, config, Choices(input or [], target or [], labels, time_unit)))


@app.command()
def check(
    preset: Annotated[str | None, Option(help="A preset's name.")] = None,
    config: Annotated[Path | None, Option(help="A config file.")] = None,
    data: Annotated[str | None, Option(help="The folder or URL of the raw files.")] = None,
    shots: Annotated[int | None, Option(min=1, help="How many shots to read, if not all.")] = None,
) -> None:
    """Read the shots and report all problems at once, before any training."""
    from shotflow.onboard.check import check_folders, check_study
    from shotflow.pipeline.config import load

    loaded, problems = load(config, preset=preset, data=data), list[str]()
    for name, study in loaded.studies.items():
        found = check_study(study, shots)
        typer.echo("\n".join([f"Study {name}", *found.lines]))
        for kind, messages in (("warning", found.warnings), ("problem", found.problems)):
            for message in messages:
                typer.echo(f"{kind}: {message}")
        problems += found.problems
    refusal = check_folders(loaded, config)
    if refusal and not any(refusal in problem for problem in problems):
        problems.append(refusal)
        typer.echo(f"problem: {refusal}")
    typer.echo(f"Problems: {len(problems)}." if problems else "No problems found.")
    raise typer.Exit(1 if problems else 0)
