"""Conversations in files."""

from chatcodec.files.appending import append
from chatcodec.files.iterating import iter_conversations, iter_messages
from chatcodec.files.tailing import tail
from chatcodec.files.whole import load, save

__all__ = ["append", "iter_conversations", "iter_messages", "load", "save", "tail"]
