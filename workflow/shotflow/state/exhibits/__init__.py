"""One file a figure, with its table."""

from shotflow.report.report_data import ReportData
from shotflow.state.config import StateStudy
from shotflow.state.recipe import LabelledShot, StateRecipe

StateReportData = ReportData[StateStudy, StateRecipe, LabelledShot]
