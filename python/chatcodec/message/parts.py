"""The parts that a message is made of. Each is immutable and compares by value.

The Rust backend fills and reads their slots by name (`rust/bindings/src/objects/registry.rs`).
"""

import os
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, final

from chatcodec._backend import current_backend
from chatcodec.errors import EncodeError
from chatcodec.message.media_files import StrPath, guess_mime_type
from chatcodec.message.stale_copies import without_blocks, without_formats
from chatcodec.message.values import (
    Immutable,
    ReadOnlyDict,
    checked_mapping,
    checked_text,
    freeze,
    make,
    optional_id,
    optional_text,
    parse_arguments,
    wrong_type,
)

Content: TypeAlias = "str | Part | Sequence[Content] | None"
Extensions: TypeAlias = Mapping[str, Any] | None
StoredPart: TypeAlias = str | dict[str, Any]

_LONGEST_SHOWN = 60


class Part(Immutable):
    """Base of the parts."""

    # `_rest` is a JSON object of `extensions` and the keys of later versions, or None.
    __slots__ = ("_rest",)
    _rest: bytes | None
    _type: ClassVar[str]
    _keys: ClassVar[tuple[str, ...]]
    _frozen_key: ClassVar[str] = ""  # The field that is held as JSON, under its name with `_`.
    _alternatives: ClassVar[tuple[str, ...]] = ()  # The fields of which only one is set.

    @property
    def extensions(self) -> Mapping[str, Any]:
        """What has no neutral field, under the name of the provider that it belongs to."""
        return ReadOnlyDict(self._others().get("extensions", ()))

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. A new source, or new arguments, replace the old."""
        if not fields:
            return self
        old = (
            {}
            if isinstance(self, UnknownPart)
            else self._fields() | {"extensions": self.extensions}
        )
        if unknown := fields.keys() - old.keys():
            raise TypeError(f"{type(self).__name__} has no field {min(unknown)!r} to replace")
        if any(fields.get(key) is not None for key in self._alternatives):
            old |= dict.fromkeys(self._alternatives)
        changed = make(type(self), **old | fields)
        if later := {key: item for key, item in self._others().items() if key != "extensions"}:
            changed._fill(_rest=current_backend.encode_json(changed._others() | later))
        return changed

    __replace__ = replace

    def _others(self) -> dict[str, Any]:
        return {} if self._rest is None else current_backend.decode_json(self._rest)

    def _set_extensions(self, extensions: Extensions) -> None:
        rest = None
        if checked_mapping(extensions, "$.extensions"):
            rest = b'{"extensions":%b}' % freeze(extensions, "$.extensions")
        object.__setattr__(self, "_rest", rest)

    def _fields(self) -> dict[str, Any]:
        return {
            key: _thawed(getattr(self, f"_{key}"))
            if key == self._frozen_key
            else getattr(self, key)
            for key in self._keys
        }

    def _stored_fields(self) -> dict[str, Any]:
        return self._fields()

    def _load_fields(self, stored: dict[str, Any]) -> None:
        self._fill(**{key: stored.get(key) for key in self._keys})

    def _stored(self) -> StoredPart:
        return self._stored_object()

    def _stored_object(self) -> dict[str, Any]:
        fields = {key: value for key, value in self._stored_fields().items() if value is not None}
        return {"type": self._type} | fields | self._others()

    def _compared(self) -> bytes:
        return current_backend.comparison_form(current_backend.encode_json(self._stored()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Part):
            return NotImplemented
        return type(self) is type(other) and self._compared() == other._compared()

    def __hash__(self) -> int:
        return hash(self._compared())

    def __reduce__(self) -> tuple[Any, ...]:
        return part_from_stored, (self._stored(),)

    def __repr__(self) -> str:
        fields = self._fields()
        fields["extensions"] = self.extensions or None
        shown = [
            f"{key}={short_repr(value)}"
            for key, value in fields.items()
            if value is not None and (key, value) != ("is_error", False)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


class _Prose(Part):
    __slots__ = ("text",)
    __match_args__ = ("text",)
    _keys = ("text",)
    text: str

    def __init__(self, text: str, *, extensions: Extensions = None) -> None:
        object.__setattr__(self, "text", checked_text(text, "$.text"))
        self._set_extensions(extensions)


@final
class Text(_Prose):
    """Text that was said."""

    __slots__ = ()
    _type = "text"

    def _stored(self) -> StoredPart:
        return self.text if self._rest is None else super()._stored()


@final
class Thinking(_Prose):
    """A model's reasoning. A signature or redacted payload lives in `extensions`."""

    __slots__ = ()
    _type = "thinking"

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. New text loses the old one's signature and copies."""
        if fields.get("text", self.text) != self.text and "extensions" not in fields:
            fields["extensions"] = without_formats(self.extensions)
        return super().replace(**fields)

    __replace__ = replace


class Media(Part):
    """Base of `Image`, `Audio`, `Video` and `Document`. Each has exactly one source."""

    __slots__ = ("data", "file_id", "filename", "mime_type", "path", "url")
    __match_args__ = ("data",)
    _keys = ("data", "url", "path", "file_id", "mime_type", "filename")
    _alternatives = ("data", "url", "path", "file_id")
    data: bytes | None
    url: str | None
    path: str | None
    file_id: str | None
    mime_type: str | None
    filename: str | None

    def __init__(
        self,
        data: bytes | bytearray | memoryview | None = None,
        *,
        url: str | None = None,
        path: StrPath | None = None,
        file_id: str | None = None,
        mime_type: str | None = None,
        filename: str | None = None,
        extensions: Extensions = None,
    ) -> None:
        if sum(source is not None for source in (data, url, path, file_id)) != 1:
            raise EncodeError("expected exactly one of data, url, path and file_id", "$")
        if not isinstance(data, bytes | bytearray | memoryview | None):
            raise wrong_type("bytes", data, "$.data")._advise("give a link as url= or path=")
        self._fill(
            data=None if data is None else bytes(data),
            url=optional_text(url, "$.url"),
            path=optional_text(
                os.fspath(path) if isinstance(path, os.PathLike) else path, "$.path"
            ),
            file_id=optional_text(file_id, "$.file_id"),
            mime_type=optional_text(mime_type, "$.mime_type"),
            filename=optional_text(filename, "$.filename"),
        )
        self._set_extensions(extensions)

    def replace(self, **fields: Any) -> Self:
        """A copy with these fields changed. A new source loses the formats' copies of the old."""
        is_new = any(
            fields.get(key) not in (None, getattr(self, key)) for key in self._alternatives
        )
        if is_new and "extensions" not in fields:
            # Of audio, formats keep a transcript and an id that is sent in its place.
            prune = without_formats if self._type == "audio" else without_blocks
            fields["extensions"] = prune(self.extensions)
        return super().replace(**fields)

    __replace__ = replace

    @classmethod
    def from_file(
        cls,
        path: StrPath,
        *,
        mime_type: str | None = None,
        filename: str | None = None,
        extensions: Extensions = None,
    ) -> Self:
        """Read the file's bytes now, and note its type and name."""
        with open(path, "rb") as file:
            data = file.read()
        name = os.path.basename(path)
        return cls(
            data,
            mime_type=mime_type or guess_mime_type(data, name),
            filename=filename or name,
            extensions=extensions,
        )

    def _stored_fields(self) -> dict[str, Any]:
        data = None if self.data is None else b2a_base64(self.data, newline=False).decode()
        return super()._stored_fields() | {"data": data}

    def _load_fields(self, stored: dict[str, Any]) -> None:
        data = a2b_base64(stored["data"]) if "data" in stored else None
        super()._load_fields(stored | {"data": data})


@final
class Image(Media):
    """A picture."""

    __slots__ = ()
    _type = "image"


@final
class Audio(Media):
    """A sound recording."""

    __slots__ = ()
    _type = "audio"


@final
class Video(Media):
    """A video."""

    __slots__ = ()
    _type = "video"


@final
class Document(Media):
    """A PDF or any other file."""

    __slots__ = ()
    _type = "document"


@final
class ToolCall(Part):
    """A model's request to run a tool. Text that is no JSON object stays in `raw_arguments`."""

    __slots__ = ("_arguments", "id", "name", "raw_arguments")
    __match_args__ = ("id", "name", "arguments")
    _type = "tool_call"
    _keys = ("id", "name", "arguments", "raw_arguments")
    _frozen_key = "arguments"
    _alternatives = ("arguments", "raw_arguments")
    id: str | None
    name: str
    raw_arguments: str | None
    _arguments: bytes | None

    def __init__(
        self,
        id: str | None,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        raw_arguments: str | None = None,
        extensions: Extensions = None,
    ) -> None:
        if arguments is not None and raw_arguments is not None:
            raise EncodeError("expected arguments or raw_arguments, found both", "$")
        text = arguments if isinstance(arguments, str) else raw_arguments
        text = optional_text(text, "$.raw_arguments")
        value = checked_mapping(arguments, "$.arguments") if text is None else parse_arguments(text)
        self._fill(
            id=optional_id(id, "$.id"),
            name=checked_text(name, "$.name"),
            _arguments=None if value is None else freeze(value, "$.arguments"),
            raw_arguments=text if value is None else None,
        )
        self._set_extensions(extensions)

    @property
    def arguments(self) -> dict[str, Any] | None:
        """A fresh dict, or `None` if the model's text was no JSON object."""
        arguments: dict[str, Any] | None = _thawed(self._arguments)
        return arguments

    @property
    def is_valid(self) -> bool:
        """Whether the arguments are a JSON object."""
        return self._arguments is not None

    def _load_fields(self, stored: dict[str, Any]) -> None:
        self._fill(
            id=stored.get("id"),
            name=stored["name"],
            _arguments=_frozen_member(stored, "arguments"),
            raw_arguments=stored.get("raw_arguments"),
        )


@final
class ToolResult(Part):
    """What a tool gave back: a JSON `value`, `content` (text and media), or both."""

    __slots__ = ("_value", "content", "id", "is_error", "name")
    __match_args__ = ("id", "name", "value")
    _type = "tool_result"
    _keys = ("id", "name", "value", "content", "is_error")
    _frozen_key = "value"
    id: str | None
    name: str | None
    content: tuple[Part, ...] | None
    is_error: bool
    _value: bytes | None

    def __init__(
        self,
        id: str | None,
        name: str | None = None,
        value: object = None,
        *,
        content: Content = None,
        is_error: bool = False,
        extensions: Extensions = None,
    ) -> None:
        parts = parts_of(content)
        for index, part in enumerate(parts):
            if isinstance(part, Thinking | ToolCall | ToolResult):
                raise wrong_type("text or media in a result", part, f"$.content[{index}]")
        if not isinstance(is_error, bool | None):
            raise wrong_type("a boolean", is_error, "$.is_error")
        self._fill(
            id=optional_id(id, "$.id"),
            name=optional_text(name, "$.name"),
            _value=None if value is None else freeze(value, "$.value"),
            content=parts or None,
            is_error=bool(is_error),
        )
        self._set_extensions(extensions)

    @staticmethod
    def from_mcp(call: ToolCall, result: object) -> "ToolResult":
        """The answer to `call` in an MCP result, which is an object of its SDK or a dict."""
        from chatcodec.message.mcp_results import read_result

        parts, fields = read_result(result)
        return ToolResult(call.id, call.name, content=list(map(part_from_stored, parts)), **fields)

    @property
    def value(self) -> Any:
        """Fresh JSON data, or `None`."""
        return _thawed(self._value)

    @property
    def text(self) -> str:
        """The content's text, else a string value, else the value's JSON, else nothing."""
        texts = [part.text for part in self.content or () if isinstance(part, Text)]
        if texts or self._value is None:
            return "\n".join(texts)
        return str(_thawed(self._value)) if self._value.startswith(b'"') else self._value.decode()

    def _stored_fields(self) -> dict[str, Any]:
        content = [part._stored() for part in self.content or ()]
        lone_text = len(content) == 1 and isinstance(content[0], str)
        return super()._stored_fields() | {
            "content": content[0] if lone_text else content or None,
            "is_error": self.is_error or None,
        }

    def _load_fields(self, stored: dict[str, Any]) -> None:
        self._fill(
            id=stored.get("id"),
            name=stored.get("name"),
            _value=_frozen_member(stored, "value"),
            content=parts_from_content(stored.get("content")) or None,
            is_error=stored.get("is_error", False),
        )


class ToolResponse(NamedTuple):
    """A tool result reduced to its text."""

    id: str | None
    name: str | None
    response_data: str | None

    def _result(self) -> ToolResult:
        return make(ToolResult, self.id, self.name, content=self.response_data)


@final
class Raw(Part):
    """A provider's block that chatcodec does not model. It goes back only to that provider."""

    __slots__ = ("_data", "provider")
    __match_args__ = ("provider", "data")
    _type = "raw"
    _keys = ("provider", "data")
    provider: str
    _data: bytes

    def __init__(self, provider: str, data: object, *, extensions: Extensions = None) -> None:
        self._fill(provider=checked_text(provider, "$.provider"), _data=freeze(data, "$.data"))
        self._set_extensions(extensions)

    @property
    def data(self) -> Any:
        """The block, as fresh JSON data."""
        return current_backend.decode_json(self._data)

    def _load_fields(self, stored: dict[str, Any]) -> None:
        self._fill(
            provider=stored["provider"], _data=current_backend.encode_json(stored.get("data"))
        )


@final
class UnknownPart(Part):
    """A part of a type that a later version wrote. It is kept, and written back unchanged."""

    __slots__ = ("type",)
    _keys = ("type",)
    type: str

    @property
    def extensions(self) -> Mapping[str, Any]:
        return ReadOnlyDict()

    def _stored(self) -> StoredPart:
        return {"type": self.type} | self._others()


PART_CLASSES: dict[str, type[Part]] = {
    cls._type: cls
    for cls in (Text, Thinking, Image, Audio, Video, Document, ToolCall, ToolResult, Raw)
}


def part_from_stored(stored: StoredPart) -> Part:
    """The part for stored data that a backend has validated. Pickles name this function."""
    if isinstance(stored, str):
        text = object.__new__(Text)
        object.__setattr__(text, "text", stored)
        object.__setattr__(text, "_rest", None)
        return text
    part = object.__new__(PART_CLASSES.get(stored["type"], UnknownPart))
    part._load_fields(stored)
    rest = {key: value for key, value in stored.items() if key != "type" and key not in part._keys}
    object.__setattr__(part, "_rest", current_backend.encode_json(rest) if rest else None)
    return part


def parts_from_content(content: str | list[StoredPart] | None) -> tuple[Part, ...]:
    return tuple(map(part_from_stored, [content] if isinstance(content, str) else content or ()))


def parts_of(content: object, path: str = "$.content") -> tuple[Part, ...]:
    """The parts in `None`, a string, a part, or a nested list of strings and parts."""
    return () if content is None else tuple(_flatten(content, path, ()))


def short_repr(value: object) -> str:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    text = repr(value[: _LONGEST_SHOWN + 1] if isinstance(value, str) else value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[: _LONGEST_SHOWN - 4]}...{text[-1]}"


def _flatten(content: object, path: str, parents: tuple[int, ...]) -> Iterator[Part]:
    if isinstance(content, Part):
        yield content
    elif isinstance(content, str):
        yield make(Text, content)
    elif isinstance(content, ToolResponse):  # A tuple, but not one of three texts.
        yield content._result()
    elif not isinstance(content, list | tuple):
        error = wrong_type("a string, a part or a list of them", content, path)
        if isinstance(content, Mapping):
            error._advise("read a provider's data with chatcodec.parse()")
        raise error
    elif id(content) in parents or len(parents) > 100:
        raise EncodeError("expected a list of parts, found a cycle or very deep nesting", path)
    else:
        for index, item in enumerate(content):
            yield from _flatten(item, f"{path}[{index}]", (*parents, id(content)))


def _frozen_member(stored: dict[str, Any], key: str) -> bytes | None:
    return current_backend.encode_json(stored[key]) if key in stored else None


def _thawed(data: bytes | None) -> Any:
    return None if data is None else current_backend.decode_json(data)
