"""A session's events to its messages. A subagent's events become another branch."""

from chatcodec.errors import Report
from chatcodec.formats.frameworks.shared.stored_dicts import named_call
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.copilot_cli.totals import Totals, output_of
from chatcodec.formats.logs.shared.columns import report_stray, unknown_type
from chatcodec.formats.logs.shared.parts import as_text, in_turns, result_part
from chatcodec.formats.logs.shared.records import Record, conversation_of, digest
from chatcodec.formats.logs.shared.usage import Counts
from chatcodec.formats.shared.nodes import Node, get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import keep_extra, text_part, thinking_part

NAME = "copilot-cli"

_RESULT_KEYS = ("content", "textResultForLlm", "text_result_for_llm")


def read_events(lines: list[Json], report: Report) -> Conversation:
    report_stray([line.get("role") for line in lines], report)
    session, seen = _Session(), set()
    for number, line in enumerate(lines):
        name = get_as(line, "id", str) or digest(line, number)
        if (key := (name, get_as(line, "timestamp", str))) not in seen:
            seen.add(key)
            session.add(Record((number,), name, line.get("timestamp")), line, report)
    return conversation_of(NAME, session.records, without_blanks(session.about), report)


class _Session:
    def __init__(self) -> None:
        self.records: list[Record] = []
        self.about: Json = {}
        self._totals = Totals()
        self._model: str | None = None
        self._system_prompt = ""
        # The agent whose event is being read. The main agent has no name.
        self._agent = ""
        # By agent: its last record, and the request that made it if it is a reply.
        self._last: dict[str, Record] = {}
        self._request: dict[str, str] = {}
        self._early_thought: dict[str, str] = {}

    def add(self, record: Record, line: Json, report: Report) -> None:
        data = get_as(line, "data", dict)
        agent = self._agent = get_as(line, "agentId", str) or get_as(data, "parentToolCallId", str)
        if record.read(line, self._read, report).messages:
            record.is_current = not agent
            record.parent = self._last.get(agent) or self._last.get("")
            self._last[agent] = record
            self.records.append(record)
            is_reply = line["type"] == "assistant.message"
            self._request[agent] = get_as(data, "apiCallId", str) if is_reply else ""

    def _read(self, event: Node) -> list[Json]:
        kind, data = get_as(event.value, "type", str), get_as(event.value, "data", dict)
        match kind:
            case "user.message":
                return [_read_prompt(event.child("data", required=True))]
            case "assistant.message":
                return self._read_reply(event.child("data", required=True))
            case "tool.execution_complete":
                return in_turns([_read_result(event.child("data", required=True))])
            case "system.message":
                return self._read_system_prompt(event.child("data", required=True))
            case "session.compaction_complete" if summary := get_as(data, "summaryContent", str):
                return [{"role": "user", "content": summary, "compaction": True}]
            case "session.shutdown" if data:
                return self._totals.shut_down(event.child("data"))
            case "session.start":
                self._totals, self._system_prompt = Totals(), ""
                self.about = data | self.about
            case "session.title_changed":
                self.about["title"] = data.get("title")
            case "assistant.reasoning" if thought := get_as(data, "content", str):
                self._add_thought(thought)
            case _ if not data.keys().isdisjoint(("toolRequests", "transformedContent")):
                raise unknown_type(event.path)
        if kind.startswith("session.") and not self._agent:
            chosen = get_as(data, "newModel", str) or get_as(data, "selectedModel", str)
            self._model = None if chosen == "auto" else chosen or self._model
        return []

    def _read_system_prompt(self, data: Node) -> list[Json]:
        """It is logged again for each turn."""
        text = data.required("content", str)
        if not self._agent:
            if text == self._system_prompt:
                return []
            self._system_prompt = text
        return [{"role": "system", "content": text}]

    def _add_thought(self, text: str) -> None:
        """Some versions log it before its reply, and others after a reply that may have it too."""
        last = self._last.get(self._agent)
        if last is None or (reply := last.messages[0])["role"] != "assistant":
            self._early_thought[self._agent] = text
        elif not any(part["type"] == "thinking" for part in reply.get("content", ())):
            reply["content"] = [thinking_part(text), *reply.get("content", ())]

    def _read_reply(self, data: Node) -> list[Json]:
        early = self._early_thought.pop(self._agent, None)
        thought, text = data.optional("reasoningText", str) or early, data.optional("content", str)
        parts = [*([thinking_part(thought)] if thought else []), *as_text(text or None)]
        parts += [
            named_call(it.identifier("toolCallId"), it.required("name", str), it.take("arguments"))
            for it in data.items("toolRequests")
        ]
        made, request = data.count("outputTokens"), get_as(data.value, "apiCallId", str)
        if request and request == self._request.get(self._agent):
            reply = self._last[self._agent].messages[0]
            reply["content"] += parts
            reply["usage"] = Counts(output_tokens=output_of(reply) + made).stored()
            return []
        reply = {
            "role": "assistant",
            "content": parts,
            "model": data.optional("model", str) or self._model,
            "usage": Counts(output_tokens=made).stored(),
        }
        self._totals.replies.append((reply, not self._agent))
        return [reply]


def _read_prompt(data: Node) -> Json:
    message = {"role": "user", "content": [text_part(data.required("content", str))]}
    kept = {key: data.take(key) for key in ("transformedContent", "attachments", "source")}
    return keep_extra(message, NAME, without_blanks(kept))


def _read_result(data: Node) -> Json:
    result, error = data.take("result"), data.take("error")
    said = result
    if isinstance(result, dict):
        said = next((result[key] for key in _RESULT_KEYS if key in result), result or None)
    if not said and error:
        said = error.get("message", error) if isinstance(error, dict) else error
    failed = data.value.get("success") is False
    return result_part(data.identifier("toolCallId"), None, as_text(said), failed)
