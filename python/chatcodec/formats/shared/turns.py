"""Turns: mutable copies of messages, which a writer edits until its format accepts them.

A `Turn` is a message and a `TurnPart` one of its parts. Each wraps its stored dict, and each result
points to the call that it answers. Rust counterpart: `formats/turns/turn.rs`.
"""

from collections.abc import Sequence
from typing import Any

from chatcodec.declarations import PROVIDERS
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import LONE_SURROGATE, MEDIA_TYPES, source_of_url
from chatcodec.formats.shared.stored_dicts import HINTS, REPLY, text_part
from chatcodec.formats.shared.translation import listed_parts, translated
from chatcodec.history.pairing import Pair, pair_up
from chatcodec.history.sending import as_sent
from chatcodec.message import Message, ToolCall, ToolResult


class _Extended:
    """A stored part or message, with its extension for the target format split up.

    `is_native` says that it has such an extension, and so was read from that format. `extra` has
    the source's keys that have no stored field, which the writer adds back. `hints` say which of
    several equivalent forms the source used, such as `{"bare": True}` for a URL as a plain string.
    """

    __slots__ = ("extra", "hints", "index", "is_native", "stored")

    def __init__(self, stored: Json, index: int, format: str) -> None:
        self.stored = stored
        self.index = index  # The index of its message in the caller's list, for loss reports.
        extensions = stored.get("extensions")
        extension = extensions.get(format) if isinstance(extensions, dict) else None
        self.is_native = extension is not None
        self.extra: Json = dict(extension) if isinstance(extension, dict) else {}
        self.extra.pop(REPLY, None)
        hints = self.extra.pop(HINTS, None)
        self.hints: Json = hints if isinstance(hints, dict) else {}

    def with_extra(self, block: Json) -> Json:
        """`block`, a JSON object in the target format, with the `extra` keys added back."""
        return merged(block, self.extra) if self.extra else block


class TurnPart(_Extended):
    """A part that is being prepared for writing. `kind` is its stored `type`."""

    __slots__ = (
        "cache_mark",
        "call",
        "content",
        "follows_up",
        "id",
        "in_result",
        "is_misplaced",
        "kind",
    )

    def __init__(self, stored: Json, index: int, format: str, in_result: bool = False) -> None:
        self.kind: str = stored["type"]
        if self.kind in MEDIA_TYPES and stored.get("url", "").startswith("data:"):
            # Writers then see inline media only as `data`.
            source = source_of_url(stored.pop("url"))
            stored = source | stored
        super().__init__(stored, index, format)
        self.in_result = in_result
        self.id: str | None = stored.get("id") or None
        self.cache_mark: Json | None = None
        # For a result: its parts, its call, and whether another message separates it from that.
        self.content: list[TurnPart] = []
        self.call: TurnPart | None = None
        self.is_misplaced = False
        self.follows_up = False  # It is a later result of a call that was still running.
        if self.kind == "tool_result":
            self.content = [
                TurnPart(item, index, format, True) for item in listed_parts(stored.get("content"))
            ]

    def with_cache_mark(self, block: Any) -> Any:
        """`block` with this part's cache mark in it, if it has one."""
        return merged(block, {"cache_control": self.cache_mark}) if self.cache_mark else block

    @property
    def text(self) -> str:
        text: str = self.stored["text"]
        return text

    @property
    def name(self) -> str | None:
        """A call's name. A result's own, else that of its call."""
        return self.stored.get("name") or (self.call.name if self.call else None)

    @property
    def is_media(self) -> bool:
        return self.kind in MEDIA_TYPES

    @property
    def is_plain_text(self) -> bool:
        return self.kind == "text" and not (self.extra or self.hints or self.cache_mark)

    @property
    def origins(self) -> frozenset[str]:
        """The providers whose extensions it has. A part that was built by hand has none."""
        return frozenset(self.stored.get("extensions", ())).intersection(PROVIDERS)


class Turn(_Extended):
    """A message that is being prepared for writing."""

    __slots__ = ("parts", "role")

    def __init__(self, stored: Json, index: int, format: str, parts: list[TurnPart]) -> None:
        super().__init__(stored, index, format)
        self.role: str = stored["role"]
        self.parts = parts

    @property
    def is_system(self) -> bool:
        return self.role in ("system", "developer")

    def with_parts(self, parts: list[TurnPart], role: str | None = None) -> "Turn":
        """A turn with other parts, which shares this one's stored dict and extension."""
        turn = Turn({"role": role or self.role}, self.index, "", parts)
        turn.stored, turn.is_native = self.stored, self.is_native
        turn.extra, turn.hints = self.extra, self.hints
        return turn

    def of_kind(self, kind: str) -> list[TurnPart]:
        return [part for part in self.parts if part.kind == kind]


def new_turn(role: str, parts: list[TurnPart], index: int) -> Turn:
    return Turn({"role": role}, index, "", parts)


def new_text(text: str, index: int) -> TurnPart:
    return TurnPart(text_part(text), index, "")


def turns_of(messages: Sequence[Message], format: str) -> list[Turn]:
    """Turns for the messages that go to a model, with U+FFFD for each lone surrogate."""
    turns = []
    for index, message in enumerate(as_sent(messages)):
        if message is not None:
            stored = message.to_dict()
            if b"\\ud" in message.to_json():
                stored = without_lone_surrogates(stored)
            turns.append(turn_of(stored, index, format))
    link_results(turns, messages)
    return turns


def turn_of(stored: Json, index: int, format: str) -> Turn:
    """A stored message as a turn for `format`, with thinking, content and calls as one list."""
    parts = listed_parts(stored["content"])
    if "reasoning_content" in stored:
        parts.insert(0, {"type": "thinking", "text": stored["reasoning_content"]})
    parts += [{"type": "tool_call"} | call for call in stored.get("tools", ())]
    return Turn(
        stored,
        index,
        format,
        [TurnPart(part, index, format) for part in translated(stored, parts, format)],
    )


def link_results(turns: list[Turn], messages: Sequence[Message]) -> None:
    """Tie each result to the call that it answers."""
    if not any(turn.of_kind("tool_result") for turn in turns):
        return
    pairing = pair_up(messages)
    calls: dict[Pair | None, TurnPart] = {}
    for turn in turns:
        made = pairing.of_class(turn.index, ToolCall)
        calls.update(zip((link.pair for link in made), turn.of_kind("tool_call"), strict=False))
        answers = pairing.of_class(turn.index, ToolResult)
        for link, result in zip(answers, turn.of_kind("tool_result"), strict=False):
            if link.pair is not None:
                result.call, result.is_misplaced = calls.get(link.pair), link.is_misplaced
                result.follows_up = link.follows_up


def merged(block: Json, rest: Json) -> Json:
    """A copy of `block` with the keys of `rest` that it lacks, at any depth."""
    result = dict(block)
    for key, value in rest.items():
        if key not in result:
            result[key] = value
        elif isinstance(value, dict) and isinstance(result[key], dict):
            result[key] = merged(result[key], value)
    return result


def without_lone_surrogates(value: Any) -> Any:
    if isinstance(value, str):
        return LONE_SURROGATE.sub("\ufffd", value)
    if isinstance(value, list):
        return [without_lone_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {without_lone_surrogates(k): without_lone_surrogates(v) for k, v in value.items()}
    return value
