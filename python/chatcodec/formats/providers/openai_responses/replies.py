"""A message to a Responses reply, whole or as events."""

from chatcodec.formats.interface import Json
from chatcodec.formats.providers.openai_chat.replies import error_body
from chatcodec.formats.providers.openai_responses.reader import NAME
from chatcodec.formats.providers.openai_responses.writer import (
    item_groups,
    write_answer_part,
    write_item,
)
from chatcodec.formats.replying import (
    Failure,
    OpenBlock,
    PieceTemplate,
    Reply,
    ReplyWriter,
    cost_of,
    named_event,
    placeholder_event,
    split_at_text,
)
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import text_part, thinking_part
from chatcodec.formats.shared.tool_payloads import custom_input
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.message import Usage
from chatcodec.message.values import parse_arguments

_ID_PREFIXES = {"text": "msg", "thinking": "rs", "tool_call": "fc"}
# For each kind of block: the name of its events of text, that of its part's, and its index's key.
_EVENTS = {
    "text": ("output_text", "content_part", "content_index"),
    "thinking": ("reasoning_summary_text", "reasoning_summary_part", "summary_index"),
    "tool_call": ("function_call_arguments", "", ""),
}
_END = b"}\n\n"


class ResponsesReply(ReplyWriter):
    name = NAME
    signature_keys = ("encrypted_content", "encrypted_content")

    def __init__(self, id: str, model: str, created: int) -> None:
        super().__init__(id, model, created)
        self._response_id = f"resp_{id}"
        self._sequence = 0
        self._item_ids: dict[int, str] = {}
        self._done: dict[int, Json] = {}

    def holds(self, part: TurnPart) -> bool:
        is_image = part.kind == "image" and "data" in part.stored
        return is_image or (super().holds(part) and not part.hints.get("part"))

    def whole_reply(self, reply: Reply) -> Json:
        self._response_id = get_as(reply.details, "id", str) or self._response_id
        groups = [
            each
            for group in item_groups(reply.turn.parts)
            for each in ([[part] for part in group] if any(p.is_media for p in group) else [group])
        ]
        self._done = {at: self._item(group, at) for at, group in enumerate(groups)}
        return self._finished(reply)

    def error(self, failure: Failure) -> Json:
        return error_body(failure, self.error_name(failure.status))

    def start(self) -> bytes:
        response = self._response("in_progress")
        return b"".join(self._event(name, response=response) for name in ("created", "in_progress"))

    def open(self, block: OpenBlock) -> bytes:
        item = self._item([self._part_of(block, "")], block.position) | {"status": "in_progress"}
        self._item_ids[block.position] = item["id"]
        if block.kind == "tool_call":
            return self._added(item | {"arguments": ""}, block.position)
        item = {key: value for key, value in item.items() if key != "encrypted_content"}
        item |= {"content": []} if block.kind == "text" else {"summary": []}
        return self._added(item, block.position) + self._event(
            f"{_EVENTS[block.kind][1]}.added", **self._place(block), part=_prose(block, "")
        )

    def piece_event(self, block: OpenBlock, text: str) -> Json:
        event = {"type": f"response.{_EVENTS[block.kind][0]}.delta"} | self._place(block)
        return event | {"delta": text} | ({"logprobs": []} if block.kind == "text" else {})

    def close(self, block: OpenBlock) -> bytes:
        (name, part_name, _), place, text = _EVENTS[block.kind], self._place(block), block.text
        item = self._item([self._part_of(block, text)], block.position)
        item["id"] = place["item_id"]
        if block.kind == "tool_call":
            item["arguments"] = text
            events = self._event(f"{name}.done", **place, name=block.name, arguments=text)
        else:
            logprobs: Json = {"logprobs": []} if block.kind == "text" else {}
            events = self._event(f"{name}.done", **place, text=text, **logprobs)
            events += self._event(f"{part_name}.done", **place, part=_prose(block, text))
        return events + self._item_done(item, block.position)

    def sign_late(self, block: OpenBlock) -> bytes:
        # The final event repeats the items, and the SDK takes them from there.
        if block.part:
            self._done[block.position] = self._item([block.part], block.position)
        return b""

    def whole_part(self, part: TurnPart, position: int) -> bytes:
        item = self._item([part], position)
        text = custom_input(part) if part.kind == "tool_call" else None
        if text is None:
            return self._added(item, position) + self._item_done(item, position)
        place: Json = {"item_id": item["id"], "output_index": position}
        return (
            self._added(item | {"input": "", "status": "in_progress"}, position)
            + self._event("custom_tool_call_input.delta", **place, delta=text)
            + self._event("custom_tool_call_input.done", **place, input=text)
            + self._item_done(item, position)
        )

    def finish(self, reply: Reply) -> bytes:
        response = self._finished(reply)
        return self._event(response["status"], response=response)

    def fail(self, failure: Failure) -> bytes:
        code = self.error(failure)["error"]["code"]
        error = {"code": code or ("server_error" if failure.status >= 500 else "invalid_prompt")}
        response = self._response("failed") | {"error": error | {"message": failure.message}}
        return self._event("failed", response=response)

    def frame(self, event: Json) -> bytes:
        self._sequence += 1
        return named_event(event | {"sequence_number": self._sequence - 1})

    def template(self, block: OpenBlock) -> PieceTemplate | None:
        event = named_event(placeholder_event(self, block) | {"sequence_number": 0})
        found = split_at_text(event.removesuffix(b"0" + _END) + _END)
        return found and found._replace(counter=(len(found.after) - len(_END), self._sequence))

    def skip(self, count: int) -> None:
        self._sequence += count

    def may_forward(self, event: Json) -> bool:
        # Servers that imitate it leave out much that the SDK needs, starting with these.
        response = get_as(event, "response", dict)
        return event.get("type") == "response.created" and type(response.get("output")) is list

    def forward(self, event: Json) -> bytes:
        self._response_id = get_as(get_as(event, "response", dict), "id", str) or self._response_id
        self._sequence = max(self._sequence, get_as(event, "sequence_number", int)) + 1
        return named_event(event)

    def _event(self, kind: str, /, **members: object) -> bytes:
        return self.frame({"type": f"response.{kind}", **members})

    def _added(self, item: Json, position: int) -> bytes:
        return self._event("output_item.added", output_index=position, item=item)

    def _item_done(self, item: Json, position: int) -> bytes:
        self._done[position] = item
        return self._event("output_item.done", output_index=position, item=item)

    def _place(self, block: OpenBlock) -> Json:
        place = {"item_id": self._item_ids[block.position], "output_index": block.position}
        return place | ({key: 0} if (key := _EVENTS[block.kind][2]) else {})

    def _part_of(self, block: OpenBlock, text: str) -> TurnPart:
        """A part with what the block has had so far."""
        stored = text_part(text) if block.kind == "text" else thinking_part(text)
        if block.kind == "tool_call":
            stored = {"type": "tool_call", "id": block.id, "name": block.name}
            arguments = parse_arguments(text)
            stored |= {"raw_arguments": text} if arguments is None else {"arguments": arguments}
        part = TurnPart(stored, 0, NAME)
        part.extra = dict(block.extra)
        if block.part and block.kind == "text":
            part.hints = {"item": block.part.hints.get("item")}
        return part

    def _item(self, parts: list[TurnPart], position: int) -> Json:
        first, suffix = parts[0], f"{self.id}{position:04x}"
        if first.kind == "raw":
            return dict(first.stored["data"])
        if first.is_media:
            image = {"id": f"ig_{suffix}", "type": "image_generation_call", "status": "completed"}
            return image | {"result": first.stored["data"]}
        made = {"id": f"{_ID_PREFIXES[first.kind]}_{suffix}"}
        if first.kind == "text":
            item = {"type": "message", "role": "assistant", "status": "completed"}
            own = get_as(first.hints, "item", dict)
            return made | item | own | {"content": list(map(write_answer_part, parts))}
        if first.kind == "thinking":
            return made | dict(write_item(first))
        status = "completed" if "arguments" in first.stored else "incomplete"
        if custom_input(first) is not None:
            made = {"id": f"ctc_{suffix}"}
        return made | {"status": status} | dict(write_item(first))

    def _response(self, status: str) -> Json:
        return {
            "id": self._response_id,
            "object": "response",
            "created_at": self.created,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "model": self.model,
            "output": [item for _, item in sorted(self._done.items())],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }

    def _finished(self, reply: Reply) -> Json:
        word = reply.stop_reason
        response = self._response(word if word in ("completed", "failed") else "incomplete")
        if word == "failed":
            error = {"code": "server_error", "message": "the model failed"}
            response["error"] = get_as(reply.details, "error", dict) or error
        elif word != "completed":
            response["incomplete_details"] = {"reason": word}
        return response | {"usage": _usage(reply.usage or Usage())}


def _prose(block: OpenBlock, text: str) -> Json:
    if block.kind == "text":
        return {"type": "output_text", "text": text, "annotations": []}
    return {"type": "summary_text", "text": text}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {
            "cached_tokens": usage.cache_read_tokens,
            "cache_write_tokens": usage.cache_write_tokens,
        },
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    } | cost_of(usage)
