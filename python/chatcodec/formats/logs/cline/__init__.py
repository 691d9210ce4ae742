"""Cline's conversations: Anthropic's messages, bare up to version 3 and in an object from 4."""

from typing import Any

from chatcodec.formats.logs.cline.companions import add_requests, add_session
from chatcodec.formats.logs.cline.reader import NAME, read_task
from chatcodec.formats.logs.shared.log import Log
from chatcodec.history import MessageList


class Cline(Log):
    name = NAME
    read = staticmethod(read_task)

    def add_companion(self, messages: MessageList, companion: Any) -> None:
        (add_requests if isinstance(companion, list) else add_session)(messages, companion)


FORMAT = Cline()
