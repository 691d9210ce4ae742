"""A message's weight in training. With a weight of 0, a model is not trained on that reply."""

from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as

WEIGHT = "weight"
# With no closing quote, so that it is also found in a column of JSON text.
WEIGHT_IN_JSON = b'"weight'


def weight_of(stored: Json) -> float | None:
    """The weight that a stored message was read with, in whichever format."""
    extensions = get_as(stored, "extensions", dict)
    held = (get_as(extensions, name, dict) for name in extensions if name in DECLARATIONS)
    for members in (stored, *held):
        if isinstance(weight := members.get(WEIGHT), int | float):
            return weight
    return None
