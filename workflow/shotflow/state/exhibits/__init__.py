"""One file a figure, with its table."""

from shotflow.report.results import Results
from shotflow.state.config import StateStudy
from shotflow.state.recipe import LabelledShot, StateRecipe

StateResults = Results[StateStudy, StateRecipe, LabelledShot]
