"""An entry of an export from OpenCode 2, which has a `type` and holds its own content."""

from chatcodec.formats.frameworks.shared.stored_dicts import named_call
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.opencode.parts import NAME, PROSE, read_prose, read_usage, signed
from chatcodec.formats.logs.shared.columns import unknown_type
from chatcodec.formats.logs.shared.parts import as_text, in_turns, media_at, result_part
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, raw_part, text_part

_ROLES = {"user": "user", "synthetic": "user", "skill": "user", "system": "system"}


def read_entry(node: Node) -> list[Json]:
    """Nothing for bookkeeping, such as a change of model."""
    kind = node.required("type", str)
    if kind == "assistant":
        return _read_reply(node)
    if kind in _ROLES:
        parts = as_text(node.required("text", str) or None)
        parts += map(_read_file, node.items("files"))
        return [{"role": _ROLES[kind], "content": parts}] if parts else []
    if kind == "shell":
        output = node.take("output")
        output = get_as(output, "output", str) if isinstance(output, dict) else output
        lines = f"$ {node.required('command', str)}", output if isinstance(output, str) else ""
        return [{"role": "user", "content": "\n".join(filter(None, lines))}]
    if kind == "compaction" and node.value.get("status") in (None, "completed"):
        texts = filter(None, (node.optional("summary", str), node.optional("recent", str)))
        parts = list(map(text_part, texts))
        return [{"role": "user", "content": parts, "compaction": True}] if parts else []
    if node.has("text") or node.has("content"):
        raise unknown_type(node.path)
    return []


def _read_reply(node: Node) -> list[Json]:
    parts = [part for item in node.items("content") for part in _read_part(item)]
    failure = get_as(node.value, "error", dict)
    reply = {
        "role": "assistant",
        "content": [part for part in parts if part["type"] != "tool_result"],
        "model": node.child("model").optional("id", str),
        "stop_reason": "error" if failure else node.optional("finish", str),
        "usage": read_usage(node.child("tokens"), node.take("cost")),
    }
    keep_extra(reply, NAME, without_blanks({"error": failure.get("message")}))
    return [reply, *in_turns(part for part in parts if part["type"] == "tool_result")]


def _read_part(node: Node) -> list[Json]:
    kind = node.required("type", str)
    if kind in PROSE:
        return read_prose(node, kind)
    if kind == "file":
        return [_read_file(node)]
    if kind != "tool":
        return [raw_part(NAME, node.value)]
    state = node.child("state")
    call = named_call(node.identifier("id"), node.required("name", str), state.take("input"))
    status = state.optional("status", str)
    if status not in ("completed", "error"):
        return [signed(call, node)]
    content = as_text(state.child("error").take("message"))
    content += [part for item in state.items("content") for part in _read_part(item)]
    return [signed(call, node), result_part(call["id"], call["name"], content, status == "error")]


def _read_file(node: Node) -> Json:
    mime_type, data = node.optional("mime", str), node.optional("data", str)
    url = node.required("uri", str) if data is None else f"data:{mime_type or ''};base64,{data}"
    return media_at(url, mime_type, node.optional("name", str))
