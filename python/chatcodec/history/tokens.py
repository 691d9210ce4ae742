"""Counts and estimates a message's tokens. Rust counterpart: `history/tokens.rs`."""

import re
from binascii import a2b_base64
from collections.abc import Callable, Iterator, Sized
from typing import Any, TypeAlias

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.history.media_tokens import UNKNOWN_MEDIA, image_tokens, media_tokens
from chatcodec.message import Message
from chatcodec.message.inline_media import inline_base64, text_of_document
from chatcodec.message.media_files import guess_mime_type
from chatcodec.vocabulary import MEDIA_PART_TYPES

Counter: TypeAlias = Callable[[Message], int]

_TOKENS_PER_MESSAGE = 4
# Encrypted content stands for text of about its own size, and is not tokenized itself.
_BASE64_DIGITS_PER_TOKEN = 5
_LONG_BASE64 = re.compile(rb'"([A-Za-z0-9+/_-]{256,}+)=*"')


def _quarter_tokens(byte: int) -> int:
    """Tokenizers join small letters and spaces into words, and split nearly everything else."""
    if byte < 0x80:
        return 1 if chr(byte).islower() or byte == 0x20 else 3
    return 2 if byte < 0xC0 else 1 if byte < 0xF0 else 6


_WEIGHTS = bytes(map(_quarter_tokens, range(256)))


def estimates(messages: list[Message]) -> list[int]:
    """Each message's estimate. Rust leaves those with inline media or raw blocks to Python."""
    known = current_backend.estimates(messages) or [None] * len(messages)
    if None not in known:
        return known  # type: ignore[return-value]
    return [
        count_message(message) if tokens is None else tokens
        for message, tokens in zip(messages, known, strict=True)
    ]


def estimate(message: Message) -> int:
    return estimates([message])[0]


def tool_as_message(definition: str) -> Message:
    """A tool costs about as much as a system message with the JSON of its definition."""
    message: Message = current_backend.decode_message(
        current_backend.encode_json({"role": "system", "content": definition})
    )
    return message


def count_message(message: Message, encode: Callable[[str], Sized] | None = None) -> int:
    stored = message.to_dict()
    calls = ({"type": "tool_call"} | call for call in stored.get("tools", ()))
    parts = [stored.get("reasoning_content", ""), *_listed(stored["content"]), *calls]
    tokens = _TOKENS_PER_MESSAGE
    for piece in (piece for part in parts for piece in _pieces(part)):
        if isinstance(piece, int):
            tokens += piece
        elif encode is None:
            json = piece if isinstance(piece, bytes) else current_backend.encode_json(piece)[1:-1]
            weights = json.translate(_WEIGHTS)
            tokens += -(-sum(weight * weights.count(weight) for weight in (1, 2, 3, 6)) // 4)
        elif piece:
            text = piece.decode() if isinstance(piece, bytes) else piece
            # Tokenizers refuse a lone surrogate, and providers get U+FFFD for it.
            tokens += len(
                encode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
            )
    return tokens


def _listed(content: Any) -> list[Any]:
    return [content] if isinstance(content, str) else content or []


def _pieces(part: Any) -> Iterator[str | bytes | int]:
    """What a model reads of a stored part: texts, JSON, and numbers of tokens for media."""
    kind, as_json = "" if isinstance(part, str) else part["type"], current_backend.encode_json
    if isinstance(part, str):
        yield part
    elif kind in ("text", "thinking"):
        yield part["text"]
    elif kind == "tool_call":
        yield part["name"]
        yield as_json(part["arguments"]) if "arguments" in part else part["raw_arguments"]
    elif kind == "tool_result":
        if (value := part.get("value")) is not None:
            yield value if isinstance(value, str) else as_json(value)
        for item in _listed(part.get("content")):
            yield from _pieces(item)
    elif kind not in MEDIA_PART_TYPES:
        block = as_json(part.get("data") if kind == "raw" else part)
        yield _LONG_BASE64.sub(b'""', block)
        yield from map(_base64_tokens, _LONG_BASE64.findall(block))
    elif (digits := inline_base64(part)) is None:
        yield UNKNOWN_MEDIA
    elif kind == "document" and (text := text_of_document(digits)) is not None:
        yield text_to_utf8(text).decode(errors="replace")
    else:
        yield media_tokens(kind, digits)


def _base64_tokens(digits: bytes) -> int:
    """A raw block may hold an image, a PDF or encrypted text."""
    standard = digits[: len(digits) // 4 * 4].translate(bytes.maketrans(b"-_", b"+/"))
    mime_type = guess_mime_type(a2b_base64(standard[:64])) or ""
    if mime_type.startswith("image/"):
        return image_tokens(standard.decode())
    if mime_type == "application/pdf":
        return media_tokens("document", standard.decode())
    return len(digits) // _BASE64_DIGITS_PER_TOKEN
