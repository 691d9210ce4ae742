"""Replaces old tool results with a notice."""

from collections.abc import Sequence
from operator import index as whole_number

from chatcodec.message import Message, ToolResult
from chatcodec.message.values import checked_text


def clear_results(messages: Sequence[Message], keep: int, step: int, notice: str) -> list[Message]:
    keep, step, notice = whole_number(keep), whole_number(step), checked_text(notice, "$.notice")
    if keep < 0 or step < 1:
        raise ValueError("keep must be zero or more, and step one or more")
    counts = [len(message.tool_results) for message in messages]
    # The model has not read the results that follow its last reply.
    replied = next((i for i in range(len(messages), 0, -1) if messages[i - 1].is_assistant), 0)
    left = max(sum(counts) - max(keep, sum(counts[replied:])), 0) // step * step
    cleared = list(messages)
    for index, count in enumerate(counts):
        if left and count:
            parts = list(messages[index].parts)
            for position, part in enumerate(parts):
                if left and isinstance(part, ToolResult):
                    parts[position], left = part.replace(value=None, content=notice), left - 1
            cleared[index] = messages[index].replace(parts=parts)
    return cleared
