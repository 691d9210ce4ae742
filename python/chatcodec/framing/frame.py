"""A frame is a document without its list of messages, so that any slice can be read alone."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import DecodeError, format_path
from chatcodec.framing.damage import DamageLog
from chatcodec.framing.layout import Layout
from chatcodec.framing.scanner import Piece

_TRIMMED_BYTES = 1024


class Frame:
    """The layout, and for an object its other `members` and the `key` of its list, if any."""

    def __init__(
        self,
        layout: Layout,
        damage: DamageLog | None = None,
        members: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> None:
        self.layout = layout
        self.damage = damage or DamageLog()
        self.members = members or {}
        self.key = key
        self.path = format_path(() if key is None else (key,))
        self._opening, self._closing = b"[", b"]"
        if layout == "object":
            others = current_backend.encode_json(
                {k: v for k, v in self.members.items() if k != key}
            )
            if key is None:
                self._opening, self._closing = others, b""
            else:
                self._opening = b"{%b:[" % current_backend.encode_json(key)
                self._closing = b"]}" if others == b"{}" else b"]," + others[1:]

    def trimmed(self) -> "Frame":
        """This frame with only a few small members, for trying many runs of pieces."""
        if self.key is None or len(self._closing) <= _TRIMMED_BYTES:
            return self
        members: dict[str, Any] = {self.key: []}
        room = _TRIMMED_BYTES
        for name, value in self.members.items():
            if (size := len(current_backend.encode_json({name: value}))) <= room:
                members[name], room = value, room - size
        return Frame(self.layout, self.damage, members, self.key)

    def document(self, pieces: Sequence[Piece]) -> bytes:
        """The document as it would be with only these pieces."""
        return b"".join((self._opening, b",".join([piece.data for piece in pieces]), self._closing))

    def value(self, pieces: Sequence[Piece], first_index: int = 0) -> Any:
        """That document, decoded."""
        numbered = enumerate(pieces, first_index)
        items = [piece.decoded(f"{self.path}[{index}]") for index, piece in numbered]
        if self.layout != "object":
            return items
        return dict(self.members) if self.key is None else {**self.members, self.key: items}

    def locate(self, error: DecodeError, pieces: Sequence[Piece], first_index: int) -> DecodeError:
        """Give an error from `document(pieces)` its path and offset in the whole document."""
        match = re.match(re.escape(self.path) + r"\[(\d+)\]", error.path or "")
        if match is None or (index := int(match[1])) >= len(pieces):
            error.offset = error.line = None
            return error
        if error.offset is not None:
            before = sum(len(piece.data) + 1 for piece in pieces[:index])
            error.offset = max(error.offset - len(self._opening) - before, 0)
        error.path = "$" + match.string[match.end() :]
        return pieces[index].locate(error, f"{self.path}[{first_index + index}]")
