"""The rules of what a provider accepts, which `make_plan` applies to a history."""

from chatcodec.formats.shared.capabilities import Capabilities
from chatcodec.formats.shared.media import owner_of_url, true_type_of
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text

LEFT_OUT = "(content left out)"


class Rules(Capabilities):
    """The rules that need code. The others are in the provider's `format.toml`."""

    def can_open(self, turn: Turn) -> bool:
        """Whether alternating turns may begin with this one."""
        return True

    def accepts_thinking(self, thinking: TurnPart) -> bool:
        """Thinking goes only to the provider that it came from."""
        return thinking.is_native

    def allows_media(self, place: str, media: TurnPart) -> bool:
        """Whether media may stay in a turn of this role, or in a `"result"`."""
        return place == "user"

    def stands_among_results(self, part: TurnPart) -> bool:
        """Whether a part of a tool message stays among the results, and is not moved after them."""
        return self.declaration.turns.keeps_order_of_results and bool(
            part.hints.get("among_results")
        )

    def placeholder(self, turn: Turn, lost: list[TurnPart]) -> list[TurnPart]:
        """A user's turn stays, or the model would take the reply before it for one to continue."""
        stays = turn.role == "user" and any(part.kind != "text" for part in lost)
        return [new_text(LEFT_OUT, turn.index)] if stays else []

    def adjust_mime_type(self, media: TurnPart) -> None:
        if ("data" in media.stored or "mime_type" in media.stored) and (
            true := true_type_of(media.stored)
        ):
            media.stored["mime_type"] = true

    def is_worth_keeping(self, part: TurnPart, output: Output) -> bool:
        """Drop unfinished blocks, and empty text that only carries another provider's data."""
        if part.hints.get("incomplete"):
            output.lose("a block that its reply left unfinished", part.index)
            return False
        return part.kind != "text" or bool(part.text) or part.is_native or not part.origins

    def unsupported_raw(self, raw: TurnPart) -> str | None:
        is_ours = raw.stored["provider"] == self.name and raw.stored.get("data") is not None
        if not (is_ours and self.declaration.turns.has_raw_blocks):
            return "another provider's raw block"
        return None if isinstance(raw.stored["data"], dict) else "a raw block that is no object"

    def unsupported_thinking(self, thinking: TurnPart) -> str | None:
        fits = self.accepts_thinking(thinking)
        return None if fits else "thinking that is unsigned or another provider's"

    def unsupported_source(self, media: TurnPart) -> str | None:
        if owner_of_url(media.stored.get("url", "")) not in (None, self.name):
            return "another provider's private URL"
        origins = media.origins if "file_id" in media.stored and not media.is_native else None
        if origins and origins.isdisjoint(self.declaration.media.shares_files_with):
            return "another provider's file id"
        return None
