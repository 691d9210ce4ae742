"""A message to Converse's reply, whole or as the binary frames of ConverseStream."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.bedrock.file_formats import format_of
from chatcodec.formats.providers.bedrock.reader import NAME
from chatcodec.formats.providers.bedrock.writer import Writer
from chatcodec.formats.replying import (
    Failure,
    OpenBlock,
    PieceTemplate,
    Reply,
    ReplyWriter,
    binary_frame,
    binary_headers,
    cost_of,
    json_line,
    placeholder_event,
    split_at_text,
    uncached_tokens,
)
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.message import Usage

# The exceptions that a stream can end in. Any other becomes the last.
_IN_STREAM = (
    *("ValidationException", "ThrottlingException", "ServiceUnavailableException"),
    *("InternalServerException", "ModelStreamErrorException"),
)


class ConverseReply(ReplyWriter):
    name = NAME
    content_type = "application/vnd.amazon.eventstream"
    signature_keys = ("signature", "redactedContent")

    def holds(self, part: TurnPart) -> bool:
        is_image = part.kind == "image" and "data" in part.stored and bool(format_of(part))
        return is_image or super().holds(part)

    def whole_reply(self, reply: Reply) -> Json:
        message = {"role": "assistant", "content": list(Writer().blocks(reply.turn.parts))}
        details = {key: value for key, value in reply.details.items() if key != "usage"}
        body = {"output": {"message": message}, "stopReason": reply.stop_reason}
        return details | body | _metadata(reply)

    def error(self, failure: Failure) -> Json:
        return {"__type": self.error_name(failure.status), "message": failure.message}

    def start(self) -> bytes:
        return self.frame({"messageStart": {"role": "assistant"}})

    def open(self, block: OpenBlock) -> bytes:
        if block.kind != "tool_call":
            return b""
        use = {"toolUseId": block.id, "name": block.name}
        return self._event("Start", block.position, start={"toolUse": use})

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        delta: Json = {"text": text}
        if block.kind != "text":
            is_call = block.kind == "tool_call"
            delta = {"toolUse": {"input": text}} if is_call else {"reasoningContent": delta}
        return {"contentBlockDelta": {"contentBlockIndex": block.position, "delta": delta}}

    def close(self, block: OpenBlock) -> bytes:
        return self.sign_late(block) + self._event("Stop", block.position)

    def sign_late(self, block: OpenBlock) -> bytes:
        deltas = [{"citation": cited} for cited in get_as(block.extra, "citations", list)]
        if signature := block.extra.get("signature"):
            deltas.append({"reasoningContent": {"signature": signature}})
        return b"".join(self._event("Delta", block.position, delta=delta) for delta in deltas)

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        [block] = Writer().blocks([part])
        kind, body = next(iter(block.items()), ("text", ""))
        # Most blocks open with all their members but one, which follows as a delta.
        key = {"toolUse": "input", "toolResult": "content", "image": "source"}.get(kind)
        if key is None or not isinstance(body, dict):
            reasoning = get_as(block, "reasoningContent", dict).get("reasoningText")
            events = self._event("Delta", position, delta={kind: reasoning or body})
        else:
            start = {name: value for name, value in body.items() if name != key}
            held = json_text(body.get(key, {})) if kind == "toolUse" else body.get(key)
            delta = {kind: held if kind == "toolResult" else {key: held}}
            events = self._event("Start", position, start={kind: start})
            events += self._event("Delta", position, delta=delta)
        return events + self._event("Stop", position)

    def finish(self, reply: Reply) -> bytes:
        stop = self.frame({"messageStop": {"stopReason": reply.stop_reason}})
        return stop + self.frame({"metadata": _metadata(reply)})

    def fail(self, failure: Failure) -> bytes:
        name = self.error_name(failure.status)
        name = name if name in _IN_STREAM else _IN_STREAM[-1]
        headers = _headers("exception", name[0].lower() + name[1:])
        return binary_frame(headers, json_line({"message": failure.message}))

    def frame(self, event: Json) -> bytes:
        frames = (binary_frame(_headers("event", k), json_line(v)) for k, v in event.items())
        return b"".join(frames)

    def template(self, block: OpenBlock) -> PieceTemplate | None:
        [(name, payload)] = placeholder_event(self, block).items()
        found = split_at_text(json_line(payload))
        return found and found._replace(headers=_headers("event", name))

    def _event(self, kind: str, position: int, **members: object) -> bytes:
        return self.frame({f"contentBlock{kind}": {"contentBlockIndex": position, **members}})


def _headers(kind: str, name: str) -> bytes:
    headers = {f":{kind}-type": name[:255], ":content-type": "application/json"}
    return binary_headers(headers | {":message-type": kind})


def _metadata(reply: Reply) -> Json:
    usage = reply.usage or Usage()
    cached = {
        "cacheReadInputTokens": usage.cache_read_tokens,
        "cacheWriteInputTokens": usage.cache_write_tokens,
    }
    counts = {
        "inputTokens": uncached_tokens(usage),
        "outputTokens": usage.output_tokens,
        "totalTokens": usage.input_tokens + usage.output_tokens,
    } | {key: count for key, count in cached.items() if count}
    return {"usage": counts | cost_of(usage), "metrics": {"latencyMs": 0}}
