"""Replays a session's lines. What a rewind or a compression removed becomes another branch."""

from typing import Any

from chatcodec.errors import Path, Report
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.gemini_cli.messages import NAME, read_message
from chatcodec.formats.logs.shared.columns import report_stray
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.shared.nodes import get_as, mismatch, without_blanks


def read_session(lines: list[Json], report: Report) -> Conversation:
    report_stray([line.get("role") for line in lines], report)
    session = _Session(report)
    for number, line in enumerate(lines):
        if "$rewindTo" in line:
            session.rewind(get_as(line, "$rewindTo", str))
        elif "$set" in line:
            session.update(get_as(line, "$set", dict), (number, "$set"))
        elif "sessionId" in line and "type" not in line:
            session.begin(line)
            # The older files are one object.
            session.update(line, (number,) if len(lines) > 1 else ())
        elif "type" in line or "content" in line:
            session.put(line, (number,))
    return conversation_of(NAME, session.records(), without_blanks(session.about), report)


class _Session:
    def __init__(self, report: Report) -> None:
        self.about: Json = {}
        self._report = report
        # By id: each message's last copy, and the records on the current branch, in order.
        self._copies: dict[str, tuple[Record, Any]] = {}
        self._current: dict[str, Record] = {}
        # The current branches of earlier sessions, if files were concatenated.
        self._finished: dict[str, Record] = {}

    def begin(self, header: Json) -> None:
        if header["sessionId"] != self.about.get("sessionId"):
            self._finished |= self._current
            self._current = {}

    def update(self, members: Json, path: Path) -> None:
        self.about |= {key: value for key, value in members.items() if key != "messages"}
        if isinstance(messages := members.get("messages"), list):
            self._current = {}
            for at, message in enumerate(messages):
                self.put(message, (*path, "messages", at))
        elif messages is not None:
            self._report(mismatch("an array", messages, (*path, "messages")), "skipped them")

    def put(self, message: Any, path: Path) -> None:
        members = message if isinstance(message, dict) else {}
        name = get_as(members, "id", str) or digest(message, len(self._copies))
        if name in self._copies:
            record, earlier = self._copies[name]
            record.path = path
            # A copy that is made from the model's history may lack what the request cost.
            if isinstance(earlier, dict) and not members.get("tokens"):
                message = members | {k: earlier[k] for k in ("tokens", "model") if earlier.get(k)}
        else:
            above = next(reversed(self._current.values()), None)
            record = Record(path, name, members.get("timestamp"), parent=above)
        self._copies[name], self._current[name] = (record, message), record

    def rewind(self, name: str) -> None:
        """Remove that message and all after it. With an unknown id, that is all of them."""
        while self._current and self._current.popitem()[0] != name:
            pass

    def records(self) -> list[Record]:
        current = self._finished | self._current
        others = [record for name, (record, _) in self._copies.items() if name not in current]
        for record in others:
            record.is_current = False
        answered: set[str] = set()
        return [
            record.read(
                self._copies[record.name][1],
                lambda node: read_message(node, answered),
                self._report,
            )
            for record in (*current.values(), *others)
        ]
