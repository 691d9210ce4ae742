"""A conversation: a list of messages, with metadata of its own."""

import os
import sys
from _thread import RLock
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

from chatcodec._backend import backend, current_backend
from chatcodec.errors import EncodeError, OnLoss
from chatcodec.history.items import MessageLike, messages_in, messages_of_item
from chatcodec.message import Message, Text, Usage
from chatcodec.message.dicts import dict_codec
from chatcodec.message.values import freeze

# The methods import these when first called, which keeps `import chatcodec` quick.
if TYPE_CHECKING:
    from chatcodec._format_names import ServerName, WrittenFormat
    from chatcodec.history.costing import Cost
    from chatcodec.history.origin import Origin
    from chatcodec.history.problems import Problem
    from chatcodec.message.media_files import StrPath

# Held to replace a list's metadata, so that threads which first read it together get one dict.
_replacing = RLock()


def _renew_lock() -> None:
    """Replace the lock after a fork, since the thread that held it does not exist in the child."""
    global _replacing
    _replacing = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)


class MessageList(list[Message]):
    """A `list` of messages. Slices, copies and sums keep its `metadata` and `source`.

    A dict, or an SDK's message or reply, is read as it is put in.
    """

    # A backend makes instances without `__init__`, so these may be unset.
    __slots__ = ("_metadata", "_source")
    __module__ = "chatcodec"
    # What was loaded stays JSON until it is asked for. That is never an empty object.
    _metadata: dict[str, Any] | bytes
    # An `Origin`'s fields. A plain tuple is quicker to make for each row of a data set.
    _source: tuple[Any, ...] | None

    def __init__(
        self, messages: Iterable[MessageLike] = (), metadata: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(messages_in(messages))
        if metadata is None and isinstance(messages, MessageList):
            self._metadata = messages._copy_of_metadata()
        else:
            self._metadata = _copied(dict(metadata)) if metadata else {}

    @property
    def metadata(self) -> dict[str, Any]:
        """Free JSON about the whole conversation, which is saved with it."""
        while not isinstance(held := getattr(self, "_metadata", None), dict):
            made = current_backend.decode_json(held) if held else {}
            with _replacing:
                if getattr(self, "_metadata", None) is held:
                    self._metadata = made
        return held

    @metadata.setter
    def metadata(self, metadata: Mapping[str, Any]) -> None:
        made = dict(metadata)
        with _replacing:
            self._metadata = made

    @property
    def source(self) -> "Origin | None":
        """Where the conversation was read, or `None` if in no named file. It is not stored."""
        from chatcodec.history.origin import Origin

        return Origin(*held) if (held := getattr(self, "_source", None)) else None

    @property
    def last(self) -> Message | None:
        return self[-1] if self else None

    @property
    def text(self) -> str:
        """A transcript, with `role: text` for each message."""
        return "\n".join(f"{message.role}: {message.text}" for message in self)

    @property
    def usage(self) -> Usage:
        """The sum of the messages' usage."""
        return current_backend.total_usage(self) or total_usage(self)

    def append(self, message: MessageLike, /) -> None:
        if isinstance(message, Message):
            list.append(self, message)
        else:
            list.extend(self, messages_of_item(message))

    def extend(self, messages: Iterable[MessageLike], /) -> None:
        list.extend(self, messages_in(messages))

    def insert(self, index: SupportsIndex, message: MessageLike, /) -> None:
        list.__setitem__(self, slice(index.__index__(), index), messages_of_item(message))

    def to_dicts(
        self,
        format: "WrittenFormat | None" = None,
        *,
        on_loss: OnLoss = "warn",
        file_root: "StrPath | None" = None,
        server: "ServerName | None" = None,
    ) -> list[Any]:
        """The list under a request's key of messages, as `message[key]` spells it by default.

        Raises `EncodeError` if the format keeps the system prompt elsewhere: use `render` then.
        """
        return dict_codec().to_dicts(
            self, format, on_loss=on_loss, file_root=file_root, server=server
        )

    def map_text(self, function: Callable[[str], str]) -> "MessageList":
        """A new list in which every text has gone through `function`, the metadata's too."""
        from chatcodec.message.words import Rewriter

        rewriter = Rewriter(function)
        changed = self._like([message._rewritten(rewriter) for message in self])
        if changed._metadata:
            changed.metadata = rewriter.list_metadata(changed.metadata)
        return changed

    def append_chunk(self, text: str, role: str = "content-stream") -> Message:
        """Clear waiting placeholders, then grow the last message if it has `role`, or start one."""
        message = Message(role, Text(text))
        while self and self[-1].is_transient:
            self.pop()
        if self and self[-1].role == message.role:
            message = self[-1] = _grown(self[-1], text)
        else:
            self.append(message)
        return message

    def for_model(self) -> "MessageList":
        """The messages that `render` would send: no display roles, but every answer."""
        from chatcodec.history.sending import for_model

        return self._like(current_backend.for_model(self) or for_model(self))

    def check(self) -> "list[Problem]":
        """What is wrong with the tool calls and results, in the order of their messages."""
        from chatcodec.history.problems import Problem, check

        found = current_backend.check(self)
        return check(self) if found is None else list(map(Problem._make, found))

    def repair(self) -> "MessageList":
        """A new list in which each call has an id of its own and one result, in its place."""
        from chatcodec.history.repairing import repair

        return self._like(current_backend.repair(self) or repair(self))

    def trim(
        self,
        *,
        max_messages: int | None = None,
        max_tokens: float | None = None,
        count_tokens: Callable[[Message], int] | None = None,
    ) -> "MessageList":
        """A new list of the newest messages that fit, never parting a call from its result.

        System messages count towards the limits, and are kept even if they alone exceed them.
        Without `count_tokens`, tokens are estimated from the size of the text.
        """
        from chatcodec.history.trimming import trim

        return self._like(trim(self, max_messages, max_tokens, count_tokens))

    def fit(
        self,
        max_tokens: float,
        *,
        tools: Iterable[object] = (),
        count_tokens: Callable[[Message], int] | None = None,
        low: float = 0.6,
    ) -> "MessageList":
        """What to send within `max_tokens`, with a start that stays put as the history grows.

        It starts at the last summary, keeps the system messages and the question being answered,
        and parts no call from its result. Over the limit, it cuts down to `low` of it, and starts
        on a user's message. The results of a step that is too large by itself are shortened.
        `tools` count too. Raises `WindowError` if what must stay whole is over the limit.
        """
        from chatcodec.history.fitting import Window

        return self._like(Window(max_tokens, tools, count_tokens, low).fit(self))

    def overflow(
        self,
        max_tokens: float,
        *,
        tools: Iterable[object] = (),
        count_tokens: Callable[[Message], int] | None = None,
        low: float = 0.6,
    ) -> "MessageList":
        """What to summarize: the messages that `fit` would leave out, and no summary covers yet.

        If there are any, the last summary comes before them, since the new one will replace it.
        """
        from chatcodec.history.fitting import Window

        return self._like(Window(max_tokens, tools, count_tokens, low).overflow(self))

    def clear_results(
        self, keep: int = 3, *, step: int = 20, notice: str = "[cleared]"
    ) -> "MessageList":
        """A new list in which old tool results say only `notice`, and the newest `keep` stay.

        So do all that follow the last reply, which the model has not read yet.
        They are cleared `step` at a time, so that the prefix changes seldom. All ids stay.
        """
        from chatcodec.history.clearing import clear_results

        return self._like(clear_results(self, keep, step, notice))

    def cost(self) -> "Cost":
        """The `.total` in US dollars, and the `.unpriced` replies that have no usage or no price.

        A stored cost comes first. Other usage is priced by model, which needs the `prices` extra.
        """
        from chatcodec.history.costing import cost

        return cost(self)

    def copy(self) -> "MessageList":
        return self._like(self)

    def index(
        self, value: Message, start: SupportsIndex = 0, stop: SupportsIndex = sys.maxsize, /
    ) -> int:
        """Where the equal message with the same id is, or else the first equal one."""
        first = super().index(value, start, stop)
        wanted = value.get("id") if isinstance(value, Mapping) else getattr(value, "id", None)
        for position in range(first, slice(stop).indices(len(self))[1]):
            if getattr(self[position], "id", None) == wanted and self[position] == value:
                return position
        return first

    def remove(self, value: Message, /) -> None:
        """Remove the message that `index` finds."""
        del self[self.index(value)]

    @overload
    def __getitem__(self, index: SupportsIndex, /) -> Message: ...
    @overload
    def __getitem__(self, index: slice, /) -> "MessageList": ...
    def __getitem__(self, index: SupportsIndex | slice, /) -> "Message | MessageList":
        if isinstance(index, slice):
            return self._like(list.__getitem__(self, index))
        message: Message = list.__getitem__(self, index)
        return message

    @overload
    def __setitem__(self, index: SupportsIndex, value: MessageLike, /) -> None: ...
    @overload
    def __setitem__(self, index: slice, value: Iterable[MessageLike], /) -> None: ...
    def __setitem__(self, index: SupportsIndex | slice, value: Any, /) -> None:
        if isinstance(index, slice):
            return list.__setitem__(self, index, messages_in(value))
        message, *others = messages_of_item(value)
        if others:
            error = EncodeError(f"expected one message, found {1 + len(others)}", "$")
            raise error._advise("assign it to a slice")
        return list.__setitem__(self, index, message)

    def __add__(self, other: Sequence[MessageLike], /) -> "MessageList":  # type: ignore[override]
        if not isinstance(other, list):
            return NotImplemented
        return self._like([*self, *messages_in(other)])

    def __iadd__(self, other: Iterable[MessageLike], /) -> Self:  # type: ignore[override]
        self.extend(other)
        return self

    def __eq__(self, other: object, /) -> bool:
        verdict = backend.lists_equal(self, other) if isinstance(other, list) else None
        return list.__eq__(self, other) if verdict is None else verdict

    def __ne__(self, other: object, /) -> bool:
        verdict = backend.lists_equal(self, other) if isinstance(other, list) else None
        return list.__ne__(self, other) if verdict is None else not verdict

    def __copy__(self) -> "MessageList":
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self), self.metadata)

    def __repr__(self) -> str:
        metadata = f", metadata={self.metadata!r}" if self.metadata else ""
        return f"MessageList({super().__repr__()}{metadata})"

    def _repr_html_(self) -> str:
        from chatcodec.message.html import notebook_view

        return notebook_view(self)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        from chatcodec.history.pydantic_field import list_core_schema

        return list_core_schema(cls, handler)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        from chatcodec.history.pydantic_field import list_json_schema

        return list_json_schema(handler(schema))

    def _like(self, messages: Iterable[Message]) -> "MessageList":
        made = list.__new__(MessageList)
        list.extend(made, messages)
        made._metadata = self._copy_of_metadata()
        made._source = getattr(self, "_source", None)
        return made

    def _copy_of_metadata(self) -> dict[str, Any] | bytes:
        held = getattr(self, "_metadata", None)
        return held if isinstance(held, bytes) else _copied(held) if held else {}


def total_usage(messages: Iterable[Message]) -> Usage:
    return sum(filter(None, (message.usage for message in messages)), Usage())


def _copied(metadata: dict[str, Any]) -> dict[str, Any]:
    from copy import deepcopy

    try:
        return deepcopy(metadata)
    except RecursionError:
        # This names the limit and the place, if the metadata is to blame.
        freeze(metadata, "$.metadata")
        raise


def _grown(message: Message, text: str) -> Message:
    stored = message.to_dict()
    if isinstance(stored["content"], str):
        # The usual case runs once for each chunk of a stream, so it builds no parts.
        stored["content"] += text
        return message._build(stored, message._attached)
    match message.contents:
        case (*earlier, Text() as last):
            grown = Text(last.text + text, extensions=last.extensions)
            return message.replace(content=[*earlier, grown])
        case contents:
            return message.replace(content=[*contents, text])
