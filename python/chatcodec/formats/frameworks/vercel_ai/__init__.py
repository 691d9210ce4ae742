"""The AI SDK's `UIMessage` lists, as `useChat` sends and stores them.

An assistant's message there is a whole run: steps, and calls with their results in them. Here it
is one message for each step, and one for each result.
"""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.detection import list_key_of
from chatcodec.formats.frameworks.shared.state import ListFramework
from chatcodec.formats.frameworks.shared.turns import label_calls
from chatcodec.formats.frameworks.vercel_ai.parts import NAME
from chatcodec.formats.frameworks.vercel_ai.reader import read_messages
from chatcodec.formats.frameworks.vercel_ai.replies import UIMessageStream
from chatcodec.formats.frameworks.vercel_ai.signatures import provider_metadata
from chatcodec.formats.frameworks.vercel_ai.writer import write_turns
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import HINTS
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.history import MessageList

# Where a client sends only its newest message.
_NEWEST = "message"


class VercelAI(ListFramework):
    name = NAME
    reply_writer = UIMessageStream

    def read(self, value: Any) -> Conversation:
        is_request = isinstance(value, dict) and "role" not in value and not list_key_of(value)
        if not is_request or not isinstance(value.get(_NEWEST), dict):
            return super().read(value)
        parameters = {key: item for key, item in value.items() if key != _NEWEST}
        messages = read_messages([(value[_NEWEST], (_NEWEST,))])
        return Conversation(messages, parameters | {HINTS: {"newest": True}})

    def read_messages(self, items: list[Any], path: Path | None) -> list[Json]:
        return read_messages(
            [(item, () if path is None else (*path, at)) for at, item in enumerate(items)]
        )

    def write(self, messages: MessageList, output: Output) -> Any:
        turns = self.prepare(messages, output)
        label_calls(turns)
        return write_turns(turns, [message.id for message in messages], output)

    def document(self, written: Any, parameters: Json, output: Output) -> Any:
        if get_as(parameters, HINTS, dict).get("newest") and len(written) == 1:
            return {key: item for key, item in parameters.items() if key != HINTS} | {
                _NEWEST: written[0]
            }
        return super().document(written, parameters, output)

    def is_worth_keeping(self, part: TurnPart, output: Output) -> bool:
        has_place = provider_metadata(part.stored) is not None
        return has_place or super().is_worth_keeping(part, output)


FORMAT = VercelAI()
