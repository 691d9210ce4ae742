"""Claude Code's transcripts: a tree of lines that wrap Anthropic's messages."""

from chatcodec.formats.logs.claude_code.reader import read_transcript
from chatcodec.formats.logs.openings import CLAUDE_CODE
from chatcodec.formats.logs.shared.log import Transcript


class ClaudeCode(Transcript):
    name = CLAUDE_CODE
    read_lines = staticmethod(read_transcript)


FORMAT = ClaudeCode()
