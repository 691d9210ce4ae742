"""A rollout's lines to the Responses API's items and replies, for that provider's reader."""

from dataclasses import dataclass

from chatcodec._backend import current_backend
from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.codex import items
from chatcodec.formats.logs.codex.events import restore_items
from chatcodec.formats.logs.codex.lines import ITEM, PRIVATE_KEY, SESSION, Lines, lines_of
from chatcodec.formats.logs.shared.branches import with_branches
from chatcodec.formats.logs.shared.columns import NULL, decoded, report_stray
from chatcodec.formats.logs.shared.entries import Entries
from chatcodec.formats.providers import openai_responses
from chatcodec.formats.shared.nodes import get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import objects_in

NAME = "codex"

_REPLY = b'{"object":"response","model":%b,"output":[%b],"usage":%b}'
_ANSWERS = (b'_output"', b'_response"')


@dataclass(slots=True)
class _Message:
    """The items of one message: all those of a reply, or one item of another role."""

    line: int
    items: list[bytes]
    role: bytes | None = None
    is_reply: bool = False
    model: bytes | None = None
    usage: bytes | None = None
    # The seed of its id, which stays the same when a fork repeats it under a new time.
    name: bytes | None = None
    is_summary: bool = False
    number: int = 0

    def json(self) -> bytes:
        if not self.is_reply:
            return self.items[0]
        return _REPLY % (self.model or NULL, b",".join(self.items), self.usage or NULL)


def read_transcript(data: bytes, report: Report) -> Conversation | None:
    if (lines := lines_of(data)) is None:
        return None
    report_stray(lines.stray_role, report)
    restore_items(lines)
    rollout = _Rollout(lines, report)
    listed = [*rollout.current, *(message for message, _ in rollout.undone)]
    entries = Entries(
        [message.json() for message in listed],
        [message.line for message in listed],
        [message.name or b"%b %d" % (rollout.lineage, message.number) for message in listed],
        {
            number: {"compaction": True}
            for number, message in enumerate(listed)
            if message.is_summary
        },
    )
    ids, count = entries.ids(lines.timestamp), len(rollout.current)
    read = entries.read(ids, openai_responses.FORMAT, "payload", report)
    id_of = (
        dict(zip((message.number for message in listed), ids, strict=True))
        if rollout.undone
        else {}
    )
    above = [None if message is None else id_of[message.number] for _, message in rollout.undone]
    undone = zip(read[count:], above, strict=True)
    return with_branches(NAME, read[:count], undone, without_blanks(rollout.parameters))


class _Rollout:
    """Reads the lines in one pass. Events repeat the items, so only their counts are used."""

    def __init__(self, lines: Lines, report: Report) -> None:
        self.current: list[_Message] = []
        # Rolled-back messages, each with the one that it followed.
        self.undone: list[tuple[_Message, _Message | None]] = []
        self.parameters: Json = {}
        self._lines, self._report = lines, report
        self._model: bytes | None = None
        # The session that this one was forked from, or else its own id.
        self.lineage = b""
        self._total: bytes | None = None
        # The reply that is still growing; a reply that awaits its usage; usage that awaits its
        # reply.
        self._open: _Message | None = None
        self._uncounted: _Message | None = None
        self._early: _Message | None = None
        self._read()

    def _read(self) -> None:
        lines = self._lines
        has_totals, recorded = any(lines.total) or any(lines.last), set[str]()
        for line, (kind, payload) in enumerate(zip(lines.type, lines.payload, strict=True)):
            if kind == ITEM:
                self._add_item(line, payload)
            elif lines.total[line] or lines.last[line]:
                self._add_running_total(line)
            elif kind == b'"turn_context"':
                self._model = lines.model[line] or self._model
            elif kind == SESSION:
                self._add_session(self._members(line))
            elif kind == b'"compacted"':
                self._add_compaction(line, self._members(line))
            elif kind == b'"token_usage_record"' and not has_totals:
                record = self._members(line)
                if (name := get_as(record, "response_id", str)) not in recorded:
                    recorded.update(filter(None, [name]))
                    self._add_count(
                        line, get_as(record, "usage", dict), name.encode(errors="replace")
                    )
            elif lines.kind[line] == b'"thread_rolled_back"':
                self._roll_back(get_as(self._members(line), "num_turns", int))
            elif lines.kind[line] == b'"thread_name_updated"':
                self.parameters["title"] = self._members(line).get("thread_name")
        self._end_turn()
        self.parameters["model"] = decoded(self._model)

    def _members(self, line: int) -> Json:
        payload = decoded(self._lines.payload[line])
        return payload if isinstance(payload, dict) else {}

    def _add(self, message: _Message) -> None:
        message.number = len(self.current) + len(self.undone)
        self.current.append(message)

    def _add_item(self, line: int, item: bytes | None) -> None:
        lines = self._lines
        kind, role = lines.kind[line], lines.role[line]
        if item is None or not (kind or role):
            error = FormatError("expected an item, found none", format_path((line, "payload")))
            return self._report(error, "skipped an invalid message")
        if kind in items.NOT_SENT:
            return None
        if lines.private[line]:
            item = items.without_private(item)
        if kind == b'"local_shell_call"':
            item = items.as_function_call(item)
        if role is not None and role != b'"assistant"':
            self._end_turn()
            self._add(_Message(line, [item], role))
        elif kind is not None and kind.endswith(_ANSWERS):
            self._open = None
            self._add(_Message(line, [item]))
        elif self._open is not None:
            self._open.items.append(item)
        else:
            reply = self._open = _Message(line, [item], None, True, self._model)
            if (early := self._early) is None:
                self._uncounted = reply
            else:
                reply.usage, reply.name, self._early = early.usage, early.name, None
            self._add(reply)
        return None

    def _add_running_total(self, line: int) -> None:
        total, last = self._lines.total[line], self._lines.last[line]
        if total is not None and total == self._total:
            return
        counts = decoded(last) if last else _difference(decoded(total), decoded(self._total))
        self._total = total
        # A fork repeats its parent's counts, maybe without the items.
        self._add_count(line, counts, self.lineage + (total or b"%d" % line))

    def _add_count(self, line: int, counts: object, name: bytes) -> None:
        """Some versions log a reply's count after its items, and some before."""
        if not isinstance(counts, dict):
            return
        if not (counts.get("input_tokens") or counts.get("output_tokens")):
            return
        usage = current_backend.encode_json(_as_the_apis(counts))
        if (reply := self._uncounted) is not None:
            reply.usage, reply.name = usage, name
        else:
            self._end_turn()
            self._early = _Message(line, [], None, True, self._model, usage, name)
        self._open = self._uncounted = None

    def _end_turn(self) -> None:
        """Close the open reply. Usage with no items was billed, so it becomes an empty reply."""
        if self._early is not None:
            self._add(self._early)
        self._open = self._uncounted = self._early = None

    def _add_session(self, session: Json) -> None:
        """Merge a session header. A fork has its own first, and then its ancestors'."""
        self.parameters = session | self.parameters
        source = get_as(
            get_as(get_as(session, "source", dict), "subagent", dict), "thread_spawn", dict
        )
        names = (session.get("forked_from_id"), session.get("parent_thread_id"))
        origin = next(filter(None, (*names, source.get("parent_thread_id"))), session.get("id"))
        self.lineage = current_backend.encode_json(origin or session)
        if isinstance(model := session.get("model"), str):
            self._model = current_backend.encode_json(model)

    def _add_compaction(self, line: int, compacted: Json) -> None:
        self._end_turn()
        summary = items.summary_of(compacted)
        # What a compaction keeps is in the file already, unless the file starts there.
        kept = [] if self.current else objects_in(compacted.get("replacement_history"))
        kept = [item for item in kept if items.is_resent(item, summary)]
        for item in [*kept, summary] if summary else kept:
            item.pop(PRIVATE_KEY, None)
            is_text = item is summary and "role" in item
            json, role = current_backend.encode_json(item), item.get("role")
            role = None if is_text or not role else current_backend.encode_json(role)
            message = _Message(line, [json], role, "role" not in item and "output" not in item)
            message.is_summary = is_text
            self._add(message)

    def _roll_back(self, turns: int) -> None:
        self._end_turn()
        cut = len(self.current)
        for index in reversed(range(cut)):
            if turns <= 0:
                break
            message = self.current[index]
            if message.role == b'"user"' and items.opens_a_turn(message.items[0]):
                cut, turns = index, turns - 1
        for index in range(cut, len(self.current)):
            self.undone.append((self.current[index], self.current[index - 1] if index else None))
        del self.current[cut:]


def _difference(total: object, before: object) -> object:
    if not isinstance(total, dict) or not isinstance(before, dict):
        return total
    grown = {key: get_as(total, key, int) - get_as(before, key, int) for key in total}
    return total if min(grown.values(), default=0) < 0 else grown


def _as_the_apis(counts: Json) -> Json:
    return {
        "input_tokens": counts.get("input_tokens"),
        "input_tokens_details": {
            "cached_tokens": counts.get("cached_input_tokens"),
            "cache_write_tokens": counts.get("cache_write_input_tokens"),
        },
        "output_tokens": counts.get("output_tokens"),
        "output_tokens_details": {"reasoning_tokens": counts.get("reasoning_output_tokens")},
        "total_tokens": counts.get("total_tokens"),
    }
