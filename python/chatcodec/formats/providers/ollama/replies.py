"""A message to Ollama's reply, whole or as lines."""

from datetime import UTC, datetime

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.ollama.reader import NAME
from chatcodec.formats.providers.ollama.writer import write_message
from chatcodec.formats.replying import Failure, OpenBlock, Reply, ReplyWriter, json_line
from chatcodec.formats.shared.turns import TurnPart


class OllamaReply(ReplyWriter):
    name = NAME
    content_type = "application/x-ndjson"
    calls = "whole"

    def __init__(self, id: str, model: str, created: int) -> None:
        super().__init__(id, model, created)
        self._time = datetime.fromtimestamp(created, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def holds(self, part: TurnPart) -> bool:
        return part.kind == "image" and "data" in part.stored

    def whole_reply(self, reply: Reply) -> Json:
        text = "".join(part.text for part in reply.turn.of_kind("text"))
        return self._last(write_message(reply.turn) | {"content": text}, reply)

    def error(self, failure: Failure) -> Json:
        return {"error": failure.message}

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        return self._line({"content" if block.kind == "text" else "thinking": text})

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        return b""  # `finish` sends the calls and images together.

    def finish(self, reply: Reply) -> bytes:
        whole = [part for part in reply.turn.parts if part.kind in ("tool_call", "image")]
        # Ollama sends calls before its last line, and some clients look for them only there.
        line = self.frame(self._line(write_message(reply.turn.with_parts(whole)))) if whole else b""
        return line + self.frame(self._last({}, reply))

    def frame(self, event: Json) -> bytes:
        return json_line(event) + b"\n"

    def _line(self, members: Json) -> Json:
        message = {"role": "assistant", "content": ""} | members
        return {"model": self.model, "created_at": self._time, "message": message, "done": False}

    def _last(self, members: Json, reply: Reply) -> Json:
        line = self._line(members) | {"done": True, "done_reason": reply.stop_reason}
        if usage := reply.usage:
            line |= {"prompt_eval_count": usage.input_tokens, "eval_count": usage.output_tokens}
        return line
