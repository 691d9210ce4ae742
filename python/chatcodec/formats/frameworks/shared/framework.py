"""The base of the frameworks' formats, which fits any history to what one of them can hold."""

from collections.abc import Iterator
from typing import ClassVar, TypeVar

from chatcodec._json import text_to_utf8
from chatcodec._twin import current_twin
from chatcodec.errors import DecodeError
from chatcodec.formats.frameworks.shared.stored_dicts import stored_role
from chatcodec.formats.interface import Format, Json
from chatcodec.formats.shared.capacity import Capacity
from chatcodec.formats.shared.media import owner_of_url
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import result_pieces
from chatcodec.formats.shared.turns import Piece, Turn, link_results, new_turn, turn_of
from chatcodec.history import MessageList
from chatcodec.history.sending import as_sent
from chatcodec.message import Message
from chatcodec.vocabulary import FORMATS

_T = TypeVar("_T")

_SIGNATURE_KEYS = frozenset(
    ("signature", "thoughtSignature", "encrypted_content", "redactedContent", "reasoning_details")
)
_FORMAT_NAMES = frozenset(FORMATS)


class Framework(Format, Capacity):
    """A format in which a framework, an application or a data set stores conversations."""

    verb = "written"
    has_display_roles: ClassVar[bool] = False
    has_thinking: ClassVar[bool] = True

    def prepare(self, messages: MessageList, output: Output) -> list[Turn]:
        """The messages with only what the format can hold, each result tied to its call."""
        turns = [
            turn_of(kept.to_dict(), index, self.name)
            for index, (message, sent) in enumerate(zip(messages, as_sent(messages), strict=True))
            if (kept := message if self._keeps_role(message) else sent) is not None
        ]
        link_results(turns, messages)
        return list(self.fitted(turns, output))

    def refusal_of(self, media: Piece) -> str | None:
        return "a file id" if "file_id" in media.stored else None

    def refusal_of_source(self, media: Piece) -> str | None:
        stored = media.stored
        if media.is_own:
            return None
        if owner_of_url(stored.get("url", "")) is not None:
            return "a provider's private URL"
        if "file_id" in stored and not _FORMAT_NAMES.isdisjoint(stored.get("extensions", ())):
            return "a provider's file id"
        return None

    def refusal_of_raw(self, raw: Piece) -> str | None:
        is_ours = raw.is_own or raw.stored["provider"] == self.name
        fits = is_ours and isinstance(raw.stored.get("data"), dict)
        return None if fits else "another format's raw block"

    def refusal_of_thinking(self, thinking: Piece) -> str | None:
        return None if self.has_thinking else "thinking"

    def is_worth_keeping(self, piece: Piece, output: Output) -> bool:
        if piece.is_own or not _is_signed(piece):
            return True
        output.lose("another format's signature", piece.index)
        return piece.kind != "thinking" or bool(piece.text)

    def _keeps_role(self, message: Message) -> bool:
        return message.is_hidden and (self.has_display_roles or self.name in message.extensions)


def label_calls(turns: list[Turn]) -> None:
    """Give each call and result an id, and each result a name, unless its source went without."""
    for turn in turns:
        if turn.form.get("unlabelled"):
            continue
        for position, piece in enumerate(turn.pieces):
            if piece.kind in ("tool_call", "tool_result"):
                paired = piece.call.id if piece.call else None
                piece.id = paired or piece.id or f"call_{turn.index}_{position}"
                piece.stored["name"] = piece.name


def sections(turns: list[Turn], *, results_together: bool = False) -> Iterator[Turn]:
    """Results as `tool` turns of their own. What else a tool message holds is the user's.

    The first section of a message has its id and other fields.
    """
    for turn in turns:
        runs: list[tuple[str, list[Piece]]] = []
        pieces, role = turn.pieces, turn.role
        if role == "tool":
            pieces, role = sorted(pieces, key=lambda piece: piece.kind != "tool_result"), "user"
        for piece in pieces:
            is_result = piece.kind == "tool_result"
            piece_role = "tool" if is_result else role
            if not runs or runs[-1][0] != piece_role or (is_result and not results_together):
                runs.append((piece_role, []))
            runs[-1][1].append(piece)
        (first_role, first), *later = runs or [(role, [])]
        yield turn.holding(first, first_role)
        yield from (new_turn(*run, turn.index) for run in later)


def with_media_after_results(turns: list[Turn]) -> Iterator[Turn]:
    """For a format whose results are only text: their media follows in a user's turn."""
    moved: list[Piece] = []
    for turn in turns:
        if moved and turn.role != "tool":
            yield new_turn("user", moved, moved[0].index)
            moved = []
        for result in turn.of_kind("tool_result"):
            moved += [piece for piece in result.content if piece.kind != "text"]
            result.content = [piece for piece in result.content if piece.kind == "text"]
        yield turn
    if moved:
        yield new_turn("user", moved, moved[0].index)


def plain_role(turn: Turn, output: Output) -> str:
    """For a format that has only the four usual roles."""
    if turn.role in ("system", "user", "assistant", "tool"):
        return turn.role
    if turn.role == "developer":
        return "system"
    output.report(f"{output.format} has no such role: written as the user's", turn.index)
    return "user"


def source_role(turn: Turn) -> str:
    """The role as its source spelled it, unless it has been changed since."""
    role = noted(turn.form, "role", str)
    has_result = any(piece.kind == "tool_result" for piece in turn.pieces)
    return role if role and stored_role(role, has_result) == turn.role else turn.role


def noted(members: Json, key: str, kind: type[_T]) -> _T:
    """A member of an extension, which anyone may have written. Empty if it is of another type."""
    value = members.get(key)
    return value if type(value) is kind else kind()


def joined_text(turn: Turn) -> str:
    """The turn's own texts, joined as `Message.text` joins them."""
    texts: list[str] = []
    after_text = False
    for piece in turn.pieces:
        if piece.kind == "text":
            texts += ("\n", piece.text) if texts and not after_text else (piece.text,)
        after_text = piece.kind == "text" and turn.role == "assistant"
    return "".join(texts)


def joined_thinking(turn: Turn) -> str | None:
    thoughts = [piece.text for piece in turn.of_kind("thinking")]
    return "\n".join(filter(None, thoughts)) if thoughts else None


def text_spells_value(result: Piece) -> bool:
    """Whether the result's text says what its value does, however it is spaced or ordered."""
    text = "".join(piece.text for piece in result.content if piece.kind == "text")
    if not text or "value" not in result.stored:
        return False
    try:
        return bool(result.stored["value"] in (text, current_twin.decode_json(text_to_utf8(text))))
    except DecodeError:
        return bool(result.stored["value"] == text)


def shown_pieces(result: Piece, *, show_error: bool = False) -> list[Piece]:
    """For a format with no place for a value: the content, then the value as text if it is more."""
    if text_spells_value(result):
        del result.stored["value"]
    return result_pieces(result, show_error=show_error)


def shown_text(result: Piece, *, show_error: bool = False) -> str:
    pieces = shown_pieces(result, show_error=show_error)
    return "\n".join(piece.text for piece in pieces if piece.kind == "text")


def lose_name(turn: Turn, output: Output) -> None:
    if turn.stored.get("name") and turn.role != "tool":
        output.lose("the name of a speaker", turn.index)


def _is_signed(piece: Piece) -> bool:
    if "extensions" not in piece.stored:
        return False
    extensions = piece.stored["extensions"]
    held = [noted(extensions, name, dict) for name in _FORMAT_NAMES.intersection(extensions)]
    held += [noted(members, "extras", dict) for members in held]
    keys = _SIGNATURE_KEYS | {"data", "payload"} if piece.kind == "thinking" else _SIGNATURE_KEYS
    return any(not keys.isdisjoint(members) for members in held)
