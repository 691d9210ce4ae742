"""The read-only members of a message, shared by both backends.

The Rust backend replaces the most used ones by fast paths.
"""

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping, MutableMapping
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.message.compose import KEYWORDS, Attached, reasoning_of, stored_parts
from chatcodec.message.dicts import dict_codec
from chatcodec.message.extensions import from_json_data, name_of
from chatcodec.message.functions import BoundCall, Tools, bind
from chatcodec.message.media_files import StrPath, guess_mime_type, read_inside
from chatcodec.message.parts import (
    Image,
    Media,
    Part,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
    short_repr,
)
from chatcodec.message.roles import RoleFlags
from chatcodec.message.stop_reasons import Ending, ending_of, is_unfinished, reason_of
from chatcodec.message.usage import Usage, usage_from_stored
from chatcodec.message.values import FixedClass, JsonView, ReadOnlyDict

_T = TypeVar("_T")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HEX_DIGITS = frozenset("0123456789abcdefABCDEF")
_FENCE = "```"
_MOST_SHOWN_PARTS = 3


class MessageViews(RoleFlags, FixedClass):
    """Everything that can be read from a message, beyond what its backend provides."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def id(self) -> str: ...
        @property
        def text(self) -> str: ...
        @property
        def _attached(self) -> Attached | None: ...
        def to_dict(self) -> dict[str, Any]: ...
        def to_json(self) -> bytes: ...

    @property
    def parts(self) -> tuple[Part, ...]:
        """Everything in the message, in order."""
        return stored_parts(self.to_dict())

    @property
    def usage(self) -> Usage | None:
        stored = self._member("usage")
        return None if stored is None else usage_from_stored(stored)

    @property
    def token_usage(self) -> Usage | None:
        """Another name for `usage`."""
        return self.usage

    @property
    def name(self) -> str | None:
        name: str | None = self._member("name")
        return name

    @property
    def model(self) -> str | None:
        model: str | None = self._member("model")
        return model

    @property
    def stop_reason(self) -> str | None:
        reason: str | None = self._member("stop_reason")
        return reason

    @property
    def annotations(self) -> list[Any]:
        return self._member("annotations") or []

    @property
    def metadata(self) -> Mapping[str, Any]:
        return ReadOnlyDict(self._member("metadata") or ())

    @property
    def extensions(self) -> Mapping[str, Any]:
        return ReadOnlyDict(self._member("extensions") or ())

    @property
    def extra(self) -> Mapping[str, Any]:
        """The stored keywords that are set, besides `id`."""
        usage = self.usage
        stored = self.to_dict() | {
            "id": None,
            "tool_calls": tuple(map(_call_view, self.tool_calls)) or None,
            "reasoning_content": self.reasoning_content,
            "usage": usage and JsonView(usage._stored(), usage),
            "available_tools": None,
            "response": None,
        }
        return ReadOnlyDict({key: stored[key] for key in KEYWORDS if stored.get(key) is not None})

    @property
    def content(self) -> str | tuple[Part, ...] | None:
        """`None`, a string for one plain text, or else the parts. Never thinking or calls."""
        match self.contents:
            case ():
                return None
            case (Text() as only,) if only._rest is None:
                return only.text
            case contents:
                return contents

    @property
    def contents(self) -> tuple[Part, ...]:
        """The content, always as parts."""
        return tuple(part for part in self.parts if not isinstance(part, Thinking | ToolCall))

    @property
    def reasoning_content(self) -> str | None:
        return reasoning_of(self.parts)

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        """The calls, in order."""
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @property
    def tool_results(self) -> tuple[ToolResult, ...]:
        if b'{"type":"tool_result"' not in self.to_json():
            return ()
        return tuple(part for part in self.parts if isinstance(part, ToolResult))

    @property
    def image_urls(self) -> tuple[Image, ...]:
        """The images that are given by URL."""
        return tuple(p for p in self.parts if isinstance(p, Image) and p.url is not None)

    @property
    def files(self) -> tuple[Media, ...]:
        """The media, other than images given by URL."""
        media = (part for part in self.parts if isinstance(part, Media))
        return tuple(part for part in media if not isinstance(part, Image) or part.url is None)

    @property
    def is_tool_call(self) -> bool:
        return bool(self.tool_calls)

    @property
    def is_tool_return(self) -> bool:
        return bool(self.tool_results)

    @property
    def is_compaction(self) -> bool:
        """Whether this summarises earlier messages."""
        return "compaction" in self.to_dict()

    @property
    def is_instructions(self) -> bool:
        """Whether this carries an agent's standing instructions."""
        return b'"instructions"' in self.to_json() and "instructions" in self.to_dict()

    @property
    def ending(self) -> Ending | None:
        """The stop reason in words that are the same for every provider."""
        ending = ending_of(reason_of(self.stop_reason, self.extensions))
        return "tool_calls" if ending == "done" and self.is_tool_call else ending

    @property
    def is_unfinished(self) -> bool:
        """Whether the stop reason says that this reply was cut off, refused or filtered."""
        return is_unfinished(reason_of(self.stop_reason, self.extensions))

    @property
    def has_image_url(self) -> bool:
        return bool(self.image_urls)

    @property
    def has_file(self) -> bool:
        return bool(self.files)

    @property
    def created_at(self) -> datetime | None:
        """The time in a UUIDv7 id, in UTC. `None` for any other id."""
        return time_in(self.id)

    @property
    def response(self) -> Any:
        """The provider's object that this was parsed from. Never stored."""
        return None if self._attached is None else self._attached.response

    @property
    def available_tools(self) -> Tools:
        """The tools that `functions` binds calls to by default. Never stored."""
        tools = None if self._attached is None else self._attached.available_tools
        return dict(tools) if isinstance(tools, dict) else tools or ()

    def functions(self, tools: Tools | None = None) -> tuple[BoundCall, ...]:
        """Each call, bound to the tool of its name among `tools` or `available_tools`."""
        tools = self.available_tools if tools is None else tools
        return bind(self.tool_calls, tools, reason_of(self.stop_reason, self.extensions))

    def extension(self, cls: type[_T]) -> _T | None:
        """The registered extension `cls`, or `None` if the message has none."""
        name = name_of(cls)
        data = self.extensions.get(name)
        return None if data is None else from_json_data(cls, data, f'$.extensions["{name}"]')

    def parse_json(self) -> Any:
        """The text, read as JSON. Raises `DecodeError` if it is none."""
        return current_backend.decode_json(text_to_utf8(self.text))

    def extract_last_code(self) -> str | None:
        """The lines between the last two code fences, or `None` if there are not two."""
        lines = self.text.split("\n")
        fences = [index for index, line in enumerate(lines) if line.startswith(_FENCE)]
        if len(fences) < 2:
            return None
        return "\n".join(lines[fences[-2] + 1 : fences[-1]]).rstrip("\n")

    def serialize_images(
        self, obj: MutableMapping[str, Any], *, file_root: StrPath | None = None
    ) -> None:
        """Set `obj["images"]` to the images' base64, skipping any that is not a readable image."""
        images = (_image_bytes(part, file_root) for part in self.parts if isinstance(part, Image))
        encoded = [b2a_base64(data, newline=False).decode() for data in images if data]
        obj.pop("images", None)
        if encoded:
            obj["images"] = encoded

    def __repr__(self) -> str:
        name = type(self).__name__
        shown = [short_repr(self.role)] if name == "Message" else []
        content, calls = self.content, self.tool_calls
        if isinstance(content, tuple):
            shown.append(_listed([_brief(part) for part in content]))
        elif content is not None or not calls:
            shown.append(short_repr(content))
        if thinking := self.reasoning_content:
            shown.append(f"reasoning_content={short_repr(thinking)}")
        if calls:
            shown.append(f"tool_calls={_listed([_brief(call) for call in calls])}")
        return f"{name}({', '.join(shown)}, id={short_repr(self.id)})"

    def _repr_html_(self) -> str:
        from chatcodec.message.html import notebook_view

        return notebook_view([self])

    def get(self, key: str, default: Any = None) -> Any:
        """`self[key]`, or `default` if the message has no such key."""
        return self._as_dict().get(key, default)

    def __contains__(self, key: object) -> bool:
        return key in self._as_dict()

    def __setitem__(self, key: NoReturn, value: NoReturn) -> NoReturn:
        raise TypeError(
            "messages are immutable: make a changed copy with replace(), "
            "as in history[0] = history[0].replace(content=...)"
        )

    def __delitem__(self, key: NoReturn) -> NoReturn:
        raise TypeError("messages are immutable: make a changed copy with replace()")

    # Without this, Python would iterate by asking for `self[0]`, `self[1]` and so on.
    __iter__: ClassVar[None] = None

    def _as_dict(self) -> dict[str, Any]:
        """The message in the default format's spelling, which is where `self[key]` looks."""
        return dict_codec().as_dict(self)

    def _member(self, key: str) -> Any:
        """One of the stored members from `usage` on."""
        # Most messages lack most keys, and a search is far cheaper than decoding them.
        return self.to_dict().get(key) if f',"{key}":'.encode() in self.to_json() else None


def time_in(message_id: str) -> datetime | None:
    """The time in a UUIDv7, or `None` for any other id."""
    digits = message_id.replace("-", "")
    if len(digits) != 32 or digits[12] != "7" or not _HEX_DIGITS.issuperset(digits):
        return None
    try:
        return _EPOCH + timedelta(milliseconds=int(digits[:12], 16))
    except OverflowError:  # 48 bits reach past the year 9999.
        return None


def _brief(part: Part) -> str:
    """A part's repr, without what only a provider reads."""
    match part:
        case Text(text):
            return short_repr(text)
        case ToolCall(call_id, name, arguments):
            shown = [call_id, name, part.raw_arguments if arguments is None else arguments]
            return f"ToolCall({', '.join(map(short_repr, shown))})"
        case ToolResult(call_id, name, value):
            fields = [short_repr(call_id), short_repr(name)]
            if value is not None:
                fields.append(short_repr(value))
            if part.content:
                fields.append(f"content={_listed([_brief(item) for item in part.content])}")
            if part.is_error:
                fields.append("is_error=True")
            return f"ToolResult({', '.join(fields)})"
    return repr(part)


def _listed(items: list[str]) -> str:
    more = len(items) - _MOST_SHOWN_PARTS
    return f"[{', '.join(items[:_MOST_SHOWN_PARTS])}{f', ... {more} more' if more > 0 else ''}]"


def _call_view(call: ToolCall) -> JsonView:
    stored = call._stored_object()
    del stored["type"]
    return JsonView(stored, call)


def _image_bytes(image: Image, file_root: StrPath | None) -> bytes | None:
    data, mime_type = image.data, image.mime_type
    header, _, payload = (image.url or "").partition(",")
    try:
        if image.path is not None:
            data = read_inside(image.path, file_root)
        elif header.startswith("data:") and header.endswith(";base64"):
            data = a2b_base64(payload, strict_mode=True)
            mime_type = mime_type or header.removeprefix("data:").partition(";")[0]
    except (OSError, ValueError):
        return None
    name = image.path or image.filename
    mime_type = mime_type or guess_mime_type(name=name) or guess_mime_type(data) or ""
    return data if mime_type.lower().startswith("image/") else None
