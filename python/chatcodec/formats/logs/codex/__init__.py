"""Codex's transcripts, or rollouts: the Responses API's items among events."""

from chatcodec.formats.logs.codex.reader import read_transcript
from chatcodec.formats.logs.openings import CODEX
from chatcodec.formats.logs.shared.log import Transcript


class Codex(Transcript):
    name = CODEX
    read_lines = staticmethod(read_transcript)


FORMAT = Codex()
