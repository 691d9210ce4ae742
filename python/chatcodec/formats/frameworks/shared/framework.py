"""The base class of the frameworks' formats."""

from typing import Any

from chatcodec.declarations import FORMATS
from chatcodec.formats.interface import Format
from chatcodec.formats.shared.capabilities import Capabilities
from chatcodec.formats.shared.media import owner_of_url
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import (
    Turn,
    TurnPart,
    link_results,
    turn_of,
    without_lone_surrogates,
)
from chatcodec.formats.shared.weights import WEIGHT, weight_of
from chatcodec.history import MessageList
from chatcodec.history.sending import as_sent
from chatcodec.message import Message

_SIGNATURE_KEYS = frozenset(
    ("signature", "thoughtSignature", "encrypted_content", "redactedContent", "reasoning_details")
)
_FORMAT_NAMES = frozenset(FORMATS)


class Framework(Format, Capabilities):
    """A format in which a framework, an application or a data set stores conversations."""

    def prepare(self, messages: MessageList, output: Output) -> list[Turn]:
        """The messages as turns, with only what the format can hold and results linked to calls."""
        turns = [
            turn_of(kept.to_dict(), index, self.name)
            for index, (message, sent) in enumerate(zip(messages, as_sent(messages), strict=True))
            if (kept := message if not message.is_hidden or self._keeps_role(message) else sent)
            is not None
        ]
        link_results(turns, messages)
        for turn in turns:
            if "extensions" in turn.stored or WEIGHT in turn.stored:
                self._carry_weight(turn, output)
        return list(self.filter_turns(turns, output))

    def as_unicode(
        self, written: Any, messages: MessageList, turns: list[Turn], output: Output
    ) -> Any:
        """Replace and report lone surrogates, for a format whose readers refuse them."""
        damaged = [turn.index for turn in turns if _has_lone_surrogate(messages[turn.index])]
        for index in damaged:
            output.report(f"{self.name} cannot read a lone surrogate: written as U+FFFD", index)
        return without_lone_surrogates(written) if damaged else written

    def unsupported_media(self, media: TurnPart) -> str | None:
        return "a file id" if "file_id" in media.stored else None

    def unsupported_source(self, media: TurnPart) -> str | None:
        stored = media.stored
        if media.is_native:
            return None
        if owner_of_url(stored.get("url", "")) is not None:
            return "a provider's private URL"
        if "file_id" in stored and not _FORMAT_NAMES.isdisjoint(stored.get("extensions", ())):
            return "a provider's file id"
        return None

    def unsupported_raw(self, raw: TurnPart) -> str | None:
        is_ours = raw.is_native or raw.stored["provider"] == self.name
        fits = is_ours and isinstance(raw.stored.get("data"), dict)
        return None if fits else "another format's raw block"

    def unsupported_thinking(self, thinking: TurnPart) -> str | None:
        return None if self.declaration.turns.has_thinking else "thinking"

    def is_worth_keeping(self, part: TurnPart, output: Output) -> bool:
        if part.is_native or not _is_signed(part):
            return True
        output.lose("another format's signature", part.index)
        return part.kind != "thinking" or bool(part.text)

    def _carry_weight(self, turn: Turn, output: Output) -> None:
        weight = weight_of(turn.stored)
        if weight is None or WEIGHT in turn.extra:
            return
        if self.declaration.rows.has_weights:
            turn.extra[WEIGHT] = weight
        elif weight != 1:
            output.lose("a message's weight", turn.index)

    def _keeps_role(self, message: Message) -> bool:
        return self.declaration.turns.has_display_roles or self.name in message.extensions


def _has_lone_surrogate(message: Message) -> bool:
    if b"\\ud" not in message.to_json():
        return False
    return bool(without_lone_surrogates(message.to_dict()) != message.to_dict())


def _is_signed(part: TurnPart) -> bool:
    if "extensions" not in part.stored:
        return False
    extensions = part.stored["extensions"]
    held = [get_as(extensions, name, dict) for name in _FORMAT_NAMES.intersection(extensions)]
    held += [get_as(members, "extras", dict) for members in held]
    held += [
        get_as(by_provider, name, dict)
        for key in ("providerMetadata", "callProviderMetadata")
        for by_provider in [get_as(get_as(extensions, "vercel-ai", dict), key, dict)]
        for name in by_provider
    ]
    keys = _SIGNATURE_KEYS | {"data", "payload"} if part.kind == "thinking" else _SIGNATURE_KEYS
    return any(not keys.isdisjoint(members) for members in held)
