"""The base of the frameworks' formats, which fits any history to what one of them can hold."""

from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

from chatcodec._json import text_to_utf8
from chatcodec._twin import twin
from chatcodec.errors import DecodeError
from chatcodec.formats.frameworks.shared.stored_dicts import stored_role
from chatcodec.formats.interface import Format, Json
from chatcodec.formats.shared.media import mime_type_of, owner_of_url, text_of_document, to_base64
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tool_payloads import result_pieces
from chatcodec.formats.shared.turns import Piece, Turn, new_text, new_turn
from chatcodec.history import MessageList
from chatcodec.history.pairing import Pair, pair_up
from chatcodec.history.sending import as_sent
from chatcodec.message import Message
from chatcodec.message.roles import HIDDEN_ROLES
from chatcodec.vocabulary import FORMATS

_T = TypeVar("_T")

_SIGNATURE_KEYS = frozenset(
    ("signature", "thoughtSignature", "encrypted_content", "redactedContent", "reasoning_details")
)
_FORMAT_NAMES = frozenset(FORMATS)


class Framework(Format):
    """A format in which a framework, an application or a data set stores conversations."""

    has_display_roles: ClassVar[bool] = False
    has_paths: ClassVar[bool] = False
    has_thinking: ClassVar[bool] = True
    # Whether a message of any role can hold thinking and calls.
    has_uniform_messages: ClassVar[bool] = False

    def refusal_of(self, media: Piece) -> str | None:
        """What about this media has no place, if anything."""
        return "a file id" if "file_id" in media.stored else None

    def prepare(self, messages: MessageList, output: Output) -> list[Turn]:
        """The messages with only what the format can hold, each result tied to its call."""
        turns = list(self._turns(messages))
        _link(turns, messages)
        carrying = []
        for turn in turns:
            was_empty = not turn.pieces
            turn.pieces = list(self._carried(turn.pieces, turn.role, output))
            if turn.pieces or was_empty:
                carrying.append(turn)
        return carrying

    def _turns(self, messages: MessageList) -> Iterator[Turn]:
        for index, (message, sent) in enumerate(zip(messages, as_sent(messages), strict=True)):
            is_hidden = message.role in HIDDEN_ROLES
            if is_hidden and (self.has_display_roles or self.name in message.extensions):
                yield _turn_of(message, index, self.name)
            elif sent is not None:
                yield _turn_of(sent, index, self.name)

    def _carried(self, pieces: list[Piece], role: str, output: Output) -> Iterator[Piece]:
        for piece in pieces:
            if piece.is_media:
                yield from self._carried_media(piece, output)
            elif (lost := self._misfit(piece, role)) is not None:
                output.lose(lost, piece.index)
            else:
                if not piece.is_own and _is_signed(piece):
                    output.lose("another format's signature", piece.index)
                    if piece.kind == "thinking" and not piece.text:
                        continue
                piece.content = list(self._carried(piece.content, role, output))
                yield piece

    def _misfit(self, piece: Piece, role: str) -> str | None:
        if piece.kind in ("text", "tool_result"):
            return None
        if piece.kind == "raw":
            is_ours = piece.is_own or piece.stored["provider"] == self.name
            fits = is_ours and isinstance(piece.stored.get("data"), dict)
            return None if fits else "another format's raw block"
        if piece.kind not in ("thinking", "tool_call"):
            return "a part of an unknown type"
        if piece.kind == "thinking" and not self.has_thinking:
            return "thinking"
        if role != "assistant" and not self.has_uniform_messages:
            return "thinking or a tool call outside an assistant message"
        return None

    def _carried_media(self, media: Piece, output: Output) -> Iterator[Piece]:
        stored = media.stored
        if "path" in stored and not self.has_paths:
            data = output.read_file(stored["path"], media.index)
            if data is None:
                return
            stored["data"] = to_base64(data)
            stored["mime_type"] = mime_type_of(stored)
            del stored["path"]
        refusal = _foreign_source(media) or self.refusal_of(media)
        if refusal is None:
            yield media
        elif (text := text_of_document(stored)) is not None:
            output.report(f"{self.name} has no place for {refusal}: written as text", media.index)
            yield new_text(text, media.index)
        else:
            output.lose(refusal, media.index)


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
        return bool(result.stored["value"] in (text, twin.decode_json(text_to_utf8(text))))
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


def _turn_of(message: Message, index: int, format: str) -> Turn:
    stored = message.to_dict()
    content = stored["content"]
    parts: list[Any] = [content] if isinstance(content, str) else list(content or ())
    if "reasoning_content" in stored:
        parts.insert(0, {"type": "thinking", "text": stored["reasoning_content"]})
    parts += [{"type": "tool_call"} | call for call in stored.get("tools", ())]
    return Turn(stored, index, format, [Piece(part, index, format) for part in parts])


def _link(turns: list[Turn], messages: MessageList) -> None:
    pairing = pair_up(messages)
    calls: dict[Pair, Piece] = {}
    for turn in turns:
        made, answered = pairing.calls.get(turn.index, ()), pairing.results.get(turn.index, ())
        calls.update(zip(made, turn.of_kind("tool_call"), strict=False))
        for pair, result in zip(answered, turn.of_kind("tool_result"), strict=False):
            result.call = None if pair is None else calls.get(pair)


def _is_signed(piece: Piece) -> bool:
    if "extensions" not in piece.stored:
        return False
    extensions = piece.stored["extensions"]
    held = [noted(extensions, name, dict) for name in _FORMAT_NAMES.intersection(extensions)]
    held += [noted(members, "extras", dict) for members in held]
    keys = _SIGNATURE_KEYS | {"data", "payload"} if piece.kind == "thinking" else _SIGNATURE_KEYS
    return any(not keys.isdisjoint(members) for members in held)


def _foreign_source(media: Piece) -> str | None:
    stored = media.stored
    if media.is_own:
        return None
    if owner_of_url(stored.get("url", "")) is not None:
        return "a provider's private URL"
    if "file_id" in stored and not _FORMAT_NAMES.isdisjoint(stored.get("extensions", ())):
        return "a provider's file id"
    return None
