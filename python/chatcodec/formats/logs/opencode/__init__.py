"""OpenCode's sessions, as `opencode export` prints them and as its database holds them."""

from chatcodec.formats.logs.opencode.database import exported_sessions
from chatcodec.formats.logs.opencode.parts import NAME
from chatcodec.formats.logs.opencode.reader import read_session
from chatcodec.formats.logs.shared.log import Log


class OpenCode(Log):
    name = NAME
    read = staticmethod(read_session)
    read_database = staticmethod(exported_sessions)


FORMAT = OpenCode()
