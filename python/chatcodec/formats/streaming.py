"""What the providers' streams have in common. Pickles name this module's public classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from chatcodec.errors import DecodeError
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import Node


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
    """A provider reported an error in place of an event or a reply. `.details` is what it sent."""

    details: Any = None


class Stream:
    """The state of one streamed reply. Text is kept in pieces, so that time stays linear."""

    def feed(self, event: Node) -> list[Delta]:
        """Take one event. Raises `StreamError` for an error event."""
        raise NotImplementedError

    def message(self) -> Json:
        """The stored dict of the reply so far."""
        raise NotImplementedError


class Block:
    """A numbered block of a reply, which events open, grow and close."""

    is_closed = False

    def whole(self, is_whole: bool) -> Json | None:
        """The block as a reply has it, or `None` if nothing of it can be kept."""
        raise NotImplementedError


def whole_blocks(blocks: Mapping[int, Block], is_cut: bool) -> list[Json]:
    """`is_cut`: the reply stopped early, so its last block is unfinished even if it was closed."""
    last = max(blocks, default=None)
    wholes = (
        block.whole(block.is_closed and not (is_cut and index == last))
        for index, block in sorted(blocks.items())
    )
    return [block for block in wholes if block is not None]


def provider_error(format: str, details: Any, name: str | None = None) -> StreamError:
    fields = details if isinstance(details, dict) else {"message": details}
    said = [name, *(fields.get(key) for key in ("type", "status", "code", "message"))]
    summary = ": ".join(str(item) for item in said if item not in (None, "", "error"))
    error = StreamError(f"{format} reported an error ({summary or 'no details'})", "$")
    error.details = details
    return error


def prose(kind: Literal["text", "thinking"], text: str | None) -> list[Delta]:
    return [Delta(kind, text)] if text else []


def joined_arguments(pieces: list[str], is_whole: bool) -> str:
    """A call's argument text. Empty text would read as `{}`, so a cut-off call gets `{`."""
    text = "".join(pieces)
    return text if is_whole or text.strip() else "{"
