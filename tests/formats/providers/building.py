"""What the provider tests share."""

import base64
import contextlib
import json

import chatcodec as cc
from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.streaming import StreamError

# Each server's format.
SERVERS = {server: name for name, it in DECLARATIONS.items() for server in it.servers}

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(240, 256))
PDF = b"%PDF-1.4 " + bytes(range(240, 256))
WAV = b"RIFF\0\0\0\0WAVEfmt "
MP4 = b"\0\0\0\x18ftypmp42"


def b64(data):
    return base64.b64encode(data).decode()


def through_storage(history):
    reloaded = cc.loads(cc.dumps(history))
    assert cc.dumps(reloaded) == cc.dumps(history)
    return reloaded


def rendered(history, format, **options):
    """The request, and the losses that were reported."""
    losses = []
    return cc.render(history, format, on_loss=losses.append, **options), losses


def accumulate(events, format):
    """The message, and the deltas that made it."""
    accumulator, deltas = cc.Accumulator(format), []
    for event in events:
        deltas += accumulator.feed(event)
    return accumulator.message(), deltas


def reply_of(case, format):
    if "response" in case:
        [message] = cc.parse(case["response"], format)
        return message
    accumulator = cc.Accumulator(format)
    # One recording ends in an error, after its reply.
    with contextlib.suppress(StreamError):
        for event in case["events"]:
            accumulator.feed(event)
    return accumulator.message()


def exchange(*results, calls=None):
    """A question, a call for each result, and the results."""
    calls = calls or [cc.ToolCall(result.id, "look", {"at": "it"}) for result in results]
    return cc.MessageList(
        [cc.UserMessage("Look."), cc.Message.with_tools(calls), cc.ToolMessage(list(results))]
    )


def render(history, format):
    return cc.render(history, format, on_loss="ignore")


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects_in(item)


def values_of(key, request):
    return [item[key] for item in objects_in(request) if key in item]


def sent(history, format):
    """The request as text, with any base64 data spelled out after it."""

    def decoded(value):
        if isinstance(value, dict | list):
            return "".join(map(decoded, value.values() if isinstance(value, dict) else value))
        try:
            return base64.b64decode(value.rpartition("base64,")[2], validate=True).decode()
        except (AttributeError, ValueError):
            return ""

    request = cc.render(history, format, on_loss="ignore")
    return json.dumps(request) + decoded(request)
