"""What some of a file's lines say of its format. Plain messages look the same in many formats."""

import json
from collections.abc import Iterable, Sequence

from chatcodec._twin import current_twin
from chatcodec.codec.batches import batched, read_pieces
from chatcodec.codec.direct import CHAT, Reading
from chatcodec.codec.render import dump_lines
from chatcodec.errors import DecodeError
from chatcodec.framing import Frame, Piece
from chatcodec.message import Message
from chatcodec.vocabulary import MESSAGE_KEYS, STORED, WRITTEN

LINES = Frame("lines")

_PLAIN_KEYS = frozenset(MESSAGE_KEYS) - {"extensions"}


def lines_in(data: bytes) -> list[Piece]:
    return [Piece(line, None, 0) for line in data.split(b"\n")[:-1] if line.strip()]


def reads_as_stored(lines: Sequence[Piece]) -> bool:
    return _stored_messages(lines) is not None


def are_ours(lines: Sequence[Piece]) -> bool:
    """Whether they are in the stored format, and the last is spelled as only chatcodec does."""
    messages = _stored_messages(lines)
    return bool(messages and messages[-1].to_json() == lines[-1].data.strip())


def has_rival(reading: Reading, lines: Sequence[Piece]) -> bool:
    """Whether detection fell back on a default, and another format makes better sense of them."""
    if reading.format not in (STORED, CHAT):
        return False
    has_usage = any(message.usage for message in reading.messages)
    if not (has_usage or _leftovers(reading.messages)):
        return False
    return any(_is_rival(format, reading, lines) for format in WRITTEN if format != STORED)


def telling_batch(lines: Iterable[Piece]) -> Sequence[Piece]:
    """The first batch that shows a format other than the stored one, or else the last."""
    index = 0
    for batch, _ in batched(lines):
        if not reads_as_stored(batch):
            reading = read_pieces(LINES, batch, "auto", first_index=index)
            if not has_rival(reading, batch):
                break
        index += len(batch)
    return batch


def could_have_written(format: str, lines: Sequence[Piece]) -> bool:
    """Whether `save` in this format writes such lines, and detection has no better reading."""
    try:
        messages = read_pieces(LINES, lines, format).messages
        detected = read_pieces(LINES, lines, "auto")
    except DecodeError:
        return False
    if detected.format == format:
        return True
    if detected.format not in (STORED, CHAT):
        return False
    if _said(messages) != _said(detected.messages) and not _is_rival(format, detected, lines):
        return False
    # One by one as well, since the writer merges and moves some messages.
    runs = (messages, *([message] for message in messages))
    again = b"".join(dump_lines(run, format, on_loss="ignore") for run in runs)
    spellings = set(map(_spelling, LINES.value(lines_in(again))))
    return spellings.issuperset(map(_spelling, LINES.value(lines)))


def _said(messages: Iterable[Message]) -> list[object]:
    """What two readings must agree on. They may keep what has no field under different names."""
    return [
        (message.role, message.text, [type(part) for part in message.parts]) for message in messages
    ]


def _spelling(line: object) -> str:
    return json.dumps(line, sort_keys=True)


def _is_rival(format: str, reading: Reading, lines: Sequence[Piece]) -> bool:
    try:
        messages = read_pieces(LINES, lines, format).messages
    except DecodeError:
        return False
    fewest = max(_leftovers(reading.messages), 1)
    return messages != reading.messages and _leftovers(messages) < fewest


def _leftovers(messages: Iterable[Message]) -> int:
    """How many messages or parts hold something that their reader had no field for."""
    return sum(
        not message.to_dict().keys() <= _PLAIN_KEYS
        or b'"extensions":' in message.to_json()
        or b'{"type":"raw"' in message.to_json()
        for message in messages
    )


def _stored_messages(lines: Sequence[Piece]) -> list[Message] | None:
    try:
        messages: list[Message] = current_twin.decode(LINES.document(lines), list, False)[0]
    except DecodeError:
        return None
    return messages if len(messages) == len(lines) else None
