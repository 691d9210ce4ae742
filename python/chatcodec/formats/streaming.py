"""What the providers' streams have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from chatcodec.errors import DecodeError, Path
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.stored_dicts import json_text


@dataclass(frozen=True, slots=True)
class Delta:
    """A piece of a reply. For a call, `text` is a piece of its arguments' JSON."""

    kind: Literal["text", "thinking", "tool_call"]
    text: str
    # Which of the reply's calls this belongs to, counted from 0, and its id and name so far.
    index: int | None = None
    id: str | None = None
    name: str | None = None


class StreamError(DecodeError):
    """A stream was cut short, or a provider reported an error. `.details` is what it reported."""

    details: Any = None
    name: str | None = None  # The provider's name for the error, if that is not in the details.


class Stream:
    """The state of one streamed reply. Text is kept in pieces, so that time stays linear."""

    # The keys whose strings and counts change from one piece to the next. The last one counts.
    changing_keys: ClassVar[tuple[str, ...]] = ()
    # Whether a call may get its first arguments after a later block has begun.
    may_interleave: ClassVar[bool] = False
    _reply: Json

    @property
    def model(self) -> str:
        """The model that the stream has named so far."""
        return get_as(self._reply, "model", str) or get_as(self._reply, "modelVersion", str)

    def path_of_piece(self, event: Json) -> Path | None:
        """Where the text is in an event that has just been fed, if it did nothing but add that.

        Further such events must each give their text as a delta, and together equal one event.
        """
        return None

    @property
    def has_ended(self) -> bool:
        """Whether the final event has come. Only that shows that the connection was not cut."""
        raise NotImplementedError

    def is_whole_reply(self, value: Json) -> bool:
        """Whether this is a whole reply and not an event, as from a server that cannot stream."""
        return False

    def feed_fast(self, value: Any) -> Delta | None:
        """A fast path of `feed` for the commonest event. `None` leaves the event to `feed`."""
        return None

    def feed(self, event: Node) -> list[Delta]:
        """Take one event. Raises `StreamError` for an error event."""
        raise NotImplementedError

    def message(self) -> Json:
        """The stored dict of the reply so far."""
        raise NotImplementedError


class Block:
    """A numbered block of a reply, which events open, grow and close."""

    is_closed = False

    def assemble(self, is_whole: bool) -> Json | None:
        """The block as a reply has it, or `None` if nothing of it can be kept."""
        raise NotImplementedError


def assemble_blocks(blocks: Sequence[Block], is_cut: bool, has_stray_input: bool) -> list[Json]:
    """The blocks as a whole reply has them.

    `is_cut`: the reply stopped early, so its last block is unfinished even if it was closed.
    `has_stray_input`: some arguments belonged to no call, so a call without any may have lost them.
    """
    assembled = (
        block.assemble(
            block.is_closed and not has_stray_input and not (is_cut and block is blocks[-1])
        )
        for block in blocks
    )
    return [block for block in assembled if block is not None]


def provider_error(format: str, details: Any, name: str | None = None) -> StreamError:
    fields = details if isinstance(details, dict) else {"message": details}
    facts = [name, *(fields.get(key) for key in ("type", "status", "code", "message"))]
    summary = ": ".join(str(item) for item in facts if item not in (None, "", "error"))
    error = StreamError(f"{format} reported an error ({summary or 'no details'})", "$")
    error.details, error.name = details, name
    return error


def text_deltas(kind: Literal["text", "thinking"], text: str | None) -> list[Delta]:
    return [Delta(kind, text)] if text else []


def joined_arguments(pieces: list[str], is_whole: bool) -> str:
    """A call's argument text. Empty text would read as `{}`, so a cut-off call gets `{`."""
    text = "".join(pieces)
    return text if is_whole or text.strip() else "{"


class CustomInput:
    """Streams the free text of a custom tool call as the JSON `{"input": "..."}`."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._has_ended = False

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def add(self, piece: str) -> str:
        opening = "" if self._pieces else '{"input":"'
        self._pieces.append(piece)
        return opening + json_text(piece)[1:-1]

    def end(self) -> str:
        closing = "" if self._has_ended else self.add("") + '"}'
        self._has_ended = True
        return closing


def with_counts(usage: Json, later: Json) -> Json:
    """A later event's counts, except that a zero does not erase what is known."""
    return usage | {
        key: value
        for key, value in later.items()
        if value or (value is not None and key not in usage)
    }
