"""Ollama's requests and replies to stored dicts."""

from typing import Any

from chatcodec.declarations import condition
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.providers.shared.replies import as_reply
from chatcodec.formats.shared.media import standard_base64
from chatcodec.formats.shared.nodes import Node, message_nodes, mismatch
from chatcodec.formats.shared.stored_dicts import (
    call_part,
    id_of,
    keep_extra,
    malformed_call,
    role_of,
    text_part,
    thinking_part,
)
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.formats.streaming import provider_error

NAME = "ollama"
is_reply = condition(NAME, "@reply").holds


def read_conversation(value: Any) -> Conversation:
    if isinstance(value, dict) and value.keys() == {"error"}:
        raise provider_error(NAME, value["error"])
    listed, parameters = message_nodes(value, "messages")
    messages = [read_reply(n) if is_reply(n.value) else _read_message(n) for n in listed]
    return Conversation(messages, parameters, is_reply=isinstance(value, dict) and is_reply(value))


def read_reply(reply: Node) -> Json:
    body = Node(reply.required("message", dict) | {"role": "assistant"}, (*reply.path, "message"))
    has_usage = reply.has("prompt_eval_count") or reply.has("eval_count")
    counts = {
        "input_tokens": reply.count("prompt_eval_count"),
        "output_tokens": reply.count("eval_count"),
    }
    message = _read_message(body, is_reply=True)
    return as_reply(
        message,
        NAME,
        {"logprobs": reply.take("logprobs")},
        id=id_at(reply.take("created_at")),
        model=reply.optional("model", str),
        stop_reason=reply.optional("done_reason", str),
        usage=counts if has_usage else None,
    )


def _read_message(node: Node, is_reply: bool = False) -> Json:
    role, text = role_of(node), node.optional("content", str)
    message, images = {"id": id_of(node), "role": role}, _read_images(node, role)
    if role == "tool":
        content = [] if text is None or (images and not text) else [text_part(text)]
        return message | {"content": [_read_result(node, content + images)]}
    thinking, listed = node.optional("thinking", str), node.take("tool_calls") or []
    calls = [read_call(call, is_reply) for call in (listed if type(listed) is list else [listed])]
    parts = [thinking_part(thinking)] if thinking else []
    if text or (text == "" and not (parts or images or calls)):
        parts.append(text_part(text))
    return keep_extra(message | {"content": parts + images + calls}, NAME, node.rest())


def _read_images(node: Node, role: str) -> list[Json]:
    images = []
    for index, image in enumerate(node.optional("images", list) or ()):
        data = standard_base64(image) if isinstance(image, str) else None
        if data is None:
            raise mismatch("base64", image, (*node.path, "images", index))
        images.append(keep_extra({"type": "image", "data": data}, NAME, {}, mark=role != "user"))
    return images


def _read_result(node: Node, content: list[Json]) -> Json:
    # Chat templates, and Ollama's early examples, name the tool as OpenAI does.
    is_plain = not node.has("tool_name") and type(node.value.get("name")) is str
    name = node.optional("name" if is_plain else "tool_name", str) or None
    call_id = node.identifier("tool_call_id")
    result = {"type": "tool_result", "id": call_id, "name": name, "content": content}
    return keep_extra(
        result, NAME, node.rest(), unnamed=bool(call_id and not name), plain_name=is_plain
    )


def read_call(value: Any, is_reply: bool) -> Json:
    if not isinstance(value, dict):
        return malformed_call(value)
    if not isinstance(value.get("function"), dict):
        return call_part(value.get("id"), None, None, value)
    node = Node(value)
    function = node.child("function")
    call = call_part(node.take("id"), function.take("name"), function.take("arguments"), value)
    node.drop("type")
    if is_reply:
        function.drop("index")
    return keep_extra(call, NAME, node.rest(), mark=bool(call["id"]) and not is_reply)
