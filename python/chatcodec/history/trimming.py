"""Cuts a history down to its newest messages. Rust counterpart: `history/trimming.rs`."""

from collections.abc import Callable, Sequence, Sized
from math import inf

from chatcodec._backend import current_backend
from chatcodec.history.pairing import pair_up
from chatcodec.history.sending import SYSTEM_ROLES, repeated_instructions
from chatcodec.message import (
    Document,
    Media,
    Message,
    Part,
    Raw,
    Text,
    Thinking,
    ToolCall,
    ToolResult,
)
from chatcodec.message.values import wrong_type

_BYTES_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4
_TOKENS_PER_MEDIA = 1000
# How many of a document's first bytes are looked at, to tell text from a binary file.
_SNIFFED_BYTES = 384


def trim(
    messages: list[Message],
    max_messages: int | None,
    max_tokens: float | None,
    count_tokens: Callable[[Message], int] | None,
) -> list[Message]:
    """The system messages, and the longest tail that also fits and has each result's call."""
    messages_left = checked_limit(max_messages, "max_messages")
    tokens_left = checked_limit(max_tokens, "max_tokens")
    count = (lambda _: 0) if max_tokens is None else count_tokens or estimate_tokens
    start = None
    if max_tokens is None or count_tokens is None:
        start = current_backend.oldest_fitting(messages, messages_left, tokens_left)
    if start is None:
        start = oldest_fitting(messages, messages_left, tokens_left, count)
    kept = current_backend.tail_from(messages, start)
    return tail_from(messages, start) if kept is None else kept


def oldest_fitting(
    messages: Sequence[Message],
    messages_left: float,
    tokens_left: float,
    count: Callable[[Message], int],
) -> int:
    """The start of the longest tail that fits together with the system messages."""
    repeats = repeated_instructions(messages)
    for index, message in enumerate(messages):
        if message.role in SYSTEM_ROLES and index not in repeats:
            messages_left -= 1
            tokens_left -= count(message)
    for index in reversed(range(len(messages))):
        if messages[index].role not in SYSTEM_ROLES:
            messages_left -= 1
            tokens_left -= count(messages[index])
            if messages_left < 0 or tokens_left < 0:
                return index + 1
    return 0


def tail_from(messages: Sequence[Message], start: int) -> list[Message]:
    """The system messages, and the longest tail from `start` on that has each result's call."""
    needs = earliest_needed(messages)
    cut = needed = len(messages)
    for index in reversed(range(start, len(messages))):
        needed = min(needed, needs.get(index, index))
        if needed == index:
            cut = index
    kept = [m for index, m in enumerate(messages) if index >= cut or m.role in SYSTEM_ROLES]
    repeats = repeated_instructions(kept)
    return [message for index, message in enumerate(kept) if index not in repeats]


def count_tokens(message: Message, encode: Callable[[str], Sized] | None = None) -> int:
    """The tokens of all that a message sends: its text, thinking, calls and results.

    `encode` is a tokenizer's function from text to tokens. Without it they are estimated, as by
    `trim` and `fit`. Either way a message adds 4. A text document counts by its text, and any
    other media 1,000.
    """
    if not isinstance(message, Message):
        raise wrong_type("a Message", message, "$")
    if encode is None:
        estimates = current_backend.estimates([message])
        return estimate_tokens(message) if estimates is None else estimates[0]
    return _TOKENS_PER_MESSAGE + sum(_count_part(part, encode) for part in message.parts)


def _count_part(part: Part, encode: Callable[[str], Sized]) -> int:
    inner = 0
    match part:
        case Media():
            if (data := _as_text(part)) is None:
                return _TOKENS_PER_MEDIA
            texts = [data.decode(errors="replace")]
        case Text(text) | Thinking(text):
            texts = [text]
        case ToolCall():
            texts = [part.name, part.raw_arguments or (part._arguments or b"").decode()]
        case ToolResult(value=value):
            texts = [value if isinstance(value, str) else (part._value or b"").decode()]
            inner = sum(_count_part(each, encode) for each in part.content or ())
        case _:
            texts = [
                current_backend.encode_json(
                    part.data if isinstance(part, Raw) else part._stored()
                ).decode()
            ]
    # Tokenizers refuse a lone surrogate, and providers get U+FFFD for it.
    sent = (text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts)
    return inner + sum(len(encode(text)) for text in sent if text)


def estimate_tokens(message: Message) -> int:
    """A rough count, for when no tokenizer is given."""
    return _TOKENS_PER_MESSAGE + sum(map(_estimate_part, message.parts))


def _estimate_part(part: Part) -> int:
    if isinstance(part, Media):
        data = _as_text(part)
        return _TOKENS_PER_MEDIA if data is None else -(-len(data) // _BYTES_PER_TOKEN)
    if isinstance(part, ToolResult):
        size = len(part._value or b"")
        return -(-size // _BYTES_PER_TOKEN) + sum(map(_estimate_part, part.content or ()))
    if isinstance(part, Text | Thinking):
        size = len(part.text.encode("utf-8", "replace"))
    else:
        size = len(current_backend.encode_json(part._stored()))
    return -(-size // _BYTES_PER_TOKEN)


def _as_text(media: Media) -> bytes | None:
    """The bytes of a document that is held as data and is text, which a model reads whole."""
    if not isinstance(media, Document) or media.data is None:
        return None
    head = media.data[:_SNIFFED_BYTES]
    is_binary = head.startswith(b"%PDF-") or any(byte < ord("\t") for byte in head)
    return None if is_binary else media.data


def earliest_needed(messages: Sequence[Message]) -> dict[int, int]:
    """For the index of each message that needs an earlier one, the index of that."""
    needs: dict[int, int] = {}
    for turn in pair_up(messages).turns:
        first_call = turn.pairs[0].call.index
        # Providers refuse a call that comes without the thinking that led to it.
        thinking = (
            index
            for index in range(turn.start, first_call)
            if messages[index].reasoning_content is not None
        )
        start = next(thinking, first_call)
        for pair in turn.pairs:
            last = max(link.index for link in (pair.call, *pair.results))
            needs[last] = min(start, needs.get(last, start))
    return needs


def checked_limit(value: float | None, name: str) -> float:
    if value is None:
        return inf
    # A budget is often a share of a window, such as `0.8 * 8192`.
    if isinstance(value, bool) or not (isinstance(value, float) or hasattr(value, "__index__")):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    if not value >= 0:
        raise ValueError(f"{name} must be zero or more")
    return float(value) if value < 2**63 else inf
