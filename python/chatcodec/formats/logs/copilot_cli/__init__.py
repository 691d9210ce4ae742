"""The sessions of GitHub's Copilot CLI: one event to a line."""

from chatcodec.formats.logs.copilot_cli.reader import NAME, read_events
from chatcodec.formats.logs.shared.log import DecodedTranscript


class CopilotCli(DecodedTranscript):
    name = NAME
    read_objects = staticmethod(read_events)


FORMAT = CopilotCli()
