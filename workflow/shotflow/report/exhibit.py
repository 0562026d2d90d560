"""The stage that draws one exhibit: a figure as PDF and PNG, and its table as CSV and LaTeX."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from shotflow.files import atomic, write_json, write_text
from shotflow.report.contents import exhibit_module
from shotflow.report.report_data import ReportData
from shotflow.report.style import STYLE, mark_simulated
from shotflow.spreadsheets import write_csv
from shotflow.tasks import AnyStudy

SHOWN_ROWS = 200  # in the report and in LaTeX; the CSV file has all


@dataclass(frozen=True)
class Exhibit:
    """What an exhibit's `make(results)` returns."""

    title: str
    caption: str
    figure: Figure
    table: pd.DataFrame


def _number(value: float) -> str:
    return f"{value:.4g}"


def _agreement(results: ReportData, exhibit: Exhibit) -> str | None:
    """Which of an exhibit's scores are against labels that a model made."""
    if results.held_out == "agreement":
        return "Scores are agreement with a model's labels"
    words = " ".join(map(str, [exhibit.caption, *exhibit.table.columns])).lower()
    if "validation_agreement" in results.metrics and "validation" in words:
        return "Validation scores are agreement with a model's labels"
    return None


def draw_exhibit(name: str, root: Path, study: AnyStudy) -> None:
    results: ReportData = ReportData(root, study)
    folder, simulated = results.folder, results.recipe.simulated
    marks = ["Simulated shots"] if simulated else []
    with mpl.rc_context(STYLE):
        exhibit = import_module(exhibit_module(results.recipe.task, name)).make(results)
        if agreement := _agreement(results, exhibit):
            marks.append(agreement)
        if marks:
            mark_simulated(exhibit.figure, ". ".join(marks))
        for ending, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with atomic(folder.figure(name, ending)) as partial:
                exhibit.figure.savefig(partial, metadata=metadata)
    table = exhibit.table.assign(data="simulated") if simulated else exhibit.table
    if agreement:
        table = table.assign(scores=agreement)
    write_csv(folder.table(name, "csv"), table.to_dict("list"))
    shown = table.head(SHOWN_ROWS)
    latex = shown.to_latex(index=False, escape=True, float_format=_number, na_rep="--")
    write_text(folder.table(name, "tex"), latex)
    section = {
        "name": name,
        "title": exhibit.title,
        "caption": exhibit.caption + "".join(f" {mark}." for mark in marks),
        "rows": len(table),
        "table": shown.to_html(index=False, escape=True, float_format=_number, na_rep="", border=0),
    }
    write_json(folder.section(name), section)
