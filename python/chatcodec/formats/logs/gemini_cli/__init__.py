"""Gemini CLI's sessions: a header, and then messages and changes to them, one to a line."""

from typing import Any

from chatcodec.errors import Report
from chatcodec.formats.interface import Conversation
from chatcodec.formats.logs.gemini_cli.messages import NAME
from chatcodec.formats.logs.gemini_cli.reader import read_session
from chatcodec.formats.logs.shared.log import DecodedTranscript, refuse


class GeminiCli(DecodedTranscript):
    name = NAME
    read_objects = staticmethod(read_session)

    def read(self, value: Any, report: Report = refuse) -> Conversation:
        if isinstance(value, dict) and "sessionId" in value:
            return read_session([value], report)
        return super().read(value, report)


FORMAT = GeminiCli()
