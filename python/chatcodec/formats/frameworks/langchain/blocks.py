"""Content blocks: LangChain's standard ones, and the providers' that it stores unchanged."""

from copy import deepcopy
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.stored_dicts import (
    framework_media,
    with_redaction,
    with_signature,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import (
    kind_of,
    mime_type_of,
    source_of_url,
    standard_base64,
    url_of,
)
from chatcodec.formats.shared.nodes import get_as, mismatch, without_blanks
from chatcodec.formats.shared.stored_dicts import (
    keep_extra,
    raw_part,
    text_part,
    texts_of,
    thinking_part,
)
from chatcodec.formats.shared.turns import TurnPart, merged

NAME = "langchain"

# Where each variant of a media block keeps a part's fields. A `link` is a URL or a data URL.
_SLOTS: dict[str, dict[str, tuple[str, ...]]] = {
    "standard": {
        "data": ("base64",),
        "link": ("url",),
        "file_id": ("file_id",),
        "mime_type": ("mime_type",),
        "filename": ("extras", "filename"),
    },
    "source_type": {
        "data": ("data",),
        "link": ("url",),
        "file_id": ("id",),
        "mime_type": ("mime_type",),
        "filename": ("filename",),
    },
    "anthropic": {
        "data": ("source", "data"),
        "link": ("source", "url"),
        "file_id": ("source", "file_id"),
        "mime_type": ("source", "media_type"),
    },
    "image_url": {"link": ("image_url", "url")},
    "bare_image_url": {"link": ("image_url",)},
    "openai_file": {
        "link": ("file", "file_data"),
        "file_id": ("file", "file_id"),
        "filename": ("file", "filename"),
    },
    "input_audio": {"data": ("input_audio", "data")},
    "gemini": {"data": ("data",), "link": ("file_uri",), "mime_type": ("mime_type",)},
}
_KINDS = {
    "image": "image",
    "image_url": "image",
    "audio": "audio",
    "input_audio": "audio",
    "video": "video",
    "file": "document",
    "document": "document",
    "text-plain": "document",
    "media": None,
}
_TEXT_KEYS = frozenset(("type", "text"))


def read_block(block: Any, path: Path, may_think: bool) -> Json:
    """Read a content block. LangChain allows any object, so an unknown one is kept raw."""
    if type(block) is str:
        return text_part(block)
    if type(block) is not dict:
        raise mismatch("a string or an object", block, path)
    kind = get_as(block, "type", str)
    part = None
    if kind == "text" and type(block.get("text")) is str:
        part = keep_extra(text_part(block["text"]), NAME, without_blanks(block, _TEXT_KEYS))
    elif kind == "refusal" and type(block.get(kind)) is str:
        part = keep_extra(
            text_part(block[kind]), NAME, without_blanks(block, ("type", kind)), refusal=True
        )
    elif kind in _KINDS:
        part = _read_media(block, kind)
    elif may_think:
        part = _read_thinking(block, kind)
    return part or raw_part(NAME, block)


def read_result_block(block: Json, path: Path) -> Json | None:
    """Read a result in Anthropic's form, which a human message may hold."""
    content = block.get("content")
    if block.get("type") != "tool_result" or not get_as(block, "tool_use_id", str):
        return None
    if type(content) is list:
        content = [
            read_block(item, (*path, "content", at), False) for at, item in enumerate(content)
        ]
    elif not isinstance(content, str | None):
        return None
    result = {"type": "tool_result", "id": block["tool_use_id"], "content": content}
    result["is_error"] = block.get("is_error") is True
    return keep_extra(
        result, NAME, without_blanks(block, ("type", "tool_use_id", "content")), block=True
    )


def _read_thinking(block: Json, kind: str) -> Json | None:
    if kind == "redacted_thinking":
        part = keep_extra(thinking_part(""), NAME, without_blanks(block), derived=True)
        return with_redaction(part, "anthropic", block.get("data"))
    if kind == "reasoning" and "summary" in block and "reasoning" not in block:
        summary = "\n".join(texts_of(block["summary"]))
        return keep_extra(thinking_part(summary), NAME, dict(block), derived=True)
    if kind not in ("reasoning", "thinking") or not isinstance(block.get(kind), str | None):
        return None
    rest = without_blanks(block, ("type", kind))
    part = keep_extra(thinking_part(block.get(kind)), NAME, rest, thinking=kind == "thinking")
    # Other providers use this form too. On writing, the message's `model_provider` decides.
    return with_signature(part, "anthropic", block.get("signature") if kind == "thinking" else None)


def _variant_of(block: Json, kind: str) -> str:
    if kind == "image_url":
        return "image_url" if isinstance(block.get(kind), dict) else "bare_image_url"
    if kind in ("media", "input_audio"):
        return "gemini" if kind == "media" else kind
    if "source" in block:
        return "anthropic"
    return "openai_file" if "file" in block else "source_type" if "source_type" in block else ""


def _read_media(block: Json, kind: str) -> Json | None:
    variant = _variant_of(block, kind)
    if "text" in (block.get("source_type"), get_as(block, "source", dict).get("type")):
        return None
    slots, rest = _SLOTS[variant or "standard"], deepcopy(block)
    found = next((key for key in ("data", "link", "file_id") if _at(rest, slots.get(key))), None)
    if found is None:
        return None
    text = _lift(rest, slots[found])
    source: Json = source_of_url(text) if found == "link" else {found: text}
    if found == "data":
        source["data"] = standard_base64(text)
        if source["data"] is None:
            return None
    for key in ("mime_type", "filename"):
        if key not in source and _at(rest, slots.get(key)):
            source[key] = _lift(rest, slots[key])
    if format := _at(block, ("input_audio", "format")):
        source["mime_type"] = "audio/mpeg" if format == "mp3" else f"audio/{format}"
    part_type = _KINDS[kind] or kind_of(mime_type_of(source))
    rest = without_blanks(rest, ("type",) if kind == _standard_type(part_type) else ())
    is_link = found == "link" and "data" in source
    is_untyped = found == "data" and "mime_type" not in source
    return framework_media(
        part_type, source, NAME, rest, spelling=variant, link=is_link, untyped=is_untyped
    )


def _at(block: Any, slot: tuple[str, ...] | None) -> str:
    for key in slot or ():
        block = block.get(key) if isinstance(block, dict) else None
    return block if isinstance(block, str) else ""


def _lift(block: Json, slot: tuple[str, ...]) -> str:
    *outer, key = slot
    text: str = (block[outer[0]] if outer else block).pop(key)
    return text


def _standard_type(part_type: str) -> str:
    return "file" if part_type == "document" else part_type


def write_block(part: TurnPart) -> Json:
    if part.kind == "raw":
        return dict(part.stored["data"])
    if part.kind == "text":
        key = "refusal" if part.hints.get("refusal") else "text"
        return part.with_extra({"type": key, key: part.text})
    if part.kind == "tool_result":
        return _write_result(part)
    if part.is_media:
        return _write_media(part)
    if part.hints.get("derived"):
        return part.extra
    kind = "thinking" if part.hints.get("thinking") else "reasoning"
    return part.with_extra({"type": kind, kind: part.text})


def _write_result(result: TurnPart) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.id}
    if len(result.content) == 1 and result.content[0].is_plain_text:
        block["content"] = result.content[0].text
    elif result.content:
        block["content"] = [write_block(part) for part in result.content]
    return result.with_extra(block)


def _write_media(media: TurnPart) -> Json:
    stored, hints = media.stored, media.hints
    fields = {key: stored.get(key) for key in ("data", "file_id", "mime_type", "filename")}
    if "url" in stored:
        fields["link"] = stored["url"]
    elif "data" in stored and hints.get("link"):
        fields |= {"link": url_of(stored), "data": None, "mime_type": None}
    elif "data" in stored and not hints.get("untyped"):
        fields["mime_type"] = mime_type_of(stored) or "application/octet-stream"
    source = next(key for key in ("link", "data", "file_id") if fields.get(key) is not None)
    slots, rest = _SLOTS.get(get_as(hints, "spelling", str), _SLOTS["standard"]), media.extra
    if source not in slots:
        slots, rest = _SLOTS["standard"], {}
    block = {"type": get_as(rest, "type", str) or _standard_type(media.kind)}
    for key, (*outer, last) in slots.items():
        if fields.get(key) is not None:
            member = {last: fields[key]}
            block = merged(block, {outer[0]: member} if outer else member)
    return merged(block, rest)
