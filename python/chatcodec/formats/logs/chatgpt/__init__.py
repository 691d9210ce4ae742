"""A conversation of ChatGPT's data export: a tree of nodes under `mapping`."""

from chatcodec.formats.logs.chatgpt.content import NAME
from chatcodec.formats.logs.chatgpt.reader import read_conversation
from chatcodec.formats.logs.shared.log import Log


class ChatGPT(Log):
    name = NAME
    read = staticmethod(read_conversation)


FORMAT = ChatGPT()
