"""Parts and messages that several logs spell alike."""

import re
from collections.abc import Iterable
from typing import Any

from chatcodec.errors import FormatError, Path, format_path
from chatcodec.formats.frameworks.shared.stored_dicts import (
    named_call,
    with_redaction,
    with_signature,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.records import digest
from chatcodec.formats.shared.media import kind_of, source_of_url, take_base64, text_as_base64
from chatcodec.formats.shared.nodes import Node, get_as, mismatch
from chatcodec.formats.shared.stored_dicts import (
    json_text,
    parts_in,
    raw_part,
    text_part,
    thinking_part,
)
from chatcodec.formats.table import format_named


def read_role(node: Node, key: str, roles: dict[str, str]) -> str:
    """The stored role for the word under `key`, which must be one of `roles`."""
    if (word := node.required(key, str)) not in roles:
        raise node.error(f"expected {' or '.join(roles)}, found another word", key)
    return roles[word]


def result_part(call_id: str | None, name: str | None, content: list[Json], failed: bool) -> Json:
    return {
        "type": "tool_result",
        "id": call_id,
        "name": name or None,
        "content": content,
        "is_error": failed,
    }


def as_text(value: Any) -> list[Json]:
    """What a tool returned, as the model read it."""
    if value is None:
        return []
    return [text_part(value if isinstance(value, str) else json_text(value))]


def media_at(url: str, mime_type: str | None, filename: str | None = None) -> Json:
    source = {"mime_type": mime_type or None} | source_of_url(url)
    kind = kind_of(source["mime_type"])
    return {"type": kind} | source | ({"filename": filename or None} if kind == "document" else {})


def text_document(text: str, filename: str | None) -> Json:
    source = {"data": text_as_base64(text), "mime_type": "text/plain"}
    return {"type": "document", "filename": filename or None} | source


def named_upload(format: str, name: str) -> Json:
    """A file of which an export has only the name. As a raw block, every writer reports it."""
    return raw_part(format, {"type": "file", "name": name})


def providers_parts(provider: str, key: str, given: Any, path: Path) -> list[Json]:
    """Parts in a provider's own spelling, which has them under `key` of a message."""
    try:
        [message] = format_named(provider).read([{"role": "user", key: given}]).messages
    except FormatError as error:
        error.path = format_path(path) + re.sub(rf"^\$(\[0\])?(\.{key})?", "", error.path or "")
        raise
    return list(message["content"])


def read_blocks(message: Node, format: str, signer: str | None) -> list[Json]:
    """A message's `content`, of blocks like Anthropic's. `signer` made its signatures.

    Agents add keys of their own to the blocks, which Anthropic would refuse, so none is kept.
    """
    if "content" not in message.value:
        raise mismatch("a string or an array", None, (*message.path, "content"))
    return parts_in(message, lambda block: read_block(block, format, signer))


def read_block(block: Node, format: str, signer: str | None) -> Json:
    kind, members = block.required("type", str), block.value
    if kind == "text":
        return text_part(block.required("text", str))
    if kind in ("thinking", "reasoning"):
        thought = thinking_part(block.optional("thinking", str) or block.optional("text", str))
        is_signers = members.get("signatureProvider") in (None, signer)
        return with_signature(thought, signer if is_signers else None, members.get("signature"))
    if kind == "redacted_thinking":
        return with_redaction(thinking_part(""), signer, members.get("data"))
    if kind == "tool_use":
        return named_call(block.identifier("id"), block.required("name", str), block.take("input"))
    if kind == "tool_result":
        call_id, name = block.identifier("tool_use_id"), get_as(members, "name", str)
        return result_part(call_id, name, _returned(block, format), members.get("is_error") is True)
    if kind == "image" and block.has("data"):
        mime_type = get_as(members, "mediaType", str) or get_as(members, "mimeType", str) or None
        return {"type": "image", "data": take_base64(block, "data"), "mime_type": mime_type}
    if kind in ("image", "document") and block.has("source"):
        bare = {"type": kind, "source": members["source"]}
        try:
            return providers_parts("anthropic", "content", [bare], ())[0]
        except FormatError as error:
            raise block.error(error.reason, "source") from None
    if kind == "file" and isinstance(members.get("content"), str):
        return text_document(members["content"], get_as(members, "path", str))
    return raw_part(format, members)


def _returned(result: Node, format: str) -> list[Json]:
    """A tool may return any JSON, of which only text and media are blocks."""
    content = result.take("content")
    if not isinstance(content, list):
        return as_text(content)
    parts = []
    for at, item in enumerate(content):
        kind = item.get("type") if isinstance(item, dict) else None
        is_media = kind in ("image", "document") and not item.keys().isdisjoint(("source", "data"))
        if is_media or (kind == "text" and "text" in item):
            parts.append(read_block(Node(item, (*result.path, "content", at)), format, None))
        else:
            parts += as_text(item)
    return parts


def label_calls(parts: list[Json], seed: str) -> list[Json]:
    """Give an id to each call that has none, and to a result that has none that of its call."""
    waiting: list[Json] = []
    for at, part in enumerate(parts):
        if part["type"] == "tool_call":
            part["id"] = part["id"] or f"call_{digest(seed, at)}"
            waiting.append(part)
        elif part["type"] == "tool_result":
            key = "id" if part["id"] else "name"
            fitting = (it for it in waiting if part[key] in (None, it[key]))
            if (call := next(fitting, None)) is not None:
                waiting.remove(call)
                part["id"] = call["id"]
    return parts


def in_turns(parts: Iterable[Json], **fields: Any) -> list[Json]:
    """Replies and tool messages for a run of parts that has its results among them."""
    messages: list[Json] = []
    for part in parts:
        if part["type"] == "tool_result":
            messages.append({"role": "tool", "content": [part]})
        elif messages and messages[-1]["role"] == "assistant":
            messages[-1]["content"].append(part)
        else:
            messages.append({"role": "assistant", "content": [part]} | fields)
    return messages


def last_reply(messages: list[Json], **fields: Any) -> Json:
    """The last of the assistant's messages, which is added with `fields` if there is none."""
    if not any(message["role"] == "assistant" for message in messages):
        messages.append({"role": "assistant", "content": []} | fields)
    return next(message for message in reversed(messages) if message["role"] == "assistant")
