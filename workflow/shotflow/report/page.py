"""The stage that writes report.html, one file that works offline."""

import base64
import logging
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from shotflow.files import read_json, write_text
from shotflow.report.report_data import ReportData
from shotflow.report.viewer import viewer_shots
from shotflow.tasks import AnyStudy

logger = logging.getLogger(__name__)

MOST_LISTED = 500  # shots that were set aside or have notes; dataset/summary.json has all


def write_report(study: AnyStudy, exhibits: list[str], root: Path) -> None:
    results: ReportData = ReportData(root, study)
    folder, summary = results.folder, results.data.summary
    sections = [
        read_json(folder.section(name))
        | {"image": base64.b64encode(folder.figure(name, "png").read_bytes()).decode()}
        for name in exhibits
    ]
    notes = [(shot["shot"], note) for shot in summary["shots"] for note in shot.get("notes", [])]
    notes += [
        (shot["shot"], f"{signal} is saturated in {share:.2%} of its samples")
        for shot in summary["shots"]
        for signal, share in shot.get("saturated", {}).items()
    ]
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    html = page.render(
        description=study.description,
        metrics=results.metrics,
        held_out=results.held_out,
        score_name=results.score_name,
        headline=results.task.score.key,
        sections=sections,
        rejected=summary["rejected"][:MOST_LISTED],
        notes=notes[:MOST_LISTED],
        versions=read_json(folder.provenance)["versions"],
        shots=viewer_shots(results),
        plotly=get_plotlyjs(),
    )
    write_text(folder.report, html)
    logger.info(f"report: {folder.report.absolute()}")
