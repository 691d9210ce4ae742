"""A transcript's lines to Anthropic's messages, which that provider's reader takes."""

from itertools import compress

from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.claude_code.lines import ASSISTANT, Lines, lines_of, message_lines
from chatcodec.formats.logs.claude_code.steps import Steps
from chatcodec.formats.logs.claude_code.tree import Tree
from chatcodec.formats.logs.shared.branches import with_branches
from chatcodec.formats.logs.shared.columns import (
    NULL,
    TRUE,
    Column,
    decoded,
    report_stray,
    unknown_type,
)
from chatcodec.formats.logs.shared.entries import Entries, Unread
from chatcodec.formats.logs.shared.trees import forks
from chatcodec.formats.providers import anthropic
from chatcodec.formats.shared.nodes import without_blanks

NAME = "claude-code"

_REPLY = b'{"type":"message","role":"assistant","id":%b,"model":%b,"content":%b,"stop_reason":%b,"usage":%b}'  # noqa: E501
_META: Json = {"extensions": {NAME: {"isMeta": True}}}
_SUMMARY: Json = {"compaction": True}
_PROMPT = b'{"role":"user","content":%b}'
# What the program itself says in the model's place, such as an error from the API.
_NO_MODEL = b'"<synthetic>"'
_ANTHROPICS_ID = b'"msg_01'


def read_transcript(data: bytes, report: Report) -> Conversation | None:
    if (lines := lines_of(data)) is None:
        return None
    current, others, tree = _branches(lines, report)
    listed = current.messages()
    count = len(listed)
    listed += Steps(lines, others).messages()
    entries = _entries(lines, listed)
    ids = entries.ids(lines.timestamp)
    read = entries.read(ids, anthropic.FORMAT, "message", report)
    id_at = (
        {line: id for own, id in zip(listed, ids, strict=True) for line in own} if others else {}
    )
    above = forks(entries.lines[count:], tree.parents, id_at)
    branches = zip(read[count:], above, strict=True)
    return with_branches(NAME, read[:count], branches, _session_keys(lines))


def find_messages(data: bytes, report: Report) -> Unread | None:
    if (lines := lines_of(data)) is None:
        return None
    current, *_ = _branches(lines, report)
    return Unread(_as_the_apis(lines, current.messages(), set()), anthropic.FORMAT)


def _branches(lines: Lines, report: Report) -> tuple[Steps, list[int], Tree]:
    """The current branch, and the lines of the messages that are off it."""
    report_stray(lines.role, report)
    messages = _with_content(lines, message_lines(lines), report)
    for line in sorted(set(compress(range(len(lines.type)), lines.content)).difference(messages)):
        if lines.type[line] != b'"system"':
            report(unknown_type((line,)), "skipped an invalid message")
    tree = Tree(lines, messages, report)
    on_path = _once(lines, list(filter(set(messages).__contains__, tree.current_branch())))
    current, others = Steps(lines, on_path), []
    if len(on_path) < len(messages):
        taken = {lines.uuid[line] or line for line in on_path}
        others = [line for line in messages if (lines.uuid[line] or line) not in taken]
        others = current.adopt(_once(lines, others), tree.parents)
    return current, others, tree


def _with_content(lines: Lines, messages: list[int], report: Report) -> list[int]:
    lacking = {
        line
        for line in messages
        if not lines.content[line] and (lines.type[line] == ASSISTANT or not lines.prompt[line])
    }
    for line in sorted(lacking):
        path = format_path((line, "message", "content"))
        error = FormatError("expected a string or an array, found nothing", path)
        report(error, "skipped an invalid message")
    return [line for line in messages if line not in lacking] if lacking else messages


def _once(lines: Lines, numbers: list[int]) -> list[int]:
    """Drop repeated lines. Resuming and compacting log some a second time."""
    uuids = lines.uuid
    first = {uuids[line] or line: line for line in reversed(numbers)}
    if len(first) == len(numbers):
        return numbers
    return [line for line in numbers if first[uuids[line] or line] == line]


def _entries(lines: Lines, listed: list[list[int]]) -> Entries:
    firsts, types, uuids = [own[0] for own in listed], lines.type, lines.uuid
    reused = _with_reused_ids(lines, firsts)
    json = _as_the_apis(lines, listed, reused)
    names = [
        (types[line] == ASSISTANT and _reply_name(lines, line, line in reused))
        or uuids[line]
        or serialized
        for line, serialized in zip(firsts, json, strict=True)
    ]
    entries = Entries(json, firsts, names)
    for flags, fields in ((lines.is_meta, _META), (lines.is_summary, _SUMMARY)):
        if TRUE in flags:
            flagged = (number for number, line in enumerate(firsts) if flags[line] == TRUE)
            entries.fields |= {n: fields for n in flagged if types[firsts[n]] != ASSISTANT}
    return entries


def _as_the_apis(lines: Lines, listed: list[list[int]], reused: set[int]) -> list[bytes]:
    types, reply_ids, contents, prompts = lines.type, lines.reply_id, lines.content, lines.prompt
    return [
        _reply(lines, own, None if line in reused else reply_ids[line])
        if types[line := own[0]] == ASSISTANT
        else _PROMPT % (contents[line] or prompts[line])
        for own in listed
    ]


def _with_reused_ids(lines: Lines, firsts: list[int]) -> set[int]:
    """The replies whose message id an earlier one has, and whose usage would pass for a repeat."""
    ids = lines.reply_id
    replies = [line for line in firsts if ids[line]]
    first = {ids[line]: line for line in sorted(replies, reverse=True)}
    return set(replies).difference(first.values()) if len(first) < len(replies) else set()


def _reply_name(lines: Lines, line: int, is_reused: bool) -> bytes | None:
    """The seed of a reply's id. A gateway's message id may be that of other replies too."""
    name, request = lines.reply_id[line], lines.request_id[line]
    if name is None or (name.startswith(_ANTHROPICS_ID) and not is_reused):
        return name
    return name + (request or (is_reused and lines.uuid[line]) or b"")


def _reply(lines: Lines, own: list[int], reply_id: bytes | None) -> bytes:
    last = own[-1]
    content, stop_reason = lines.content[last], lines.stop_reason[last]
    if len(own) > 1:
        # A block that is logged again under a new uuid counts once.
        blocks = dict.fromkeys([_blocks_in(lines.content[line] or b"[]") for line in own])
        content = b"[%b]" % b",".join(filter(None, blocks))
        most = b""
        for line in own:
            stop_reason = lines.stop_reason[line] or stop_reason
            made = lines.output_tokens[line] or b""
            if (len(made), made) >= (len(most), most):
                last, most = line, made
    model = lines.model[last] or NULL
    usage = NULL if model == _NO_MODEL else lines.usage[last] or NULL
    return _REPLY % (reply_id or NULL, model, content, stop_reason or NULL, usage)


def _blocks_in(content: bytes) -> bytes:
    return content[1:-1] if content[:1] == b"[" else b'{"type":"text","text":%b}' % content


def _session_keys(lines: Lines) -> Json:
    summaries = [
        (lines.summary_leaf[line], summary)
        for line, summary in enumerate(lines.summary)
        if summary and lines.type[line] == b'"summary"'
    ]
    # A summary may be another session's, as its `leafUuid` shows.
    uuids = set(lines.uuid) if summaries else set()
    own: Column = [summary for leaf, summary in summaries if leaf in uuids or leaf is None]
    return without_blanks(
        {
            "title": _last(lines.custom_title) or _last(lines.made_title) or _last(own),
            "summaries": [{"summary": decoded(s), "leafUuid": decoded(at)} for at, s in summaries],
            "sessionId": _last(lines.session),
            "agentId": _last(lines.agent),
            "cwd": _last(lines.folder),
            "gitBranch": _last(lines.git_branch),
            "version": _last(lines.version),
        }
    )


def _last(column: Column) -> object:
    return decoded(next(filter(None, reversed(column)), None))
