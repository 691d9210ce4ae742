"""The sessions of Factory's Droid: a header, and then Anthropic's messages, one to a line."""

from typing import Any

from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.shared.columns import report_stray
from chatcodec.formats.logs.shared.log import DecodedTranscript
from chatcodec.formats.logs.shared.parts import read_blocks, read_role
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.logs.shared.usage import Counts, spread
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, text_part
from chatcodec.history import MessageList
from chatcodec.message import Usage

NAME = "droid"

_ROLES = {role: role for role in ("user", "assistant", "system", "tool")}
_UNTITLED = "New Session"


class Droid(DecodedTranscript):
    name = NAME

    def read_objects(self, lines: list[Json], report: Report) -> Conversation:
        report_stray([line.get("role") for line in lines], report)
        records: dict[str, Record] = {}
        header = next((line for line in lines if line.get("type") == "session_start"), {})
        for number, line in enumerate(lines):
            has_message = "role" in get_as(line, "message", dict)
            if line.get("type") in ("message", "compaction_state") or (header and has_message):
                # A fork repeats lines, but a retry may use an id again for other content.
                name = digest(line.get("id"), line.get("message"), line.get("timestamp") or number)
                record = Record((number,), name, line.get("timestamp"))
                records.setdefault(name, record.read(line, _read_line, report))
            elif not records and (line.get("content") or line.get("text")):
                # Other agents' logs open with the same header, and must not be read as empty.
                reason = "expected a line of a Droid session, found another program's message"
                raise FormatError(reason, format_path((number,)))._of_kind("unread")
        left_out = (
            ("type", "sessionTitle") if header.get("sessionTitle") == _UNTITLED else ("type",)
        )
        return conversation_of(NAME, [*records.values()], without_blanks(header, left_out), report)

    def add_companion(self, messages: MessageList, companion: Any) -> None:
        """The settings name the model, and count the whole session's tokens."""
        settings = Node(companion)
        model, tokens = settings.optional("model", str), settings.child("tokenUsage")
        read, written = tokens.count("cacheReadTokens"), tokens.count("cacheCreationTokens")
        made, thinking = tokens.count("outputTokens"), tokens.count("thinkingTokens")
        # Thinking is a part of the output, unless it is too much for that.
        made += thinking if thinking > made else 0
        total = Counts(tokens.count("inputTokens") + read + written, made, read, written, thinking)
        places = [at for at, message in enumerate(messages) if message.is_assistant]
        shares = spread(total, [0] * len(places)) if places else []
        for at, share in zip(places, shares, strict=True):
            usage = Usage(**share._asdict()) if any(share) else None
            messages[at] = messages[at].replace(model=messages[at].model or model, usage=usage)


def _read_line(line: Node) -> list[Json]:
    if line.value.get("type") == "compaction_state":
        summary = get_as(line.value, "summaryText", str)
        return [{"role": "user", "content": summary, "compaction": True}] if summary else []
    node = line.child("message", required=True)
    role, parts = read_role(node, "role", _ROLES), read_blocks(node, NAME, "anthropic")
    visibility = get_as(node.value, "visibility", str)
    if visibility == "user_only":
        role, parts = "ui", [shown for part in parts for shown in _displayed(part)]
    model = get_as(node.value, "modelId", str) or get_as(node.value, "model", str)
    message = {"role": role, "content": parts, "model": model or None}
    return [keep_extra(message, NAME, without_blanks({"visibility": visibility}))] if parts else []


def _displayed(part: Json) -> list[Json]:
    """A result that only the user saw answers no call."""
    if part["type"] == "tool_result":
        return list(part["content"])
    return [text_part(part["name"]) if part["type"] == "tool_call" else part]


FORMAT = Droid()
