"""What a format can hold of a history. The rest is left out and reported."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from chatcodec.declarations.fields import Declaration
from chatcodec.formats.shared.media import mime_type_of, text_of_document, to_base64
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Piece, Turn, new_text


class Capacity:
    """A format says here what it refuses, and `fitted` leaves that out."""

    name: ClassVar[str]
    declaration: Declaration

    def refusal_of(self, media: Piece) -> str | None:
        """What about this media has no place anywhere, if anything."""
        raise NotImplementedError

    def refusal_of_source(self, media: Piece) -> str | None:
        """The same for a file id or a URL that is good only elsewhere."""
        raise NotImplementedError

    def refusal_of_raw(self, raw: Piece) -> str | None:
        raise NotImplementedError

    def refusal_of_thinking(self, thinking: Piece) -> str | None:
        raise NotImplementedError

    def is_worth_keeping(self, piece: Piece, output: Output) -> bool:
        """Whether anything is left of a piece without what only another format can use."""
        raise NotImplementedError

    def settle_type(self, media: Piece) -> None:
        """Correct the media's type, where the receiver checks it."""

    def fitted(self, turns: Iterable[Turn], output: Output) -> Iterator[Turn]:
        """The turns with only what fits, less those that this leaves empty."""
        for turn in turns:
            was_empty = not turn.pieces
            turn.pieces = list(self._carried(turn.pieces, turn.role, output))
            if turn.pieces or was_empty:
                yield turn

    def _carried(self, pieces: list[Piece], role: str, output: Output) -> Iterator[Piece]:
        for piece in pieces:
            if piece.is_media:
                yield from self._carried_media(piece, output)
            elif (
                piece.kind == "thinking"
                and piece.stored.get("text") == ""
                and "extensions" not in piece.stored
            ):
                # Empty thinking says nothing, so leaving it out is no loss.
                if self._misfit(piece, role) is None:
                    yield piece
            elif (lost := self._misfit(piece, role)) is not None:
                output.lose(lost, piece.index)
            elif self.is_worth_keeping(piece, output):
                if piece.content:
                    piece.content = list(self._carried(piece.content, role, output))
                yield piece

    def _misfit(self, piece: Piece, role: str) -> str | None:
        if piece.kind in ("text", "tool_result"):
            return None
        if piece.kind == "raw":
            return self.refusal_of_raw(piece)
        if piece.kind not in ("thinking", "tool_call"):
            return "a part of an unknown type"
        if role != "assistant" and not self.declaration.turns.has_uniform_messages:
            return "thinking or a tool call outside an assistant message"
        return self.refusal_of_thinking(piece) if piece.kind == "thinking" else None

    def _carried_media(self, media: Piece, output: Output) -> Iterator[Piece]:
        stored = media.stored
        if "path" in stored and not self.declaration.media.has_paths:
            data = output.read_file(stored["path"], media.index)
            if data is None:
                return
            stored["data"] = to_base64(data)
            stored["mime_type"] = mime_type_of(stored)
            del stored["path"]
        self.settle_type(media)
        refusal = self.refusal_of_source(media) or self.refusal_of(media)
        if refusal is None:
            yield media
        elif (text := text_of_document(stored)) is not None:
            verb = "sent" if self.declaration.kind == "provider" else "written"
            output.lose(f"{refusal}: {verb} as text", media.index)
            yield new_text(text, media.index)
        else:
            output.lose(refusal, media.index)
