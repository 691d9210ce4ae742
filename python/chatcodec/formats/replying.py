"""What the writers of replies and streams have in common. `streaming.py` is for their readers."""

import struct
import zlib
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from chatcodec._backend import current_backend
from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.turns import Turn, TurnPart
from chatcodec.message import Usage
from chatcodec.message.stop_reasons import Ending

# Some SDKs split a stream into lines at these too, so they are written as escapes.
_LINE_BREAKS = [(char.encode(), b"\\u%04x" % ord(char)) for char in "\x85\u2028\u2029"]
# Stands for the text in an event, to find what comes before and after it.
_PLACEHOLDER = "\0text\0"


class Reply(NamedTuple):
    """An assistant's message, with only the parts that a format's replies can hold."""

    turn: Turn
    ending: Ending
    stop_reason: str  # In the format's own words.
    usage: Usage | None
    # What the format's own reply had beyond the message, if that is where it came from.
    details: Json
    annotations: list[Any]


class Failure(NamedTuple):
    """A provider's error, in no format."""

    status: int
    message: str
    is_overflow: bool = False  # Whether the history is too long for the model's context window.


@dataclass
class OpenBlock:
    """A text, a thought or a call in a stream that is being written."""

    kind: Literal["text", "thinking", "tool_call"]
    position: int  # Among the stream's blocks.
    index: int = 0  # Among its calls.
    id: str | None = None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    # The finished part, once that is known.
    part: TurnPart | None = None
    # The format's own keys for it, such as a signature.
    extra: Json = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "".join(self.pieces)


class PieceTemplate(NamedTuple):
    """An event with a gap for its text, from which Rust writes the like."""

    before: bytes
    after: bytes
    # The place in `after` for a rising number, and the first such number.
    counter: tuple[int, int] | None = None
    # The headers of a binary frame, if the event goes in one.
    headers: bytes | None = None


class ReplyWriter:
    """Writes one reply, whole or as a stream. The methods for a stream return its next bytes."""

    name: ClassVar[str]
    content_type: ClassVar[str] = "text/event-stream"
    # How calls are streamed: "in_turn" with the other blocks, "at_once" with them, or "whole".
    calls: ClassVar[Literal["in_turn", "at_once", "whole"]] = "in_turn"
    # The key of a thought's signature, if each thought has its own, and that of a hidden thought.
    signature_keys: ClassVar[tuple[str, str] | None] = None
    # False if the format's streams have usage only on request, and the client has not asked.
    sends_usage = True

    def __init__(self, id: str, model: str, created: int) -> None:
        self.id, self.model, self.created = id, model, created
        self.declaration = DECLARATIONS[self.name]

    def whole_reply(self, reply: Reply) -> Json:
        raise NotImplementedError

    def error(self, failure: Failure) -> Json:
        """The body of an error."""
        raise NotImplementedError

    def holds(self, part: TurnPart) -> bool:
        """Whether a reply has a place for this media or raw block."""
        return part.kind == "raw" and part.stored["provider"] == self.name

    def carry(self, parts: list[TurnPart], wrapped: str) -> bool:
        """Put another provider's signatures where a client sends them back, if there is a place.

        This is for formats with no `signature_keys`.
        """
        return False

    def start(self) -> bytes:
        return b""

    def open(self, block: OpenBlock) -> bytes:
        return b""

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        """The event that adds text to a block."""
        raise NotImplementedError

    def close(self, block: OpenBlock) -> bytes:
        return b""

    def sign_late(self, block: OpenBlock) -> bytes:
        """Add the `extra` of a block that was closed before its part was known."""
        return b""

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        """A part that does not come in pieces."""
        raise NotImplementedError

    def finish(self, reply: Reply) -> bytes:
        raise NotImplementedError

    def fail(self, failure: Failure) -> bytes:
        return self.frame(self.error(failure))

    def frame(self, event: Json) -> bytes:
        return b"data: %b\n\n" % json_line(event)

    def piece(self, block: OpenBlock, text: str) -> bytes:
        return self.frame(self.piece_event(block, text))

    def template(self, block: OpenBlock) -> PieceTemplate | None:
        return split_at_text(self.frame(self.piece_event(block, _PLACEHOLDER)))

    def skip(self, count: int) -> None:
        """Note that so many events were written from a template."""

    def may_forward(self, event: Json) -> bool:
        """Whether a stream in this format that opens with this event can be passed on as it is."""
        return not self.declaration.replies.has_dialects

    def forward(self, event: Json) -> bytes:
        """Pass on an event, in such a way that `fail` can follow it."""
        return self.frame(event)

    def error_name(self, status: int) -> str:
        names = self.declaration.errors.names
        return names.get(str(status)) or names.get("400" if status < 500 else "500", "")


def json_line(value: object) -> bytes:
    data = current_backend.encode_json(value)
    for char, escape in () if data.isascii() else _LINE_BREAKS:
        data = data.replace(char, escape)
    return data


def named_event(event: Json) -> bytes:
    """A server-sent event that has its `type` as its name too."""
    name = json_line(str(event.get("type")))[1:-1]
    return b"event: %b\ndata: %b\n\n" % (name, json_line(event))


def split_at_text(data: bytes) -> PieceTemplate | None:
    before, *after = data.split(json_line(_PLACEHOLDER)[1:-1])
    return PieceTemplate(before, after[0]) if len(after) == 1 else None


def placeholder_event(writer: ReplyWriter, block: OpenBlock) -> Json:
    return writer.piece_event(block, _PLACEHOLDER)


def binary_headers(headers: dict[str, str]) -> bytes:
    """The headers of a frame of AWS's event stream. The type 7 is a string."""
    pairs = ((name.encode(), value.encode(errors="replace")) for name, value in headers.items())
    return b"".join(b"%c%b\7%b%b" % (len(k), k, len(v).to_bytes(2), v) for k, v in pairs)


def binary_frame(headers: bytes, payload: bytes) -> bytes:
    sizes = struct.pack(">II", len(headers) + len(payload) + 16, len(headers))
    frame = sizes + zlib.crc32(sizes).to_bytes(4) + headers + payload
    return frame + zlib.crc32(frame).to_bytes(4)


def cost_of(usage: Usage) -> Json:
    """The price, as gateways add it to a reply's usage."""
    return {} if usage.cost is None else {"cost": float(usage.cost)}


def uncached_tokens(usage: Usage) -> int:
    return max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
