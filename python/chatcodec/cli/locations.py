"""Finds the line and JSON path of a loaded message in its document.

Messages and items need not line up: a system prompt may be outside the list, one item may give
several messages, and several items one.
"""

import json
import warnings
from bisect import bisect_left, bisect_right
from functools import cached_property

from chatcodec.codec.batches import message_starts
from chatcodec.codec.read import Reading
from chatcodec.declarations import LOGS
from chatcodec.errors import RecoveryWarning
from chatcodec.files.inputs import ReadOptions
from chatcodec.framing import Frame, Piece, split


class Locations:
    """Lines count from the start of `data`. Nothing is worked out until it is asked for."""

    def __init__(
        self, data: bytes, named_lines: bool, options: ReadOptions, reading: Reading
    ) -> None:
        self._data, self._named_lines = data, named_lines
        self._options, self._messages, self._format = options, reading.messages, reading.format
        self._by_id: dict[bytes, tuple[list[int], list[int]]] = {}

    def of_message(self, index: int, call_id: str | None) -> tuple[int, str] | None:
        """The line and path of the item that holds this message's call or result.

        `None` for a log's message that no id tells from the others.
        """
        frame, pieces = self._split
        if not pieces:
            return 1, "$"
        id_json = json.dumps(call_id).encode() if call_id else b""
        if self._format in LOGS:
            # Most lines of a log are not messages, but the first with the id is the call.
            if not id_json or (item := next(iter(self._containing(id_json)[1]), None)) is None:
                return None
        elif (item := self._item_of(index, id_json)) is None:
            return pieces[0].line or 1, frame.path
        return pieces[item].line or 1, f"{frame.path}[{item}]"

    def path_at(self, offset: int | None) -> str:
        """The path of the item that holds this byte, or else of the gap that it is in."""
        frame, pieces = self._split
        if offset is None or (frame.layout == "object" and frame.key is None):
            return "$"
        item = bisect_right(pieces, offset, key=lambda piece: piece.offset + len(piece.data))
        return f"{frame.path}[{item}]"

    @cached_property
    def _split(self) -> tuple[Frame, list[Piece]]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RecoveryWarning)  # Loading has reported them.
            frame, pieces = split(
                (self._data,),
                named_lines=self._named_lines,
                key=self._options.key,
                recover=self._options.recover,
                reopen=lambda: (self._data,),
                limit=len(self._data),
            )
            return frame, list(pieces)

    def _item_of(self, index: int, id_json: bytes) -> int | None:
        pieces = self._split[1]
        # Counting from the end allows for a system prompt that comes from outside the list.
        extra = len(self._messages) - len(self._starts)
        aligned = self._starts[index - extra] if extra in (0, 1) and index >= extra else None
        if not id_json or (aligned is not None and id_json in pieces[aligned].data):
            return aligned
        messages, items = self._containing(id_json)
        if not items or index not in messages:
            return aligned
        return items[bisect_left(messages, index) * len(items) // len(messages)]

    @cached_property
    def _starts(self) -> list[int]:
        return list(message_starts(self._split[1], self._format))[::-1]

    def _containing(self, id_json: bytes) -> tuple[list[int], list[int]]:
        if id_json not in self._by_id:
            self._by_id[id_json] = (
                [i for i, message in enumerate(self._messages) if id_json in message.to_json()],
                [i for i, piece in enumerate(self._split[1]) if id_json in piece.data],
            )
        return self._by_id[id_json]
