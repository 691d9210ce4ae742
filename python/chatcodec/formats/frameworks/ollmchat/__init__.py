"""The history files of OLLMchat, a desktop application. They hold its display roles too."""

from typing import Any

from chatcodec.declarations import condition
from chatcodec.formats.frameworks.shared.framework import Framework
from chatcodec.formats.frameworks.shared.ids import given_time, placeholder_id
from chatcodec.formats.frameworks.shared.stored_dicts import is_unlabelled, named_call, stored_role
from chatcodec.formats.frameworks.shared.turns import (
    joined_text,
    joined_thinking,
    label_calls,
    shown_text,
    source_role,
    split_results,
    with_media_after_results,
)
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.media import mime_type_of, standard_base64
from chatcodec.formats.shared.nodes import Node, get_as, message_nodes, mismatch, without_blanks
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import calls_in, keep_extra, text_part, uncased
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.formats.shared.turns import Turn, TurnPart
from chatcodec.history import MessageList
from chatcodec.message.roles import HIDDEN_ROLES, TRANSIENT_ROLES

NAME = "ollmchat"

_has_own_key = condition(NAME, "@own_key").holds
_is_stamped = condition(NAME, "@stamped").holds
# The format has no error flag: this prefix is the signal.
_ERROR = "ERROR: "
_NO_ROLE = "unknown"


class OllmChat(Framework):
    name = NAME

    def read(self, value: Any) -> Conversation:
        items, parameters = message_nodes(value, "messages")
        if isinstance(value, dict) and "messages" not in value and _has_own_key(value):
            return Conversation([], dict(value))
        return Conversation([_read_message(node) for node in items], parameters)

    def write(self, messages: MessageList, output: Output) -> Json:
        turns = self.prepare(messages, output)
        turns = [turn for turn in turns if turn.is_native or turn.role not in TRANSIENT_ROLES]
        label_calls(turns)
        split = with_media_after_results(list(split_results(turns)))
        written = [_write_message(turn, output) for turn in split]
        if _has_own_key(get_as(messages.metadata, NAME, dict)):
            return {"messages": written}
        return {"total-messages": len(written), "messages": written, "queued-messages": []}

    def unsupported_media(self, media: TurnPart) -> str | None:
        stored = media.stored
        fits = media.kind == "image" and (
            "path" in stored or (media.is_native and "data" in stored)
        )
        return None if fits else "media that is not an image given by path"


def _either_key(node: Node, key: str) -> str:
    return key if node.has(key) else key.replace("-", "_")


def _read_message(node: Node) -> Json:
    if not node.value.keys() & {"role", "content"}:
        raise mismatch("a role", None, (*node.path, "role"))
    role = uncased(node.optional("role", str) or "", HIDDEN_ROLES)
    text, name = node.optional("content", str) or "", node.optional("name", str) or None
    calls = calls_in(node, _either_key(node, "tool-calls"), _read_call)
    images = _read_images(node)
    thinking = node.optional("thinking", str) or None
    parts = [text_part(text)] if text or not (calls or images or thinking) else []
    if stored_role(role) == "tool":
        result = {
            "type": "tool_result",
            "id": node.identifier(_either_key(node, "tool-call-id")),
            "name": name,
            "content": text,
            "is_error": text.startswith(_ERROR),
        }
        parts, name = [result], None
    message_id = id_at(node.value.get("timestamp"))
    if message_id and _is_stamped(node.value):
        node.drop("timestamp")
    message = {
        "id": message_id or placeholder_id(),
        "role": role or _NO_ROLE,
        "content": parts + images + calls,
        "reasoning_content": thinking,
        "name": name,
    }
    return keep_extra(
        message,
        NAME,
        node.rest(),
        mark=role in TRANSIENT_ROLES,
        role=role if stored_role(role) != role else None,
        no_role=not role,
        unlabelled=is_unlabelled(parts + calls),
    )


def _read_images(node: Node) -> list[Json]:
    """Paths in a history file, and base64 in a request."""
    images = []
    for index, image in enumerate(node.optional("images", list) or ()):
        if not isinstance(image, str):
            raise mismatch("a string", image, (*node.path, "images", index))
        data = standard_base64(image)
        if data and (mime_type := mime_type_of({"data": data})):
            part = {"type": "image", "data": data, "mime_type": mime_type}
            images.append(keep_extra(part, NAME, {}, mark=True))
        else:
            images.append({"type": "image", "path": image})
    return images


def _read_call(node: Node) -> Json:
    function = node.child("function", required=True)
    name, arguments = function.optional("name", str) or "", function.take("arguments")
    if node.value.get("type") == "function":
        node.drop("type")
    return keep_extra(named_call(node.identifier("id"), name, arguments), NAME, node.rest())


def _write_message(turn: Turn, output: Output) -> Json:
    is_nameless = turn.hints.get("no_role") and turn.role == _NO_ROLE
    message = {"role": "" if is_nameless else source_role(turn), "content": joined_text(turn)}
    images = [part.stored for part in turn.of_kind("image")]
    optional = {
        "thinking": joined_thinking(turn),
        "images": [image.get("path", image.get("data")) for image in images],
        "tool-calls": [_write_call(call) for call in turn.of_kind("tool_call")],
        "tool-call-id": None,
        "name": turn.stored.get("name"),
    }
    for result in turn.of_kind("tool_result"):
        text = shown_text(result)
        needs_prefix = result.stored.get("is_error") and not text.startswith(_ERROR)
        message["content"] = _ERROR + text if needs_prefix else text
        optional |= {"tool-call-id": result.id, "name": result.stored.get("name")}
    for raw in turn.of_kind("raw"):
        output.lose("a raw block", raw.index)
    if "timestamp" not in turn.extra and (time := given_time(turn)):
        optional["timestamp"] = time.strftime("%Y-%m-%d %H:%M:%S")
    return turn.with_extra(message | without_blanks(optional))


def _write_call(call: TurnPart) -> Json:
    arguments = call.stored.get("arguments", call.stored.get("raw_arguments"))
    function = {"name": call.stored["name"] or "", "arguments": arguments}
    return call.with_extra({"id": call.id or "", "function": function})


FORMAT = OllmChat()
