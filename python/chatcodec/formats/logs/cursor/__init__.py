"""Cursor's agent transcripts: one message to a line, with no header, ids, times or results."""

import re

from chatcodec.errors import Report
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.shared.log import DecodedTranscript
from chatcodec.formats.logs.shared.parts import label_calls, read_blocks, read_role
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, text_part

NAME = "cursor"

_ROLES = {role: role for role in ("user", "assistant", "system", "tool")}
_OPENING, _CLOSING = "<user_query>", "</user_query>"
_REDACTED = re.compile(r"(?:\A|(?<=\s))\[REDACTED\]\s*+\Z")


class Cursor(DecodedTranscript):
    name = NAME

    def read_objects(self, lines: list[Json], report: Report) -> Conversation:
        records, name = [], ""
        for number, line in enumerate(lines):
            if "role" in line or "content" in get_as(line, "message", dict):
                # Many lines are alike, so each is named by all that came before it too.
                name = digest(name, line)
                records.append(Record((number,), name, None).read(line, _read_line, report))
        for record in records:
            for message in record.messages:
                label_calls(message["content"], record.name)
        return conversation_of(NAME, records, {}, report)


def _read_line(line: Node) -> list[Json]:
    role = read_role(line, "role", _ROLES)
    parts, is_redacted = [], False
    for part in read_blocks(line.child("message", required=True), NAME, None):
        if part["type"] != "text":
            parts.append(part)
        elif role == "user":
            parts += map(text_part, filter(None, _query_and_context(part["text"])))
        else:
            text, marks = _REDACTED.subn("", part["text"])
            parts += map(text_part, filter(None, [text.rstrip() if marks else text]))
            is_redacted |= bool(marks)
    extra = without_blanks({"redacted": is_redacted})
    return [keep_extra({"role": role, "content": parts}, NAME, extra)] if parts else []


def _query_and_context(text: str) -> list[str]:
    """What the user typed without its tags, between what Cursor sent with it."""
    before, _, rest = text.partition(_OPENING)
    query, closing, after = rest.rpartition(_CLOSING)
    return [before.strip(), query.strip("\r\n"), after.strip()] if closing else [text]


FORMAT = Cursor()
