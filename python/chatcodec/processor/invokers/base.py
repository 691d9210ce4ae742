"""What the processor needs of a model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from chatcodec.message import Message
from chatcodec.message.stop_reasons import ending_of
from chatcodec.processor.events import EventEmitter
from chatcodec.processor.output import LMOutput, Reply
from chatcodec.processor.response_schema import ResponseSchema, SchemaLike
from chatcodec.processor.tools import Tool, ToolLike, as_tools


class BaseLMInvoker(ABC):
    """One model, with the tools and the response schema to offer it. Subclasses write `invoke`."""

    # Defaults, so that a subclass need not call `__init__`.
    tools: Sequence[Tool] = ()
    _schema: ResponseSchema | None = None

    def __init__(
        self,
        *,
        tools: Iterable[ToolLike] | None = None,
        response_schema: SchemaLike | None = None,
    ) -> None:
        self.tools = as_tools(tools)
        self.response_schema = response_schema

    @abstractmethod
    async def invoke(
        self,
        messages: Sequence[Message],
        hyperparameters: Mapping[str, Any] | None = None,
        event_emitter: EventEmitter | None = None,
    ) -> LMOutput | Reply:
        """Call the model once. With an emitter, stream, and emit its text and thinking."""

    @property
    def response_schema(self) -> SchemaLike | None:
        """The schema, as it was given."""
        return None if self._schema is None else self._schema.source

    @response_schema.setter
    def response_schema(self, schema: SchemaLike | None) -> None:
        self._schema = None if schema is None else ResponseSchema(schema)

    def set_tools(self, tools: Iterable[ToolLike] | None) -> None:
        """Replace the tools. Takes plain functions too."""
        self.tools = as_tools(tools)

    def clear_tools(self) -> None:
        self.tools = []

    def set_response_schema(self, response_schema: SchemaLike | None) -> None:
        """Ask for replies that fit a JSON schema, a dataclass or a pydantic model."""
        self.response_schema = response_schema

    def clear_response_schema(self) -> None:
        self.response_schema = None


def as_output(reply: LMOutput | Reply, schema: ResponseSchema | None, duration: float) -> LMOutput:
    """What an invoker returned, with whatever it left out filled in."""
    given = reply if isinstance(reply, LMOutput) else LMOutput(reply)
    structured = given.structured_output
    goes_on = given.tool_calls or ending_of(given.message.stop_reason) == "paused"
    if structured is None and schema is not None and not goes_on:
        structured = schema.read(given.message)
    return LMOutput(
        given.message,
        structured_output=structured,
        usage=given.usage,
        duration=duration if given.duration is None else given.duration,
        messages=given.messages,
    )
