"""Assembles a call's argument text from a stream. Some servers resend the text so far."""

import re

from chatcodec.formats.streaming import joined_arguments
from chatcodec.message.values import parse_arguments

_TOKENS = re.compile(r'\\.?|["{}]', re.DOTALL)


class Arguments:
    """Joins pieces, unless the text is valid only if one piece is taken as a fresh start.

    `{"a"` and then `{"a": 1}` is such a restatement. That is certain only at the end, so `add`
    holds text back from a possible restatement on.
    """

    def __init__(self) -> None:
        self._pieces: list[str] = []
        # The pieces from the last restatement on, if there was one.
        self._restated: list[str] | None = None
        self._size = 0  # The length of the text since the last restatement.
        self._given = 0  # How much text has been returned to the caller.
        self._scanned = self._depth = 0
        self._in_string = self._is_escaped = self._has_closed = False

    def __bool__(self) -> bool:
        return self._size > 0

    def add(self, piece: str) -> str:
        """Take a piece, and give what it surely adds."""
        if not piece or (not self and piece.isspace()):
            return ""
        if self._restates(piece):
            self._restated, self._size, self._scanned, self._depth = [], 0, 0, 0
            self._in_string = self._is_escaped = self._has_closed = False
        self._pieces.append(piece)
        self._size += len(piece)
        if self._restated is not None:
            self._restated.append(piece)
        # Some servers open a call with an empty object, and then send the real one.
        if self._restated is not None or self._pieces == ["{}"]:
            return ""
        held = "{}" if not self._given and len(self._pieces) > 1 else ""
        self._given += len(held + piece)
        return held + piece

    @property
    def is_passed_on(self) -> bool:
        """Whether nothing is held back."""
        return self._restated is None and self._given == self._size > 0

    def rest(self) -> str:
        """What was held back, once no more will come."""
        rest = self._text()[self._given :]
        self._given += len(rest)
        return rest

    @property
    def is_whole(self) -> bool:
        """Whether the object has closed. Each piece is scanned once."""
        pieces = self._restated or self._pieces
        for piece in pieces[self._scanned :]:
            start, self._is_escaped = int(self._is_escaped), False
            for token in _TOKENS.findall(piece, start):
                self._is_escaped = token == "\\"
                if token == '"':
                    self._in_string = not self._in_string
                elif token in "{}" and not self._in_string:
                    self._depth += 1 if token == "{" else -1
                    self._has_closed |= self._depth == 0
        self._scanned = len(pieces)
        return self._has_closed

    def text(self, has_ended: bool) -> str:
        return joined_arguments([self._text()], has_ended)

    def _restates(self, piece: str) -> bool:
        if not self or not piece.lstrip().startswith("{"):
            return False
        pieces = self._restated or self._pieces
        if len(piece) >= self._size and piece.startswith("".join(pieces)):
            return True
        return self.is_whole and pieces == ["{}"]

    def repeats(self, piece: str) -> bool:
        """Whether the piece is all the arguments again, however it is spaced."""
        if not (piece.startswith("{") and self.is_whole and 4 * len(piece) >= self._size):
            return False
        again = parse_arguments(piece)
        return again is not None and again == parse_arguments(
            "".join(self._restated or self._pieces)
        )

    def _text(self) -> str:
        joined = "".join(self._pieces)
        if self._restated is None or parse_arguments(joined) is not None:
            return joined
        return "".join(self._restated)
