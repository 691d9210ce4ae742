"""An exported session to its messages. A `tool` part holds both a call and its result."""

from typing import Any

from chatcodec.errors import Report
from chatcodec.formats.frameworks.shared.stored_dicts import named_call
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.opencode.parts import NAME, PROSE, read_prose, read_usage, signed
from chatcodec.formats.logs.opencode.version_2 import read_entry
from chatcodec.formats.logs.shared.log import refuse, sole_conversation
from chatcodec.formats.logs.shared.parts import (
    as_text,
    in_turns,
    last_reply,
    media_at,
    read_role,
    result_part,
)
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, raw_part

_ROLES = {role: role for role in ("user", "assistant", "system")}
# OpenCode sends such a file's content as a text part of its own.
_INLINED = ("text/plain", "application/x-directory")


def read_session(value: Any, report: Report = refuse) -> Conversation:
    session = sole_conversation(value)
    about = session.required("info", dict)
    revert = get_as(about, "revert", dict)
    records: list[Record] = []
    is_undone = False
    for at, item in enumerate(session.required("messages", list)):
        members = item if isinstance(item, dict) else {}
        is_version_2 = "type" in members and "info" not in members
        info = members if is_version_2 else get_as(members, "info", dict)
        name = get_as(info, "id", str) or digest(about.get("id"), at)
        time = get_as(info, "time", dict).get("created")
        is_named = name == revert.get("messageID")
        # With a `partID`, the start of the named message stays.
        is_current = not is_undone and not (is_named and not revert.get("partID"))
        is_undone |= is_named
        record = Record((*session.path, "messages", at), name, time, [], is_current)
        record.parent = records[-1] if records else None
        records.append(record.read(item, read_entry if is_version_2 else _read_message, report))
    return conversation_of(NAME, records, without_blanks(about), report)


def _read_message(node: Node) -> list[Json]:
    info = node.child("info", required=True)
    role = read_role(info, "role", _ROLES)
    info.drop("id", "sessionID", "parentID", "time", "path", "tools")
    if role == "assistant":
        return _read_reply(info, list(node.items("parts")))
    info.drop("summary", "model")
    parts = [part for given in node.items("parts") for part in _read_part(given)]
    return [keep_extra({"role": role, "content": parts}, NAME, info.rest())] if parts else []


def _read_reply(info: Node, given: list[Node]) -> list[Json]:
    """Older versions keep several steps in one message, each with the results of its calls."""
    parts: list[Json] = []
    results: list[Json] = []
    for node in given:
        if node.value.get("type") == "step-start":
            parts, results = parts + results, []
        for part in _read_part(node):
            (results if part["type"] == "tool_result" else parts).append(part)
    model = info.optional("modelID", str)
    messages = in_turns(parts + results, model=model)
    reply = last_reply(messages, model=model)
    failure = get_as(info.value, "error", dict)
    ending = "aborted" if failure.get("name") == "MessageAbortedError" else "error"
    finish = info.optional("finish", str)
    reply["stop_reason"] = ending if failure else finish
    reply["usage"] = read_usage(info.child("tokens"), info.take("cost"))
    reply["compaction"] = info.take("summary") is True and not failure
    # A failed request's record has the response's headers too.
    extra = {"error": get_as(failure, "data", dict).get("message") or failure.get("name")}
    keep_extra(reply, NAME, without_blanks(info.rest() | extra))
    return messages


def _read_part(node: Node) -> list[Json]:
    """Nothing for bookkeeping, such as snapshots and patches."""
    kind = node.required("type", str)
    if node.value.get("ignored"):
        return []
    if kind in PROSE:
        return read_prose(node, kind)
    if kind == "file":
        return _read_file(node)
    if kind == "subtask":
        return as_text(node.optional("prompt", str))
    if kind != "tool":
        return [raw_part(NAME, node.value)] if node.has("text") or node.has("callID") else []
    state = node.child("state")
    call = named_call(node.identifier("callID"), node.required("tool", str), state.take("input"))
    status = state.optional("status", str)
    if status not in ("completed", "error"):
        return [signed(call, node)]
    content = as_text(state.take("error" if status == "error" else "output"))
    content += [part for file in state.items("attachments") for part in _read_file(file)]
    return [signed(call, node), result_part(call["id"], call["name"], content, status == "error")]


def _read_file(node: Node) -> list[Json]:
    url, mime_type = node.required("url", str), node.optional("mime", str)
    if mime_type in _INLINED:
        return []
    return [media_at(url, mime_type, node.optional("filename", str))]
