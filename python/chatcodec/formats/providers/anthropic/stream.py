"""Anthropic's events to one reply."""

from collections import defaultdict
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.anthropic.reader import NAME, read_reply
from chatcodec.formats.shared.nodes import Node
from chatcodec.formats.streaming import (
    Block,
    Delta,
    Stream,
    joined_arguments,
    prose,
    provider_error,
    whole_blocks,
)
from chatcodec.message.values import parse_arguments

_CUT_SHORT = ("max_tokens", "model_context_window_exceeded", "refusal")


class _Block(Block):
    def __init__(self, start: Json, call_position: int | None) -> None:
        self.start = start
        self.call_position = call_position
        self.texts: defaultdict[str, list[str]] = defaultdict(list)
        self.arguments: list[str] = []
        self.citations: list[Any] = []

    def call_delta(self, text: str) -> list[Delta]:
        if self.call_position is None:
            return []
        call_id, name = self.start.get("id"), self.start.get("name")
        return [Delta("tool_call", text, self.call_position, call_id, name)]

    def whole(self, is_whole: bool) -> Json | None:
        block = dict(self.start)
        for key, pieces in self.texts.items():
            block[key] = (block[key] if isinstance(block.get(key), str) else "") + "".join(pieces)
        if self.citations:
            earlier = block.get("citations")
            block["citations"] = (earlier if isinstance(earlier, list) else []) + self.citations
        takes_input = "input" in block or self.call_position is not None
        if takes_input and (any(self.arguments) or not block.get("input")):
            text = joined_arguments(self.arguments, is_whole)
            block["input"] = text if self.call_position is not None else parse_arguments(text)
            if block["input"] is None:
                return None  # A server tool's call that is cut off could never be sent back.
        return block


class MessagesStream(Stream):
    def __init__(self) -> None:
        self._reply: Json = {}
        self._usage: Json = {}
        self._blocks: dict[int, _Block] = {}
        self._calls = 0

    def feed(self, event: Node) -> list[Delta]:
        kind = event.required("type", str)
        if kind == "error":
            raise provider_error(NAME, event.take("error"))
        if kind == "message_start":
            message = event.child("message", required=True)
            self._add_usage(message)
            deltas = [
                delta
                for index, block in enumerate(message.items("content"))
                for delta in self._open(index, block, is_closed=True)
            ]
            self._reply = message.rest()
            return deltas
        if kind == "message_delta":
            self._add_usage(event)
            self._reply |= event.child("delta").rest()
            self._reply["context_management"] = event.take("context_management")
        elif kind == "content_block_start":
            index = event.required("index", int)
            return self._open(index, event.child("content_block", required=True))
        elif kind == "content_block_delta":
            return self._grow(self._block_of(event), event.child("delta", required=True))
        elif kind == "content_block_stop":
            self._block_of(event).is_closed = True
        return []

    def _add_usage(self, owner: Node) -> None:
        usage = owner.optional("usage", dict) or {}
        self._usage |= {key: value for key, value in usage.items() if value is not None}

    def _block_of(self, event: Node) -> _Block:
        block = self._blocks.get(event.required("index", int))
        if block is None:
            raise event.error("expected the index of a block that has started", "index")
        return block

    def _open(self, index: int, start: Node, is_closed: bool = False) -> list[Delta]:
        is_call = start.required("type", str) == "tool_use"
        block = self._blocks[index] = _Block(start.value, self._calls if is_call else None)
        block.is_closed = is_closed
        self._calls += is_call
        thinking, text = start.optional("thinking", str), start.optional("text", str)
        return block.call_delta("") + prose("thinking", thinking) + prose("text", text)

    def _grow(self, block: _Block, delta: Node) -> list[Delta]:
        kind = delta.required("type", str)
        if kind == "input_json_delta":
            block.arguments.append(piece := delta.required("partial_json", str))
            return block.call_delta(piece) if piece else []
        if kind == "citations_delta":
            block.citations.append(delta.take("citation"))
            return []
        # Every other kind, known or not, adds to the block's members of the same names.
        for key, value in delta.rest().items():
            if isinstance(value, str):
                block.texts[key].append(value)
        if kind == "text_delta":
            return prose("text", delta.required("text", str))
        return prose("thinking", delta.optional("thinking", str))

    def message(self) -> Json:
        is_cut = self._reply.get("stop_reason") in _CUT_SHORT
        content = whole_blocks(self._blocks, is_cut)
        return read_reply(Node(self._reply | {"content": content, "usage": self._usage}))
