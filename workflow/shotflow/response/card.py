"""A saved response model's card, with what it fitted on its validation shots."""

from shotflow.models.card import Calibration, Card
from shotflow.response.recipe import ResponseRecipe


class ResponseCalibration(Calibration):
    interval: tuple[float, ...] = ()
    """Each target's 90% half-width, in units of the network's own spread."""


class ResponseCard(Card):
    recipe: ResponseRecipe
    calibration: ResponseCalibration = ResponseCalibration()
