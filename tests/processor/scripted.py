"""An invoker that plays back replies, and helpers around it."""

import chatcodec as cc
from chatcodec.processor import BaseLMInvoker, EventEmitter, LMRequestProcessor, PromptBuilder


class Scripted(BaseLMInvoker):
    """Returns, or raises, each reply in turn. The last one repeats."""

    def __init__(self, *replies, **options):
        super().__init__(**options)
        self.replies = replies
        self.calls = []

    async def invoke(self, messages, hyperparameters=None, event_emitter=None):
        reply = self.replies[min(len(self.calls), len(self.replies) - 1)]
        self.calls.append((messages, hyperparameters, event_emitter))
        if isinstance(reply, BaseException):
            raise reply
        return reply


class Recorder(EventEmitter):
    def __init__(self):
        self.events = []
        super().__init__(self.events.append)

    @property
    def types(self):
        return [event.type for event in self.events]

    def values(self, type):
        return [event.value for event in self.events if event.type == type]


def calling(*calls, **keywords):
    """A reply with a call for each `(name, arguments)`."""
    calls = [cc.ToolCall(f"c{index}", *call) for index, call in enumerate(calls)]
    return cc.AssistantMessage(tool_calls=calls, **keywords)


def processor_on(invoker, parser=None):
    return LMRequestProcessor(PromptBuilder("Be brief.", "{question}"), invoker, parser)


def roles(messages):
    return [message.role for message in messages]


def get_weather(city: str) -> dict:
    """The weather now.

    Args:
        city: A city's name.
    """
    return {"celsius": 4}
