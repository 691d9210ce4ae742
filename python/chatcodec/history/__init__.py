"""Lists of messages."""

from chatcodec.history.message_list import MessageList

__all__ = ["MessageList"]
