"""A message to Anthropic's reply, whole or as events."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.anthropic.reader import NAME
from chatcodec.formats.providers.anthropic.writer import write_block
from chatcodec.formats.replying import (
    Failure,
    OpenBlock,
    Reply,
    ReplyWriter,
    cost_of,
    named_event,
    uncached_tokens,
)
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.message import Usage

_DELTAS = {
    "text": ("text_delta", "text"),
    "thinking": ("thinking_delta", "thinking"),
    "tool_call": ("input_json_delta", "partial_json"),
}
_DETAILS = ("stop_sequence", "stop_details", "container")


class MessagesReply(ReplyWriter):
    name = NAME
    signature_keys = ("signature", "data")

    def whole_reply(self, reply: Reply) -> Json:
        body = self._message() | {"content": list(map(_block, reply.turn.parts))}
        body["id"] = get_as(reply.details, "id", str) or body["id"]
        return body | _ending(reply) | {"usage": _usage(reply)}

    def error(self, failure: Failure) -> Json:
        error = {"type": self.error_name(failure.status), "message": failure.message}
        return {"type": "error", "error": error}

    def start(self) -> bytes:
        return self.frame({"type": "message_start", "message": self._message()})

    def open(self, block: OpenBlock) -> bytes:
        start: Json = {"type": "text", "text": ""}
        if block.kind == "thinking":
            start = {"type": "thinking", "thinking": "", "signature": ""}
        elif block.kind == "tool_call":
            start = block.extra | {"type": "tool_use", "id": block.id, "name": block.name}
            start["input"] = {}
        return self._event("start", block.position, content_block=start)

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        kind, key = _DELTAS[block.kind]
        delta = {"type": kind, key: text}
        return {"type": "content_block_delta", "index": block.position, "delta": delta}

    def close(self, block: OpenBlock) -> bytes:
        return self.sign_late(block) + self._event("stop", block.position)

    def sign_late(self, block: OpenBlock) -> bytes:
        cited = get_as(block.extra, "citations", list)
        deltas = [{"type": "citations_delta", "citation": citation} for citation in cited]
        if signature := block.extra.get("signature"):
            deltas.append({"type": "signature_delta", "signature": signature})
        return b"".join(self._event("delta", block.position, delta=delta) for delta in deltas)

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        opening = self._event("start", position, content_block=_block(part))
        return opening + self._event("stop", position)

    def finish(self, reply: Reply) -> bytes:
        last = {"type": "message_delta", "delta": _ending(reply), "usage": _usage(reply)}
        return self.frame(last) + self.frame({"type": "message_stop"})

    def frame(self, event: Json) -> bytes:
        return named_event(event)

    def _event(self, kind: str, position: int, **members: object) -> bytes:
        return self.frame({"type": f"content_block_{kind}", "index": position, **members})

    def _message(self) -> Json:
        return {
            "id": f"msg_{self.id}",
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }


def _block(part: TurnPart) -> Json:
    block: Json = write_block(part)
    return {"signature": ""} | block if block.get("type") == "thinking" else block


def _ending(reply: Reply) -> Json:
    details = {key: reply.details[key] for key in _DETAILS if key in reply.details}
    return {"stop_reason": reply.stop_reason, "stop_sequence": None} | details


def _usage(reply: Reply) -> Json:
    usage = reply.usage or Usage()
    counts: Json = {
        "input_tokens": uncached_tokens(usage),
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "output_tokens": usage.output_tokens,
    }
    if usage.reasoning_tokens:
        counts["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    # The counts already include the iterations, which a reader would add to them again.
    billed = {k: v for k, v in get_as(reply.details, "usage", dict).items() if k != "iterations"}
    return billed | counts | cost_of(usage)
