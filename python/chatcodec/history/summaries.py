"""Finds the place of an appended summary: directly after the last message that it covers."""

from collections.abc import Sequence

from chatcodec.history.sending import SYSTEM_ROLES
from chatcodec.message import Message
from chatcodec.vocabulary import STORED, THROUGH


def covered_id(message: Message) -> str | None:
    """The id of the last message that a summary covers. Without one it covers all before it."""
    noted = message.extensions.get(STORED) if message.is_compaction else None
    through = noted.get(THROUGH) if isinstance(noted, dict) else None
    return through if isinstance(through, str) else None


def with_summary_in_place(messages: Sequence[Message]) -> list[Message] | None:
    """The messages with the last summary moved up, and without the summaries that it outdates.

    `None` if the last summary is in its place already.
    """
    last = next((i for i in reversed(range(len(messages))) if messages[i].is_compaction), None)
    if last is None or (through := covered_id(messages[last])) is None:
        return None
    place = next((i + 1 for i in reversed(range(last)) if messages[i].id == through), None)
    if place is None:
        # Only the newest messages were loaded. The results that open them have lost their calls.
        opening = (*SYSTEM_ROLES, "tool")
        place = next(i for i in range(last + 1) if i == last or messages[i].role not in opening)
    later = (message for message in messages[place:last] if covered_id(message) is None)
    return [*messages[:place], messages[last], *later, *messages[last + 1 :]]
