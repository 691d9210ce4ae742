"""The base of the providers' formats."""

from typing import ClassVar

from chatcodec.formats.interface import Format, Json
from chatcodec.formats.providers.shared.plan import Plan, make_plan
from chatcodec.formats.providers.shared.rules import Rules
from chatcodec.formats.providers.shared.surroundings import follow_the_plan, surroundings_of
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.shared.turns import without_lone_surrogates
from chatcodec.formats.streaming import Stream
from chatcodec.history import MessageList


class Provider(Format, Rules):
    """A format that is sent to a model: its rules, and how it spells a plan that keeps them."""

    stream: ClassVar[type[Stream]]
    history_keys: ClassVar[tuple[str, ...]] = ("messages",)
    # The keys that lead to each argument of a request. The model may be named in the URL instead.
    model_path: ClassVar[tuple[str, ...]] = ("model",)
    max_tokens_path: ClassVar[tuple[str, ...]]
    tools_path: ClassVar[tuple[str, ...]] = ("tools",)

    def write_choice(self, choice: str | Tool) -> Json | None:
        """The keys for `"auto"`, `"none"`, `"required"` or one tool, if there are any."""
        raise NotImplementedError

    def spell(self, plan: Plan) -> Json:
        """The history keys of a request. Nothing is decided or lost here."""
        raise NotImplementedError

    def write(self, messages: MessageList, output: Output) -> Json:
        output.beside = without_lone_surrogates(output.beside)
        plan = make_plan(messages, self, surroundings_of(output, self.cache_key), output)
        follow_the_plan(output, self.cache_key, plan.respelled, plan.has_long_mark)
        return self.spell(plan)
