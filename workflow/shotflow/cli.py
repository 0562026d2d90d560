"""The `shotflow` command."""

import typer

from shotflow.commands import files, run, use
from shotflow.process import run_as_process

app = typer.Typer(
    help="From raw tokamak shots to trusted, fast models and a paper's figures.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (run, files, use):
    app.add_typer(group.app)


def main() -> None:
    run_as_process(app)
