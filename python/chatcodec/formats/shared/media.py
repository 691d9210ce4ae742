"""Base64, data URLs and media types."""

import re
from binascii import a2b_base64, b2a_base64

from chatcodec.declarations import DECLARATIONS, read_toml
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node
from chatcodec.message.media_files import guess_mime_type
from chatcodec.vocabulary import MEDIA_PART_TYPES

MEDIA_TYPES = frozenset(MEDIA_PART_TYPES)
PDF = "application/pdf"
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
BY_SUFFIX: dict[str, str] = read_toml("media_types.toml")["suffixes"]
WEB_IMAGES = ("image/jpeg", "image/png", "image/gif", "image/webp")

_OTHER_IMAGES = {b"BM": "image/bmp", b"II": "image/tiff", b"MM": "image/tiff"}
_DATA_URL = re.compile(r"data:([^,]+);base64,")
_TO_STANDARD = str.maketrans("-_", "+/", "\r\n ")
_TEXT_TYPES = ("application/json", "application/xml", "application/yaml", "application/x-yaml")
_PRIVATE_URLS = [(url, it.name) for it in DECLARATIONS.values() for url in it.media.private_urls]


def to_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def text_as_base64(text: str) -> str:
    """A document that came as text. UTF-8 cannot hold a lone surrogate, which becomes U+FFFD."""
    return to_base64(LONE_SURROGATE.sub("\ufffd", text).encode())


def standard_base64(text: str) -> str | None:
    """Canonical base64 for text in either alphabet, padded or not. `None` if it is invalid."""
    digits = text.translate(_TO_STANDARD).rstrip("=")
    try:
        return to_base64(a2b_base64(digits + "=" * (-len(digits) % 4), strict_mode=True))
    except ValueError:
        return None


def take_base64(node: Node, key: str) -> str:
    data = standard_base64(node.required(key, str))
    if data is None:
        raise node.error("expected base64, found other text", key)
    return data


def source_of_url(url: str) -> Json:
    """A media part's keys for a URL: `data` and `mime_type` for a data URL, else `url`."""
    header = _DATA_URL.match(url)
    data = standard_base64(url[header.end() :]) if header else None
    if header is None or data is None:
        return {"url": url}
    return {"data": data, "mime_type": header[1]}


def url_of(part: Json) -> str:
    """The URL of a stored part that has `url` or `data`."""
    if "url" in part:
        return str(part["url"])
    return f"data:{mime_type_of(part) or 'application/octet-stream'};base64,{part['data']}"


def mime_type_of(part: Json) -> str | None:
    """A stored part's type as given, else as its first bytes or its name suggest."""
    if part.get("mime_type"):
        return str(part["mime_type"])
    name = part.get("filename") or part.get("path") or re.split("[?#]", part.get("url", ""))[0]
    by_name = BY_SUFFIX.get(name.rpartition(".")[2].lower()) if "." in name else None
    return guess_mime_type(a2b_base64(part.get("data", "")[:32])) or by_name


def essence_of(part: Json) -> str:
    """The type in lower case and without parameters, or nothing."""
    essence = (mime_type_of(part) or "").partition(";")[0].strip().lower()
    return "image/jpeg" if essence == "image/jpg" else essence


def true_type_of(part: Json) -> str | None:
    """The type that an image's or a PDF's first bytes show, else the given one's usual name."""
    head = a2b_base64(part.get("data", "")[:32])
    shown = guess_mime_type(head) or ""
    if part["type"] == "image":
        # Two bytes are too few to identify any file, but enough for a known image.
        shown = shown or _OTHER_IMAGES.get(head[:2], "")
    if shown == PDF or shown.startswith("image/"):
        return shown
    given = part.get("mime_type")
    return essence_of(part) if given and part["type"] == "image" else given


def suffix_of(mime_type: str) -> str:
    return next((f".{suffix}" for suffix, known in BY_SUFFIX.items() if known == mime_type), "")


def kind_of(mime_type: str | None) -> str:
    """The part type for a media type."""
    family = (mime_type or "").partition("/")[0].lower()
    return family if family in MEDIA_TYPES else "document"


def text_of_document(part: Json) -> str | None:
    """What a document says, if it is held as data and is text in UTF-8."""
    essence = essence_of(part)
    is_text = not essence or essence.startswith("text/") or essence in _TEXT_TYPES
    if part["type"] != "document" or "data" not in part or not is_text:
        return None
    try:
        return a2b_base64(part["data"]).decode()
    except UnicodeDecodeError:
        return None


def unsupported_image(image: Json) -> str | None:
    """For providers that take only the web's four types. A link is judged only if it has a type."""
    is_known = "data" in image or "mime_type" in image
    fits = not is_known or essence_of(image) in WEB_IMAGES
    return None if fits else "an image that is not JPEG, PNG, GIF or WebP"


def owner_of_url(url: str) -> str | None:
    """The only provider that can open a URL, or `None` if it is not private to one."""
    return next((owner for prefix, owner in _PRIVATE_URLS if url.startswith(prefix)), None)


def is_web_url(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))
