"""Makes a conversation's turns alternate, as trainers want them, and invents no words."""

from collections.abc import Callable, Iterable
from itertools import groupby

from chatcodec.conversion.steps.checks import is_empty, side_of, weight
from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Training
from chatcodec.history import MessageList
from chatcodec.message import Message, Part, Text, Thinking, ToolCall, ToolResult

# A program logs its own notices under these, in a model's place.
_NOT_MODELS = frozenset(name for it in DECLARATIONS.values() for name in it.billing.unbilled_models)

# Takes what was left out, and the index of its message.
Lose = Callable[[str, int], object]


def in_alternation(conversation: MessageList, rules: Training, lose: Lose) -> MessageList:
    repaired = conversation.for_model().repair()
    groups: list[list[Message]] = []
    has_begun = False
    for at, message in enumerate(repaired):
        side = side_of(message)
        has_begun |= side == "user" and not is_empty(message)
        if message.model in _NOT_MODELS or not message.parts:
            continue
        if is_empty(message) and not (message.is_assistant and message.reasoning_content):
            continue
        if side in ("assistant", "tool") and not has_begun:
            lose("a turn before the user's first message", at)
            continue
        if side == "system" and has_begun and not rules.has_late_system_messages:
            message = message.replace(role="user")
        if groups and _are_one_turn(groups[-1][-1], message):
            groups[-1].append(message)
        else:
            groups.append([message])
    turns = [turn for turn in map(_joined, groups) if not is_empty(turn)]
    # Leaving out a reply that was only thinking makes neighbours of the turns around it.
    if len(turns) < len(groups):
        return in_alternation(repaired._like(turns), rules, lose)
    for at, turn in enumerate(turns):
        if not rules.has_text_beside_calls and turn.is_tool_call and turn.text:
            lose("the text of a reply that also calls a tool", at)
            turns[at] = turn.replace(parts=[it for it in turn.parts if not isinstance(it, Text)])
    return repaired._like(turns)


def _are_one_turn(first: Message, second: Message) -> bool:
    is_alike = first.name == second.name and weight(first) == weight(second)
    return is_alike and side_of(first) == side_of(second) != "tool"


def _joined(messages: list[Message]) -> Message:
    """Arrow cannot load a column that has both strings and lists, so texts are joined too."""
    last = messages[-1]
    parts = [part for message in messages for part in _flattened(message)]
    if len(messages) > 1:
        ranks: dict[type, int] = {Thinking: 0, ToolCall: 2}
        parts = _texts_joined(sorted(parts, key=lambda part: ranks.get(type(part), 1)), "\n\n")
    elif tuple(parts) == last.parts:
        return last
    return last.replace(parts=parts)


def _flattened(message: Message) -> list[Part]:
    parts = [
        part.replace(content=_texts_joined(part.content, "\n"))
        if isinstance(part, ToolResult) and part.content and len(part.content) > 1
        else part
        for part in message.parts
    ]
    # A reply's texts are one run of prose, cut where a citation begins or ends.
    return _texts_joined(parts, "" if message.is_assistant else "\n")


def _texts_joined(parts: Iterable[Part], separator: str) -> list[Part]:
    joined: list[Part] = []
    for is_text, run in groupby(parts, lambda part: isinstance(part, Text)):
        listed = list(run)
        texts = [part.text for part in listed if isinstance(part, Text)]
        joined += [Text(separator.join(texts))] if is_text and len(listed) > 1 else listed
    return joined
