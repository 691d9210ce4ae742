"""Lists the tools that a history calls, and those that fail.

Rust counterpart: `history/tool_counts.rs`.
"""

from collections.abc import Container

from chatcodec._backend import current_backend
from chatcodec.message import Message


def count_tools(
    messages: list[Message], open_calls: dict[str | None, str], only: Container[int] | None = None
) -> tuple[list[str], list[str | None]]:
    """The tool of each call, and that of each failed result if it is known.

    `open_calls` has the tool of each unanswered call by its id, and is brought up to date. With
    `only`, just the messages of those `id()`s count, though their calls may be in any.
    """
    if only is None and not open_calls and (found := current_backend.count_tools(messages)):
        open_calls.update(found[2])
        return found[0], found[1]
    called: list[str] = []
    failed: list[str | None] = []
    for message in messages:
        counts = only is None or id(message) in only
        for call in message.tool_calls:
            open_calls[call.id] = call.name
            if counts:
                called.append(call.name)
        for result in message.tool_results:
            name = open_calls.pop(result.id, None)
            if result.is_error and counts:
                failed.append(result.name or name)
    return called, failed
