"""`count_tokens`, for whatever a request holds."""

from collections.abc import Callable, Iterable, Mapping, Sized

from chatcodec.codec.dicts import read_item, tool_texts
from chatcodec.codec.sdk_objects import is_sdk_object
from chatcodec.codec.tool_specs import is_tool
from chatcodec.errors import EncodeError
from chatcodec.history.tokens import count_message, estimates, tool_as_message
from chatcodec.message import Message
from chatcodec.message.members import MessageMembers


def count_tokens(message: object, encode: Callable[[str], Sized] | None = None) -> int:
    """The tokens of a message, of a tool's definition, or of a list of messages and tools.

    `encode` is a tokenizer's function from text to tokens. Without it they are estimated, as by
    `trim` and `fit`. Media is estimated either way.
    """
    is_one = isinstance(message, str | bytes | Mapping) or is_sdk_object(message)
    if is_one or not isinstance(message, Iterable):
        messages = _as_messages(message, "$")
    else:
        listed = (_as_messages(item, f"$[{index}]") for index, item in enumerate(message))
        messages = [each for read in listed for each in read]
    if encode is None:
        return sum(estimates(messages))
    return sum(count_message(each, encode) for each in messages)


def _as_messages(item: object, path: str) -> list[Message]:
    if isinstance(item, MessageMembers):
        return [item]  # type: ignore[list-item]
    if is_tool(item):
        return list(map(tool_as_message, tool_texts([item])))
    try:
        return read_item(item)
    except EncodeError as error:
        raise error._under(path) from None
