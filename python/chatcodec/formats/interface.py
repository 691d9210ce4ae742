"""The interface that every format implements.

A format is a folder with a `format.toml`, and an instance of a `Format` subclass named `FORMAT` in
its `__init__.py`. A reader turns decoded JSON into dicts in the stored format ("stored dicts"), and
the caller builds messages from them. A writer turns messages into plain data.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from chatcodec.declarations import DECLARATIONS
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.history import MessageList
from chatcodec.message import Message

Json: TypeAlias = dict[str, Any]


@dataclass
class Conversation:
    """What a reader found."""

    # Stored dicts, in any form that the loader accepts: None for an unset key, every part in
    # `content`, `arguments` as text, no id. A log's reader gives a `MessageList` instead.
    messages: list[Any]
    # The top-level keys other than the messages. They become the list's `metadata[format]`.
    parameters: Json = field(default_factory=dict)
    # The rest of the list's metadata, for a format that has a place for it.
    metadata: Json = field(default_factory=dict)
    # Whether this is a model's reply, whose message keeps the parsed object as `response`.
    is_reply: bool = False


class Format:
    """One JSON representation of a conversation."""

    name: ClassVar[str]

    def __init__(self) -> None:
        self.declaration = DECLARATIONS[self.name]

    def read(self, value: Any) -> Conversation:
        """Read an envelope, a bare list or one message. `value` must not be changed.

        A wrong shape raises `FormatError`, with a path that starts at `value`.
        """
        raise NotImplementedError

    def write(self, messages: MessageList, output: Output) -> Any:
        """What `render` returns. Whatever is left out is reported to `output.lose`."""
        raise NotImplementedError

    def write_message(self, message: Message) -> Json:
        """One message as it is, with none of the changes that make a history valid."""
        raise NotImplementedError

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        """What `dumps` writes: the result of `write`, together with the parameters."""
        if isinstance(written, dict):
            return parameters | written
        if parameters:
            output.lose("the keys beside the messages", "$.metadata")
        return written

    def lines(self, written: Any, output: Output) -> list[Any]:
        """The result of `write` as one value per line, which `read` takes back as a list."""
        if not isinstance(written, dict):
            return list(written)
        prompt = written.get(self.declaration.request.system_key)
        system = [{"role": "system", "content": prompt}] if prompt else []
        return [*system, *written[self.declaration.items.key]]

    def adopted_parameters(self, messages: MessageList) -> Json:
        """The parameters kept under other formats' names that this one writes as its own."""
        return {}

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        """The tools that the parameters define, with `None` for each built-in one."""
        return []

    def write_tools(self, tools: list[Tool]) -> Json | None:
        """The keys that define these tools, or `None` if the format has no place for them."""
        return None

    def own_lists(self, row: Json) -> Container[str]:
        """The keys of a row in this format that only look like a whole conversation."""
        return ()

    def split_rows(self, bundle: Json) -> Iterable[Json]:
        """The conversations in an object that opens with one of the declared `bundle_keys`."""
        raise NotImplementedError

    def translate_document(self, extension: Json) -> list[Json]:
        """Stored parts for the content in a document's extension. Other formats send them next."""
        return []

    def translate_message(self, extension: Json) -> list[Json]:
        """The same for a message's extension. They go before the message's calls."""
        return []

    def translate_raw(self, block: Json) -> list[Json]:
        """The stored parts with the same content as one of this format's raw blocks, if any."""
        return []

    def adopt_signatures(self, message: Json, parts: list[Json]) -> list[Json]:
        """A reply's parts, with this format's signatures taken from where gateways put them."""
        return parts

    def translate_signatures(self, extension: Json, parts: list[Json]) -> list[Json]:
        """A reply's parts, with each signature moved to the extension of its provider."""
        return parts
