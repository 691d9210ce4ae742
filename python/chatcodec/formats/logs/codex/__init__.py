"""Codex's transcripts, or rollouts: the Responses API's items among events."""

from chatcodec.formats.logs.codex.reader import NAME, find_messages, read_transcript
from chatcodec.formats.logs.shared.log import Transcript


class Codex(Transcript):
    name = NAME
    read_lines = staticmethod(read_transcript)
    find_messages = staticmethod(find_messages)


FORMAT = Codex()
