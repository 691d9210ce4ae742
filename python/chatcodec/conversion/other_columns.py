"""What becomes of a row's columns other than its messages, in a conversion to another format.

Those that trainers read are carried where the target has them. Of the rest, bookkeeping such as an
id is only counted, content is a loss, and messages stop the conversion.
"""

from collections.abc import Callable
from typing import Any

from chatcodec.codec.parameters import NOTHING, is_content
from chatcodec.declarations import DECLARATIONS, FORMATS, LOGS
from chatcodec.errors import EncodeError, LossError, format_path
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import HINTS, objects_in
from chatcodec.formats.shared.weights import WEIGHT, WEIGHT_IN_JSON, weight_of
from chatcodec.formats.tool_definitions import format_of_metadata
from chatcodec.history import MessageList

# Far enough for `response.body.choices[0].message`.
_DEEPEST_MESSAGE = 5
# The replies of one call after its first. They are no part of the dialogue.
_OTHER_REPLIES = ("choices", "candidates")


def carry_columns(conversation: MessageList, to: str) -> list[tuple[str, Any]]:
    """Move the columns that the target has into its metadata. Returns those that it drops."""
    metadata, carried = conversation.metadata, {}
    dropped: list[tuple[str, Any]] = []
    for name, parameters in metadata.items():
        if name not in FORMATS or not isinstance(parameters, dict):
            dropped.append((name, None))
        elif name != to:
            for key, value in parameters.items():
                if key == HINTS or value in NOTHING:
                    continue
                if key in DECLARATIONS[to].rows.training_columns:
                    carried[key] = value
                elif not format_of_metadata(name).read_tools({key: value}):
                    dropped.append((key, None if name in LOGS else value))
    if carried:
        own = metadata.get(to)
        metadata[to] = carried | (own if isinstance(own, dict) else {})
    return dropped


def loss_of(
    key: str, value: Any, conversation: MessageList, to: str, has_key: bool
) -> LossError | None:
    """The loss, if a dropped column is content. Raises for messages, unless a `key` was given."""
    said = _texts_of_messages(value) or (_texts_of_pairs(value) if key == "history" else [])
    formats = [name for name in conversation.metadata if name in FORMATS]
    if not said and (value in NOTHING or not any(is_content(name, key) for name in formats)):
        return None
    texts = [message.text for message in conversation]
    if (said and all(any(text in whole for whole in texts) for text in said)) or value in texts:
        return None  # It repeats the dialogue.
    path = format_path((key,))
    if said and not has_key and key not in _OTHER_REPLIES:
        error = EncodeError("messages beside the conversation would be left out", path)
        raise error._advise("choose the column to read with key=")
    return LossError(f"{to} has no place for the column {path}", path)


def _texts_of_messages(value: Any, depth: int = _DEEPEST_MESSAGE) -> list[str]:
    if not depth or not isinstance(value, list | dict):
        return []
    if isinstance(value, dict) and isinstance(value.get("role", value.get("from")), str):
        content = value.get("content") or value.get("value") or value.get("parts")
        if isinstance(content, list):
            return [text for part in objects_in(content) if (text := get_as(part, "text", str))]
        return [content] if isinstance(content, str) else []
    items = value.values() if isinstance(value, dict) else value
    return [text for item in items for text in _texts_of_messages(item, depth - 1)]


def _texts_of_pairs(value: Any) -> list[str]:
    """Earlier turns, as pairs of a question and its answer."""
    pairs = [it for it in value if isinstance(it, list)] if isinstance(value, list) else []
    return [text for pair in pairs for text in pair if isinstance(text, str)]


def carry_weights(conversation: MessageList, to: str, lose: Callable[[LossError], object]) -> None:
    """Give a provider's writer the messages' weights, which a request to it would not have."""
    for index, message in enumerate(conversation):
        if WEIGHT_IN_JSON not in message.to_json():
            continue
        stored = message.to_dict()
        if (weight := weight_of(stored)) is None:
            continue
        if DECLARATIONS[to].rows.has_weights:
            extensions = stored.get("extensions", {})
            own = extensions.get(to, {}) | {WEIGHT: weight}
            conversation[index] = message.replace(extensions=extensions | {to: own})
        elif weight != 1:
            lose(LossError(f"{to} has no place for a message's weight", f"$[{index}]"))
