"""Ollama's `/api/chat`."""

from typing import Any

from chatcodec.formats.interface import CERTAIN, LIKELY, NO, Conversation, Json
from chatcodec.formats.providers.shared.call_ids import IdRules
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import standard_base64
from chatcodec.formats.shared.nodes import Node, message_nodes, mismatch
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import (
    as_reply,
    call_part,
    id_of,
    kept,
    malformed_call,
    objects_in,
    role_of,
    text_part,
    thinking_part,
)
from chatcodec.formats.shared.timestamps import id_at
from chatcodec.formats.shared.tool_payloads import (
    UNNAMED,
    object_arguments,
    result_pieces,
    with_calls_last,
)
from chatcodec.formats.shared.turns import Piece, Turn, json_text
from chatcodec.formats.streaming import Delta, Stream, prose, provider_error
from chatcodec.history import MessageList

NAME = "ollama"

_OWN_REQUEST_KEYS = ("options", "think", "keep_alive")
_OTHERS_KEYS = ("reasoning_content", "reasoning", "function_call", "parts", "type", "tool-calls")


class Ollama(Provider):
    name = NAME
    id_rules = IdRules(required=False, may_recur=True)
    pairs_by_position = True
    has_raw_blocks = False

    def score(self, marks: Marks) -> int:
        if isinstance(marks.value, dict) and _is_reply(marks.value):
            return CERTAIN if "done" in marks.keys or "model" in marks.keys else NO
        if marks.list_key not in (None, "messages") or marks.parts or marks.has_stored_marks:
            return NO
        # Replies logged among the messages, but not the pieces of a stream.
        replies = list(filter(_is_reply, marks.messages)) if marks.has("done") else []
        if replies:
            return CERTAIN if all(reply.get("done") is True for reply in replies) else NO
        functions = marks.functions
        if marks.has(*_OTHERS_KEYS) or any(type(f.get("arguments")) is str for f in functions):
            return NO
        if not marks.has("role"):
            return NO
        if marks.has("thinking", "tool_name") or not marks.keys.isdisjoint(_OWN_REQUEST_KEYS):
            return LIKELY
        if marks.has("images") and not any(objects_in(m.get("images")) for m in marks.messages):
            return LIKELY
        # With ids, object arguments are as likely to be a chat template's input.
        has_index = any("index" in function for function in functions)
        return LIKELY if has_index or (functions and not marks.has("tool_call_id")) else NO

    def read(self, value: Any) -> Conversation:
        if isinstance(value, dict) and value.keys() == {"error"}:
            raise provider_error(NAME, value["error"])
        listed, beside = message_nodes(value, "messages")
        messages = [_read_reply(n) if _is_reply(n.value) else _read_message(n) for n in listed]
        return Conversation(messages, beside, is_reply=isinstance(value, dict) and _is_reply(value))

    def write(self, messages: MessageList, output: Output) -> Json:
        turns = with_calls_last(self.prepare(messages, output))
        return {"messages": [_write_message(turn, output) for turn in turns]}

    def stream(self) -> Stream:
        return _OllamaStream()

    def accepts_thinking(self, thinking: Piece) -> bool:
        return thinking.is_own or not thinking.origins

    def refusal_of(self, media: Piece) -> str | None:
        if media.kind != "image":
            return "a document" if media.kind == "document" else media.kind
        return None if "data" in media.stored else "an image given by URL or file id"

    def allows_media(self, place: str, media: Piece) -> bool:
        return place == "user" or media.is_own

    def read_tools(self, beside: Json) -> list[Json]:
        return objects_in([tool.get("function") for tool in objects_in(beside.get("tools"))])

    def write_tools(self, functions: list[Json]) -> Json:
        return {"tools": [{"type": "function", "function": function} for function in functions]}


def _is_reply(value: Json) -> bool:
    return isinstance(value.get("message"), dict) and "role" not in value


def _read_reply(reply: Node) -> Json:
    body = Node({"role": "assistant"} | reply.required("message", dict), (*reply.path, "message"))
    has_usage = reply.has("prompt_eval_count") or reply.has("eval_count")
    counts = {
        "input_tokens": reply.count("prompt_eval_count"),
        "output_tokens": reply.count("eval_count"),
    }
    message = _read_message(body, is_reply=True)
    return as_reply(
        message,
        NAME,
        {"logprobs": reply.take("logprobs")},
        id=id_at(reply.take("created_at")),
        model=reply.optional("model", str),
        stop_reason=reply.optional("done_reason", str),
        usage=counts if has_usage and message["role"] == "assistant" else None,
    )


def _read_message(node: Node, is_reply: bool = False) -> Json:
    role, text = role_of(node), node.optional("content", str)
    message, images = {"id": id_of(node), "role": role}, _read_images(node, role)
    if role == "tool":
        content = [] if text is None or (images and not text) else [text_part(text)]
        return message | {"content": [_read_result(node, content + images)]}
    thinking, listed = node.optional("thinking", str), node.take("tool_calls") or []
    calls = [_read_call(call, is_reply) for call in (listed if type(listed) is list else [listed])]
    parts = [thinking_part(thinking)] if thinking else []
    if text or (text == "" and not (parts or images or calls)):
        parts.append(text_part(text))
    return kept(message | {"content": parts + images + calls}, NAME, node.rest())


def _read_images(node: Node, role: str) -> list[Json]:
    images = []
    for index, image in enumerate(node.optional("images", list) or ()):
        data = standard_base64(image) if isinstance(image, str) else None
        if data is None:
            raise mismatch("base64", image, (*node.path, "images", index))
        images.append(kept({"type": "image", "data": data}, NAME, {}, mark=role != "user"))
    return images


def _read_result(node: Node, content: list[Json]) -> Json:
    # Chat templates, and Ollama's early examples, name the tool as OpenAI does.
    is_plain = not node.has("tool_name") and type(node.value.get("name")) is str
    name = node.optional("name" if is_plain else "tool_name", str) or None
    call_id = node.identifier("tool_call_id")
    result = {"type": "tool_result", "id": call_id, "name": name, "content": content}
    return kept(result, NAME, node.rest(), unnamed=bool(call_id and not name), plain_name=is_plain)


def _read_call(value: Any, is_reply: bool) -> Json:
    if not isinstance(value, dict):
        return malformed_call(value)
    if not isinstance(value.get("function"), dict):
        return call_part(value.get("id"), None, None, value)
    node = Node(value)
    function = node.child("function")
    call = call_part(node.take("id"), function.take("name"), function.take("arguments"), value)
    node.drop("type")
    if is_reply:
        function.drop("index")
    return kept(call, NAME, node.rest(), mark=bool(call["id"]) and not is_reply)


def _write_message(turn: Turn, output: Output) -> Json:
    if turn.role == "tool":
        return turn.onto(_write_result(turn.pieces[0]))
    message = _write_content("system" if turn.is_system else turn.role, turn.pieces)
    if thinking := "\n".join(piece.text for piece in turn.of_kind("thinking") if piece.text):
        message["thinking"] = thinking
    if calls := turn.of_kind("tool_call"):
        message["tool_calls"] = [_write_call(call, output) for call in calls]
    return turn.onto(message)


def _write_content(role: str, pieces: list[Piece]) -> Json:
    """As in `Message.text`, adjacent texts of one assistant message are one run of prose."""
    texts: list[str] = []
    previous: Piece | None = None
    for piece in pieces:
        if piece.kind == "text":
            follows_text = previous and previous.kind == "text" and previous.index == piece.index
            if texts and not (role == "assistant" and follows_text):
                texts.append("\n")
            texts.append(piece.text)
        previous = piece
    message: Json = {"role": role, "content": "".join(texts)}
    if images := [piece.stored["data"] for piece in pieces if piece.kind == "image"]:
        message["images"] = images
    return message


def _write_call(call: Piece, output: Output) -> Json:
    function = {"name": call.name or UNNAMED, "arguments": object_arguments(call, output)}
    return call.onto(({"id": call.id} if call.id else {}) | {"function": function})


def _write_result(result: Piece) -> Json:
    message = _write_content("tool", result_pieces(result, show_error=True))
    # Older servers and the SDK drop ids, which leaves the name to say what is answered.
    is_named = result.stored.get("name") or (result.id and not result.form.get("unnamed"))
    if is_named and result.name:
        message["name" if result.form.get("plain_name") else "tool_name"] = result.name
    if result.id:
        message["tool_call_id"] = result.id
    return result.onto(message)


class _OllamaStream(Stream):
    def __init__(self) -> None:
        self._reply: Json = {}
        self._rest: Json = {}
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._calls: list[Any] = []
        self._images: list[Any] = []

    def feed(self, event: Node) -> list[Delta]:
        if event.has("error"):
            raise provider_error(NAME, event.value["error"])
        message = event.child("message", required=not event.has("done"))
        message.drop("role")
        self._thinking.append(message.optional("thinking", str) or "")
        self._text.append(message.optional("content", str) or "")
        self._images += message.optional("images", list) or ()
        deltas = prose("thinking", self._thinking[-1]) + prose("text", self._text[-1])
        for value in message.optional("tool_calls", list) or ():
            call = _read_call(value, is_reply=True)
            arguments = call.get("raw_arguments") or call.get("arguments") or {}
            text = arguments if isinstance(arguments, str) else json_text(arguments)
            deltas.append(Delta("tool_call", text, len(self._calls), call["id"], call["name"]))
            self._calls.append(value)
        self._rest |= message.rest()
        self._reply |= event.rest()
        return deltas

    def message(self) -> Json:
        message = self._rest | {
            "content": "".join(self._text) or None,
            "thinking": "".join(self._thinking),
            "images": self._images,
            "tool_calls": self._calls,
        }
        return _read_reply(Node(self._reply | {"message": message}))


FORMAT = Ollama()
