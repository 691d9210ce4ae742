"""A UI message's text, reasoning and files, to stored parts and back."""

from chatcodec.formats.frameworks.shared.stored_dicts import (
    held_media,
    with_redaction,
    with_signature,
)
from chatcodec.formats.frameworks.vercel_ai.signatures import provider_metadata, record_signature
from chatcodec.formats.frameworks.vercel_ai.version_4 import ATTACHED, ATTACHMENTS
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import kind_of, mime_type_of, source_of_url, standard_base64
from chatcodec.formats.shared.nodes import Node, noted
from chatcodec.formats.shared.stored_dicts import (
    kept,
    objects_in,
    raw_part,
    text_part,
    thinking_part,
)
from chatcodec.formats.shared.turns import Piece

NAME = "vercel-ai"
METADATA = "providerMetadata"

_UNKNOWN_TYPE = "application/octet-stream"


def read_words(node: Node, kind: str, item_ids: set[str]) -> Json:
    if kind == "text":
        return signed(kept(text_part(node.required("text", str)), NAME, node.rest()), item_ids)
    is_old = not node.has("text") and node.has("reasoning")
    text = node.optional("reasoning" if is_old else "text", str)
    part = kept(thinking_part(text), NAME, node.rest(), old=is_old)
    # Version 4 names no provider, and only Claude's reasoning was signed.
    match objects_in(node.value.get("details")):
        case [{"type": "text", "signature": signature, "text": said}] if said == text:
            with_signature(part, "anthropic", signature)
        case [{"type": "redacted", "data": data}] if not text:
            with_redaction(part, "anthropic", data)
    return signed(part, item_ids)


def signed(part: Json, item_ids: set[str], key: str = METADATA) -> Json:
    """Metadata that is only a signature leaves no trace but that."""
    own = part.get("extensions", {}).get(NAME, {})
    if metadata := noted(own, key, dict):
        record_signature(part, metadata, item_ids)
        if own == {key: provider_metadata(part)}:
            del part["extensions"][NAME]
    return part


def with_metadata(piece: Piece, part: Json, key: str = METADATA) -> Json:
    metadata = None if piece.is_own else provider_metadata(piece.stored)
    return part | {key: metadata} if metadata else piece.onto(part)


def write_words(piece: Piece) -> Json:
    kind = "text" if piece.kind == "text" else "reasoning"
    return with_metadata(
        piece, {"type": kind, kind if piece.form.get("old") else "text": piece.text}
    )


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
    elif data := standard_base64(noted(node.value, "data", str)):
        source = {"data": data}
        node.drop("data")
    else:
        return raw_part(NAME, node.value)
    type_key, name_key = _keys_of_file(attached, is_old)
    given, in_url = noted(node.value, type_key, str), source.get("mime_type")
    kind = kind_of(given or in_url)
    if "/" in given and not given.endswith("/*"):
        source["mime_type"] = given
    if filename := node.optional(name_key, str):
        source["filename"] = filename
    usual = _media_type({"type": kind} | source)
    if given == usual:
        node.drop(type_key)
    form = {"attached": attached, "old": is_old, "untyped": not given}
    form["in_url"] = in_url != usual and in_url
    return signed(held_media(kind, source, NAME, node.rest(), **form), item_ids)


def _media_type(stored: Json) -> str:
    is_document = stored["type"] == "document"
    return mime_type_of(stored) or (_UNKNOWN_TYPE if is_document else f"{stored['type']}/*")


def write_file(media: Piece) -> Json:
    stored, form = media.stored, media.form
    is_attached, is_old = form.get("attached") in ATTACHMENTS, form.get("old") and "data" in stored
    type_key, name_key = _keys_of_file(is_attached, is_old)
    media_type = _media_type(stored)
    part: Json = {ATTACHED: form["attached"]} if is_attached else {"type": "file"}
    if type_key not in media.wire and not form.get("untyped"):
        part[type_key] = media_type
    if stored.get("filename"):
        part[name_key] = stored["filename"]
    if is_old:
        part["data"] = stored["data"]
    elif "data" in stored:
        part["url"] = f"data:{noted(form, 'in_url', str) or media_type};base64,{stored['data']}"
    else:
        part["url"] = stored["url"]
    return with_metadata(media, part)
