"""Drops and reports the parts of a history that a format cannot hold.

Rust counterpart: `formats/plan/capabilities.rs`.
"""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from chatcodec.declarations.fields import Declaration
from chatcodec.formats.shared.media import mime_type_of, text_of_document, to_base64
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text


class Capabilities:
    """A format overrides the `unsupported_*` methods, and `filter_turns` applies them.

    Each returns `None` to accept a part, or words that complete "<format> has no place for ...".
    """

    name: ClassVar[str]
    declaration: Declaration

    def unsupported_media(self, media: TurnPart) -> str | None:
        """Check the media's kind, its type, and whether it is data, a URL or a file id."""
        raise NotImplementedError

    def unsupported_source(self, media: TurnPart) -> str | None:
        """Check for a file id or a URL that only another provider can open."""
        raise NotImplementedError

    def unsupported_raw(self, raw: TurnPart) -> str | None:
        raise NotImplementedError

    def unsupported_thinking(self, thinking: TurnPart) -> str | None:
        raise NotImplementedError

    def is_worth_keeping(self, part: TurnPart, output: Output) -> bool:
        """Whether a part still has content once other formats' data is left out."""
        raise NotImplementedError

    def adjust_mime_type(self, media: TurnPart) -> None:
        """Correct the media's type, where the receiver checks it."""

    def filter_turns(self, turns: Iterable[Turn], output: Output) -> Iterator[Turn]:
        """The turns without unsupported parts. A turn that loses all its parts may be dropped."""
        for turn in turns:
            given, turn.parts = turn.parts, list(self._supported(turn.parts, turn.role, output))
            if given and not turn.parts:
                turn.parts = self.placeholder(turn, given)
            if turn.parts or not given:
                yield turn

    def placeholder(self, turn: Turn, lost: list[TurnPart]) -> list[TurnPart]:
        """What a turn says once it has lost all its parts. With nothing, it is dropped."""
        return []

    def _supported(self, parts: list[TurnPart], role: str, output: Output) -> Iterator[TurnPart]:
        for part in parts:
            if part.is_media:
                yield from self._supported_media(part, output)
            elif (
                part.kind == "thinking"
                and part.stored.get("text") == ""
                and "extensions" not in part.stored
            ):
                # Empty thinking says nothing, so leaving it out is no loss.
                if self._unsupported(part, role) is None:
                    yield part
            elif (lost := self._unsupported(part, role)) is not None:
                output.lose(lost, part.index)
            elif self.is_worth_keeping(part, output):
                if part.content:
                    part.content = list(self._supported(part.content, role, output))
                yield part

    def _unsupported(self, part: TurnPart, role: str) -> str | None:
        if part.kind in ("text", "tool_result"):
            return None
        if part.kind == "raw":
            return self.unsupported_raw(part)
        if part.kind not in ("thinking", "tool_call"):
            return "a part of an unknown type"
        if role != "assistant" and not self.declaration.turns.has_uniform_messages:
            return "thinking or a tool call outside an assistant message"
        return self.unsupported_thinking(part) if part.kind == "thinking" else None

    def _supported_media(self, media: TurnPart, output: Output) -> Iterator[TurnPart]:
        stored = media.stored
        if "path" in stored and not self.declaration.media.has_paths:
            data = output.read_file(stored["path"], media.index)
            if data is None:
                return
            stored["data"] = to_base64(data)
            stored["mime_type"] = mime_type_of(stored)
            del stored["path"]
        self.adjust_mime_type(media)
        reason = self.unsupported_source(media) or self.unsupported_media(media)
        if reason is None:
            yield media
        elif (text := text_of_document(stored)) is not None:
            verb = "sent" if self.declaration.kind == "provider" else "written"
            output.lose(f"{reason}: {verb} as text", media.index)
            yield new_text(text, media.index)
        else:
            output.lose(reason, media.index)
