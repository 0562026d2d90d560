"""One file a figure, with its table."""

from shotflow.report.results import Results
from shotflow.response.config import ResponseStudy
from shotflow.response.recipe import MeasuredShot, ResponseRecipe

ResponseResults = Results[ResponseStudy, ResponseRecipe, MeasuredShot]
