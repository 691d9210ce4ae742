"""The members of a transcript's lines that the reader uses."""

from typing import NamedTuple

from chatcodec._backend import current_backend
from chatcodec.formats.logs.shared.columns import Column, ListColumn

USER = b'"user"'
ASSISTANT = b'"assistant"'


class Lines(NamedTuple):
    type: Column
    subtype: Column
    role: Column
    uuid: Column
    parent: Column
    logical_parent: Column
    timestamp: Column
    is_sidechain: Column
    is_meta: Column
    is_summary: Column

    content: Column
    calls: ListColumn
    answers: ListColumn
    reply_id: Column
    request_id: Column
    model: Column
    stop_reason: Column
    usage: Column
    output_tokens: Column
    # What the user typed while the agent was at work.
    attachment_type: Column
    prompt: Column

    summary: Column
    summary_leaf: Column
    custom_title: Column
    made_title: Column
    session: Column
    agent: Column
    folder: Column
    git_branch: Column
    version: Column


_PATHS = (
    *("type", "subtype", "role", "uuid", "parentUuid", "logicalParentUuid", "timestamp"),
    *("isSidechain", "isMeta", "isCompactSummary"),
    *("message.content", "message.content.*.id", "message.content.*.tool_use_id", "message.id"),
    "requestId",
    *("message.model", "message.stop_reason", "message.usage", "message.usage.output_tokens"),
    *("attachment.type", "attachment.prompt"),
    *("summary", "leafUuid", "customTitle", "aiTitle"),
    *("sessionId", "agentId", "cwd", "gitBranch", "version"),
)


def lines_of(data: bytes) -> Lines | None:
    columns = current_backend.split_columns(data, _PATHS)
    return None if columns is None else Lines(*columns)


def message_lines(lines: Lines) -> list[int]:
    """The lines that hold a message or a part of one. The rest is bookkeeping."""
    return [
        line
        for line, kind in enumerate(lines.type)
        if kind in (ASSISTANT, USER)
        or (lines.prompt[line] and lines.attachment_type[line] == b'"queued_command"')
    ]
