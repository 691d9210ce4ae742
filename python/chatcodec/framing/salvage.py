"""Walks damaged lines, items and members, giving those that are whole and reporting the rest.

The hard part is finding the next message after damage without mistaking an object inside the
damaged one for it: a tool's result may well hold something that looks like a message.
"""

import re
from collections.abc import Callable, Iterator

from chatcodec.errors import DecodeError, Report
from chatcodec.framing.damage import ignore_damage, is_cut_off, syntax_error
from chatcodec.framing.layout import first_bytes, is_conversation, is_message
from chatcodec.framing.mending import mended
from chatcodec.framing.scanner import (
    COMMENT,
    LONGEST_COMMENT,
    SPACE,
    STRING,
    Ending,
    Piece,
    Scanner,
    value_end,
)

_LOOKAHEAD = 256 * 1024
_MOST_TRIES = 64

_GAP = re.compile(rb"(?:\s++|%b)*+" % COMMENT)
# One damaged byte must not turn a line into a comment, so `#` needs a space after it.
_COMMENT = re.compile(rb"# [^\n]*+|%b" % COMMENT)
_FENCE = b"```"
_OBJECT = re.compile(rb'\{\s*+"')
_OBJECT_OR_CLOSER = re.compile(rb'\{\s*+"|\]')
_LINE_THAT_OPENS = re.compile(rb"\n[\[{]")
_LIST_MEMBER = re.compile(rb'(?:"([\w-]++)"\s*+:\s*+)?\[(?=\s*+\{\s*+")')
_KEY = re.compile(rb"(%b)\s*+:" % STRING)
_NEXT_KEY = re.compile(rb'[^{\]]*?"([\w-]++)"\s*+:')
_REST_OF_A_NUMBER = re.compile(rb"[0-9.eE+-]++\s*+\}")
_TWO_OPENINGS = re.compile(rb"\{\s*+\{")
_OPENING = re.compile(rb"(?:^|=)[ \t]*+([\[{])", re.MULTILINE)


class SalvageWalk:
    """Every piece that it gives is valid JSON."""

    def __init__(self, scanner: Scanner, report: Report) -> None:
        self.scanner = scanner
        self.report = report
        self._lost_its_opening = False
        self._reported_the_end = False
        self._is_in_lines = False
        self._too_deep_until = 0

    def find_start(self) -> bool:
        """Move past a title or the like. False if the document's opening bracket is lost."""
        scanner = self.scanner
        if self._peek() in (b"[", b"{", b""):
            self._lost_its_opening = bool(_TWO_OPENINGS.match(scanner.look(256)))
            return not self._lost_its_opening
        head = scanner.look(_LOOKAHEAD)
        found = "a Markdown code fence" if head.startswith(_FENCE) else "other text"
        cause = scanner.error(f"expected JSON, found {found}", "$")
        if len(head) < _LOOKAHEAD and b"{" not in head and head.strip(b"\0"):
            raise cause
        if match := _OPENING.search(head):
            self._skip(match.start(1), cause)
        self._lost_its_opening = match is None
        return not self._lost_its_opening

    def lines(self, named_lines: bool = True) -> Iterator[Piece]:
        scanner = self.scanner
        self._is_in_lines = True
        while first := self._peek():
            if first in b",]\x1e":
                self._skip(1, scanner.error("expected a message, found a separator"))
            elif first in b"[{" and (piece := self._take_whole(self._may_end_a_line)):
                yield piece
            else:
                self._skip_damaged_line()

    def items(self, path: str) -> Iterator[Piece]:
        scanner = self.scanner
        in_object = path != "$" or self._lost_its_opening
        scanner.skip(scanner.look(1) == b"[")
        previous = b"["
        while first := self._peek():
            if first == b"]" and self._closes_list(in_object):
                if previous == b",":
                    self._report_trailing_comma()
                scanner.skip(1)
                return
            place = scanner.error("expected ',' between items, found none or too many")
            if first == b",":
                if previous == b",":
                    self.report(place, "read on")
                scanner.skip(1)
                previous = b","
            elif piece := self._take_whole(lambda size: self._may_end_an_item(size, in_object)):
                if previous == b"}":
                    self.report(place, "read on")
                previous = b"}"
                yield piece
            else:
                self._skip_damaged_item(in_object)
                previous = b"["
        self._report_cut("]")

    def members(self) -> Iterator[str]:
        """Stop at each value of the object that starts here. The caller takes the value."""
        scanner = self.scanner
        scanner.skip(1)
        while first := self._peek():
            if first == b",":
                if self._next_after(1)[0] == b"}":
                    self._report_trailing_comma()
                scanner.skip(1)
            elif first == b"}" and self._next_after(1)[0] not in (b",", b'"'):
                scanner.skip(1)
                return
            elif (key := self._take_key()) is not None:
                self._peek()
                yield key
            else:
                start, cause = scanner.offset, scanner.error("expected a key, found other text")
                scanner.seek(_LIST_MEMBER)
                self._report_skipped(start, cause)
                if match := _LIST_MEMBER.match(scanner.look(_LOOKAHEAD)):
                    scanner.skip(match.end() - 1)
                    yield (match[1] or b"messages").decode()
        self._report_cut("}")

    def value(self, path: str) -> Piece | None:
        """A member's value. A damaged one is left for `members` to skip."""
        return self._take_whole(lambda size: self._next_after(size)[0] in (b",", b"}", b'"', b""))

    def is_at_bare_items(self, key: str) -> bool:
        """Whether this is an envelope's list that has lost its opening bracket."""
        if key != "messages":
            return False
        head = self.scanner.look(4096)
        return bool(_TWO_OPENINGS.match(head)) or head[:1] != b"{" or is_message(first_bytes(head))

    def end(self) -> Iterator[Piece]:
        """The messages that were added, one to a line, after the document's end."""
        # `lines` names a closing fence as it skips it.
        if self._peek() and self.scanner.look(len(_FENCE)) != _FENCE:
            self.report(self.scanner.error("expected the end of the input, found more"), "read on")
        return self.lines()

    def _peek(self) -> bytes:
        """The next byte that is neither white space nor in a comment."""
        while (first := self.scanner.peek()) in (b"/", b"#"):
            self.scanner.look(1, LONGEST_COMMENT)
            size = self.scanner.span(_COMMENT)
            if not size:
                break
            self._skip(size, self.scanner.error("expected JSON, found a comment"))
        return first

    def _next_after(self, ahead: int) -> tuple[bytes, int]:
        ahead = self.scanner.span(_GAP, ahead)
        return self.scanner.look(1, ahead), ahead

    def _measure(self) -> tuple[Ending, int]:
        """Measure the next value. Once unclosed lines have nested too deep, go line by line."""
        scanner = self.scanner
        if scanner.offset < self._too_deep_until:
            return value_end(scanner.look(scanner.line_size()), 0)
        ending, size = scanner.measure()
        if ending is Ending.DEEP and self._is_in_lines and size > scanner.line_size():
            self._too_deep_until = scanner.offset + size
        return ending, size

    def _take_whole(self, may_end: Callable[[int], bool]) -> Piece | None:
        scanner = self.scanner
        ending, size = self._measure()
        if ending is not Ending.WHOLE or not may_end(size):
            return None
        piece = mended(Piece(scanner.look(size), scanner.line, scanner.offset), self.report)
        if piece is not None:
            scanner.skip(size)
        return piece

    def _take_key(self) -> str | None:
        match = _KEY.match(self.scanner.look(4096))
        if match is None or syntax_error(match[1]):
            return None
        key: str = self.scanner.take(match.end())._replace(data=match[1]).decoded("$")
        return key

    def _may_end_a_line(self, size: int) -> bool:
        return not self._closed_early(size, self.scanner.look(4096, size).partition(b"\n")[0])

    def _may_end_an_item(self, size: int, in_object: bool) -> bool:
        following, ahead = self._next_after(size)
        first = self.scanner.look(1)
        if first == b"{" and not following:
            return not _start_of_swallowed_messages(self.scanner.look(size))
        if first == b"{":
            # The keys that follow may be the envelope's, if the list lost its `]`.
            return not self._closed_early(size, self.scanner.look(4096, ahead)) or any(
                self._ends_document(closer, in_object) for closer in (size - 1, size)
            )
        # A stray `[` pairs up with the list's own `]`, and so takes in all the rest.
        if first == b"[" and following == b"," and self._ends_document(size - 1, in_object):
            return False
        return following in (b",", b"]")

    def _closed_early(self, size: int, rest: bytes) -> bool:
        """Whether a stray bracket ended the object, and `rest` goes on with its other keys.

        A key that the object has already is the next message's, which lost its own bracket.
        """
        if rest.lstrip().startswith((b"//", b"/*")):
            return False
        match = _NEXT_KEY.match(rest)
        if match is None:
            return _REST_OF_A_NUMBER.match(rest) is not None
        return match[1].decode() not in first_bytes(self.scanner.look(size))

    def _skip_damaged_line(self) -> None:
        scanner = self.scanner
        start, cause = scanner.offset, self._cause()
        size = scanner.line_size()
        line = scanner.look(size).rstrip()
        # An unterminated line that is cut just after an inner object also ends in a whole value.
        is_last = not scanner.look(1, size) and is_cut_off(line)
        if not is_last and (inside := _start_of_closing_message(line)):
            self._skip(inside, cause)
            return
        if line in (b"{", b"["):
            scanner.seek(_LINE_THAT_OPENS)
        else:
            scanner.skip(size)
        self._report_skipped(start, cause)

    def _skip_damaged_item(self, in_object: bool) -> None:
        scanner = self.scanner
        start, cause = scanner.offset, self._cause()
        ending, size = scanner.measure()
        if not self._next_after(size)[0]:
            data = scanner.look(size)
            swallowed = _start_of_swallowed_messages(data)
            if swallowed or is_cut_off(data):
                self._skip(swallowed or size, cause)
                return
        # Skip up to the error, less two bytes: a `{"` there may start the next message.
        inside = min((cause.offset or 0) - start, size) - 2
        is_stray_bracket = ending is Ending.WHOLE and scanner.look(1) == b"["
        scanner.skip(1 if is_stray_bracket else max(inside, 1))
        while scanner.seek(_OBJECT_OR_CLOSER):
            if scanner.look(1) == b"]":
                ahead = 0 if self._ends_document(0, in_object) else 1
            else:
                ahead = self._size_if_nested(in_object)
            if not ahead:
                break
            scanner.skip(ahead)
        self._report_skipped(start, cause)

    def _size_if_nested(self, in_object: bool) -> int:
        """How much to skip of the objects that start here: nothing if they are the list's own."""
        scanner = self.scanner
        ahead = 0
        while ahead < _LOOKAHEAD:
            ending, end = scanner.measure(ahead)
            if ending is Ending.DEEP:
                return 0 if ahead else end
            data = scanner.look(end - ahead, ahead)
            if ending is not Ending.WHOLE or not mended(Piece(data, None, 0), ignore_damage):
                return 0 if ahead else 1
            members = first_bytes(data)
            if not (is_message(members) or is_conversation(members)):
                return 0 if ahead else 1
            following, ahead = self._next_after(end)
            if following == b",":
                following, ahead = self._next_after(ahead + 1)
            if following == b"]":
                return 0 if self._ends_document(ahead, in_object) else end
            if following != b"{":
                return end if following in (b'"', b"}") else 0
        return 0

    def _closes_list(self, in_object: bool) -> bool:
        following, ahead = self._next_after(1)
        if in_object and following == b",":
            following = self._next_after(ahead + 1)[0]
        if following == b"{" and not in_object:
            # No comma or bracket follows a line that was added after the array's end.
            ending, end = self.scanner.measure(ahead)
            return ending is Ending.WHOLE and self._next_after(end)[0] in (b"", b"{")
        if in_object:
            return following in (b"", b"}", b'"')
        return not following or self.scanner.look(len(_FENCE), ahead) == _FENCE

    def _ends_document(self, ahead: int, in_object: bool) -> bool:
        """Whether the `]` there is followed by just what follows the list of messages."""
        # In the midst of damage, what looks like a comment is more likely a string's text.
        ahead = self.scanner.span(SPACE, ahead + 1)
        following = self.scanner.look(1, ahead)
        if not following or not in_object or following not in b",}":
            return not following
        for size in (256, _LOOKAHEAD):
            rest = b'{"":0' + self.scanner.look(size, ahead)
            if not is_cut_off(rest):
                return syntax_error(rest) is None
        return True

    def _cause(self) -> DecodeError:
        scanner = self.scanner
        size = self._measure()[1]
        piece = Piece(scanner.look(size + 16), scanner.line, scanner.offset)
        error = syntax_error(piece.data)
        return piece.locate(error) if error else scanner.error("expected a message")

    def _skip(self, size: int, cause: DecodeError) -> None:
        start = self.scanner.offset
        self.scanner.skip(size)
        self._report_skipped(start, cause)

    def _report_trailing_comma(self) -> None:
        self.report(self.scanner.error("expected more, found a trailing comma"), "skipped it")

    def _report_cut(self, closer: str) -> None:
        if not self._reported_the_end:
            self._reported_the_end = True
            cause = self.scanner.error(f"expected '{closer}', found the end of the input")
            self.report(cause, "kept what came before")

    def _report_skipped(self, start: int, cause: DecodeError) -> None:
        self._reported_the_end = not self.scanner.look(1)
        self.report(cause, f"skipped {self.scanner.offset - start} bytes from byte {start}")


def _start_of_swallowed_messages(item: bytes) -> int:
    """Where a message follows parts in one array, since lost bytes joined the two lists. Or 0."""
    at, after_part = 1, False
    for _ in range(_MOST_TRIES):
        while match := _OBJECT.search(item, at):
            ending, end = value_end(item, match.start())
            if ending is not Ending.WHOLE:
                break
            has_role = "role" in first_bytes(item, match.start())
            if has_role and after_part and item[at : match.start()].strip() == b",":
                return match.start()
            at, after_part = end, not has_role
        if match is None:
            break
        at, after_part = match.start() + 1, False
    return 0


def _start_of_closing_message(line: bytes) -> int:
    """Where a whole message starts that ends the line, as one appended to a torn line does."""
    if not line.endswith(b"}"):
        return 0
    failures = 0
    at = 1
    while failures < _MOST_TRIES and (match := _OBJECT.search(line, at)):
        ending, end = value_end(line, match.start())
        if ending is Ending.WHOLE and end == len(line):
            members = first_bytes(line, match.start())
            is_one = is_message(members) and ("role" in members or "type" not in members)
            return match.start() if is_one and not syntax_error(line[match.start() :]) else 0
        failures += ending is not Ending.WHOLE
        at = end if ending is Ending.WHOLE else match.start() + 1
    return 0
