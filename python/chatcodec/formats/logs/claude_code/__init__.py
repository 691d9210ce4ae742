"""Claude Code's transcripts: a tree of lines that wrap Anthropic's messages."""

from chatcodec.formats.logs.claude_code.reader import NAME, find_messages, read_transcript
from chatcodec.formats.logs.shared.log import Transcript


class ClaudeCode(Transcript):
    name = NAME
    read_lines = staticmethod(read_transcript)
    find_messages = staticmethod(find_messages)


FORMAT = ClaudeCode()
