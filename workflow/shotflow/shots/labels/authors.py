"""Whether a person or a model made a label."""

import re

from shotflow.errors import BadShotError
from shotflow.shots.names import loose

AUTHOR_COLUMNS = ("labelled_by", "labeled_by", "created_by")
FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
# The last three are in the names of TokTagger's automatic annotators.
MODEL_WORDS = {
    *("model", "models", "auto", "automatic", "algorithm", "classifier", "network"),
    *("prediction", "predictions", "predicted", "cnn", "rnn", "lstm", "unet"),
    *("annotators", "detection", "threshold"),
}


def is_true(cell: str) -> bool:
    if (flag := FLAGS.get(cell.lower().removesuffix(".0").removesuffix(",0"))) is None:
        raise BadShotError(f"{cell!r} is not 1, 0, true, false, yes or no")
    return flag


def made_by_model(author: str, validated: bool = False) -> bool:
    """A model's annotation becomes a person's once they have validated it in TokTagger."""
    if loose(author) == "model":
        return True
    return not validated and not MODEL_WORDS.isdisjoint(re.findall("[a-z]+", loose(author)))
