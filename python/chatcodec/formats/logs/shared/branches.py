"""Keeps the messages that are off a log's current branch, in the list's metadata."""

from collections.abc import Iterable

from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.shared.stored_dicts import add_to_extension
from chatcodec.history import MessageList
from chatcodec.message import Message
from chatcodec.vocabulary import BRANCHES


def with_branches(
    format: str,
    current: Iterable[Message | None],
    others: Iterable[tuple[Message | None, str | None]],
    parameters: Json,
) -> Conversation:
    """Each of the `others` comes with its parent's id. A message that is `None` was skipped."""
    branches = []
    for message, above in others:
        if message is not None:
            branches.append(stored := message.to_dict())
            if above is not None:
                add_to_extension(stored, format, "follows", above)
    messages = MessageList([message for message in current if message is not None])
    return Conversation(messages, parameters | {BRANCHES: branches} if branches else parameters)
