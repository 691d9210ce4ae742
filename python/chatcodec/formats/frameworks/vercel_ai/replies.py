"""A message to the stream of UI message chunks that `useChat` reads."""

from chatcodec.formats.frameworks.vercel_ai.parts import METADATA, NAME
from chatcodec.formats.frameworks.vercel_ai.signatures import provider_metadata
from chatcodec.formats.interface import Json
from chatcodec.formats.replying import Failure, OpenBlock, Reply, ReplyWriter
from chatcodec.formats.shared.media import mime_type_of, url_of
from chatcodec.formats.shared.turns import TurnPart

_KINDS = {"text": "text", "thinking": "reasoning"}
_DONE = b"data: [DONE]\n\n"


class UIMessageStream(ReplyWriter):
    name = NAME
    calls = "at_once"

    def __init__(self, id: str, model: str, created: int) -> None:
        super().__init__(id, model, created)
        # A client runs a call once it is closed, and a thought's signature comes with the message.
        self._unclosed: list[OpenBlock] = []

    def holds(self, part: TurnPart) -> bool:
        return part.is_media and not part.stored.keys().isdisjoint(("data", "url"))

    def error(self, failure: Failure) -> Json:
        return {"type": "error", "errorText": failure.message}

    def start(self) -> bytes:
        return self.frame({"type": "start", "messageId": self.id}) + self._event("start-step")

    def open(self, block: OpenBlock) -> bytes:
        if block.kind == "tool_call":
            return self._event("tool-input-start", toolCallId=block.id, toolName=block.name)
        return self._event(f"{_KINDS[block.kind]}-start", id=str(block.position))

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        if block.kind == "tool_call":
            return {"type": "tool-input-delta", "toolCallId": block.id, "inputTextDelta": text}
        return {"type": f"{_KINDS[block.kind]}-delta", "id": str(block.position), "delta": text}

    def close(self, block: OpenBlock) -> bytes:
        if block.kind == "tool_call" or (block.kind == "thinking" and block.part is None):
            self._unclosed.append(block)
            return b""
        return self._end(block)

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        if part.is_media:
            media_type = mime_type_of(part.stored) or "application/octet-stream"
            return self._event("file", url=url_of(part.stored), mediaType=media_type)
        if part.kind == "tool_call":
            block = OpenBlock("tool_call", position, id=part.id, name=part.name or "", part=part)
        else:
            block = OpenBlock("text" if part.kind == "text" else "thinking", position, part=part)
        return self.open(block) + self.close(block)

    def finish(self, reply: Reply) -> bytes:
        may_run = reply.ending in ("done", "tool_calls")
        ends = b"".join(
            self._call(block, may_run) if block.kind == "tool_call" else self._end(block)
            for block in self._unclosed
        )
        metadata: Json = {"model": self.model} if self.model else {}
        if usage := reply.usage:
            metadata["usage"] = {
                "inputTokens": usage.input_tokens,
                "outputTokens": usage.output_tokens,
                "totalTokens": usage.input_tokens + usage.output_tokens,
                "reasoningTokens": usage.reasoning_tokens,
                "cachedInputTokens": usage.cache_read_tokens,
            }
        finish = self._event("finish", finishReason=reply.stop_reason, messageMetadata=metadata)
        return ends + self._event("finish-step") + finish + _DONE

    def fail(self, failure: Failure) -> bytes:
        return super().fail(failure) + _DONE

    def _event(self, kind: str, /, **members: object) -> bytes:
        return self.frame({"type": kind, **members})

    def _end(self, block: OpenBlock) -> bytes:
        return self._event(f"{_KINDS[block.kind]}-end", id=str(block.position), **_signed(block))

    def _call(self, block: OpenBlock, may_run: bool) -> bytes:
        stored = block.part.stored if block.part else {}
        call = {"toolCallId": block.id, "toolName": block.name} | _signed(block)
        if may_run and "arguments" in stored:
            return self._event("tool-input-available", **call, input=stored["arguments"])
        why = "its arguments are no JSON object" if may_run else "the reply did not finish"
        given = stored.get("arguments", stored.get("raw_arguments"))
        return self._event("tool-input-error", **call, input=given, errorText=f"not run: {why}")


def _signed(block: OpenBlock) -> Json:
    metadata = block.part and provider_metadata(block.part.stored)
    return {METADATA: metadata} if metadata else {}
