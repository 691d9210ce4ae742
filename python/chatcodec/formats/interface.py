"""The interface that every format implements.

A format is one module with a `FORMAT` instance of a `Format` subclass, and its name in
`vocabulary.py`. Readers turn decoded JSON into stored dicts, which the caller builds in one go.
Writers turn messages into plain data.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.history import MessageList

Json: TypeAlias = dict[str, Any]

# What `Format.score` answers. The highest wins.
NO = 0
POSSIBLE = 1  # It could be read, but nothing in it points to this format.
LIKELY = 2  # It has a mark that few formats share.
CERTAIN = 3  # It has a mark that no other format has.


@dataclass
class Conversation:
    """What a reader found."""

    # Stored dicts. Any spelling that the loader accepts will do: None for an unset key, every
    # part in `content`, a call's `arguments` as text. One without an id gets one.
    # A log's reader gives a `MessageList` instead.
    messages: list[Any]
    # The keys beside the messages, which become the list's `metadata[format]`.
    beside: Json = field(default_factory=dict)
    # The rest of the list's metadata, for a format that has a place for it.
    metadata: Json = field(default_factory=dict)
    # Whether this is a model's reply, whose message keeps the parsed object as `response`.
    is_reply: bool = False


class Format:
    """One way to spell a conversation in JSON."""

    name: ClassVar[str]

    def score(self, marks: Marks) -> int:
        """How sure it is that the document with these marks is in this format. Never raises.

        A format that `recognition.py` tells is not asked.
        """
        raise NotImplementedError

    def read(self, value: Any) -> Conversation:
        """Read an envelope, a bare list or one message. `value` must not be changed.

        A wrong shape raises `FormatError`, with a path that starts at `value`.
        """
        raise NotImplementedError

    def write(self, messages: MessageList, output: Output) -> Any:
        """What `render` returns. Whatever is left out is reported to `output.lose`."""
        raise NotImplementedError

    def document(self, written: Any, beside: Json, output: Output) -> Any:
        """What `dumps` writes: the result of `write`, with the keys that stood beside it."""
        if isinstance(written, dict):
            return beside | written
        if beside:
            output.lose("the keys beside the messages", "$.metadata")
        return written

    def lines(self, written: Any, output: Output) -> list[Any]:
        """The result of `write` as one value per line, which `read` takes back as a list."""
        if not isinstance(written, dict):
            return list(written)
        system = [{"role": "system", "content": written["system"]}] if "system" in written else []
        return [*system, *written["messages"]]

    def read_tools(self, beside: Json) -> list[Tool | None]:
        """The tools defined beside the messages, with `None` for each that is built in."""
        return []

    def write_tools(self, tools: list[Tool]) -> Json | None:
        """The keys that define these tools, or `None` if the format has no place for them."""
        return None
