"""The items of a prompt or of a tool's return value: text, files and links."""

import json
from hashlib import sha256
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.stored_dicts import framework_media, provider_named
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import kind_of, mime_type_of, take_base64, url_of
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, raw_part, text_part
from chatcodec.formats.shared.turns import TurnPart, merged

NAME = "pydantic-ai"
DIGESTS = "content_file_digests"

_LINKS = {f"{kind}-url": kind for kind in ("image", "audio", "video", "document")}
_TEXTS = ("text-content", "structured-content")
_TO_URL_SAFE = str.maketrans("+/", "-_")


def read_item(item: Any, path: Path) -> Json:
    if type(item) is str:
        return text_part(item)
    node = Node(as_dumped(item, []), path, "a string or an object")
    kind = node.required("kind", str)
    if kind in _TEXTS:
        return keep_extra(
            text_part(node.required("content", str)), NAME, without_blanks(item, ("content",))
        )
    if kind == "binary":
        source = {"data": take_base64(node, "data")}
    elif kind == "uploaded-file":
        source = {"file_id": node.required("file_id", str)}
    elif kind in _LINKS:
        source = {"url": node.required("url", str)}
    else:
        return raw_part(NAME, item)
    mime_type, rest = node.optional("media_type", str), node.rest()
    provider = provider_named(rest.get("provider_name"))
    part_type = _LINKS.get(kind) or kind_of(mime_type)
    is_link = source.get("url", "").startswith("data:")
    source |= {"mime_type": mime_type} if mime_type else {}
    return framework_media(part_type, source, NAME, rest, provider, link=is_link)


def as_dumped(value: Any, links: list[Json]) -> Any:
    """Live files hold two fields under private names. `links` gains those that are not binary."""
    if type(value) is list:
        return [as_dumped(item, links) for item in value]
    if type(value) is not dict:
        return value
    if "_identifier" not in value or "kind" not in value:
        return {key: as_dumped(item, links) for key, item in value.items()}
    file = {key.removeprefix("_"): item for key, item in value.items()}
    if file["kind"] != "binary":
        file["media_type"] = file.get("media_type") or mime_type_of(
            {"url": get_as(file, "url", str)}
        )
        links.append(file)
    if file["identifier"] is None:
        del file["identifier"]
    return file


def is_file(item: Any, digests: Any) -> bool:
    """Whether this is a file in a tool's return value, and not data that looks like one."""
    kind = item.get("kind") if type(item) is dict else None
    if kind == "binary":
        return type(item.get("data")) is str and type(item.get("media_type")) is str
    if type(kind) is not str or (kind not in _LINKS and kind != "uploaded-file"):
        return False
    if type(digests) is list:
        return digest_of(item) in digests
    is_web_link = get_as(item, "url", str).startswith(("http://", "https://"))
    return is_web_link and type(item.get("media_type")) is str


def digest_of(item: Json) -> str:
    """How pydantic-ai records that a tool itself returned a link."""
    return sha256(json.dumps(item, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def write_item(part: TurnPart) -> Any:
    stored = part.stored
    if part.kind == "raw":
        return stored["data"]
    if part.kind == "text":
        is_wrapped = part.extra.get("kind") in _TEXTS
        return (
            merged(part.with_extra({"content": part.text}), {"metadata": None})
            if is_wrapped
            else part.text
        )
    item: Json
    if "file_id" in stored:
        item = {"file_id": stored["file_id"], "kind": "uploaded-file"}
        item["media_type"] = stored.get("mime_type")
    elif "url" in stored or part.hints.get("link"):
        item = {"url": url_of(stored), "kind": f"{part.kind}-url"}
        item["media_type"] = stored.get("mime_type") if part.is_native else mime_type_of(stored)
        return merged(part.with_extra(item), {"force_download": False, "vendor_metadata": None})
    else:
        item = {"data": stored["data"].translate(_TO_URL_SAFE), "kind": "binary"}
        item["media_type"] = mime_type_of(stored) or "application/octet-stream"
    return merged(part.with_extra(item), {"vendor_metadata": None})
