"""A message to a Chat Completions reply, whole or in chunks."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.reader import NAME
from chatcodec.formats.providers.openai_chat.writer import write_call, write_message
from chatcodec.formats.replying import Failure, OpenBlock, Reply, ReplyWriter, cost_of
from chatcodec.formats.shared.nodes import get_as, without_blanks
from chatcodec.formats.shared.stored_dicts import thinking_part
from chatcodec.formats.shared.turns import TurnPart, new_text
from chatcodec.message import Usage

# The members of a message that its chunks have had piece by piece.
_STREAMED = ("role", "content", "refusal", "reasoning_content", "reasoning", "tool_calls")


class ChatReply(ReplyWriter):
    name = NAME
    calls = "at_once"

    def holds(self, part: TurnPart) -> bool:
        return part.hints.get("field") == "audio"

    def carry(self, parts: list[TurnPart], wrapped: str) -> bool:
        carrier = TurnPart(thinking_part(""), 0, NAME)
        carrier.extra = {"reasoning_details": [{"type": "reasoning.encrypted", "data": wrapped}]}
        parts.append(carrier)
        return True

    def whole_reply(self, reply: Reply) -> Json:
        choice = {"index": 0, "message": _message(reply), "finish_reason": reply.stop_reason}
        choice["logprobs"] = reply.details.get("logprobs")
        body = self._head("chat.completion", reply.details.get("id"))
        body["choices"] = [choice, *get_as(reply.details, "other_choices", list)]
        billed = get_as(reply.details, "usage", dict)
        return body | without_blanks(
            {
                "usage": reply.usage and _usage(reply.usage),
                "citations": reply.details.get("citations"),
                "service_tier": billed.get("service_tier"),
            }
        )

    def error(self, failure: Failure) -> Json:
        return error_body(failure, self.error_name(failure.status))

    def start(self) -> bytes:
        return self.frame(self._chunk({"role": "assistant"}))

    def open(self, block: OpenBlock) -> bytes:
        if block.kind != "tool_call":
            return b""
        call: Json = {"index": block.index, "id": block.id, "type": "function"}
        call["function"] = {"name": block.name, "arguments": ""}
        return self.frame(self._chunk({"tool_calls": [call]}))

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        if block.kind == "tool_call":
            call = {"index": block.index, "function": {"arguments": text}}
            return self._chunk({"tool_calls": [call]})
        if block.part and block.part.hints.get("refusal"):
            return self._chunk({"refusal": text})
        return self._chunk({"content" if block.kind == "text" else "reasoning_content": text})

    def close(self, block: OpenBlock) -> bytes:
        if block.kind != "tool_call" or not block.extra:
            return b""
        return self.frame(self._chunk({"tool_calls": [{"index": block.index} | block.extra]}))

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        if part.kind != "tool_call":
            return b""  # `finish` sends the message's other members.
        return self.frame(self._chunk({"tool_calls": [{"index": position} | write_call(part)]}))

    def finish(self, reply: Reply) -> bytes:
        others = without_blanks(_message(reply), _STREAMED)
        if details := get_as(others, "reasoning_details", list):
            # The SDK needs an index on the objects of a list in a chunk.
            numbered = enumerate(item for item in details if isinstance(item, dict))
            others["reasoning_details"] = [{"index": at} | item for at, item in numbered]
        chunks = [self._chunk(others)] if others else []
        chunks.append(self._chunk({}, reply.stop_reason))
        if reply.usage and self.sends_usage:
            chunks.append(self._chunk({}) | {"choices": [], "usage": _usage(reply.usage)})
        return b"".join(map(self.frame, chunks)) + b"data: [DONE]\n\n"

    def _head(self, kind: str, own_id: object = None) -> Json:
        reply_id = own_id or f"chatcmpl-{self.id}"
        return {"id": reply_id, "object": kind, "created": self.created, "model": self.model}

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._head("chat.completion.chunk") | {"choices": [choice]}


def error_body(failure: Failure, name: str) -> Json:
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    code = "context_length_exceeded" if failure.is_overflow else None if name == kind else name
    kind = "rate_limit_error" if failure.status == 429 else kind
    return {"error": {"message": failure.message, "type": kind, "param": None, "code": code}}


def _message(reply: Reply) -> Json:
    """A reply's content is one string, whatever form a server gave it."""
    texts = [p for p in reply.turn.of_kind("text") if not p.hints.get("refusal")]
    parts = [part for part in reply.turn.parts if part not in texts]
    for part in parts:
        if part.hints.get("part"):
            part.hints, part.extra = {}, {}
        elif part.hints.get("refusal"):
            part.hints = {"refusal": "field"}
    text = "".join(part.text for part in texts)
    message = write_message(reply.turn.with_parts([new_text(text, 0), *parts]))
    if not text and (parts or not texts):
        message["content"] = None
    for audio in reply.turn.of_kind("audio"):
        message["audio"] = audio.extra | without_blanks({"data": audio.stored.get("data")})
    return message | without_blanks({"annotations": reply.annotations})


def _usage(usage: Usage) -> Json:
    given = {
        "cache_write_tokens": usage.cache_write_tokens,
        "audio_tokens": usage.input_audio_tokens,
        "image_tokens": usage.input_image_tokens,
    }
    made = {"reasoning_tokens": usage.reasoning_tokens, "audio_tokens": usage.output_audio_tokens}
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cache_read_tokens}
        | {key: count for key, count in given.items() if count},
        "completion_tokens_details": made,
    } | cost_of(usage)
