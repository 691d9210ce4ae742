"""Ollama's `/api/chat`."""

from chatcodec.formats.interface import CERTAIN, LIKELY, NO, Json
from chatcodec.formats.interface import Conversation as Conversation
from chatcodec.formats.providers.ollama.reader import NAME, is_reply, read_conversation
from chatcodec.formats.providers.ollama.stream import OllamaStream
from chatcodec.formats.providers.ollama.writer import write_request
from chatcodec.formats.providers.shared.plan import Plan as Plan
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.replies import as_reply as as_reply
from chatcodec.formats.providers.shared.rules import IdRules
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import standard_base64 as standard_base64
from chatcodec.formats.shared.nodes import Node as Node
from chatcodec.formats.shared.nodes import message_nodes as message_nodes
from chatcodec.formats.shared.nodes import mismatch as mismatch
from chatcodec.formats.shared.output import Output as Output
from chatcodec.formats.shared.stored_dicts import call_part as call_part
from chatcodec.formats.shared.stored_dicts import id_of as id_of
from chatcodec.formats.shared.stored_dicts import json_text as json_text
from chatcodec.formats.shared.stored_dicts import kept as kept
from chatcodec.formats.shared.stored_dicts import malformed_call as malformed_call
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.stored_dicts import role_of as role_of
from chatcodec.formats.shared.stored_dicts import text_part as text_part
from chatcodec.formats.shared.stored_dicts import thinking_part as thinking_part
from chatcodec.formats.shared.timestamps import id_at as id_at
from chatcodec.formats.shared.tool_payloads import UNNAMED as UNNAMED
from chatcodec.formats.shared.tool_payloads import object_arguments as object_arguments
from chatcodec.formats.shared.tool_payloads import result_pieces as result_pieces
from chatcodec.formats.shared.tools import Tool, tool_in
from chatcodec.formats.shared.turns import Piece
from chatcodec.formats.shared.turns import Turn as Turn
from chatcodec.formats.streaming import Delta as Delta
from chatcodec.formats.streaming import Stream as Stream
from chatcodec.formats.streaming import prose as prose
from chatcodec.formats.streaming import provider_error as provider_error
from chatcodec.history import MessageList as MessageList

_OWN_REQUEST_KEYS = ("options", "think", "keep_alive")
_OTHERS_KEYS = ("reasoning_content", "reasoning", "function_call", "parts", "type", "tool-calls")


class Ollama(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = OllamaStream
    max_tokens_path = ("options", "num_predict")
    id_rules = IdRules(required=False, may_recur=True)
    pairs_by_position = True
    has_raw_blocks = False
    layout = "calls_last"

    def score(self, marks: Marks) -> int:
        if isinstance(marks.value, dict) and is_reply(marks.value):
            return CERTAIN if "done" in marks.keys or "model" in marks.keys else NO
        if marks.list_key not in (None, "messages") or marks.parts or marks.has_stored_marks:
            return NO
        # Replies logged among the messages, but not the pieces of a stream.
        replies = list(filter(is_reply, marks.messages)) if marks.has("done") else []
        if replies:
            return CERTAIN if all(reply.get("done") is True for reply in replies) else NO
        functions = marks.functions
        if marks.has(*_OTHERS_KEYS) or any(type(f.get("arguments")) is str for f in functions):
            return NO
        if not marks.has("role"):
            return NO
        if marks.has("thinking", "tool_name") or not marks.keys.isdisjoint(_OWN_REQUEST_KEYS):
            return LIKELY
        if marks.has_chat_marks:
            return NO
        format = marks.beside("format")
        if marks.has_beside("model") and (format == "json" or isinstance(format, dict)):
            return LIKELY
        if marks.has("images") and not any(objects_in(m.get("images")) for m in marks.messages):
            return LIKELY
        # With ids, object arguments are as likely to be a chat template's input.
        has_index = any("index" in function for function in functions)
        return LIKELY if has_index or (functions and not marks.has("tool_call_id")) else NO

    def accepts_thinking(self, thinking: Piece) -> bool:
        return thinking.is_own or not thinking.origins

    def refusal_of(self, media: Piece) -> str | None:
        if media.kind != "image":
            return "a document" if media.kind == "document" else media.kind
        return None if "data" in media.stored else "an image given by URL or file id"

    def allows_media(self, place: str, media: Piece) -> bool:
        return place == "user" or media.is_own

    def write_choice(self, choice: str | Tool) -> Json | None:
        return {} if choice == "auto" else None

    def read_tools(self, beside: Json) -> list[Tool | None]:
        return [
            tool_in(tool.get("function"), "parameters") for tool in objects_in(beside.get("tools"))
        ]

    def write_tools(self, tools: list[Tool]) -> Json:
        return {
            "tools": [
                {"type": "function", "function": tool.spelled(strict=False)} for tool in tools
            ]
        }


FORMAT = Ollama()
