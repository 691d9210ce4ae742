"""The methods that create messages, shared by both backends, and their wiring to a backend.

They return `Any` here, since `classes.py`, which has the precise types, imports this module.
"""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from chatcodec._backend import call_on
from chatcodec._json import text_to_utf8
from chatcodec.errors import BuildLimitError, BuildTypeError, DecodeError, EncodeError, LimitError
from chatcodec.message.builder import ToolMessageBuilder, response_of
from chatcodec.message.compose import Attached, compose, recompose
from chatcodec.message.dicts import dict_codec
from chatcodec.message.extensions import name_of
from chatcodec.message.parts import (
    PART_CLASSES,
    Content,
    Part,
    Text,
    ToolCall,
    ToolResponse,
    ToolResult,
    UnknownPart,
    parts_of,
)
from chatcodec.message.usage import Usage
from chatcodec.message.values import checked_text, make, wrong_type
from chatcodec.message.views import MessageViews
from chatcodec.vocabulary import STORED, THROUGH

if TYPE_CHECKING:
    from chatcodec.message.words import Rewriter


class _Signature:
    """Gives `inspect` and `help` a constructor's signature, without importing `inspect` early."""

    def __get__(self, instance: object, owner: type["MessageMembers"]) -> object:
        from chatcodec.message.signatures import constructor_signature

        return constructor_signature(takes_role=owner._role is None)


class MessageMembers(MessageViews):
    """The named constructors and the changed copies."""

    __slots__ = ()
    _backend: ClassVar[ModuleType]
    _classes: ClassVar[dict[str | None, type[Any]]]
    # `Message.from_json` as one object, which a pickle of many messages names once.
    _unpickle: ClassVar[Callable[[bytes], Any]]
    _role: ClassVar[str | None] = None
    __signature__ = _Signature()

    def __init_subclass__(cls) -> None:
        if hasattr(cls, "_classes"):
            raise TypeError(
                "message classes are final, since a loader could not give a subclass back; "
                "add your own data with metadata or @chatcodec.extension"
            )

    @classmethod
    def from_json(cls, data: bytes | bytearray | memoryview | str) -> Any:
        """The message for one JSON object in the stored format."""
        if type(data) is bytes:
            return cls._backend.decode_message(data)
        if not isinstance(data, str | bytes | bytearray | memoryview):
            raise TypeError(f"from_json() takes bytes or a string, not {type(data).__name__}")
        utf8 = text_to_utf8(data) if isinstance(data, str) else bytes(data)
        return cls._backend.decode_message(utf8)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Any:
        """The message for one dict in the stored format. `chatcodec.parse` reads other formats."""
        try:
            return cls.from_json(cls._backend.encode_json(data))
        except DecodeError as error:
            error.offset = error.line = None
            raise

    @classmethod
    def with_tools(cls, calls: Iterable[ToolCall]) -> Any:
        """An assistant message that only calls tools."""
        return cls._classes["assistant"](tool_calls=calls)

    @classmethod
    def tool_reply(cls, id: str | None, name: str | None, content: Any) -> Any:
        """A tool message with one result. JSON that is not text or parts becomes its `value`."""
        if _is_content(content):
            return cls._answer(make(ToolResult, id, name, content=content))
        return cls._answer(make(ToolResult, id, name, content))

    @classmethod
    def tool_call_fail(cls, call: ToolCall, error: BaseException | str) -> Any:
        """The error result for a call whose tool failed."""
        return cls.tool_call_invalid(call, f"ERROR: {error}")

    @classmethod
    def tool_call_invalid(cls, call: ToolCall, text: str) -> Any:
        """The error result for a call that could not be run."""
        return cls._answer(
            make(ToolResult, call.id, call.name, content=make(Text, text), is_error=True)
        )

    @classmethod
    def summary(cls, text: str, *, through: "MessageMembers | str | None") -> Any:
        """A summary of everything up to and including a message, which is given itself or by id.

        Append it to the history. `fit` then sends it in the place of the messages that it covers.
        """
        last = through.id if isinstance(through, MessageMembers) else through
        if not isinstance(last, str):
            raise wrong_type("a message or its id", through, "$.through")
        if not checked_text(text, "$.content").strip():
            raise EncodeError("expected a summary, found blank text", "$.content")
        return cls._classes["user"](text, compaction=True, extensions={STORED: {THROUGH: last}})

    def map_text(self, function: Callable[[str], str]) -> Self:
        """A copy with the same id, in which every text has gone through `function`."""
        from chatcodec.message.words import Rewriter

        return self._rewritten(Rewriter(function))

    def _rewritten(self, rewriter: "Rewriter") -> Self:
        stored = self.to_dict()
        if (changed := rewriter.message(stored)) is stored:
            return self
        # The provider's object has the old words.
        tools = self._attached and self._attached.available_tools
        return cast(Self, self._build(changed, None if tools is None else Attached(tools)))

    def replace(self, /, **fields: Any) -> Any:
        """A copy with the same id. Takes `role`, `content`, `parts` and `Message`'s keywords."""
        changed = self._build(*recompose(self.to_dict(), self._attached, fields))
        if changed.id != self.id or changed != self:
            return changed
        # An equal message keeps its old bytes, such as `1.0` for `1`.
        return self._backend.decode_message(self.to_json(), changed._attached)

    def with_metadata(self, /, **items: Any) -> Self:
        """A copy with the same id, and these items added to the metadata."""
        return self._with(metadata={**self.metadata, **items})

    def with_extension(self, obj: object) -> Self:
        """A copy with the same id, and this instance of a registered dataclass attached."""
        return self._with(extensions={**self.extensions, name_of(type(obj)): obj})

    __replace__ = replace

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._unpickle, (self.to_json(),)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from chatcodec.message.pydantic_field import message_core_schema

        return message_core_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: object, handler: object) -> dict[str, Any]:
        from chatcodec.message.pydantic_field import message_json_schema

        return message_json_schema(cls)

    def _with(self, **fields: Any) -> Self:
        return cast(Self, self.replace(**fields))

    @classmethod
    def _answer(cls, result: ToolResult) -> Any:
        return cls._classes["tool"](result)

    @classmethod
    def _build(cls, stored: Mapping[str, Any], attached: Attached | None = None) -> Any:
        """Check and store data as a loader would, so that what can be built can be loaded."""
        data = cls._backend.encode_json(stored)
        try:
            return cls._backend.decode_message(data, attached)
        except DecodeError as error:
            kind = BuildLimitError if isinstance(error, LimitError) else EncodeError
            raise kind(error.reason, error.path) from None


class ToolMessageMembers(MessageMembers):
    """What only a tool message has."""

    __slots__ = ()

    @property
    def responses(self) -> tuple[ToolResponse, ...]:
        """Each result, reduced to its text."""
        return tuple(map(response_of, self.tool_results))

    @classmethod
    def builder(cls) -> ToolMessageBuilder[Self]:
        """An empty builder of a new tool message."""
        new = cls._classes["tool"]
        return ToolMessageBuilder(lambda parts, metadata: new(parts, metadata=metadata))

    def mutate(self) -> ToolMessageBuilder[Self]:
        """A builder of a changed copy, which starts from this message's parts and metadata."""
        return ToolMessageBuilder(self._with).parts(self.parts).metadata(self.metadata)


def assemble(backend: ModuleType, base: type[Any], *role_classes: type[Any]) -> None:
    """Tie `Message` and its role classes to the backend whose `Record` they extend."""
    base._backend = backend
    base._classes = {None: base} | {cls._role: cls for cls in role_classes}
    base._unpickle = staticmethod(base.from_json)
    values = PART_CLASSES | {"unknown": UnknownPart, "usage": Usage}
    backend.register(base._classes, values, _construct, _equals_other)


def _construct(cls: type[MessageMembers], /, *args: Any, **keywords: Any) -> Any:
    if cls._role is None:
        return _construct_any(cls, *args, **keywords)
    message = _construct_any(cls, cls._role, *args, **keywords)
    if message.role != cls._role:
        error = EncodeError(f"a {cls.__name__} cannot hold a tool result", "$.content")
        raise error._advise("use ToolMessage")
    return message


def _construct_any(
    cls: type[MessageMembers],
    /,
    role: str,
    content: Content = None,
    extra: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Any:
    return cls._build(*compose(role, content, extra, keywords))


# Python names the function in an error about its arguments.
_construct_any.__qualname__ = "Message"


def _is_content(value: object) -> bool:
    if not isinstance(value, list | tuple):
        return isinstance(value, str | Part)
    try:
        return bool(parts_of(value))
    except BuildTypeError:
        return any(isinstance(item, Part) for item in value)


def _equals_other(message: MessageMembers, other: object) -> Any:
    """Compare with a dict, or with a message of the other backend."""
    if isinstance(other, MessageMembers):
        return message == message.from_json(other.to_json())
    if not isinstance(other, Mapping):
        return NotImplemented
    with suppress(DecodeError, EncodeError):
        if message == message.from_dict(other):
            return True
    with suppress(DecodeError, EncodeError):
        return [message] == call_on(message._backend, dict_codec().read_item, other)
    return False
