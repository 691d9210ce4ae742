"""ConverseStream's events to one reply."""

from binascii import a2b_base64
from collections import defaultdict
from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.bedrock.reader import NAME, is_reply, read_reply
from chatcodec.formats.shared.media import take_base64, to_base64
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.turns import merged
from chatcodec.formats.streaming import (
    Block,
    Delta,
    Stream,
    assemble_blocks,
    joined_arguments,
    provider_error,
    text_deltas,
)
from chatcodec.message.values import parse_arguments

_PIECES = (("text",), ("reasoningContent", "text"), ("toolUse", "input"))
_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "malformed_tool_use")


class _Block(Block):
    def __init__(self) -> None:
        self.start: Json = {}
        self.call_position: int | None = None
        self.texts: defaultdict[str, list[str]] = defaultdict(list)
        self.binary: defaultdict[str, bytearray] = defaultdict(bytearray)
        self.citations: list[Any] = []
        self.results: list[Any] = []

    def add(self, key: str, piece: str | None) -> str | None:
        if piece is not None:
            self.texts[key].append(piece)
        return piece

    def call_delta(self, text: str) -> list[Delta]:
        if self.call_position is None:
            return []
        use = self.start["toolUse"]
        return [Delta("tool_call", text, self.call_position, use.get("toolUseId"), use.get("name"))]

    def assemble(self, is_whole: bool) -> Json | None:
        texts = {key: "".join(pieces) for key, pieces in self.texts.items()}
        binary = {key: to_base64(bytes(data)) for key, data in self.binary.items()}
        if "toolUse" in self.start:
            text = joined_arguments([texts.get("input", "")], is_whole)
            arguments = parse_arguments(text) if self.call_position is None else text
            # A server tool's call that is cut off could never be sent back.
            return (
                None if arguments is None else merged({"toolUse": {"input": arguments}}, self.start)
            )
        if "toolResult" in self.start:
            return merged({"toolResult": {"content": self.results}}, self.start)
        if "image" in binary:
            return merged({"image": {"source": {"bytes": binary["image"]}}}, self.start)
        if "redacted" in binary:
            return {"reasoningContent": {"redactedContent": binary["redacted"]}}
        if "thinking" in texts or "signature" in texts:
            body = {"text": texts.get("thinking"), "signature": texts.get("signature")}
            return {"reasoningContent": {"reasoningText": body}}
        if self.citations:
            content = [{"text": texts.get("text", "")}]
            return {"citationsContent": {"content": content, "citations": self.citations}}
        if texts.get("text"):
            return {"text": texts["text"]}
        return None if "image" in self.start else self.start or None


class ConverseStream(Stream):
    changing_keys = ("p",)

    def __init__(self) -> None:
        self._reply: Json = {}
        self._blocks: defaultdict[int, _Block] = defaultdict(_Block)
        self._calls = 0
        self._has_stray_input = False
        # Blocks whose index a later one took.
        self._earlier: list[_Block] = []

    def is_whole_reply(self, value: Json) -> bool:
        return is_reply(value)

    @property
    def has_ended(self) -> bool:
        return bool(self._reply.get("stopReason"))

    def path_of_piece(self, event: Json) -> Path | None:
        delta = get_as(get_as(event, "contentBlockDelta", dict), "delta", dict)
        if len(event) != 1 or len(delta) != 1:
            return None
        [(kind, body)] = delta.items()
        path = (kind, *body) if isinstance(body, dict) else (kind,)
        return ("contentBlockDelta", "delta", *path) if path in _PIECES else None

    def feed(self, event: Node) -> list[Delta]:
        deltas = []
        for kind, payload in event.value.items():
            if kind.endswith("Exception"):
                raise provider_error(NAME, payload, kind)
            body = event.child(kind)
            if kind in ("messageStop", "metadata"):
                self._reply |= body.value
            elif kind == "contentBlockStart":
                index = get_as(body.value, "contentBlockIndex", int)
                if index in self._blocks:
                    self._earlier.append(self._blocks.pop(index))
                deltas += self._open(self._block_of(body), body.child("start"))
            elif kind == "contentBlockDelta":
                deltas += self._grow(self._block_of(body), body.child("delta", required=True))
            elif kind == "contentBlockStop":
                self._block_of(body).is_closed = True
        return deltas

    def _block_of(self, body: Node) -> _Block:
        return self._blocks[body.optional("contentBlockIndex", int) or 0]

    def _open(self, block: _Block, start: Node) -> list[Delta]:
        block.start = {key: value for key, value in start.value.items() if value is not None}
        if start.has("toolUse") and start.child("toolUse").take("type") != "server_tool_use":
            block.call_position = self._calls
            self._calls += 1
        return block.call_delta("")

    def _grow(self, block: _Block, delta: Node) -> list[Delta]:
        if delta.has("toolUse") and "toolUse" not in block.start:
            self._has_stray_input = True
            raise delta.error("expected a piece of a call that has started", "toolUse")
        reasoning, image = delta.child("reasoningContent"), delta.child("image").child("source")
        block.add("signature", reasoning.optional("signature", str))
        if reasoning.has("redactedContent"):
            block.binary["redacted"] += a2b_base64(take_base64(reasoning, "redactedContent"))
        if image.has("bytes"):
            block.binary["image"] += a2b_base64(take_base64(image, "bytes"))
        if delta.has("citation"):
            block.citations.append(delta.take("citation"))
        block.results += delta.optional("toolResult", list) or ()
        arguments = block.add("input", delta.child("toolUse").optional("input", str))
        return [
            *text_deltas("thinking", block.add("thinking", reasoning.optional("text", str))),
            *text_deltas("text", block.add("text", delta.optional("text", str))),
            *(block.call_delta(arguments) if arguments else ()),
        ]

    def message(self) -> Json:
        is_cut = self._reply.get("stopReason") in _CUT_SHORT
        blocks = [*self._earlier, *(block for _, block in sorted(self._blocks.items()))]
        message = {"content": assemble_blocks(blocks, is_cut, self._has_stray_input)}
        return read_reply(Node(self._reply | {"output": {"message": message}}))
