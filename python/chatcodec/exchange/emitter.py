"""Writes a reply as a stream, piece by piece."""

import re
from collections.abc import Callable
from typing import Literal

from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.errors import EncodeError, OnLoss
from chatcodec.exchange.failures import failure_of, for_client
from chatcodec.exchange.reply import (
    CallIds,
    checked_reply,
    failure_instead,
    hidden_thought,
    new_writer,
    prepare,
)
from chatcodec.formats.replying import Failure, OpenBlock, PieceTemplate, Reply, ReplyWriter
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import UNNAMED, custom_input, text_arguments
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.formats.streaming import Delta
from chatcodec.history.items import MessageLike
from chatcodec.message.values import parse_arguments, wrong_type

# White space in JSON text, or a string, whose own white space must stay.
_SPACE = re.compile(r'("(?:[^"\\]++|\\.?)*+"?)|\s+', re.DOTALL)


class Emitter:
    """Writes one reply as a provider's stream, or as the Vercel AI SDK's.

    Each method returns the next bytes of the HTTP body, which may be none.
    """

    def __init__(self, format: str, *, model: str | None = None, on_loss: OnLoss = "warn") -> None:
        check_on_loss(on_loss)
        self._on_loss = on_loss
        self._stream = BlockStream(new_writer(format, None, model))

    @property
    def content_type(self) -> str:
        return self._stream.writer.content_type

    def feed(self, delta: Delta) -> bytes:
        """Send a piece of the reply. What the format cannot take yet is sent by `end`."""
        if not isinstance(delta, Delta):
            raise wrong_type("a Delta", delta, "$")
        return self._open_stream().feed(delta)

    def end(self, message: MessageLike) -> bytes:
        """Send what the deltas have not, and the ending. By itself it streams a whole message."""
        stream, given = self._open_stream(), checked_reply(message)
        if not stream.has_started:
            stream.writer.model = stream.writer.model or given.model or ""
        output = Output(stream.writer.name)
        prepared = prepare(given, stream.writer, stream.ids, output)
        report_losses(output.losses, self._on_loss)
        return stream.end(prepared)

    def fail(self, error: BaseException | str) -> bytes:
        """End with the format's error event. A `StreamError` keeps its provider's kind of error."""
        return self._open_stream().fail(failure_of(error))

    def _open_stream(self) -> "BlockStream":
        if self._stream.has_ended:
            raise ValueError("this stream has ended")
        return self._stream


class BlockStream:
    """Turns deltas into blocks that open, grow and close, in the order that a format needs."""

    def __init__(self, writer: ReplyWriter, ids: CallIds | None = None) -> None:
        self.writer, self.ids = writer, ids or CallIds(writer)
        self.has_started = self.has_ended = self.has_failed = False
        # Whether a call may get its first arguments after a later block has begun.
        self.may_interleave = True
        # Gives a wrapped signature for a thought that closes.
        self.sign: Callable[[], str] | None = None
        self._count = 0
        self._open: OpenBlock | None = None
        self._prose: list[OpenBlock] = []
        self._calls: dict[int, OpenBlock] = {}
        # Calls of which only the name has come. A name may still grow until the arguments start.
        self._named: dict[int, Delta] = {}
        # The kinds of which a piece had to wait for `end`. All later pieces must then wait too.
        self._waiting: set[str] = {"tool_call"} if writer.calls == "whole" else set()

    def start(self) -> bytes:
        was_started, self.has_started = self.has_started, True
        return b"" if was_started else self.writer.start()

    def feed(self, delta: Delta) -> bytes:
        start = self.start()
        if block := self._block_for(delta):
            return start + self._add(block, delta.text)
        if delta.kind in self._waiting or (
            (delta.index or 0) in self._calls and delta.kind == "tool_call"
        ):
            return start
        if delta.kind == "tool_call" and not delta.text.strip():
            self._named[delta.index or 0] = delta
            return start
        if not delta.text:
            return start
        if not self._may_begin(delta):
            self._waiting.add(delta.kind)
            return start
        events = [start]
        for index in sorted(self._named):
            named = self._named.pop(index)
            if delta.kind == "tool_call" and index == (delta.index or 0):
                delta = Delta(
                    delta.kind, delta.text, index, delta.id or named.id, delta.name or named.name
                )
            else:
                events.append(self._begin("tool_call", None, named))
        events.append(self._begin(delta.kind, None, delta))
        return b"".join(events) + self._add(self._newest(delta.kind), delta.text)

    def hold_calls(self) -> None:
        """Leave all the calls that have not begun to `end`."""
        self._waiting.add("tool_call")
        self._named.clear()

    def template(self, delta: Delta) -> PieceTemplate | None:
        """The event for further pieces like this one, which has just been fed."""
        block = self._block_for(delta)
        return None if block is None else self.writer.template(block)

    def note_sent(self, delta: Delta, count: int) -> None:
        """Take the joined text of `count` pieces that were written from the template."""
        if block := self._block_for(delta):
            block.pieces.append(delta.text)
        self.writer.skip(count)

    def end(self, reply: Reply, last_signature: Callable[[], str | None] = lambda: None) -> bytes:
        if failure := failure_instead(reply, self.writer):
            return self.fail(failure)
        rests = self._match_prose(reply) | self._match_calls(reply)
        # A client would take what it has of invalid arguments for the whole.
        is_half_sent = any("raw_arguments" in b.part.stored for b in self._calls.values() if b.part)
        takes_objects = not self.writer.declaration.turns.has_text_arguments
        if (
            is_half_sent
            and takes_objects
            and self.writer.calls == "in_turn"
            and reply.ending == "tool_calls"
        ):
            return self.fail(Failure(500, "the model's call has arguments that are no JSON object"))
        events = [self.start()]
        blocks = {id(block.part): block for block in (*self._prose, *self._calls.values())}
        for block in self._prose:
            if block is not self._open and block.extra and self.sign is None:
                events.append(self.writer.sign_late(block))
        if (last := self._open) and last.part and (rest := rests.get(id(last.part))):
            events.append(self._add(last, rest))
            rests[id(last.part)] = ""
        calls = 0
        for part in reply.turn.parts:
            rest, begun = rests.get(id(part)), blocks.get(id(part))
            if begun and rest and begun.kind == "tool_call":
                events.append(self._add(begun, rest))
            elif rest or (rest is None and not begun):
                events.append(self._write_part(part, rest, calls))
            calls += part.kind == "tool_call"
        events.append(self._close())
        if self.writer.calls == "at_once":
            events += map(self.writer.close, self._calls.values())
        if wrapped := last_signature():
            events.append(self._write_part(hidden_thought(self.writer, wrapped), None, 0))
        self.has_ended = True
        return b"".join(events) + self.writer.finish(reply)

    def fail(self, failure: Failure) -> bytes:
        self.has_ended = self.has_failed = True
        return self.start() + self.writer.fail(for_client(failure, self.writer.declaration.errors))

    def _block_for(self, delta: Delta) -> OpenBlock | None:
        """The block that is open for this piece."""
        if delta.kind != "tool_call":
            is_open = self._open and self._open.kind == delta.kind
            return self._open if is_open and delta.kind not in self._waiting else None
        block = self._calls.get(delta.index or 0)
        return block if block is self._open or self.writer.calls == "at_once" else None

    def _may_begin(self, delta: Delta) -> bool:
        """Whether the blocks before this piece's are complete, where a format needs that."""
        index = delta.index or 0 if delta.kind == "tool_call" else -1
        if delta.kind == "tool_call":
            has_name = delta.name or (index in self._named and self._named[index].name)
            is_next = index == len(self._calls) + sum(at < index for at in self._named)
            if not (has_name and is_next) or any(at > index for at in self._named):
                return False
        if any(at != index and not named.name for at, named in self._named.items()):
            return False
        if self.writer.calls != "in_turn":
            return True
        if self.may_interleave and any(at != index for at in self._named):
            return False
        last = self._open
        if last and last.kind == "tool_call" and parse_arguments(last.text) is None:
            return False
        return delta.kind != "tool_call" or delta.text.lstrip().startswith("{")

    def _newest(self, kind: str) -> OpenBlock:
        return self._calls[len(self._calls) - 1] if kind == "tool_call" else self._prose[-1]

    def _begin(
        self, kind: Literal["text", "thinking", "tool_call"], part: TurnPart | None, call: Delta
    ) -> bytes:
        closing = self._close()
        block = OpenBlock(kind, self._count, part=part, extra=part.extra if part else {})
        self._count += 1
        if kind == "tool_call":
            block.index, block.name = call.index or 0, call.name or UNNAMED
            block.id = self.ids.of(block.index, call.id)
            self._calls[block.index] = block
        else:
            self._prose.append(block)
        self._open = None if kind == "tool_call" and self.writer.calls == "at_once" else block
        return closing + self.writer.open(block)

    def _add(self, block: OpenBlock, text: str) -> bytes:
        if not text:
            return b""
        block.pieces.append(text)
        return self.writer.piece(block, text)

    def _close(self) -> bytes:
        block, self._open = self._open, None
        if block is None:
            return b""
        if block.kind == "thinking" and self.sign and self.writer.signature_keys:
            block.extra = {self.writer.signature_keys[0]: self.sign()}
        is_bare = block.kind == "tool_call" and not block.pieces
        return (self._add(block, "{}") if is_bare else b"") + self.writer.close(block)

    def _write_part(self, part: TurnPart, text: str | None, calls: int) -> bytes:
        """Write a part of which no block has begun, or the `text` that is left of it."""
        if part.kind == "tool_call" and self.writer.calls != "whole" and custom_input(part) is None:
            events = self._begin(
                "tool_call", part, Delta("tool_call", "", calls, part.id, part.name)
            )
            return events + self._add(self._calls[calls], text_arguments(part))
        if text:
            kind: Literal["text", "thinking"] = "text" if part.kind == "text" else "thinking"
            last = self._open
            goes_on = last and last.kind == kind == "text" and not (last.extra or part.is_native)
            events = b"" if goes_on else self._begin(kind, part, Delta(kind, ""))
            return events + self._add(self._prose[-1], text)
        closing, is_numbered = (
            self._close(),
            part.kind == "tool_call" and self.writer.calls == "at_once",
        )
        self._count += 1
        return closing + self.writer.whole_part(part, calls if is_numbered else self._count - 1)

    def _match_prose(self, reply: Reply) -> dict[int, str]:
        """Tie the blocks to their parts. Returns the text that is unsent, by each part's `id`."""
        rests: dict[int, str] = {}
        for kind in ("text", "thinking"):
            blocks, starts, sent = [b for b in self._prose if b.kind == kind], {}, ""
            for block in blocks:
                starts[len(sent)] = block
                sent += block.text
            parts, at = [part for part in reply.turn.of_kind(kind) if part.text], 0
            for part in parts:
                length = min(len(part.text), len(sent) - at)
                if not sent.startswith(part.text[:length], at):
                    length = 0
                rests[id(part)] = part.text[length:]
                if length and (first := starts.get(at)) and len(first.text) == length:
                    first.part, first.extra = part, first.extra or part.extra
                at += length
            if at < len(sent):
                if kind == "text":
                    raise EncodeError("the message lacks text that the deltas have sent", "$")
                # Readers join several thoughts in their own ways. The client has them all.
                rests |= dict.fromkeys(map(id, parts), "")
        return rests

    def _match_calls(self, reply: Reply) -> dict[int, str]:
        parts, rests = reply.turn.of_kind("tool_call"), {}
        for index, block in self._calls.items():
            part = parts[index] if index < len(parts) else None
            rest = None if part is None or part.name != block.name else _unsent(block.text, part)
            is_closed = block is not self._open and self.writer.calls != "at_once"
            if part is None or rest is None or (rest and is_closed):
                raise EncodeError("the message lacks a call that the deltas have sent", "$")
            block.part, block.extra, rests[id(part)] = part, part.extra, rest
        return rests


def _unsent(sent: str, call: TurnPart) -> str | None:
    """The rest of a call's arguments, or `None` if they do not start with what was sent."""
    if "raw_arguments" in call.stored:
        whole: str = call.stored["raw_arguments"].lstrip()
        sent = sent.lstrip()
    elif sent.strip() and parse_arguments(sent) == call.stored["arguments"]:
        return ""
    else:
        whole, sent = text_arguments(call), _SPACE.sub(lambda found: found[1] or "", sent)
    return whole[len(sent) :] if whole.startswith(sent) else None
