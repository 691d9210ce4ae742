"""Reads UI messages as stored dicts. Each gives several, and the first keeps its id and keys."""

from dataclasses import dataclass, field
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.stored_dicts import stored_role
from chatcodec.formats.frameworks.vercel_ai.ids import later_id
from chatcodec.formats.frameworks.vercel_ai.parts import NAME, read_file, read_words
from chatcodec.formats.frameworks.vercel_ai.tools import is_tool, read_tool
from chatcodec.formats.frameworks.vercel_ai.version_4 import ATTACHED, all_parts
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as, mismatch
from chatcodec.formats.shared.stored_dicts import id_of, keep_extra, objects_in, raw_part, uncased

STEP_START = "step-start"

_SOURCES = ("source", "source-url", "source-document")
_WORDS = ("text", "reasoning")


@dataclass
class _Step:
    """One reply of the model, and the results that answer it."""

    has_start: bool = True
    number: object = None  # Version 4 numbers its calls' steps.
    parts: list[Json] = field(default_factory=list)
    results: list[Json] = field(default_factory=list)
    # Display-only parts, each with the number of model parts before it.
    shown: list[tuple[int, Json]] = field(default_factory=list)


def read_messages(items: list[tuple[Any, Path]]) -> list[Json]:
    messages: list[Json] = []
    waiting: dict[str | None, Json] = {}
    start = 0  # Of the messages that the last UI message gave.
    for item, path in items:
        read = _read_message(Node(item, path, "a message"))
        if read[0]["role"] != "assistant":
            waiting.clear()
        elif waiting and _only_answers(item, read, waiting):
            del read[0]
        elif _goes_on_from(messages[start:], read):
            if kept := messages[start].get("metadata"):
                read[0]["metadata"] = kept | read[0].get("metadata", {})
            del messages[start:]
        if read[0]["role"] != "tool":
            start = len(messages)
        for part in (part for message in read for part in message["content"]):
            if part["type"] == "tool_call":
                waiting[part["id"]] = part
            elif part["type"] == "tool_result":
                waiting.pop(part["id"], None)
        messages += read
    return messages


def _goes_on_from(earlier: list[Json], later: list[Json]) -> bool:
    """Whether a reply starts with all of the one before it, calls included.

    The SDK saves a reply again, under a new id, when it goes on after a call.
    """
    if not earlier or earlier[0]["role"] != "assistant":
        return False
    before, after = (
        [{k: v for k, v in part.items() if k != "extensions"} for m in it for part in m["content"]]
        for it in (earlier, later)
    )
    has_call = any(part["type"] == "tool_call" and part["id"] for part in before)
    return has_call and after[: len(before)] == before


def _only_answers(item: Json, read: list[Json], waiting: dict[str | None, Json]) -> bool:
    """Whether a message only repeats waiting calls to add their results, as `append` writes."""
    first, *results = read
    parts = first["content"]
    is_bare = item.keys() == {"id", "role", "parts"} and "extensions" not in first
    are_repeated = all(waiting.get(part.get("id")) == part for part in parts)
    return is_bare and are_repeated and len(parts) == len(results) > 0


def _read_message(node: Node) -> list[Json]:
    role = uncased(node.required("role", str))
    if not role:
        raise mismatch("a role", role, (*node.path, "role"))
    is_reply = stored_role(role) == "assistant"
    listed, hints = all_parts(node)
    words = [
        part for part in objects_in([part for part, _ in listed]) if part.get("type") in _WORDS
    ]
    hints["done"] = bool(words) and all(part.get("state") == "done" for part in words)
    first, *later = _read_steps(listed, is_reply, hints["done"])

    message_id = id_of(node) or current_backend.uuid7()
    if get_as(node.value, "id", str):
        node.drop("id")
    else:
        hints["no_id"] = True
    message: Json = {"id": message_id, "role": "assistant" if is_reply else role}
    if isinstance(node.value.get("metadata"), dict):
        message["metadata"] = node.take("metadata")
    hints |= {"role": role not in ("system", "user", "assistant") and role, "empty": not listed}
    messages = _messages_of(first, message, node.rest(), hints)
    for step in later:
        message = {"id": None, "role": "assistant"}
        messages += _messages_of(step, message, {}, {"no_start": not step.has_start})
    for number, message in enumerate(messages[1:], 1):
        message["id"] = later_id(message_id, node.value.get("createdAt"), number)
    return messages


def _messages_of(step: _Step, message: Json, rest: Json, hints: Json) -> list[Json]:
    sources = [part for _, part in step.shown if part["type"] in _SOURCES]
    message |= {"content": step.parts, "annotations": sources}
    is_unlabelled = any(part["type"] == "tool_call" and not part["id"] for part in step.parts)
    shown = [list(pair) for pair in step.shown]
    return [
        keep_extra(message, NAME, rest, **hints, shown=shown, unlabelled=is_unlabelled),
        *({"id": None, "role": "tool", "content": [result]} for result in step.results),
    ]


def _read_steps(listed: list[tuple[Any, Path]], is_reply: bool, is_done: bool) -> list[_Step]:
    """Split parts into steps. Without markers, text after a result starts a new step."""
    is_marked = any(isinstance(part, dict) and part.get("type") == STEP_START for part, _ in listed)
    is_old = any(isinstance(part, dict) and "toolInvocation" in part for part, _ in listed)
    steps = [_Step()]
    item_ids: set[str] = set()
    pending: list[Json] = []  # Display-only parts whose step is not yet known.
    for value, path in listed:
        node = Node(value, path, "a part")
        kind = "file" if value.get(ATTACHED) else node.required("type", str)
        if kind == STEP_START or kind in _SOURCES or kind.startswith("data-"):
            pending.append(value)
            continue
        if is_done and kind in _WORDS:
            node.drop("state")
        part, result = _read_part(node, kind, is_reply, item_ids)
        step, number = steps[-1], get_as(value, "toolInvocation", dict).get("step")
        start = next((at for at, shown in enumerate(pending) if shown["type"] == STEP_START), None)
        is_next = part["type"] in ("text", "thinking") or number not in (None, step.number)
        if is_reply and step.parts and start is not None:
            step.shown += [(len(step.parts), shown) for shown in pending[:start]]
            is_plain = len(pending[start]) == 1
            pending = pending[start + is_plain :]
            steps.append(step := _Step(has_start=is_plain))
        elif step.results and is_next and (is_old or not is_marked):
            steps.append(step := _Step(has_start=False))
        step.shown += [(len(step.parts), shown) for shown in pending]
        pending = []
        step.number = step.number if number is None else number
        step.parts.append(part)
        step.results += [result] if result else []
    steps[-1].shown += [(len(steps[-1].parts), shown) for shown in pending]
    return steps


def _read_part(
    node: Node, kind: str, is_reply: bool, item_ids: set[str]
) -> tuple[Json, Json | None]:
    if kind == "text" or (kind == "reasoning" and is_reply):
        return read_words(node, kind, item_ids), None
    if kind == "file":
        return read_file(node, item_ids), None
    exchange = read_tool(node, kind, item_ids) if is_reply and is_tool(kind) else None
    return exchange or (raw_part(NAME, node.value), None)
