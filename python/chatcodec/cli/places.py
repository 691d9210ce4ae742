"""Where a loaded message stands in its document.

In other formats the two do not line up: a system prompt may sit beside the list, one item may
give several messages, and several items one.
"""

import json
import warnings
from bisect import bisect_left, bisect_right
from functools import cached_property

from chatcodec.codec.batches import read_pieces
from chatcodec.conversion.inputs import ReadOptions
from chatcodec.errors import DecodeError, RecoveryWarning
from chatcodec.framing import Frame, Piece, split
from chatcodec.history import MessageList
from chatcodec.vocabulary import LOGS


class Places:
    """Lines count from the start of `data`. Nothing is worked out until it is asked for."""

    def __init__(
        self, data: bytes, named_lines: bool, options: ReadOptions, messages: MessageList
    ) -> None:
        self._data, self._named_lines = data, named_lines
        self._options, self._messages = options, messages
        self._holders: dict[bytes, tuple[list[int], list[int]]] = {}

    def of_message(self, index: int, call_id: str | None) -> tuple[int, str]:
        """The line and path of the item that holds this message's call or result."""
        frame, pieces = self._split
        if not pieces:
            return 1, "$"
        item = self._item_of(index, json.dumps(call_id).encode() if call_id else b"")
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

    def _item_of(self, index: int, spelled_id: bytes) -> int:
        pieces = self._split[1]
        if not self._messages.metadata.keys().isdisjoint(LOGS):
            # Most lines of a log are no messages, and a call is logged before all that names it.
            return next(iter(self._holding(spelled_id)[1]), 0)
        # Counting from the end allows for messages that come from beside the list.
        aligned = index - (len(self._messages) - len(pieces))
        lines_up = len(self._messages) - len(pieces) in (0, 1) and aligned >= 0
        if lines_up and spelled_id and spelled_id in pieces[aligned].data:
            return aligned
        if spelled_id:
            messages, items = self._holding(spelled_id)
            if len(messages) == len(items) and index in messages:
                return items[bisect_left(messages, index)]
        if len(self._messages) == len(pieces):
            return index
        # The first item that the message cannot be read without.
        return bisect_left(range(len(pieces) - 1), index + 1, key=self._count_up_to)

    def _holding(self, spelled_id: bytes) -> tuple[list[int], list[int]]:
        if spelled_id not in self._holders:
            self._holders[spelled_id] = (
                [i for i, message in enumerate(self._messages) if spelled_id in message.to_json()],
                [i for i, piece in enumerate(self._split[1]) if spelled_id in piece.data],
            )
        return self._holders[spelled_id]

    def _count_up_to(self, item: int) -> int:
        frame, pieces = self._split
        try:
            format, key, _ = self._options
            return len(read_pieces(frame, pieces[: item + 1], format, key).messages)
        except DecodeError:
            return item + 1
