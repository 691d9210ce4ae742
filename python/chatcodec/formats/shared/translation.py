"""Turns content in one format's raw blocks or extensions into parts that any format can send.

This happens on writing and not on reading, so that the source format gets its own data back whole,
and so that histories stored by earlier versions benefit too. Each format says where it keeps such
content in the `extension` table of its declaration, or through `Format.translate_*`. Rust
counterpart: `formats/turns/translation.rs`.
"""

from typing import Any

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import standard_base64
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import json_text, raw_part, text_part, texts_of
from chatcodec.formats.table import format_named


def translated(message: Json, parts: list[Json], target: str) -> list[Json]:
    """A stored message's parts for the format `target`. What has no translation is a raw part."""
    sources = [(format_named(name), extra) for name, extra in _sources(message) if name != target]
    for source, extension in sources if message["role"] == "assistant" else ():
        parts = source.translate_signatures(extension, parts)
    parts = [plain for part in parts for plain in _translated_part(part, target)]
    for source, extension in sources:
        at = next((i for i, part in enumerate(parts) if part["type"] == "tool_call"), len(parts))
        parts[at:at] = source.translate_message(extension)
    if message["role"] == "assistant":
        parts = format_named(target).adopt_signatures(message, parts)
    return parts


def listed_parts(content: str | list[Any] | None) -> list[Json]:
    """Stored content, with each text as an object."""
    items = [content] if isinstance(content, str) else content or ()
    return [text_part(item) if isinstance(item, str) else item for item in items]


def media_parts(kind: str, base64: object, mime_type: object = None) -> list[Json]:
    """A list with one media part, or an empty list if the data is not base64."""
    data = standard_base64(base64) if isinstance(base64, str) else None
    typed = {"mime_type": mime_type} if isinstance(mime_type, str) else {}
    return [{"type": kind, "data": data} | typed] if data else []


def text_parts(*texts: object) -> list[Json]:
    """A list with one text part that joins the non-empty strings, or an empty list."""
    lines = [text for text in texts if text and isinstance(text, str)]
    return [text_part("\n".join(lines))] if lines else []


def _sources(stored: Json) -> list[tuple[str, Json]]:
    """The formats that have an extension on a message or part, in the table's order."""
    extensions = stored.get("extensions")
    names = filter(extensions.__contains__, DECLARATIONS) if extensions else ()
    return [(name, extra) for name in names if (extra := get_as(stored["extensions"], name, dict))]


def _translated_part(part: Json, target: str) -> list[Json]:
    kind = part["type"]
    if kind == "tool_result":
        return [_translated_result(part, target)]
    if kind not in ("raw", "image", "audio", "document") or target in part.get("extensions", ()):
        return [part]
    if kind == "raw":
        is_foreign = part["provider"] != target and isinstance(part.get("data"), dict)
        return (_unwrapped(part["provider"], part["data"]) if is_foreign else None) or [part]
    sources = [(name, extra, DECLARATIONS[name].extension) for name, extra in _sources(part)]
    for name, extra, declared in sources:
        if declared.draft_key and extra.get(declared.draft_key) is True:
            return [raw_part(name, None)]
    before: list[Json] = []
    after: list[Json] = []
    for name, extra, declared in sources:
        if declared.transcript_key and (transcript := get_as(extra, declared.transcript_key, str)):
            return [text_part(transcript), part]
        if kind == "document":
            before += text_parts(value_at(extra, declared.context))
            after += format_named(name).translate_document(extra)
    return [*before, part, *after]


def _translated_result(result: Json, target: str) -> Json:
    for name, extra in _sources(result):
        if (key := DECLARATIONS[name].extension.status_key) and extra.get(key) == "failed":
            result["is_error"] = True
    if not isinstance(result.get("content"), list):
        return result
    given = listed_parts(result["content"])
    parts = [plain for part in given for plain in _translated_part(part, target)]
    if all(_is_listed_data(part, target) for part in parts):
        parts = [text_part(json_text([part["data"] for part in parts]))]
    return result | {"content": parts}


def _is_listed_data(part: Json, target: str) -> bool:
    """Whether a raw part is an item of a list that the tool returned, and not a media block."""
    source = DECLARATIONS.get(part["provider"]) if part["type"] == "raw" else None
    if source is None or source.name == target or not source.extension.reads_listings_as_parts:
        return False
    return isinstance(part.get("data"), dict) and part["data"].keys().isdisjoint(("data", "source"))


def _unwrapped(source: str, block: Json) -> list[Json]:
    """The plain parts in a raw block, or none. Frameworks keep providers' blocks unchanged."""
    kind, declared = block.get("type"), DECLARATIONS.get(source)
    wrapper = declared.extension.search_result_key if declared else ""
    if kind == "search_result" or (wrapper and wrapper in block):
        found = block if kind else get_as(block, wrapper, dict)
        return text_parts(found.get("title"), found.get("source"), *texts_of(found.get("content")))
    if kind == "compaction":
        return text_parts(block.get("content"))
    if kind == "image_generation_call":
        return media_parts("image", block.get("result"))
    if kind in ("image", "audio") and "mimeType" in block:  # MCP's form.
        return media_parts(kind, block.get("data"), block["mimeType"])
    return format_named(source).translate_raw(block) if declared else []
