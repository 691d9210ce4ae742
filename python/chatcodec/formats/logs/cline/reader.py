"""Cline's messages to stored ones."""

import re
from itertools import pairwise
from typing import Any

from chatcodec.errors import FormatError, Report
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.shared.log import refuse
from chatcodec.formats.logs.shared.parts import read_blocks, read_role, result_part
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra

NAME = "cline"

_ROLES = {role: role for role in ("user", "assistant", "system", "tool")}
_TASK = re.compile(r"<task>\s*+([^\n<]+)")
_RESULT = re.compile(r"\[[^\n]{1,500}\] Result:\s++\S")
_DIRECTORY = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)


def read_task(value: Any, report: Report = refuse) -> Conversation:
    session = Node({"messages": value} if isinstance(value, list) else value)
    path = () if isinstance(value, list) else ("messages",)
    items = session.required("messages", list)
    if items and not any(isinstance(item, dict) and "role" in item for item in items):
        raise FormatError("expected the messages of a Cline task, found none", "$")
    records, name = [], get_as(session.value, "sessionId", str)
    if prompt := session.optional("system_prompt", str):
        system = [{"role": "system", "content": prompt}]
        records.append(Record(("system_prompt",), f"{name} system", None, system))
    for at, item in enumerate(items):
        members = item if isinstance(item, dict) else {}
        if members.get("type") == "reasoning" and "role" not in members:
            continue  # Encrypted reasoning, which forks of Cline keep between the messages.
        time = members.get("ts")
        name = digest(members["id"], time) if time and members.get("id") else digest(name, item)
        records.append(Record((*path, at), name, time).read(item, _read_message, report))
    messages = [message for record in records for message in record.messages]
    for reply, following in pairwise(messages):
        _mark_result(reply, following)
    return conversation_of(NAME, records, _about(records) | session.rest(), report)


def _read_message(node: Node) -> list[Json]:
    role, about = read_role(node, "role", _ROLES), get_as(node.value, "modelInfo", dict)
    model = get_as(about, "modelId", str) or get_as(about, "id", str)
    provider = get_as(about, "providerId", str) or get_as(about, "provider", str)
    signer = "anthropic" if not model or "claude" in model.lower() else None
    message: Json = {"role": role, "content": read_blocks(node, NAME, signer)}
    if role == "assistant":
        message |= {"model": model or None, "usage": _read_usage(node.child("metrics"))}
    if get_as(node.value, "metadata", dict).get("displayOnly"):
        message["role"] = "ui"
    node.drop("id", "ts", "modelInfo")
    return [keep_extra(message, NAME, node.rest() | without_blanks({"provider": provider}))]


def _mark_result(reply: Json, following: Json) -> None:
    """Version 3 answers some native calls as it does those in XML: with a user's text."""
    if reply["role"] != "assistant" or following["role"] != "user":
        return
    parts = following["content"]
    calls = [part for part in reply["content"] if part["type"] == "tool_call"]
    is_text = parts and _RESULT.match(get_as(parts[0], "text", str))
    if is_text and len(calls) == 1 and all(part["type"] != "tool_result" for part in parts):
        parts[0] = result_part(calls[0]["id"], None, [parts[0]], False)


def _read_usage(metrics: Node) -> Json | None:
    cost = metrics.take("cost")
    if not metrics.has("tokens"):
        keys = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
        return Counts(*map(metrics.count, keys)).stored(cost)
    # Version 3 adds up what was read from the cache and what was written to it.
    tokens = metrics.child("tokens")
    given, made, cached = map(tokens.count, ("prompt", "completion", "cached"))
    return request_counts(given, made, cached, 0).stored(cost)


def request_counts(given: int, made: int, read: int, written: int) -> Counts:
    """Version 3 passes on its provider's input, which may or may not include the cache.

    Only providers that leave it out count writes, or can have cached more than the input.
    """
    is_apart = bool(written) or read > given
    return Counts(given + (read + written if is_apart else 0), made, read, written)


def _about(records: list[Record]) -> Json:
    """Version 3 has the task and the working directory only in its first prompt."""
    parts = [part for it in records[:1] for message in it.messages for part in message["content"]]
    text = "\n".join(get_as(part, "text", str) for part in parts if isinstance(part, dict))
    title, directory = _TASK.match(text), _DIRECTORY.search(text)
    return without_blanks({"title": title and title[1].strip(), "cwd": directory and directory[1]})
