"""Histories and comparisons that the file tests share."""

import io
import json
import warnings
from contextlib import contextmanager

import chatcodec as cc

# A result that looks like messages, which recovery must never take for the history's own.
_DECOYS = [{"id": f"decoy{n}", "role": "user", "content": "inner"} for n in range(2)]


def sample(metadata=None):
    call = cc.ToolCall("c1", "recall", {"weights": [1.5e-7, -2, True, None]})
    return cc.MessageList(
        [
            cc.SystemMessage("Be brief. é日😀\u2028", id="m0"),
            cc.UserMessage(['"a" {b} [c] //d\\', cc.Image(url="https://example.com/a")], id="m1"),
            cc.AssistantMessage("ok", tool_calls=[call], usage=cc.Usage(21, 9), id="m2"),
            cc.ToolMessage(cc.ToolResult("c1", "recall", _DECOYS), id="m3"),
            cc.AssistantMessage("done\n", id="m4"),
        ],
        metadata,
    )


def numbered(count, text="x"):
    return cc.MessageList(cc.UserMessage(f"{text}{n}") for n in range(count))


def lines_of(messages):
    return b"".join(message.to_json() + b"\n" for message in messages)


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def stored(messages):
    """Equality ignores ids and spelling, and this does not."""
    return [message.to_json() for message in messages]


def ids(messages):
    return [message.id for message in messages]


def openai_turns(count):
    for n in range(count):
        call = {"id": f"c{n}", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        yield {"role": "user", "content": f"question {n}"}
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": f"c{n}", "content": f"result {n}"}


def iterated(data, **options):
    return list(cc.iter_messages(io.BytesIO(data), **options))


@contextmanager
def recovery_warnings():
    """Collects the texts of the warnings, of which there may be none."""
    texts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", cc.RecoveryWarning)
        yield texts
    texts += [str(each.message) for each in caught if each.category is cc.RecoveryWarning]


class Pipe(io.RawIOBase):
    """Cannot seek, and gives a few bytes at a time."""

    def __init__(self, data, step=7):
        self._data, self._step = io.BytesIO(data), step

    def read(self, size=-1):
        return self._data.read(self._step)


class Metered(io.BytesIO):
    """Counts the bytes that are read."""

    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data
