"""Carries what a provider needs back, such as signed thinking, through a client of another format.

It travels in a wrapped signature: base64 of a mark, a checksum and JSON. The JSON outlines the
reply, part by part: thinking whole, and of each text and call only the provider's own keys, since
the client sends those back itself. A stream may need several, each from some part on.
"""

import zlib
from binascii import a2b_base64
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.declarations import PROVIDERS
from chatcodec.errors import ChatCodecError, LossError
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.media import standard_base64, to_base64
from chatcodec.formats.shared.nodes import get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import REPLY, json_text
from chatcodec.history import MessageList
from chatcodec.message import Message, Part, Raw, Text, Thinking, ToolCall
from chatcodec.message.values import make

# Its base64 is the same in both alphabets, and does not depend on what follows.
_MARK = b"chatcodec"
_PREFIX = to_base64(_MARK)
_PREFIX_BYTES = _PREFIX.encode()


class Wrapper:
    """Makes the wrapped signatures for one reply."""

    def __init__(self, provider: Provider, keeps_plain_thinking: bool) -> None:
        """`keeps_plain_thinking`: unsigned thinking comes back from the client as it went."""
        self._provider, self._keeps_plain_thinking = provider, keeps_plain_thinking
        self._sent: list[Any] = []

    def wrap(self, reply: Message, is_whole: bool = True) -> str:
        """All that no earlier one has. If the reply is not whole, its last part is left out."""
        outline = self._outline(reply, is_whole)
        start = self._first_unsent(outline)
        self._sent[start:] = outline[start:]
        data = current_backend.encode_json([self._provider.name, start, outline[start:]])
        return to_base64(_MARK + zlib.crc32(data).to_bytes(4) + data)

    def has_more(self, reply: Message) -> bool:
        """Whether the whole reply has something that the provider needs, and that is unsent."""
        is_plain = b'"extensions"' not in reply.to_json()
        if is_plain and (reply.reasoning_content is None or self._keeps_plain_thinking):
            return False
        outline = self._outline(reply, True)
        has_thinking = any(kind == "thinking" and own for kind, _, own in outline)
        return any(
            (kind == "thinking" and bool(own or not self._keeps_plain_thinking))
            or (has_thinking and bool(own))
            or kind == "raw"
            or self._is_signed(own)
            for kind, _, own in outline[self._first_unsent(outline) :]
        )

    def is_signed(self, reply: Message) -> bool:
        outline = self._outline(reply, True)
        return any(
            self._is_signed([held, own] if kind == "raw" else own) or (own and not held)
            for kind, held, own in outline
        )

    def _is_signed(self, own: object) -> bool:
        keys = self._provider.declaration.replies.signature_keys
        return bool(own) and any(f'"{key}":' in json_text(own) for key in keys)

    def _first_unsent(self, outline: list[Any]) -> int:
        pairs = enumerate(zip(outline, self._sent, strict=False))
        return next((at for at, (a, b) in pairs if a != b), min(len(outline), len(self._sent)))

    def _outline(self, reply: Message, is_whole: bool) -> list[Any]:
        name, parts = self._provider.name, reply.parts
        if not is_whole and parts and not isinstance(parts[-1], Thinking):
            parts = parts[:-1]
        # A server's own calls are needed only if they are signed, or follow from its thinking.
        needs_raw = any(
            isinstance(part, Thinking)
            or (isinstance(part, Raw) and self._is_signed([part.data, part.extensions]))
            for part in parts
        )
        outline: list[Any] = []
        for part in parts:
            own = part.extensions.get(name)
            match part:
                case Thinking(text):
                    outline.append(["thinking", text, own])
                case Text(text):
                    outline.append(["text", [len(text), _checksum(text)], own])
                case ToolCall():
                    outline.append(["call", 1, own])
                case Raw(provider, data) if provider == name and needs_raw:
                    outline.append(["raw", data, own])
        own = without_blanks(get_as(dict(reply.extensions), name, dict), (REPLY,))
        return [*outline, ["message", 1, own]] if is_whole and self._is_signed(own) else outline


def unwrap_signatures(
    messages: MessageList, client: Provider, losses: list[LossError]
) -> MessageList:
    """The history with each reply as its provider made it. No wrapped signature stays in it."""
    with_wrapped = set(current_backend.indexes_containing(messages, _PREFIX_BYTES))
    if not with_wrapped and not client.declaration.replies.come_back_split:
        return messages
    if not with_wrapped and "aa" not in "".join(
        ["a" if m.role == "assistant" else " " for m in messages]
    ):
        return messages
    restored: list[Message] = []
    for is_reply, group in groupby(enumerate(messages), lambda pair: pair[1].role == "assistant"):
        indexes, run = zip(*group, strict=True)
        if not is_reply:
            restored += (
                _without_wrapped(m, at, losses) for at, m in zip(indexes, run, strict=True)
            )
        elif not with_wrapped.isdisjoint(indexes):
            restored += _restored(run, indexes[0], client, losses)
        else:
            restored += [_joined(run)] if client.declaration.replies.come_back_split else run
    return MessageList(restored)


def _joined(run: tuple[Message, ...]) -> Message:
    """Several turns as one, in which neighbouring pieces of prose are one part again."""
    if len(run) == 1:
        return run[0]
    parts: list[Part] = []
    pieces = (part for message in run for part in message.parts)
    for (kind, extensions), group in groupby(pieces, lambda part: (type(part), part.extensions)):
        alike = list(group)
        if kind in (Text, Thinking):
            text = "".join(part.text for part in alike if isinstance(part, Text | Thinking))
            alike = [make(kind, text, extensions=extensions)]
        parts += alike
    kept = [p for p in parts if not isinstance(p, Text) or p.text or any(p.extensions.values())]
    return run[0].replace(parts=kept or parts)


def _restored(
    run: tuple[Message, ...], index: int, client: Provider, losses: list[LossError]
) -> list[Message]:
    found = [each for message in run for each in _wrapped_in(message)]
    if not found:
        return list(run)
    parts = [_plain(part, client) for message in run for part in message.parts]
    kept = [part for part in parts if part is not None]
    try:
        provider, outline = _read_outline(found)
        kept, own = _rebuilt([p for p in kept if not isinstance(p, Thinking)], provider, outline)
        return [run[0].replace(parts=kept, extensions={provider: own} if own else None)]
    except (ChatCodecError, ValueError, TypeError):
        losses.append(
            LossError("a wrapped signature is damaged or forged: left out", f"$[{index}]")
        )
        kept = [part for part in parts if part is not None]
        return [run[0].replace(parts=kept, extensions=None)] if kept else []


def _without_wrapped(message: Message, index: int, losses: list[LossError]) -> Message:
    if _PREFIX_BYTES not in message.to_json() or not any(_wrapped_in(message)):
        return message
    losses.append(LossError("a wrapped signature outside a reply: left out", f"$[{index}]"))
    parts = [
        p.replace(extensions=None) if any(_strings(p.extensions)) else p for p in message.parts
    ]
    return message.replace(parts=parts, extensions=None)


def _wrapped_in(message: Message) -> Iterator[str]:
    return _strings([*(part.extensions for part in message.parts), message.extensions])


def _strings(value: object) -> Iterator[str]:
    """The wrapped signatures anywhere in a value."""
    if isinstance(value, str):
        yield from [value] if value.startswith(_PREFIX) else ()
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _plain(part: Part, client: Provider) -> Part | None:
    """A part without the keys that the bridge made up for it, or `None` if that was all it had."""
    if isinstance(part, Text | Thinking):
        return make(type(part), part.text) if part.text else None
    own = get_as(dict(part.extensions), client.name, dict)
    if not own:
        return part
    # These say which of the client's tools a call is for.
    kept = {
        key: own[key] for key in (client.declaration.tools.namespace_key, "$form") if key in own
    }
    return part.replace(
        extensions={client.name: kept} if kept and not any(_strings(kept)) else None
    )


def _read_outline(signatures: list[str]) -> tuple[str, list[Any]]:
    providers, outline = set(), list[Any]()
    for signature in dict.fromkeys(signatures):
        data = a2b_base64(standard_base64(signature) or "").removeprefix(_MARK)
        if zlib.crc32(data[4:]).to_bytes(4) != data[:4]:
            raise ValueError
        provider, start, entries = current_backend.decode_json(data[4:])
        if provider not in PROVIDERS or type(start) is not int or type(entries) is not list:
            raise ValueError
        providers.add(provider)
        outline[start : len(outline) if entries else start] = entries
    [provider] = providers
    return provider, outline


def _rebuilt(given: list[Part], provider: str, outline: list[Any]) -> tuple[list[Part], Json]:
    """The client's texts and calls in the outline's order, and the message's own keys."""
    text = "".join(part.text for part in given if isinstance(part, Text))
    calls = [part for part in reversed(given) if isinstance(part, ToolCall)]
    parts: list[Part] = []
    of_message: Json = {}
    at = 0
    for kind, held, own in outline:
        if not isinstance(own, dict | None):
            raise ValueError
        extensions = None if own is None else {provider: own}
        if kind == "thinking":
            parts.append(make(Thinking, held, extensions=extensions))
        elif kind == "raw":
            parts.append(make(Raw, provider, held, extensions=extensions))
        elif kind == "call" and calls:
            call = calls.pop()
            parts.append(call.replace(extensions={**call.extensions, **(extensions or {})}))
        elif kind == "text":
            length, checksum = held
            if _checksum(piece := text[at : at + length]) != checksum:
                # The client changed the text, so all the rest of it goes here, as its own.
                piece, extensions = text[at:], None
            at += len(piece)
            parts += [make(Text, piece, extensions=extensions)] if piece or extensions else []
        elif kind == "message":
            of_message = own or {}
    parts += [make(Text, text[at:])] if text[at:] else []
    others = [part for part in given if not isinstance(part, Text | ToolCall)]
    return [*parts, *others, *reversed(calls)], of_message


def _checksum(text: str) -> int:
    return zlib.crc32(text_to_utf8(text))
