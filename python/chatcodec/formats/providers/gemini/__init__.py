"""Google's `generateContent`, on the Gemini API and on Vertex AI."""

from typing import Any

from chatcodec.formats.interface import CERTAIN, NO, Json
from chatcodec.formats.interface import Conversation as Conversation
from chatcodec.formats.providers.gemini.reader import NAME, camel_keys, is_reply, read_conversation
from chatcodec.formats.providers.gemini.stream import ContentStream
from chatcodec.formats.providers.gemini.writer import write_request
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.rules import IdRules
from chatcodec.formats.shared.marks import Marks
from chatcodec.formats.shared.media import is_web_url, mime_type_of, owner_of_url
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import functions_in, objects_in
from chatcodec.formats.shared.turns import Piece, Turn

_OTHERS_PART_KEYS = ("type", "part_kind", "kind")


class Gemini(Provider):
    name = NAME
    read = staticmethod(read_conversation)
    spell = staticmethod(write_request)
    stream = ContentStream
    layout = "alternating"
    id_rules = IdRules(required=False)
    pairs_by_position = True

    def score(self, marks: Marks) -> int:
        if isinstance(marks.value, dict) and is_reply(marks.value):
            return CERTAIN
        if marks.has("kind", "messageType", "content"):
            return NO
        if marks.list_key is None and isinstance(marks.value, dict) and "contents" in marks.keys:
            return CERTAIN if "model" in marks.keys or len(marks.keys) == 1 else NO
        if not marks.has("parts"):
            return CERTAIN if marks.list_key == "contents" and not marks.messages else NO
        parts = [part for message in marks.messages for part in objects_in(message.get("parts"))]
        return CERTAIN if all(part.keys().isdisjoint(_OTHERS_PART_KEYS) for part in parts) else NO

    def lines(self, written: Any, output: Output) -> list[Any]:
        system = written.get("systemInstruction")
        return [*([system | {"role": "system"}] if system else []), *written["contents"]]

    def can_open(self, turn: Turn) -> bool:
        return turn.role == "user" or bool(turn.form.get("opens") and not turn.of_kind("tool_call"))

    def refusal_of(self, media: Piece) -> str | None:
        stored = media.stored
        if "file_id" in stored:
            return "media given by file id"
        if media.is_own:
            return None
        if "url" in stored:
            can_open = is_web_url(stored["url"]) or owner_of_url(stored["url"]) == NAME
            return None if can_open else "a URL that is not on the web"
        return None if mime_type_of(stored) else "media of unknown type"

    def allows_media(self, place: str, media: Piece) -> bool:
        if place == "result":
            is_usual = media.kind in ("image", "document") and "data" in media.stored
            return is_usual or media.is_own
        return place in ("user", "assistant") or media.is_own

    def read_tools(self, beside: Json) -> list[Json]:
        tools = beside.get("tools")
        declarations = [
            camel_keys(declaration)
            for tool in objects_in([tools] if isinstance(tools, dict) else tools)
            for declaration in objects_in(camel_keys(tool).get("functionDeclarations"))
        ]
        with_schema = [
            item
            | {"schema": item.get("parametersJsonSchema") or _json_schema(item.get("parameters"))}
            for item in declarations
        ]
        return functions_in(with_schema, "schema")

    def write_tools(self, functions: list[Json]) -> Json:
        names = {"name": "name", "description": "description", "parameters": "parametersJsonSchema"}
        declarations = [
            {names[key]: function[key] for key in names if key in function}
            for function in functions
        ]
        return {"tools": [{"functionDeclarations": declarations}]}


def _json_schema(schema: Any) -> Any:
    """Gemini's own kind of schema may name its types in capitals."""
    if isinstance(schema, list):
        return [_json_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value.lower() if key == "type" and isinstance(value, str) else _json_schema(value)
        for key, value in schema.items()
    }


FORMAT = Gemini()
