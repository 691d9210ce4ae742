"""Reads a client's request body as its messages and its other keys. The body is untrusted."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from chatcodec._backend import current_backend
from chatcodec._json import text_to_utf8
from chatcodec.codec.loads import read_bytes, too_large
from chatcodec.codec.sdk_objects import plain_json
from chatcodec.codec.values import build
from chatcodec.declarations import DEFAULT_FORMAT, PROVIDERS
from chatcodec.errors import FormatError
from chatcodec.exchange.providers import provider_named
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import mismatch
from chatcodec.formats.streaming import StreamError
from chatcodec.history import MessageList
from chatcodec.vocabulary import DEFAULT_MAX_BYTES, STORED


class Body(NamedTuple):
    messages: MessageList
    format: str
    # The keys other than the history. Rust leaves a list of tools in them serialized.
    parameters: Json
    # The tools as the target's JSON and their names, if Rust could translate them all.
    translated_tools: tuple[Any, tuple[str, ...]] | None


def as_bytes(body: object) -> bytes:
    if isinstance(body, bytes | bytearray | memoryview):
        return bytes(body)
    if isinstance(body, str):
        return text_to_utf8(body)
    if isinstance(body, Mapping | list) or hasattr(body, "model_dump"):
        return plain_json(body)
    raise TypeError(f"expected bytes, text or a dict, found {type(body).__name__}")


def read_body(body: object, format: str, target: str = "") -> Body:
    """`target` is the format that the request will be written in, if that is known."""
    data = body if type(body) is bytes else as_bytes(body)
    if len(data) > DEFAULT_MAX_BYTES:
        raise too_large(DEFAULT_MAX_BYTES)
    if format == "auto":
        format = _detected(data)
    provider = provider_named(format)
    if found := current_backend.read_request(data, MessageList, format, target):
        return Body(found[0], format, found[1], found[2])
    value, key = current_backend.decode_json(data), provider.declaration.items.key
    if not isinstance(value, dict):
        raise mismatch("an object", value, ())
    if key not in value and value.keys().isdisjoint(provider.declaration.other_keys.state):
        raise FormatError("expected a request's messages, found nothing", f"$.{key}")
    try:
        conversation = provider.read({key: []} | value)
    except StreamError:
        raise FormatError("expected a request, found an error", "$") from None
    if conversation.is_reply:
        raise FormatError("expected a request, found a reply", "$")
    messages = build(conversation, format)
    messages.metadata = {}
    return Body(messages, format, conversation.parameters, None)


def _detected(data: bytes) -> str:
    format = read_bytes(data, "auto", None, False).format
    if format != STORED and format not in PROVIDERS:
        raise FormatError(f"expected a request to a provider, found the format {format}", "$")
    return DEFAULT_FORMAT if format == STORED else format
