"""One file a figure, with its table."""

from shotflow.report.report_data import ReportData
from shotflow.response.config import ResponseStudy
from shotflow.response.recipe import MeasuredShot, ResponseRecipe

ResponseReportData = ReportData[ResponseStudy, ResponseRecipe, MeasuredShot]
