"""Spring AI's `Media`, which its three variants (parts, Jackson, Redis) write differently."""

import re

from chatcodec.formats.frameworks.shared.stored_dicts import framework_media
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import (
    kind_of,
    mime_type_of,
    source_of_url,
    standard_base64,
    take_base64,
    url_of,
)
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.shared.stored_dicts import raw_part
from chatcodec.formats.shared.turns import TurnPart

NAME = "spring-ai"
JACKSON = "jackson"
REDIS = "redis"

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:\S")
# Spring requires a type, and takes these for one that is not known.
_ANY_TYPE = {"image": "image/*", "audio": "audio/*", "video": "video/*", "document": "*/*"}


def read_media(owner: Node, media: Node, variant: str) -> Json:
    """`owner` is the part around the media, or the media itself in the older variants."""
    mime_type = _read_mime_type(media)
    kind = kind_of(mime_type)
    source: Json = {
        "mime_type": None if mime_type == _ANY_TYPE[kind] else mime_type,
        "filename": media.optional("name", str),
    }
    text, data_kind = media.value.get("data"), media.optional("dataKind", str)
    if not isinstance(text, str):
        media.required("data", str)
    elif data_kind == "bytes" or media.value.get("dataType") == "base64":
        media.drop("dataType")
        source["data"] = take_base64(media, "data")
    elif variant == JACKSON and standard_base64(text) is not None:
        if media.value.get("dataAsByteArray") == text:
            media.drop("dataAsByteArray")
        source["data"] = take_base64(media, "data")
    elif data_kind == "url" or _URL.match(text):
        media.drop("data")
        source = source_of_url(text) | {key: item for key, item in source.items() if item}
    else:
        return raw_part(NAME, owner.value)
    is_link = isinstance(text, str) and text.startswith("data:")
    return framework_media(
        kind, source, NAME, owner.rest(), string=data_kind == "string", link=is_link
    )


def _read_mime_type(media: Node) -> str | None:
    if not isinstance(media.value.get("mimeType"), dict):
        return media.optional("mimeType", str)
    described = media.child("mimeType")
    essence = f"{described.required('type', str)}/{described.required('subtype', str)}"
    parameters = described.optional("parameters", dict) or {}
    described.drop("concrete", "wildcardType", "wildcardSubtype")
    return essence + "".join(f";{name}={value}" for name, value in parameters.items())


def write_media(media: TurnPart, variant: str) -> Json:
    stored = media.stored
    is_bytes = "data" in stored and not media.hints.get("link")
    mime_type = mime_type_of(stored) or _ANY_TYPE[media.kind]
    written: Json = {
        "mimeType": _described(mime_type) if variant == JACKSON else mime_type,
        "name": stored.get("filename"),
        "data": stored["data"] if is_bytes else url_of(stored),
    }
    if variant == REDIS:
        return written | {"dataType": "base64" if is_bytes else None}
    if variant == JACKSON:
        return written | ({"dataAsByteArray": stored["data"]} if is_bytes else {})
    link_kind = "string" if media.hints.get("string") else "url"
    return written | {"dataKind": "bytes" if is_bytes else link_kind}


def _described(mime_type: str) -> Json:
    essence, *parameters = mime_type.split(";")
    family, _, subtype = essence.partition("/")
    is_wildcard = subtype == "*" or subtype.startswith("*+")
    return {
        "type": family,
        "subtype": subtype,
        "parameters": dict(parameter.strip().partition("=")[::2] for parameter in parameters),
        "concrete": family != "*" and not is_wildcard,
        "wildcardType": family == "*",
        "wildcardSubtype": is_wildcard,
    }
