"""GenAI messages to stored dicts, one for one."""

from chatcodec.formats.frameworks.huggingface.reader import read_message as read_chat_message
from chatcodec.formats.frameworks.shared.stored_dicts import (
    framework_media,
    named_call,
    stored_role,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import MEDIA_TYPES, kind_of, source_of_url, standard_base64
from chatcodec.formats.shared.nodes import Node, get_as, mismatch, nodes
from chatcodec.formats.shared.stored_dicts import (
    add_hints,
    id_of,
    keep_extra,
    raw_part,
    text_part,
    thinking_part,
    uncased,
)

NAME = "otel"
FINISH_REASONS = ("stop", "length", "content_filter", "tool_call", "error")
# The key of each media part's source. `binary` and those that end in `-url` are pydantic-ai's.
SOURCE_KEYS = {
    **{"blob": "content", "binary": "content", "uri": "uri", "file": "file_id"},
    **{f"{kind}-url": "url" for kind in MEDIA_TYPES},
}
RESULT_KEYS = ("response", "result")


def read_message(node: Node) -> Json:
    if not node.has("parts") and ("content" in node.value or node.has("tool_calls")):
        # Gateways put a request's own messages in the attributes.
        message = read_chat_message(node, NAME)
        add_hints(message, NAME, chat=True)
        return message
    role = uncased(node.required("role", str))
    if not role:
        raise mismatch("a role", role, (*node.path, "role"))
    is_reply = stored_role(role) == "assistant"
    listed = nodes(node.required("parts", list), (*node.path, "parts"), "a part")
    parts = [read_part(part, is_reply) for part in listed]
    kinds = {part["type"] for part in parts}
    reason = node.optional("finish_reason", str) or None
    message = {"id": id_of(node), "role": role, "content": parts, "stop_reason": reason}
    message["name"] = node.optional("name", str) or None
    is_default = (
        role == "tool" and kinds == {"tool_result"}
        if role == "tool" or "tool_result" in kinds
        else role in ("system", "user", "assistant")
    )
    links = [part for part in parts if part["type"] in ("tool_call", "tool_result")]
    return keep_extra(
        message,
        NAME,
        node.rest(),
        role=not is_default and role,
        empty=not parts,
        own_reason=reason is not None and reason not in FINISH_REASONS,
        unlabelled=not all(part["id"] and part["name"] for part in links),
    )


def read_part(node: Node, is_reply: bool) -> Json:
    kind = node.required("type", str)
    if kind == "text" or (is_reply and kind in ("reasoning", "thinking")):
        return _read_words(node, kind)
    # The provider ran a built-in tool, so nobody is to answer its call.
    if node.value.get("builtin") is not True:
        if kind == "tool_call" and is_reply and get_as(node.value, "name", str):
            call_id, arguments = node.identifier("id"), node.take("arguments")
            call = named_call(call_id, node.required("name", str), arguments)
            is_text = isinstance(arguments, str)
            return keep_extra(call, NAME, node.rest(), text_arguments=is_text)
        if kind == "tool_call_response":
            return _read_result(node)
    media = _read_media(node, kind) if kind in SOURCE_KEYS else None
    return media or raw_part(NAME, node.value)


def _read_words(node: Node, kind: str) -> Json:
    """Read a text or thinking part. If content was not captured, it has only its type."""
    key = "text" if not node.has("content") and node.has("text") else "content"
    text = node.optional(key, str)
    part = text_part(text or "") if kind == "text" else thinking_part(text)
    hints = {"reasoning": kind == "reasoning", "as_text": key == "text", "withheld": text is None}
    return keep_extra(part, NAME, node.rest(), **hints)


def _read_result(node: Node) -> Json:
    key = next((key for key in RESULT_KEYS if node.has(key)), None)
    key = key or next((key for key in RESULT_KEYS if key in node.value), None)
    returned = node.take(key or "response")
    result = {
        "type": "tool_result",
        "id": node.identifier("id"),
        "name": node.optional("name", str) or None,
        "content" if isinstance(returned, str) else "value": returned,
    }
    return keep_extra(result, NAME, node.rest(), as_result=key == "result", withheld=key is None)


def _read_media(node: Node, part_type: str) -> Json | None:
    """`None` if it has no source, as when that was not captured or was cut short."""
    key = SOURCE_KEYS[part_type]
    given = get_as(node.value, key, str)
    if not given:
        return None
    is_data_url = given.startswith("data:")
    if key == "file_id":
        source = {"file_id": given}
    elif key != "content" or is_data_url:
        source = source_of_url(given)
    elif data := standard_base64(given):
        source = {"data": data}
    else:
        return None
    node.drop(key)
    type_key = "media_type" if part_type == "binary" else "mime_type"
    mime_type = get_as(node.value, type_key, str)
    if mime_type and "mime_type" not in source:
        source["mime_type"] = node.take(type_key)
    modality = (
        part_type.removesuffix("-url") if key == "url" else get_as(node.value, "modality", str)
    )
    kind = modality if modality in MEDIA_TYPES else kind_of(mime_type or source.get("mime_type"))
    is_default = part_type == default_type(source) and not (is_data_url and "data" in source)
    if is_default and modality == modality_of(kind, part_type):
        node.drop("modality")
        return framework_media(kind, source, NAME, node.rest())
    as_url = is_data_url and "data" in source
    return framework_media(kind, source, NAME, node.rest(), type=part_type, as_url=as_url)


def default_type(source: Json) -> str:
    return "blob" if "data" in source else "uri" if "url" in source else "file"


def modality_of(kind: str, part_type: str) -> str:
    """The `modality` to write. pydantic-ai has none for a document, unless it is given by id."""
    return kind if kind != "document" or part_type == "file" else ""
