"""ShareGPT data sets, with LLaMA-Factory's function calls and observations.

Calls have no ids here: an observation answers by its position.
"""

import json
import re
from itertools import pairwise
from typing import Any

from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.frameworks.shared.stored_dicts import named_call, stored_role
from chatcodec.formats.frameworks.shared.turns import joined_text, shown_text, split_results
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import Node, get_as, json_in, message_nodes, mismatch
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import (
    HINTS,
    keep_extra,
    raw_role,
    text_part,
    thinking_part,
    uncased,
)
from chatcodec.formats.shared.tools import Tool, tools_in
from chatcodec.formats.shared.turns import Turn, TurnPart
from chatcodec.history import MessageList
from chatcodec.message.roles import HIDDEN_ROLES

NAME = "sharegpt"

_LIST = "conversations"
_CALL = "function_call"
_SPEAKERS = {"user": "human", "assistant": "gpt", "tool": "observation"}
_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", _CALL), "assistant"),
    **dict.fromkeys(("observation", "function_response", "function-response", "function"), "tool"),
}
# What LLaMA-Factory puts between the results of parallel calls.
_SEPARATOR = "\n</tool_response>\n<tool_response>\n"
# LLaMA-Factory lets a call open with a thought.
_THOUGHT = re.compile(r"(\s*<think>)(.*?)(</think>\s*)", re.DOTALL)
_MODELS_SPEAKERS = frozenset(speaker for speaker, role in _ROLES.items() if role == "assistant")


class ShareGpt(Framework):
    name = NAME

    def read(self, value: Any) -> Conversation:
        is_renamed = isinstance(value, dict) and _LIST not in value and "messages" in value
        items, parameters = message_nodes(value, "messages" if is_renamed else _LIST)
        messages: list[Json] = []
        for index, node in enumerate(items):
            is_alone = index + 1 == len(items) or _role_of(items[index + 1].value) != "tool"
            calls = _count_calls(messages[-1]) if messages and is_alone else 0
            messages.append(_read_turn(node, calls))
        system = parameters.get("system")
        if system and isinstance(system, str) and not (items and messages[0]["role"] == "system"):
            messages.insert(0, {"role": "system", "content": parameters.pop("system")})
        return Conversation(
            messages, parameters | ({HINTS: {"key": "messages"}} if is_renamed else {})
        )

    def write(self, messages: MessageList, output: Output) -> Json:
        turns = list(split_results(self.prepare(messages, output), results_together=True))
        answers = {
            result.call: result
            for turn in turns
            for result in turn.of_kind("tool_result")
            if result.call is not None and not turn.hints.get("joined")
        }
        written: list[Json] = []
        emitted: set[TurnPart] = set()
        for turn in turns:
            for raw in turn.of_kind("raw"):
                output.lose("a raw block", raw.index)
            if turn.role == "tool":
                written += _write_results(turn, [p for p in turn.parts if p not in emitted])
            else:
                written += _write_speech(turn, answers, emitted)
        # A row with marks of this format is written back in the order in which it was read.
        if not _alternate(written) and not any(turn.is_native for turn in turns):
            reason = "two sharegpt turns in a row are from one side, and trainers skip such rows"
            output.report(reason, "$")
        return {_LIST: written}

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        key = "messages" if get_as(parameters, HINTS, dict).get("key") == "messages" else _LIST
        return {name: item for name, item in parameters.items() if name != HINTS} | {
            key: written[_LIST]
        }

    def unsupported_media(self, media: TurnPart) -> str:
        return "media"

    def unsupported_thinking(self, thinking: TurnPart) -> str | None:
        return None if thinking.hints.get("tags") else "thinking"

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return tools_in(parameters.get("tools"))

    def write_tools(self, tools: list[Tool]) -> Json:
        return {"tools": _serialize([tool.serialize() for tool in tools])}


def _serialize(value: Any) -> str:
    """JSON spaced as the data sets have it, since a model is trained on this text."""
    return json.dumps(value, ensure_ascii=False)


def _role_of(turn: Json) -> str:
    speaker = uncased(get_as(turn, "from", str) or get_as(turn, "role", str), _ROLES)
    return _ROLES.get(speaker) or stored_role(speaker)


def _alternate(lines: list[Json]) -> bool:
    """Whether the model takes turns with the user and the tools."""
    speakers = [line.get("from") or line["role"] for line in lines]
    sides = [it in _MODELS_SPEAKERS or it == "assistant" for it in speakers if it != "system"]
    return all(one != other for one, other in pairwise(sides))


def _count_calls(message: Json) -> int:
    return sum(part["type"] == "tool_call" for part in message["content"])


def _read_turn(node: Node, calls_to_answer: int) -> Json:
    has_chat_keys = not node.has("from") and node.has("role")
    speaker = uncased(raw_role(node) if has_chat_keys else node.required("from", str), _ROLES)
    if not speaker:
        raise mismatch("a speaker", speaker, (*node.path, "from"))
    key = "content" if has_chat_keys else "value"
    if key not in node.value:
        raise mismatch("a string", None, (*node.path, key))
    text, role = node.optional(key, str), _role_of(node.value)
    hints: Json = {"chat_keys": has_chat_keys}
    parts = [] if text is None else [text_part(text)]
    default = _SPEAKERS.get(role, role)
    if role == "tool":
        parts, hints["joined"] = _read_results(text, calls_to_answer)
    elif speaker == _CALL:
        thought, rest = _split_thought(text or "")
        if calls := _read_calls(value := json_in(rest)):
            parts, default, hints["listed"] = thought + calls, _CALL, isinstance(value, list)
    if speaker != default or role in HIDDEN_ROLES:
        hints["speaker"] = speaker
    message: Json = {"role": role, "content": parts}
    if role != "tool" and isinstance(node.value.get("name"), str):
        message["name"] = node.take("name")
    return keep_extra(message, NAME, node.rest(), **hints)


def _split_thought(text: str) -> tuple[list[Json], str]:
    """The thinking that opens the text, if any, and the rest. Its tags keep their white space."""
    if (found := _THOUGHT.match(text)) is None:
        return [], text
    opening, inside, closing = found.groups()
    before, thought, after = (
        inside.partition(inside.strip()) if inside.strip() else (inside, "", "")
    )
    tags = [opening + before, after + closing]
    return [keep_extra(thinking_part(thought), NAME, {}, tags=tags)], text[found.end() :]


def _write_thought(turn: Turn) -> str:
    thought = ""
    for part in turn.parts:
        if part.kind == "thinking":
            thought += part.text.join(map(str, get_as(part.hints, "tags", list)))
    return thought


def _read_calls(value: Any) -> list[Json]:
    """The calls in a turn's JSON. Empty if it is anything else, which then stays text."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, dict) and isinstance(item.get("name"), str) for item in items):
        return []
    calls = []
    for node in map(Node, items):
        arguments = node.take("arguments")
        call = named_call(None, node.required("name", str), arguments)
        calls.append(keep_extra(call, NAME, node.rest(), text_arguments=isinstance(arguments, str)))
    return calls


def _read_results(text: str | None, calls: int) -> tuple[list[Json], str | None]:
    """The results in one observation, which may join several, and how they were joined."""
    if calls > 1 and text:
        if len(texts := text.split(_SEPARATOR)) == calls:
            return [{"type": "tool_result", "content": item} for item in texts], "tags"
        if isinstance(values := json_in(text), list) and len(values) == calls:
            return [{"type": "tool_result", "value": item} for item in values], "array"
    return [{"type": "tool_result", "content": text}], None


def _line(turn: Turn, default_speaker: str, text: str | None) -> Json:
    speaker = get_as(turn.hints, "speaker", str)
    if not speaker or default_speaker == _CALL or _role_of({"from": speaker}) != turn.role:
        speaker = default_speaker
    keys = ("role", "content") if turn.hints.get("chat_keys") else ("from", "value")
    line = dict(zip(keys, (speaker, text), strict=True))
    if "name" in turn.stored and turn.role != "tool":
        line["name"] = turn.stored["name"]
    return turn.with_extra(line)


def _write_speech(
    turn: Turn, answers: dict[TurnPart, TurnPart], emitted: set[TurnPart]
) -> list[Json]:
    """Each call is followed at once by its result, which keeps them paired without ids."""
    text, calls = joined_text(turn), turn.of_kind("tool_call")
    role = "system" if turn.role == "developer" and not turn.is_native else turn.role
    thought = _write_thought(turn)
    if not calls:
        return [_line(turn, _SPEAKERS.get(role, role), thought + text)]
    lines = [_line(turn, _SPEAKERS.get(role, role), text)] if text else []
    if turn.hints.get("listed"):
        listed = _serialize([_write_call(call) for call in calls])
        return [*lines, _line(turn, _CALL, thought + listed)]
    # Unanswered calls go last, or they would take the result of the call after them.
    for call in sorted(calls, key=lambda call: call not in answers):
        lines.append(_line(turn, _CALL, thought + _serialize(_write_call(call))))
        thought = ""
        result = answers.get(call)
        if result is not None and (
            len(calls) > 1 or call.id or result.id or result.stored.get("name")
        ):
            lines.append({"from": "observation", "value": shown_text(result, show_error=True)})
            emitted.add(result)
    return lines


def _write_call(call: TurnPart) -> Json:
    arguments = call.stored.get("arguments", call.stored.get("raw_arguments"))
    if call.hints.get("text_arguments") and not isinstance(arguments, str):
        arguments = _serialize(arguments)
    return call.with_extra({"name": call.stored["name"], "arguments": arguments})


def _write_results(turn: Turn, results: list[TurnPart]) -> list[Json]:
    joined = turn.hints.get("joined")
    if joined == "array" and not any(r.content or r.stored.get("is_error") for r in results):
        texts = [_serialize([result.stored.get("value") for result in results])]
    else:
        texts = [shown_text(result, show_error=True) for result in results]
        texts = [_SEPARATOR.join(texts)] if joined else texts
    return [_line(turn, "observation", text) for text in texts]


FORMAT = ShareGpt()
