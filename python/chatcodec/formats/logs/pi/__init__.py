"""The sessions of the pi coding agent: a header, and then a tree of entries, one to a line."""

from chatcodec.formats.logs.pi.messages import NAME
from chatcodec.formats.logs.pi.reader import read_session
from chatcodec.formats.logs.shared.log import Transcript


class Pi(Transcript):
    name = NAME
    read_lines = staticmethod(read_session)


FORMAT = Pi()
