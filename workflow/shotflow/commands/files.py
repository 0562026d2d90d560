"""Commands that look at raw files."""

import typer

app = typer.Typer()
