"""OpenAI's Chat Completions, and the dialects of the servers that imitate it."""

from chatcodec.formats.interface import CERTAIN, LIKELY, NO, POSSIBLE, Json
from chatcodec.formats.interface import Conversation as Conversation
from chatcodec.formats.providers.openai_chat.reader import AUDIO_TYPES, NAME, read_conversation
from chatcodec.formats.providers.openai_chat.stream import ChatStream
from chatcodec.formats.providers.openai_chat.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.rules import IdRules, NameRules
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import PDF, essence_of, refusal_of_image
from chatcodec.formats.shared.stored_dicts import objects_in
from chatcodec.formats.shared.tools import Tool, custom_tool_in, tool_in
from chatcodec.formats.shared.turns import Piece

_OWN_PARTS = ("image_url", "input_audio", "file", "document_url", "video_url", "audio_url")
_OTHERS_KEYS = ("parts", "kind", "lc", "messageType", "toolCalls", "tool-calls", "call_id")
_OTHERS_PART_KEYS = ("source", "tool_use_id", "kind", "__llm_kind__")
_OTHERS_PARTS = ("tool_use", "redacted_thinking", "input_text", "output_text", "tool-call")
_SAYING_KEYS = (
    *("content", "tool_calls", "tool_call_id", "function_call", "refusal", "audio", "choices"),
    *("reasoning_content", "reasoning", "reasoning_details"),
)


class OpenAIChat(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = ChatStream
    max_tokens_path = ("max_completion_tokens",)
    layout = "calls_last"
    has_text_arguments = True
    id_rules = IdRules(longest=40, may_recur=True)
    shares_files_with = ("openai-responses",)
    tool_names = speaker_names = NameRules(64)
    cache_key = "cache_control"
    refuses_empty_replies = True

    def score(self, marks: Marks) -> int:
        if "choices" in marks.keys:
            return CERTAIN
        if marks.list_key not in (None, "messages") or marks.has_stored_marks:
            return NO
        if marks.has(*_OTHERS_KEYS) or marks.has_part_key(*_OTHERS_PART_KEYS):
            return NO
        if marks.has_part(*_OTHERS_PARTS) or not (marks.has("role") or marks.list_key):
            return NO
        # Messages that keep their words under a key of their own would all be read as empty.
        if not marks.has(*_SAYING_KEYS) and not marks.message_keys <= {"role", "name"}:
            return NO
        if marks.has_part(*_OWN_PARTS) or marks.has("function_call", "reasoning_details"):
            return LIKELY
        if any(isinstance(function.get("arguments"), str) for function in marks.functions):
            return LIKELY
        return POSSIBLE

    def accepts_thinking(self, thinking: Piece) -> bool:
        return thinking.is_own or not thinking.origins

    def refusal_of(self, media: Piece) -> str | None:
        stored = media.stored
        if media.form:
            return None
        if media.kind == "image":
            return "an image given by file id" if "file_id" in stored else refusal_of_image(stored)
        if media.kind == "audio":
            fits = "data" in stored and essence_of(stored) in AUDIO_TYPES
            return None if fits else "audio that is not WAV or MP3 data"
        if media.kind == "video":
            return "video"
        if "url" in stored:
            return "a document given by URL"
        fits = "file_id" in stored or essence_of(stored) == PDF
        return None if fits else "a document that is not a PDF"

    def allows_media(self, place: str, media: Piece) -> bool:
        return place == "user" or (place == "assistant" and "field" in media.form)

    def write_choice(self, choice: str | Tool) -> Json | None:
        if not isinstance(choice, Tool):
            return {"tool_choice": choice}
        kind = "function" if choice.custom is None else "custom"
        return {"tool_choice": {"type": kind, kind: {"name": choice.name}}}

    def read_tools(self, beside: Json) -> list[Tool | None]:
        # Data sets also list bare functions under `tools`.
        listed = objects_in(beside.get("tools")) + objects_in(beside.get("functions"))
        return [
            custom_tool_in(tool.get("custom"))
            if tool.get("type") == "custom"
            else tool_in(tool.get("function") or tool, "parameters")
            if tool.get("type") in ("function", None)
            else None
            for tool in listed
        ]

    def write_tools(self, tools: list[Tool]) -> Json:
        return {"tools": [_write_tool(tool) for tool in tools]}


def _write_tool(tool: Tool) -> Json:
    if tool.custom is None:
        return {"type": "function", "function": tool.spelled()}
    grammar = {key: value for key, value in tool.custom.items() if key != "type"}
    format = {"type": "grammar", "grammar": grammar} if grammar else tool.custom or None
    return {"type": "custom", "custom": tool._replace(parameters=format).spelled("format")}


FORMAT = OpenAIChat()
