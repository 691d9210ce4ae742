"""Finds what fine-tuning would refuse in a conversation, beyond what `check()` finds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chatcodec.declarations import DECLARATIONS, FORMATS
from chatcodec.declarations.fields import Training
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.shared.weights import WEIGHT_IN_JSON, weight_of
from chatcodec.formats.tool_definitions import format_of_metadata
from chatcodec.history import MessageList
from chatcodec.history.sending import SYSTEM_ROLES, as_sent
from chatcodec.message import Message, Part, Text, Thinking

_SPEAKERS = {
    "system": "a system message",
    "user": "a user's message",
    "assistant": "a reply",
    "tool": "a tool's result",
}


class Refusal(NamedTuple):
    # `None` if the whole conversation is at fault.
    index: int | None  # type: ignore[assignment]  # Hides `tuple.index`.
    kind: str
    reason: str
    call_id: str | None = None


def rules_of(format: str) -> Training:
    rules = DECLARATIONS[format].training
    assert rules is not None
    return rules


def refusals(conversation: MessageList, format: str) -> Iterator[Refusal]:
    rules, defined = rules_of(format), {tool.name for tool in defined_tools(conversation)}
    sent = [(at, it) for at, it in enumerate(as_sent(conversation)) if it is not None]
    previous: str | None = None
    for number, (at, message) in enumerate(sent):
        side = side_of(message)
        if reason := _out_of_turn(previous, side, number, rules):
            yield Refusal(at, "broken_alternation", reason)
        previous = previous if side == "system" else side
        if is_empty(message):
            yield Refusal(at, "empty_message", "the message has no text, media, call or result")
        for call in message.tool_calls:
            if call.name not in defined:
                defined.add(call.name)
                reason = f"the tool {call.name} is called, and not defined"
                yield Refusal(at, "undefined_tool", reason, call.id)
    if not any(_is_learnt(message) for _, message in sent):
        yield Refusal(None, "no_reply", "there is no reply to learn from")
    elif (side := side_of(sent[-1][1])) != "assistant":
        reason = f"the conversation ends on {_SPEAKERS.get(side, 'another role')}"
        yield Refusal(sent[-1][0], "no_final_reply", reason)
    elif sent[-1][1].is_unfinished:
        yield Refusal(sent[-1][0], "no_final_reply", "the last reply is unfinished")


def defined_tools(conversation: MessageList) -> list[Tool]:
    return [
        tool
        for name, parameters in conversation.metadata.items()
        if name in FORMATS and isinstance(parameters, dict)
        for tool in format_of_metadata(name).read_tools(parameters)
        if tool is not None
    ]


def side_of(message: Message) -> str:
    if message.is_tool_return:
        return "tool"
    return "system" if message.role in SYSTEM_ROLES else message.role


def is_empty(message: Message) -> bool:
    return not any(map(_says_something, message.parts))


def weight(message: Message) -> float | None:
    return weight_of(message.to_dict()) if WEIGHT_IN_JSON in message.to_json() else None


def finished_length(messages: Sequence[Message], limit: int) -> int:
    """How many of the first `limit` messages there are up to the last finished reply."""
    for at in reversed(range(limit)):
        message = messages[at]
        if _is_learnt(message) and not (message.is_tool_call or message.is_unfinished):
            return at + 1
    return 0


def _says_something(part: Part) -> bool:
    return bool(part.text.strip()) if isinstance(part, Text) else not isinstance(part, Thinking)


def _is_learnt(message: Message) -> bool:
    return message.is_assistant and not is_empty(message) and weight(message) != 0


def _out_of_turn(previous: str | None, side: str, number: int, rules: Training) -> str | None:
    if side not in _SPEAKERS:
        return "the role is none of system, user, assistant and tool"
    if side == "system":
        is_allowed = not number or rules.has_late_system_messages
        return None if is_allowed else "a system message is not the first message"
    if previous is None:
        return None if side == "user" else f"{_SPEAKERS[side]} comes before any user's message"
    is_broken = (
        side == previous != "tool"
        or (previous, side) == ("user", "tool")
        or ((previous, side) == ("tool", "user") and not rules.lets_user_follow_results)
    )
    return f"{_SPEAKERS[side]} follows {_SPEAKERS[previous]}" if is_broken else None
