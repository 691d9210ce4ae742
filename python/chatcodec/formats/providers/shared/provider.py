"""The base of the providers' formats."""

from functools import cached_property
from typing import ClassVar

from chatcodec.formats.interface import Format, Json
from chatcodec.formats.providers.shared.parameters import parameters_of, update_parameters
from chatcodec.formats.providers.shared.plan import Plan, make_plan
from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.replying import ReplyWriter
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.shared.turns import without_lone_surrogates
from chatcodec.formats.streaming import Stream
from chatcodec.history import MessageList


class Provider(Format, Rules):
    """A format that is sent to a model: its rules, its writer and its stream."""

    stream: ClassVar[type[Stream]]
    reply_writer: ClassVar[type[ReplyWriter]]

    @cached_property
    def history_keys(self) -> set[str]:
        """The keys of a request that the history fills, under all their names."""
        request = self.declaration.request
        keys = {self.declaration.items.key, request.system_key} - {""}
        return keys | {alias for alias, key in request.aliases.items() if key in keys}

    def write_choice(self, choice: str | Tool) -> Json | None:
        """The request's keys for a tool choice, or `None` if the provider cannot express it."""
        raise NotImplementedError

    def read_schema(self, schema: Json) -> Json:
        """A reply's schema from one of the parameter's `other_paths`, as JSON Schema."""
        return schema

    def serialize(self, plan: Plan) -> Json:
        """Write a plan as the history keys of a request. This step decides and loses nothing."""
        raise NotImplementedError

    def write(self, messages: MessageList, output: Output) -> Json:
        output.parameters = without_lone_surrogates(output.parameters)
        plan = make_plan(messages, self, parameters_of(output, self.declaration), output)
        update_parameters(output, self.declaration, plan.renamed, plan.has_long_mark)
        return self.serialize(plan)
