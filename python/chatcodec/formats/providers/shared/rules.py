"""What a provider accepts. `plan` fits a history to these rules."""

from chatcodec.formats.shared.capacity import Capacity
from chatcodec.formats.shared.media import owner_of_url, true_type_of
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Piece, Turn


class Rules(Capacity):
    """The rules that take code. The others are in the provider's declaration."""

    def can_open(self, turn: Turn) -> bool:
        """Whether alternating turns may begin with this one."""
        return True

    def accepts_thinking(self, thinking: Piece) -> bool:
        """Thinking goes only to the provider that it came from."""
        return thinking.is_own

    def allows_media(self, place: str, media: Piece) -> bool:
        """Whether media may stay in a turn of this role, or in a `"result"`."""
        return place == "user"

    def stands_among_results(self, piece: Piece) -> bool:
        """Whether something else in a tool message keeps its place, and does not follow them."""
        return self.declaration.turns.keeps_order_of_results and bool(
            piece.form.get("among_results")
        )

    def settle_type(self, media: Piece) -> None:
        if ("data" in media.stored or "mime_type" in media.stored) and (
            true := true_type_of(media.stored)
        ):
            media.stored["mime_type"] = true

    def is_worth_keeping(self, piece: Piece, output: Output) -> bool:
        """An empty text may be there only for another provider, as to hold a signature."""
        if piece.form.get("incomplete"):
            output.lose("a block that its reply left unfinished", piece.index)
            return False
        return piece.kind != "text" or bool(piece.text) or piece.is_own or not piece.origins

    def refusal_of_raw(self, raw: Piece) -> str | None:
        is_ours = raw.stored["provider"] == self.name and raw.stored.get("data") is not None
        if not (is_ours and self.declaration.turns.has_raw_blocks):
            return "another provider's raw block"
        return None if isinstance(raw.stored["data"], dict) else "a raw block that is no object"

    def refusal_of_thinking(self, thinking: Piece) -> str | None:
        fits = self.accepts_thinking(thinking)
        return None if fits else "thinking that is unsigned or another provider's"

    def refusal_of_source(self, media: Piece) -> str | None:
        if owner_of_url(media.stored.get("url", "")) not in (None, self.name):
            return "another provider's private URL"
        origins = media.origins if "file_id" in media.stored and not media.is_own else None
        if origins and origins.isdisjoint(self.declaration.media.shares_files_with):
            return "another provider's file id"
        return None
