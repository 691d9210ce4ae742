"""A rollout's lines to the Responses API's items and replies, for that provider's reader."""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

from chatcodec._backend import current_backend
from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.codex import items
from chatcodec.formats.logs.codex.events import first_told, restore_items
from chatcodec.formats.logs.codex.lines import ITEM, PRIVATE_KEY, SESSION, Lines, lines_of
from chatcodec.formats.logs.shared.branches import with_branches
from chatcodec.formats.logs.shared.columns import NULL, decoded, report_stray, unknown_type
from chatcodec.formats.logs.shared.entries import Entries, Unread
from chatcodec.formats.providers import openai_responses
from chatcodec.formats.shared.nodes import get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.message import Message, Raw

NAME = "codex"

_REPLY = b'{"object":"response","model":%b,"output":[%b],"usage":%b,"service_tier":%b}'
_USER = b'"user"'
_SYSTEM_OPENING = b'{"role":"system","content":"'
# Older versions number a session's turns. Only a UUID tells a turn from all others.
_UUID_BYTES = 38
_ANSWERS = (b'_output"', b'_response"')


@dataclass(slots=True)
class _Message:
    """The items of one message: all those of a reply, or one item of another role."""

    line: int
    items: list[bytes]
    role: bytes | None = None
    is_reply: bool = False
    model: bytes | None = None
    counts: Json | None = None
    tier: bytes | None = None
    # The seed of its id. Later lines never change it, and a fork repeats it under a new time.
    name: bytes = b""
    # Keywords for `replace`.
    fields: Json | None = None

    def json(self, with_usage: bool = True) -> bytes:
        if not self.is_reply:
            return self.items[0]
        usage = NULL
        if with_usage and self.counts:
            usage = current_backend.encode_json(_as_the_apis(self.counts))
        return _REPLY % (self.model or NULL, b",".join(self.items), usage, self.tier or NULL)


def read_transcript(data: bytes, report: Report) -> Conversation | None:
    if (lines := lines_of(data)) is None:
        return None
    rollout = _Rollout(lines, report)
    current, undone = rollout.without_repeats()
    listed = [*current, *(message for message, _ in undone)]
    entries = Entries(
        [message.json() for message in listed],
        [message.line for message in listed],
        [message.name for message in listed],
        {number: message.fields for number, message in enumerate(listed) if message.fields},
    )
    ids, count = entries.ids(lines.timestamp), len(current)
    read = list(entries.read(ids, openai_responses.FORMAT, "payload", report))
    for number, fields in entries.fields.items():
        if "extensions" in fields and (message := read[number]) is not None:
            read[number] = _with_sealed_parts_private(message)
    id_of = dict(zip(entries.names, ids, strict=True)) if undone else {}
    above = [None if message is None else id_of[message.name] for _, message in undone]
    branches = zip(read[count:], above, strict=True)
    return with_branches(NAME, read[:count], branches, without_blanks(rollout.parameters))


def find_messages(data: bytes, report: Report) -> Unread | None:
    if (lines := lines_of(data)) is None:
        return None
    current, _ = _Rollout(lines, report).without_repeats()
    return Unread([it.json(with_usage=False) for it in current], openai_responses.FORMAT)


def _with_sealed_parts_private(message: Message) -> Message:
    """The API takes another agent's encrypted words in no user's message, so they are a loss."""
    parts = [Raw(NAME, part.data) if isinstance(part, Raw) else part for part in message.parts]
    return message.replace(content=parts)


class _Rollout:
    """Reads the lines in one pass. Events repeat the items, so only their counts are used."""

    def __init__(self, lines: Lines, report: Report) -> None:
        report_stray(lines.stray_role, report)
        restore_items(lines)
        self.parameters: Json = {}
        self._lines, self._report = lines, report
        self._current: list[_Message] = []
        # Rolled-back messages, each with the one that it followed.
        self._undone: list[tuple[_Message, _Message | None]] = []
        # The reply that is still growing; a reply that awaits its usage; usage that awaits its
        # reply.
        self._open: _Message | None = None
        self._uncounted: _Message | None = None
        self._early: _Message | None = None
        self._is_concatenated = False
        # Each file's system prompt, by the place in `_current` where that file begins.
        self._instructions: dict[int, _Message] = {}
        self._begin_file()
        self._read()

    def without_repeats(self) -> tuple[list[_Message], list[tuple[_Message, _Message | None]]]:
        """The current and the undone messages. Of concatenated files, a fork repeats another."""
        if not self._is_concatenated:
            return self._current, self._undone
        first = {it.name: it for it in reversed([*self._current, *(it for it, _ in self._undone)])}
        current = [message for message in self._current if first[message.name] is message]
        return current, [pair for pair in self._undone if first[pair[0].name] is pair[0]]

    def _begin_file(self) -> None:
        self._start = len(self._current)
        self._sessions: set[bytes] = set()
        self._model: bytes | None = None
        self._tier: bytes | None = None
        # Where in `_current` the user's messages are.
        self._prompts: list[int] = []
        self._total: bytes | None = None
        # A request may have both a record and a running total, in either order. These are the
        # counts of the records since the last total, and of a total that has had no record.
        self._recorded: list[object] = []
        self._unrecorded: object = None
        self._response_ids: set[str] = set()
        self._roles: set[bytes] = set()
        self._places: dict[bytes, int] = {}
        self._begin_scope(b"")

    def _begin_scope(self, scope: bytes) -> None:
        """A message's name is its turn or else its session, its place there, and a checksum."""
        self._scope, self._place, self._checksum = scope, 0, 0

    def _read(self) -> None:
        lines = self._lines
        columns = zip(lines.type, lines.payload, lines.total, lines.last, strict=True)
        for line, (kind, payload, total, last) in enumerate(columns):
            if kind == ITEM:
                self._add_item(line, payload)
            elif total or last:
                if total is None or total != self._total:
                    self._add_running_total(line, total, last)
            elif kind == b'"turn_context"' or lines.kind[line] == b'"task_started"':
                self._model = lines.model[line] or self._model
                if len(turn := lines.turn[line] or b"") >= _UUID_BYTES and turn != self._scope:
                    self._add_turn(turn)
            elif kind == SESSION:
                self._add_session(line, self._members(line))
            elif kind == b'"compacted"':
                self._add_compaction(line, self._members(line))
            elif kind == b'"token_usage_record"':
                self._add_record(line, self._members(line))
            elif lines.kind[line] == b'"thread_rolled_back"':
                self._roll_back(get_as(self._members(line), "num_turns", int))
            elif lines.kind[line] == b'"thread_name_updated"':
                self.parameters["title"] = self._members(line).get("thread_name")
            elif lines.kind[line] == b'"thread_settings_applied"':
                settings = get_as(self._members(line), "thread_settings", dict)
                tier = get_as(settings, "service_tier", str)
                self._tier = current_backend.encode_json(tier) if tier else None
            elif lines.role[line] and lines.kind[line] == b'"message"' and kind != b'"event_msg"':
                self._report(unknown_type((line,)), "skipped an invalid message")
        self._end_turn()
        self.parameters["model"] = decoded(self._model)
        self._place_instructions()

    def _place_instructions(self) -> None:
        """Some versions log them again as one of the first items. Alone they are no history."""
        for start, prompt in sorted(self._instructions.items(), reverse=True):
            opening = [item for it in self._current[start : start + 3] for item in it.items]
            text = prompt.items[0].removeprefix(_SYSTEM_OPENING).removesuffix(b'"}')
            if opening and not any(text in item for item in opening if b'"user"' in item[:80]):
                self._current.insert(start, prompt)

    def _members(self, line: int) -> Json:
        payload = decoded(self._lines.payload[line])
        return payload if isinstance(payload, dict) else {}

    def _add_turn(self, turn: bytes) -> None:
        # A turn that comes again goes on from where it was, so that no two names are alike.
        self._places[self._scope] = self._place
        self._begin_scope(turn)
        self._place = self._places.get(turn, 0)

    def _name(self, content: bytes = b"") -> bytes:
        self._place += 1
        self._checksum = crc32(content, self._checksum)
        return b"%b %d %d" % (self._scope, self._place, self._checksum)

    def _add(self, message: _Message, content: bytes = b"") -> None:
        """`content` tells apart what two forks of one session say in the same place."""
        if not message.name:
            message.name = self._name(content)
        if message.role == _USER:
            self._prompts.append(len(self._current))
        self._current.append(message)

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
        content = item
        if role is not None and role not in self._roles:
            # Until a role's first item is logged, its event stands for it, and they share an id.
            self._roles.add(role)
            content, lines.timestamp[line] = b"", lines.timestamp[first_told(lines, line)]
        if kind == b'"agent_message"':
            item, route = items.from_another_agent(item)
            self._end_turn()
            self._add(_Message(line, [item], _USER, fields={"extensions": {NAME: route}}), item)
        elif role is not None and role != b'"assistant"':
            self._end_turn()
            self._add(_Message(line, [item], role), content)
        elif kind is not None and kind.endswith(_ANSWERS):
            self._open = None
            self._add(_Message(line, [item]))
        elif self._open is not None:
            self._open.items.append(item)
        elif (early := self._early) is not None:
            early.items.append(item)
            self._open, self._early = early, None
            self._add(early)
        else:
            reply = _Message(line, [item], None, True, self._model, None, self._tier)
            self._open = self._uncounted = reply
            self._add(reply, content)
        return None

    def _add_running_total(self, line: int, total: bytes | None, last: bytes | None) -> None:
        counts = decoded(last) if last else _difference(decoded(total), decoded(self._total))
        self._total = total
        if (size := _size_of(counts)) is None:
            return
        recorded, self._recorded = self._recorded, []
        is_recorded = size in recorded or bool(recorded and not last)
        self._unrecorded = None if is_recorded else size
        if not is_recorded:
            self._add_count(line, counts, total or b"")

    def _add_record(self, line: int, record: Json) -> None:
        """The running total leaves out a compaction's request, which has only a record."""
        name, counts = get_as(record, "response_id", str), get_as(record, "usage", dict)
        if name in self._response_ids or (size := _size_of(counts)) is None:
            return
        self._response_ids.update(filter(None, [name]))
        if size != self._unrecorded:
            self._recorded.append(size)
            self._add_count(line, counts, name.encode(errors="replace"))
        self._unrecorded = None

    def _add_count(self, line: int, counts: Json, request: bytes) -> None:
        """Some versions log a reply's count after its items, and some before."""
        if (reply := self._uncounted) is not None:
            reply.counts = counts
        else:
            self._end_turn()
            name = self._name(request)
            self._early = _Message(line, [], None, True, self._model, counts, self._tier, name)
        self._open = self._uncounted = None

    def _end_turn(self) -> None:
        """Close the open reply. Usage with no items was billed, so it becomes an empty reply."""
        if self._early is not None:
            self._add(self._early)
        self._open = self._uncounted = self._early = None

    def _add_session(self, line: int, session: Json) -> None:
        """Merge a session header. A fork has its own first, and then its ancestors'."""
        own = current_backend.encode_json(session.get("id") or session)
        times = self._lines.timestamp
        has_begun = len(self._current) > self._start or self._early is not None
        # A session may log its header again, but then its time does not go back.
        goes_back = (times[line] or b"") < (times[line - 1] or b"")
        if has_begun and self._sessions and (own not in self._sessions or goes_back):
            self._end_turn()
            self._begin_file()
            self._is_concatenated = True
        if not self._is_concatenated:
            self.parameters = session | self.parameters
        given = session.get("base_instructions") or session.get("instructions")
        text = given.get("text") if isinstance(given, dict) else given
        if text and isinstance(text, str) and self._start not in self._instructions:
            item = _SYSTEM_OPENING + current_backend.encode_json(text)[1:] + b"}"
            name = b"instructions %b %d" % (own, crc32(item))
            self._instructions[self._start] = _Message(line, [item], name=name)
        if own not in self._sessions:
            self._sessions.add(own)
            self._begin_scope(own)
        if isinstance(model := session.get("model"), str):
            self._model = current_backend.encode_json(model)

    def _add_compaction(self, line: int, compacted: Json) -> None:
        self._end_turn()
        summary = items.summary_of(compacted)
        # What a compaction keeps is in the file already, unless the file starts there.
        has_begun = any(self._current[at].items for at in range(self._start, len(self._current)))
        kept = [] if has_begun else objects_in(compacted.get("replacement_history"))
        kept = [item for item in kept if items.is_resent(item, summary)]
        for item in [*kept, summary] if summary else kept:
            item.pop(PRIVATE_KEY, None)
            is_text = item is summary and "role" in item
            json, role = current_backend.encode_json(item), item.get("role")
            role = None if is_text or not role else current_backend.encode_json(role)
            message = _Message(line, [json], role, "role" not in item and "output" not in item)
            message.fields = {"compaction": True} if is_text else None
            self._add(message, json)

    def _roll_back(self, turns: int) -> None:
        self._end_turn()
        current, cut = self._current, len(self._current)
        while turns > 0 and self._prompts:
            if items.opens_a_turn(current[index := self._prompts.pop()].items[0]):
                cut, turns = index, turns - 1
        for index in range(cut, len(current)):
            self._undone.append((current[index], current[index - 1] if index else None))
        del current[cut:]


def _size_of(counts: object) -> tuple[object, object] | None:
    """The input and the output, unless there is neither."""
    if not isinstance(counts, dict):
        return None
    size = counts.get("input_tokens") or 0, counts.get("output_tokens") or 0
    return size if any(size) else None


def _difference(total: Any, before: Any) -> Any:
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
