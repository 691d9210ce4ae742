"""The base of the providers' formats."""

from typing import ClassVar

from chatcodec.formats.interface import Format, Json
from chatcodec.formats.providers.shared.plan import Plan, make_plan
from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.turns import without_lone_surrogates
from chatcodec.formats.streaming import Stream
from chatcodec.history import MessageList


class Provider(Format, Rules):
    """A format that is sent to a model: its rules, and how it spells a plan that keeps them."""

    stream: ClassVar[type[Stream]]

    def spell(self, plan: Plan) -> Json:
        """The history keys of a request. Nothing is decided or lost here."""
        raise NotImplementedError

    def write(self, messages: MessageList, output: Output) -> Json:
        output.beside = without_lone_surrogates(output.beside)
        return self.spell(make_plan(messages, self, output))
