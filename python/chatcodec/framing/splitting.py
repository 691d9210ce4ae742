"""Finds a document's list of messages, and gives its lines or items one at a time."""

import marshal
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from chatcodec.errors import Report, format_path
from chatcodec.framing.damage import DamageLog, ignore_damage, refuse_other_kinds
from chatcodec.framing.frame import Frame
from chatcodec.framing.layout import (
    CONVERSATION_KEYS,
    first_bytes,
    is_lone_array,
    is_message,
    layout_of,
)
from chatcodec.framing.salvage import SalvageWalk
from chatcodec.framing.scanner import MAX_PIECE_BYTES, Block, Piece, ReadRun, Run, Scanner
from chatcodec.framing.strict import StrictWalk

Walk = StrictWalk | SalvageWalk
Reopen = Callable[[], Iterable[bytes]]

_MOST_HELD_BYTES = 2 * 1024 * 1024
_BLOCK_BYTES = 128 * 1024
_TOOL_LISTS = ("tools", "functions")


def split(
    chunks: Iterable[bytes],
    *,
    named_lines: bool = False,
    key: str | None = None,
    recover: bool = False,
    reopen: Reopen | None = None,
    limit: int = MAX_PIECE_BYTES,
    read_run: ReadRun | None = None,
) -> tuple[Frame, Iterator[Piece]]:
    """The frame of the UTF-8 document in `chunks`, and its pieces.

    An object is read to its end first, since a key after the list can change its meaning. A long
    list is then read again through `reopen`, or without that from a temporary file.
    With `read_run`, the first pieces may be `Run`s, unless an object has keys of another format.
    """
    scanner = Scanner(chunks, limit)
    damage = DamageLog()
    walk = start_walk(scanner, named_lines, recover, damage)
    if isinstance(walk, SalvageWalk) and not walk.find_start():
        return Frame("array", damage), items_to_the_end(walk)
    is_array = read_run is not None and not recover and is_lone_array(scanner)
    layout = "array" if is_array else layout_of(scanner, named_lines)
    if layout != "object" and isinstance(walk, StrictWalk):
        walk.read_run = read_run
    if layout == "lines":
        return Frame(layout, damage), walk.lines(named_lines)
    if layout == "array":
        return Frame(layout, damage), one_by_one(items_to_the_end(in_blocks(walk)))
    return _split_object(walk, damage, key, reopen, read_run)


def pieces_of(run: Run, frame: Frame) -> Iterator[Piece]:
    """The lines or items of a run, as they would have come one by one."""
    is_lines = frame.layout == "lines"
    walk = StrictWalk(
        Scanner([b" %b\n" % run.data if is_lines else b"[%b]" % run.data]), ignore_damage
    )
    for data, line, offset in walk.lines(True) if is_lines else walk.items("$"):
        yield Piece(data, run.line and line and run.line + line - 1, run.offset + offset - 1)


def start_walk(scanner: Scanner, named_lines: bool, recover: bool, report: Report) -> Walk:
    """The walk for a document, unless it is empty or plainly not JSON."""
    refuse_other_kinds(scanner.look(256))
    if not scanner.peek() and not named_lines:
        error = scanner.error("expected an array or an object, found empty input", "$")
        if not recover:
            raise error._advise("if it was cut off, recover=True reads it as no messages")
        report(error, "read it as no messages")
    return SalvageWalk(scanner, report) if recover else StrictWalk(scanner, report)


def in_blocks(walk: Walk, size: int = _BLOCK_BYTES) -> Walk:
    """Let the walk find many pieces at a time, which is far quicker, unless it is mending them."""
    if isinstance(walk, StrictWalk):
        walk.block_bytes = size
    return walk


def one_by_one(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """The pieces, with those of each `Block` in its place."""
    return chain.from_iterable(it.pieces() if isinstance(it, Block) else (it,) for it in pieces)


def items_to_the_end(walk: Walk) -> Iterator[Piece]:
    yield from walk.items("$")
    yield from walk.end()


def _split_object(
    walk: Walk, damage: DamageLog, key: str | None, reopen: Reopen | None, read_run: ReadRun | None
) -> tuple[Frame, Iterator[Piece]]:
    members: dict[str, Any] = {}
    lists: dict[str, list[Piece]] = {}
    long_lists: dict[str, Iterator[Piece]] = {}

    def reread(chunks: Reopen, name: str, start: int) -> Iterator[Piece]:
        scanner = Scanner(chunks())
        scanner.skip_to(start)
        again = in_blocks(type(walk)(scanner, ignore_damage))
        if isinstance(again, StrictWalk) and name == "messages" and _is_stored_envelope(members):
            again.read_run = read_run
        yield from again.items(format_path((name,)))

    for name in in_blocks(walk).members():
        path = format_path((name,))
        first = walk.scanner.peek()
        # Of a repeated key, the last wins.
        for earlier in (members, lists, long_lists):
            earlier.pop(name, None)
        if first == b"[" or (isinstance(walk, SalvageWalk) and walk.is_at_bare_items(name)):
            members[name] = []
            start = walk.scanner.offset
            items = walk.items(path)
            held = _first_few(items)
            may_be_long = name == key or (key is None and name not in _TOOL_LISTS)
            if may_be_long and sum(len(piece.data) for piece in held) > _MOST_HELD_BYTES:
                if reopen is None:
                    later = _spooled(chain(held, items))
                    next(later)
                else:
                    deque(items, maxlen=0)
                    later = reread(reopen, name, start)
                long_lists[name] = one_by_one(later)
            else:
                lists[name] = list(one_by_one(chain(held, items)))
        elif piece := walk.value(path):
            members[name] = piece.decoded(path)

    chosen = _conversation_key(lists, long_lists, key)
    others: dict[str, Iterable[Piece]] = {**lists, **long_lists}
    pieces = others.pop(chosen) if chosen is not None else ()
    for name, other in others.items():
        path = format_path((name,))
        members[name] = [item.decoded(f"{path}[{index}]") for index, item in enumerate(other)]
    later = walk.end()
    if chosen is None and (first_later := next(later, None)):
        return Frame("lines", damage), chain((first_later,), later)
    return Frame("object", damage, members, chosen), chain(pieces, later)


def _first_few(items: Iterator[Piece]) -> list[Piece]:
    held, size = [], 0
    for piece in items:
        held.append(piece)
        if (size := size + len(piece.data)) > _MOST_HELD_BYTES:
            break
    return held


def _conversation_key(
    lists: dict[str, list[Piece]], long_lists: dict[str, Iterator[Piece]], key: str | None
) -> str | None:
    """The list to give piece by piece. The reader still decides which holds the conversation."""
    for name in (key,) if key is not None else (*CONVERSATION_KEYS, *long_lists):
        if name in lists or name in long_lists:
            return name
    of_messages = [
        name
        for name, pieces in lists.items()
        if key is None and name not in (*_TOOL_LISTS, "system")
        if pieces and pieces[0].data.startswith(b"{") and is_message(first_bytes(pieces[0].data))
    ]
    return max(of_messages, key=lambda name: len(lists[name]), default=None)


def _is_stored_envelope(members: dict[str, Any]) -> bool:
    """Whether no key beside the list can change what stored messages in it mean."""
    has_no_others = members.keys() <= {"messages", "metadata"}
    return has_no_others and isinstance(members.get("metadata"), dict | None)


def _spooled(items: Iterator[Piece]) -> Iterator[Piece]:
    """Write the items to a temporary file, yield one dummy piece, and then yield them all."""
    with tempfile.TemporaryFile() as file:
        count = 0
        for piece in items:
            marshal.dump((tuple(piece), piece.spans if isinstance(piece, Block) else b""), file)
            count += 1
        yield Piece(b"", None, 0)
        file.seek(0)
        for _ in range(count):
            place, spans = marshal.load(file)
            yield Block.of(Piece(*place), spans) if spans else Piece(*place)
