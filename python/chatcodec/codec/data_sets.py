"""Data sets: one conversation per line or array item."""

import re
from collections.abc import Iterable, Iterator

from chatcodec.codec.batches import read_pieces
from chatcodec.codec.common_chat import read_common_chat
from chatcodec.codec.detection import read_foreign
from chatcodec.codec.recovery import recover_pieces
from chatcodec.codec.stored import read_stored
from chatcodec.errors import DecodeError, FormatError
from chatcodec.framing import Frame, Piece, Scanner
from chatcodec.framing.damage import DamageLog
from chatcodec.framing.layout import HEAD_BYTES, first_bytes, is_message
from chatcodec.framing.salvage import SalvageWalk
from chatcodec.framing.splitting import items_to_the_end, start_walk
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import DEFAULT_MAX_BYTES, STORED

_FIRST_ITEM = re.compile(rb"\[\s*+")


def split_conversations(
    chunks: Iterable[bytes], named_lines: bool, damage: DamageLog, recover: bool = False
) -> tuple[bool, Iterator[Piece]]:
    """Whether the pieces are the lines of a single conversation, or else each is one; and them."""
    scanner = Scanner(chunks, DEFAULT_MAX_BYTES)
    walk = start_walk(scanner, named_lines, recover, damage)
    if isinstance(walk, SalvageWalk) and not walk.find_start():
        return False, items_to_the_end(walk)
    scanner.peek()
    head = scanner.look(HEAD_BYTES)
    if (match := _FIRST_ITEM.match(head)) is None:
        return head.startswith(b"{") and is_message(first_bytes(head)), walk.lines(named_lines)
    first = head[match.end() : match.end() + 1]
    if first == b"{" and is_message(first_bytes(head, match.end())):
        return False, walk.lines(named_lines)
    if first == b"]" and head[match.end() + 1 :].strip():
        return False, walk.lines(named_lines)
    return False, items_to_the_end(walk)


def read_conversations(
    chunks: Iterable[bytes], named_lines: bool, format: str, key: str | None, recover: bool
) -> Iterator[MessageList]:
    damage = DamageLog()
    is_single, pieces = split_conversations(chunks, named_lines, damage, recover)
    if is_single:
        frame, lines = Frame("lines", damage), list(pieces)
        if recover:
            yield recover_pieces(frame, lines, format, key).reading.messages
        else:
            yield read_pieces(frame, lines, format, key).messages
        return
    for index, piece in enumerate(pieces):
        try:
            conversation = read_conversation(piece, index, format, key)
        except DecodeError as error:
            if not recover:
                raise
            damage(error, "skipped an invalid conversation")
        else:
            yield conversation


def read_conversation(piece: Piece, index: int, format: str, key: str | None) -> MessageList:
    """One line or item of a data set. Errors name its place in the file."""
    if (common := read_common_chat(Message, piece.data, format, key)) is not None:
        return common
    path = f"$[{index}]"
    stored_error = None
    if key is None and format in ("auto", STORED):
        try:
            return read_stored(Message, piece.data, format == STORED)
        except DecodeError as error:
            stored_error = error
    value = piece.decoded(path)
    try:
        return read_foreign(value, format, key, stored_error)
    except DecodeError as error:
        if "iter_conversations" in error._advice:
            error = FormatError("expected a conversation, found a list of them", error.path)
        raise piece.placed(error, path) from None
