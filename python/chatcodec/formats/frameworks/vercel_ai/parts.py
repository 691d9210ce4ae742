"""A UI message's text, reasoning and files, to stored parts and back."""

from chatcodec.formats.frameworks.shared.stored_dicts import (
    framework_media,
    with_redaction,
    with_signature,
)
from chatcodec.formats.frameworks.vercel_ai.signatures import provider_metadata, record_signature
from chatcodec.formats.frameworks.vercel_ai.version_4 import ATTACHED, ATTACHMENTS
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import kind_of, mime_type_of, source_of_url, standard_base64
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import (
    keep_extra,
    objects_in,
    raw_part,
    text_part,
    thinking_part,
)
from chatcodec.formats.shared.turns import TurnPart

NAME = "vercel-ai"
METADATA = "providerMetadata"

_UNKNOWN_TYPE = "application/octet-stream"


def read_words(node: Node, kind: str, item_ids: set[str]) -> Json:
    if kind == "text":
        return signed(
            keep_extra(text_part(node.required("text", str)), NAME, node.rest()), item_ids
        )
    is_old = not node.has("text") and node.has("reasoning")
    text = node.optional("reasoning" if is_old else "text", str)
    part = keep_extra(thinking_part(text), NAME, node.rest(), old=is_old)
    # Version 4 names no provider, and only Claude's reasoning was signed.
    match objects_in(node.value.get("details")):
        case [{"type": "text", "signature": signature, "text": signed_text}] if signed_text == text:
            with_signature(part, "anthropic", signature)
        case [{"type": "redacted", "data": data}] if not text:
            with_redaction(part, "anthropic", data)
    return signed(part, item_ids)


def signed(part: Json, item_ids: set[str], key: str = METADATA) -> Json:
    """Move a signature from the provider metadata to its provider's extension."""
    extra = part.get("extensions", {}).get(NAME, {})
    if metadata := get_as(extra, key, dict):
        record_signature(part, metadata, item_ids)
        if extra == {key: provider_metadata(part)}:
            del part["extensions"][NAME]
    return part


def with_metadata(part: TurnPart, block: Json, key: str = METADATA) -> Json:
    metadata = None if part.is_native else provider_metadata(part.stored)
    return block | {key: metadata} if metadata else part.with_extra(block)


def write_words(part: TurnPart) -> Json:
    kind = "text" if part.kind == "text" else "reasoning"
    return with_metadata(part, {"type": kind, kind if part.hints.get("old") else "text": part.text})


def _keys_of_file(is_attached: object, is_old: object) -> tuple[str, str]:
    """The keys of its type and its name."""
    return (
        ("contentType", "name")
        if is_attached
        else ("mimeType" if is_old else "mediaType", "filename")
    )


def read_file(node: Node, item_ids: set[str]) -> Json:
    attached, is_old = node.take(ATTACHED), not node.has("url")
    source: Json
    if not is_old:
        source = source_of_url(node.required("url", str))
    elif data := standard_base64(get_as(node.value, "data", str)):
        source = {"data": data}
        node.drop("data")
    else:
        return raw_part(NAME, node.value)
    type_key, name_key = _keys_of_file(attached, is_old)
    given, in_url = get_as(node.value, type_key, str), source.get("mime_type")
    kind = kind_of(given or in_url)
    if "/" in given and not given.endswith("/*"):
        source["mime_type"] = given
    if filename := node.optional(name_key, str):
        source["filename"] = filename
    default = _media_type({"type": kind} | source)
    if given == default:
        node.drop(type_key)
    hints = {"attached": attached, "old": is_old, "untyped": not given}
    hints["in_url"] = in_url != default and in_url
    return signed(framework_media(kind, source, NAME, node.rest(), **hints), item_ids)


def _media_type(stored: Json) -> str:
    is_document = stored["type"] == "document"
    return mime_type_of(stored) or (_UNKNOWN_TYPE if is_document else f"{stored['type']}/*")


def write_file(media: TurnPart) -> Json:
    stored, hints = media.stored, media.hints
    is_attached, is_old = (
        hints.get("attached") in ATTACHMENTS,
        hints.get("old") and "data" in stored,
    )
    type_key, name_key = _keys_of_file(is_attached, is_old)
    media_type = _media_type(stored)
    part: Json = {ATTACHED: hints["attached"]} if is_attached else {"type": "file"}
    if type_key not in media.extra and not hints.get("untyped"):
        part[type_key] = media_type
    if stored.get("filename"):
        part[name_key] = stored["filename"]
    if is_old:
        part["data"] = stored["data"]
    elif "data" in stored:
        part["url"] = f"data:{get_as(hints, 'in_url', str) or media_type};base64,{stored['data']}"
    else:
        part["url"] = stored["url"]
    return with_metadata(media, part)
