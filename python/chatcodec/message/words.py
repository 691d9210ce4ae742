"""Passes every text in stored data through a function, for `map_text`.

In the formats' own JSON, `formats/words.toml` tells words from identifiers, signatures and media.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, Literal, TypeAlias

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.declarations import DECLARATIONS, read_toml
from chatcodec.errors import DecodeError
from chatcodec.message.inline_media import as_base64, inline_base64, text_of_document
from chatcodec.message.stale_copies import without_copies, without_formats
from chatcodec.vocabulary import BRANCHES, STORED

Json: TypeAlias = dict[str, Any]
# Where a value is: in a format's JSON, in a tool's data within that, or in a reader's hints.
_Zone: TypeAlias = Literal["block", "payload", "hints"]

_HINTS = "$form"
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{64,}+=*")
_DATA_URL = re.compile(r"data:[\w.+-]+/[^,\s]*,")
# A string in JSON text, and the colon after it if it is a key.
_JSON_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?')
_WORD_BOUNDARY = re.compile(r"[_.-]|(?<=[a-z])(?=[A-Z])")


class Rewriter:
    """Each method gives a changed copy, which equals the original if no text changed."""

    def __init__(self, function: Callable[[str], str]) -> None:
        if not callable(function):
            raise TypeError(f"expected a function of a string, found {type(function).__name__}")
        self._function = function
        # Formats keep copies of some texts, and these must stay equal.
        self._done: dict[str, str] = {"": ""}

    def text(self, text: str) -> str:
        if (new := self._done.get(text)) is None:
            new = self._function(text)
            if not isinstance(new, str):
                raise TypeError(f"map_text's function must give a string, not {type(new).__name__}")
            self._done[text] = new
        return new

    def message(self, stored: Json) -> Json:
        new = dict(stored)
        if "reasoning_content" in stored:
            new["reasoning_content"] = self.text(stored["reasoning_content"])
        new["content"] = self._content(stored.get("content"), self.text)
        if "tools" in stored:
            new["tools"] = [self._part(call, "tool_call") for call in stored["tools"]]
        if "extensions" in stored and (gone := _thoughts(stored) - _thoughts(new)):
            new["extensions"] = without_copies(stored["extensions"], gone)
        kept = ("id", "role", "reasoning_content", "content", "tools", "name", "model", "usage")
        new |= {key: self.free(item, key) for key, item in new.items() if key not in kept}
        return stored if new == stored else _without_token_lists(new)

    def list_metadata(self, metadata: Mapping[str, Any]) -> Json:
        return {
            name: self._parameters(value)
            if (name in DECLARATIONS or name == STORED) and isinstance(value, dict)
            else self.free(value, name)
            for name, value in metadata.items()
        }

    def free(self, value: Any, key: str = "", zone: _Zone = "block") -> Any:
        """JSON in any format, which was found under `key`."""
        if isinstance(value, str):
            return self._string(value, key, zone)
        if isinstance(value, list | tuple):
            return [self.free(item, key, zone) for item in value]
        if not isinstance(value, dict):
            return value
        if zone != "payload":
            is_payload = _is(key, "payloads")
            zone = "hints" if key == _HINTS else "payload" if is_payload else "block"
        is_media = zone == "block" and (
            _is(value.get("type"), "media_blocks") or _is(key, "media_blocks")
        )
        is_document = any(_is(name, "media_types") and _is_text_type(value[name]) for name in value)
        new = {}
        for name, item in value.items():
            if _is(name, "token_lists") or (is_media and name == "url" and not _is_data_url(item)):
                new[name] = item
            elif is_document and _is(name, "binary") and value.get("type") != "text":
                new[name] = self._document(item)
            else:
                new[name] = self.free(item, name, zone)
        if new != value and (_is(value.get("type"), "thinking_blocks") or value.get("thought")):
            return {name: item for name, item in new.items() if not _is(name, "signatures")}
        return new

    def _string(self, text: str, key: str, zone: _Zone) -> str:
        if zone == "hints" and not _is(key, "text_hints"):
            return text
        if zone == "block" and _is_keyword_key(key) and len(text.split(maxsplit=1)) == 1:
            return self._data_url(text) if _is_data_url(text) else text
        if _is(key, "binary") and _BASE64.fullmatch(text):
            return text
        if _is_data_url(text):
            return self._data_url(text)
        return self._json_values(text) if _is(key, "payloads") else self._output(text)

    def _parameters(self, parameters: Json) -> Json:
        new = {}
        for key, value in parameters.items():
            if key == BRANCHES and isinstance(value, list) and all(map(_is_message, value)):
                new[key] = list(map(self.message, value))
            elif _is(key, "settings") and _has_only_keywords(value):
                new[key] = value
            else:
                new[key] = self.free(value, key)
        return new

    def _content(self, content: Any, of_text: Callable[[str], str]) -> Any:
        if not isinstance(content, list):
            return content and of_text(content)
        return [
            of_text(part) if isinstance(part, str) else self._part(part, part["type"], of_text)
            for part in content
        ]

    def _part(self, part: Json, kind: str, of_text: Callable[[str], str] | None = None) -> Json:
        new = dict(part)
        for key, value in part.items():
            match kind, key:
                case ("text" | "thinking", "text"):
                    new[key] = (of_text or self.text)(value)
                case ("tool_call", "arguments") | ("tool_result", "value"):
                    new[key] = self._values(value)
                case ("tool_result", "content"):
                    new[key] = self._content(value, self._output)
                case ("document", "data"):
                    new[key] = self._document(value)
                case ("document", "url"):
                    new[key] = self._data_url(value)
                case ("raw", "data"):
                    new[key] = self.free(value)
                case (_, "id" | "name" | "data" | "url" | "path" | "mime_type"):
                    pass
                case _:
                    new[key] = self.free(value, key)
        if kind == "thinking" and new != part and "extensions" in new:
            new["extensions"] = without_formats(new["extensions"])
        return new

    def _values(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._values(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._values, value))
        return self._output(value) if isinstance(value, str) else value

    def _output(self, text: str) -> str:
        """Tools often give JSON as text, where an escape such as `\\n` would hide a word."""
        return self._json_values(text) if "\\" in text else self.text(text)

    def _json_values(self, text: str) -> str:
        """JSON text with its string values changed, and all else as it was. Other text as one."""
        if not text.lstrip().startswith(("{", "[")) or _decoded(text) is None:
            return self.text(text)

        def rewritten(found: re.Match[str]) -> str:
            if found[2] or (new := self._output(old := _decoded(found[1]))) == old:
                return found[0]
            return current_backend.encode_json(new).decode()

        return _JSON_STRING.sub(rewritten, text)

    def _document(self, digits: Any) -> Any:
        old = None
        with suppress(ValueError, TypeError):
            old = text_of_document(digits)
        if old is None or (new := self._output(old)) == old:
            return digits
        return as_base64(new.encode(errors="surrogateescape"))

    def _data_url(self, url: str) -> str:
        digits, header = inline_base64({"url": url}), url.partition(",")[0].removesuffix(";base64")
        is_media = header.startswith(("data:image/", "data:audio/", "data:video/"))
        if digits is None or is_media or (new := self._document(digits)) is digits:
            return url
        return f"{header};base64,{new}"


@cache
def _table() -> dict[str, frozenset[str]]:
    return {name: frozenset(keys) for name, keys in read_toml("words.toml").items()}


@lru_cache(maxsize=4096)
def _folded(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


def _is(key: object, group: str) -> bool:
    return isinstance(key, str) and _folded(key[:64]) in _table()[group]


def _is_keyword_key(key: str) -> bool:
    if any(_is(key, group) for group in ("keywords", "signatures", "opaque")):
        return True
    return _is(_WORD_BOUNDARY.split(str(key))[-1], "keyword_endings")


def _is_data_url(value: object) -> bool:
    return isinstance(value, str) and _DATA_URL.match(value) is not None


def _is_text_type(mime_type: object) -> bool:
    return isinstance(mime_type, str) and not mime_type.startswith(("image/", "audio/", "video/"))


def _is_message(value: Any) -> bool:
    try:
        stored = current_backend.decode_message(current_backend.encode_json(value)).to_dict()
    except ValueError:
        return False
    return bool(stored == value)


def _has_only_keywords(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_has_only_keywords, value.values()))
    return value.isidentifier() if isinstance(value, str) else not isinstance(value, list)


def _decoded(text: str) -> Any:
    try:
        return current_backend.decode_json(text_to_utf8(text))
    except DecodeError:
        return None


def _thoughts(stored: Json) -> set[str]:
    content = stored["content"] if isinstance(stored.get("content"), list) else ()
    thinking = (part for part in content if isinstance(part, dict) and part["type"] == "thinking")
    return {stored.get("reasoning_content", ""), *(part["text"] for part in thinking)} - {""}


def _without_token_lists(value: Any, in_format: bool = False) -> Any:
    if isinstance(value, list):
        return [_without_token_lists(item, in_format) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: item
        if key in ("arguments", "value")
        else _without_token_lists(item, in_format or key in ("extensions", "metadata", "data"))
        for key, item in value.items()
        if not (in_format and item and _is(key, "token_lists"))
    }
