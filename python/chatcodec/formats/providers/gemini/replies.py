"""A message to Gemini's reply, whole or as partial replies."""

from datetime import UTC, datetime

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.gemini.reader import NAME
from chatcodec.formats.providers.gemini.writer import write_part
from chatcodec.formats.replying import Failure, OpenBlock, Reply, ReplyWriter
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.turns import TurnPart, new_text
from chatcodec.message import Usage

_SIGNATURE = "thoughtSignature"


class ContentReply(ReplyWriter):
    name = NAME
    calls = "whole"

    def __init__(self, id: str, model: str, created: int) -> None:
        super().__init__(id, model, created)
        # The SDK runs calls on sight, and wants those of one step together. So they come last.
        self._last_parts: list[Json] = []

    def holds(self, part: TurnPart) -> bool:
        return super().holds(part) or (part.is_media and ("data" in part.stored or part.is_native))

    def carry(self, parts: list[TurnPart], wrapped: str) -> bool:
        carrier = next((part for part in parts if part.kind == "tool_call"), None)
        if carrier is None:
            parts.append(carrier := new_text("", 0))
        carrier.extra = carrier.extra | {_SIGNATURE: wrapped}
        return True

    def whole_reply(self, reply: Reply) -> Json:
        body = self._last(list(map(write_part, reply.turn.parts)), reply)
        body["candidates"] += get_as(reply.details, "other_candidates", list)
        created = datetime.fromtimestamp(self.created, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        own_id = get_as(reply.details, "responseId", str)
        return body | {"createTime": created, "responseId": own_id or self.id}

    def error(self, failure: Failure) -> Json:
        name = self.error_name(failure.status)
        return {"error": {"code": failure.status, "message": failure.message, "status": name}}

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        return self._chunk([{"text": text} | ({"thought": True} if block.kind != "text" else {})])

    def close(self, block: OpenBlock) -> bytes:
        return self.sign_late(block)

    def sign_late(self, block: OpenBlock) -> bytes:
        if signature := block.extra.get(_SIGNATURE):
            thought = {"thought": True} if block.kind == "thinking" else {}
            return self.frame(self._chunk([{"text": "", _SIGNATURE: signature} | thought]))
        return b""

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        if part.kind == "tool_call" or (part.kind == "text" and not part.text):
            self._last_parts.append(write_part(part))
            return b""
        return self.frame(self._chunk([write_part(part)]))

    def finish(self, reply: Reply) -> bytes:
        # The SDK's chat forgets a turn in which any chunk has no parts.
        return self.frame(self._last(self._last_parts or [{"text": ""}], reply))

    def _chunk(self, parts: list[Json]) -> Json:
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
        return {"candidates": [candidate], "modelVersion": self.model, "responseId": self.id}

    def _last(self, parts: list[Json], reply: Reply) -> Json:
        body = self._chunk(parts)
        [candidate] = body["candidates"]
        candidate["finishReason"] = reply.stop_reason
        for cited in objects_in(reply.annotations):
            candidate |= {key: value for key, value in cited.items() if key.endswith("Metadata")}
        return body | ({"usageMetadata": _usage(reply.usage)} if reply.usage else {})


def _usage(usage: Usage) -> Json:
    def by_kind(**counts: int) -> list[Json]:
        return [{"modality": kind, "tokenCount": count} for kind, count in counts.items() if count]

    optional = {
        "thoughtsTokenCount": usage.reasoning_tokens,
        "cachedContentTokenCount": usage.cache_read_tokens,
        "promptTokensDetails": by_kind(
            AUDIO=usage.input_audio_tokens, IMAGE=usage.input_image_tokens
        ),
        "candidatesTokensDetails": by_kind(AUDIO=usage.output_audio_tokens),
    }
    return {
        "promptTokenCount": usage.input_tokens,
        "candidatesTokenCount": max(usage.output_tokens - usage.reasoning_tokens, 0),
        "totalTokenCount": usage.input_tokens + usage.output_tokens,
    } | {key: value for key, value in optional.items() if value}
