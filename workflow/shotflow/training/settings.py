"""A run's final settings: the family's defaults, then the config, then the search's proposal."""

from typing import Any

from shotflow.config.base import Frozen, check
from shotflow.config.models import ModelSettings, Training, saved_family_name
from shotflow.errors import ShotflowError
from shotflow.tasks import read_card
from shotflow.training.networks import family_class

FORMAT_VERSION = 1  # of a sweep's files


def final_settings(
    task: str, model: ModelSettings, proposed: dict[str, Any]
) -> tuple[Frozen, Training]:
    family = family_class(task, model.family)
    params = dict(model.params)
    if model.start_from:
        card = read_card(model.start_from)
        if (card.recipe.task, card.family) != (task, saved_family_name(model.family)):
            raise ShotflowError(
                f"start_from holds a {card.recipe.task} model of the {card.family} family: "
                f"this study needs a {task} model of the {model.family} family"
            )
        params = card.params | params
    training = family.TRAINING | model.training.model_dump(exclude_unset=True)
    for name, value in proposed.items():
        if name in Training.model_fields:
            training[name] = value
        else:
            params[name] = value
    return (
        check(family.Params, params, f"params or search.space of the {model.family} family"),
        check(Training, training, "training or search.space"),
    )
