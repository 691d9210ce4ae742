"""One entry of a session to a stored message. What has no neutral field goes in `extensions`."""

from chatcodec.formats.frameworks.shared.stored_dicts import (
    for_provider,
    named_call,
    with_redaction,
    with_signature,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.columns import unknown_type
from chatcodec.formats.providers.shared.replies import with_cost
from chatcodec.formats.shared.media import take_base64
from chatcodec.formats.shared.nodes import Node, get_as, json_in
from chatcodec.formats.shared.stored_dicts import (
    keep_extra,
    parts_in,
    raw_part,
    text_part,
    thinking_part,
)

NAME = "pi"

_RESPONSES = "openai-responses"
# By a word in the name of the `api` that a reply came through, the format that its signatures suit.
_APIS = {
    "anthropic": "anthropic",
    "bedrock": "bedrock",
    "google": "gemini",
    "responses": _RESPONSES,
}
# What the program or an extension told the model, by the entry's type or the message's role.
_SUMMARIES = ("compaction", "compactionSummary", "branch_summary", "branchSummary")
_INJECTED = ("custom_message", "custom", "hookMessage")


def read_entry(entry: Node) -> Json | None:
    """`None` for bookkeeping, whether it is of a known type or not."""
    kind = get_as(entry.value, "type", str)
    if kind == "message":
        node = entry.child("message", required=True)
        kind = node.required("role", str)
    elif kind in ("compaction", "branch_summary", "custom_message"):
        node = entry
        node.drop("type", "id", "parentId")
    elif "role" in get_as(entry.value, "message", dict):
        raise unknown_type(entry.path)
    else:
        return None
    node.drop("timestamp")
    message = _read_message(node, kind)
    source = {} if kind in ("user", "assistant", "toolResult") else {"type": kind}
    return keep_extra(message, NAME, source | node.rest())


def _read_message(node: Node, kind: str) -> Json:
    if kind == "assistant":
        return _read_reply(node)
    if kind == "toolResult":
        result = {
            "type": "tool_result",
            "id": _split_id(node.identifier("toolCallId"))[0],
            "name": node.optional("toolName", str),
            "content": parts_in(node, _read_block),
            "is_error": node.optional("isError", bool),
        }
        return {"role": "tool", "content": [result]}
    if kind == "bashExecution":
        return _read_command(node)
    if kind in _SUMMARIES:
        summary = node.required("summary", str)
        return {"role": "user", "content": summary, "compaction": kind.startswith("compaction")}
    if kind != "user" and kind not in _INJECTED and not node.has("content"):
        raise node.error("expected a message with content, found one of an unknown role", "role")
    role = "user" if kind in _INJECTED else kind
    return {"role": role, "content": parts_in(node, _read_block)}


def _read_command(node: Node) -> Json:
    """A shell command that the user ran. A display role keeps it from a model that never saw it."""
    lines = [f"$ {node.required('command', str)}", node.optional("output", str)]
    if node.value.get("cancelled"):
        lines.append("(cancelled)")
    elif code := get_as(node.value, "exitCode", int):
        lines.append(f"(exit code {code})")
    role = "ui" if node.value.get("excludeFromContext") else "user"
    return {"role": role, "content": "\n".join(filter(None, lines))}


def _read_reply(node: Node) -> Json:
    api = get_as(node.value, "api", str)
    provider = next((format for word, format in _APIS.items() if word in api), None)
    return {
        "role": "assistant",
        "content": parts_in(node, lambda block: _read_reply_block(block, provider)),
        "model": node.optional("model", str),
        "stop_reason": node.optional("stopReason", str),
        "usage": _read_usage(node.child("usage"), provider),
    }


def _read_usage(usage: Node, provider: str | None) -> Json | None:
    given, made, total = usage.count("input"), usage.count("output"), usage.count("totalTokens")
    read, written = usage.count("cacheRead"), usage.count("cacheWrite")
    # Some versions count Google's cached tokens in `input` too, which the total then shows.
    is_inside = provider == "gemini" and read <= given and total != given + made + read + written
    counts = {
        "input_tokens": given if is_inside else given + read + written,
        "output_tokens": made,
        "cache_read_tokens": read,
        "cache_write_tokens": written,
    }
    # pi writes zeros for a reply that failed, and for the cost of a model that it has no price for.
    cost = get_as(usage.value, "cost", dict).get("total") or None
    usage.drop("cost")
    return with_cost(counts, Node({"cost": cost})) if any(counts.values()) else None


def _read_block(block: Node) -> Json:
    kind = block.optional("type", str)
    if kind == "text":
        return keep_extra(text_part(block.required("text", str)), NAME, block.rest())
    if kind == "image" and block.has("data"):
        source = {"data": take_base64(block, "data"), "mime_type": block.optional("mimeType", str)}
        return keep_extra({"type": "image"} | source, NAME, block.rest())
    return raw_part(NAME, block.value)


def _read_reply_block(block: Node, provider: str | None) -> Json:
    kind = block.value.get("type")
    if kind == "thinking":
        return _read_thinking(block, provider)
    if kind != "toolCall":
        signature = block.take("textSignature") if provider == "gemini" else None
        return with_signature(_read_block(block), provider, signature)
    block.drop("type")
    call_id, item_id = _split_id(block.identifier("id"))
    signature = block.take("thoughtSignature") if provider == "gemini" else None
    call = named_call(call_id, block.optional("name", str) or "", block.take("arguments"))
    call = with_signature(keep_extra(call, NAME, block.rest()), provider, signature)
    return (
        for_provider(call, _RESPONSES, {"id": item_id})
        if item_id and provider == _RESPONSES
        else call
    )


def _read_thinking(block: Node, provider: str | None) -> Json:
    """For a chat server, the signature is only the name of the field that the thinking came in."""
    block.drop("type")
    text, signature = block.optional("thinking", str), block.optional("thinkingSignature", str)
    if provider == "anthropic" and block.take("redacted"):
        return with_redaction(thinking_part(""), provider, signature)
    part = keep_extra(thinking_part(text), NAME, block.rest())
    if provider == _RESPONSES and isinstance(item := json_in(signature or ""), dict):
        members = {key: item[key] for key in ("id", "encrypted_content") if get_as(item, key, str)}
        return for_provider(part, provider, members) if members else part
    return with_signature(part, provider, signature)


def _split_id(given: str | None) -> tuple[str | None, str]:
    """A call that came through the Responses API has the id `call_id|item_id`."""
    call_id, _, item_id = (given or "").partition("|")
    return call_id or given, item_id
