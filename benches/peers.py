"""The same work, done with the fastest JSON libraries."""

from typing import Any

import msgspec
import orjson
import ssrjson


class Call(msgspec.Struct, gc=False, omit_defaults=True):
    id: str
    name: str
    arguments: dict[str, Any] | None = None
    raw_arguments: str | None = None


class Part(msgspec.Struct, gc=False, omit_defaults=True):
    type: str
    id: str | None = None
    name: str | None = None
    content: str | None = None
    data: str | None = None
    mime_type: str | None = None


class Message(msgspec.Struct, gc=False, omit_defaults=True):
    id: str
    role: str
    content: str | list[str | Part] | None
    tools: tuple[Call, ...] = ()


encode_structs = msgspec.json.Encoder().encode

# Each peer's way to load the stored format, and to save what it loaded.
CODECS = {
    "msgspec": (msgspec.json.Decoder(list[Message]).decode, encode_structs),
    "orjson": (orjson.loads, orjson.dumps),
    "ssrjson": (ssrjson.loads, ssrjson.dumps_to_bytes),
}
UNTYPED_CODECS = CODECS | {"msgspec": (msgspec.json.Decoder().decode, encode_structs)}


def read_structs(messages):
    for message in messages:
        role, text = message.role, message.content
        if type(text) is list:
            text = text[0].content
        for call in message.tools:
            arguments = call.arguments  # noqa: F841
    return role, text


def read_dicts(messages):
    for message in messages:
        role, text = message["role"], message["content"]
        if type(text) is list:
            text = text[0]["content"]
        if "tools" in message:
            for call in message["tools"]:
                arguments = call.get("arguments")  # noqa: F841
    return role, text


READERS = {"msgspec": read_structs, "orjson": read_dicts, "ssrjson": read_dicts}


def over(work, items):
    return lambda: [work(item) for item in items]


def parsing(documents):
    return {name: over(load, documents) for name, (load, _) in UNTYPED_CODECS.items()}


def parsing_and_printing(documents):
    return {
        name: over(lambda data, load=load, dump=dump: dump(load(data)), documents)
        for name, (load, dump) in UNTYPED_CODECS.items()
    }
