"""Finds Gemini's signatures in calls that came through a Chat Completions endpoint."""

from chatcodec._json import value_at
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.gemini.reader import NAME

_CHAT = "openai-chat"
# Google's own endpoint, and LiteLLM.
_PATHS = (
    (_CHAT, "extra_content", "google", "thought_signature"),
    (_CHAT, "provider_specific_fields", "thought_signature"),
)
# LiteLLM also appends the signature to the id, since clients drop keys that they do not know.
_SEPARATOR = "__thought__"


def adopt_signatures(message: Json, parts: list[Json]) -> list[Json]:
    return [_signed(part) if part["type"] == "tool_call" else part for part in parts]


def _signed(call: Json) -> Json:
    extensions = call.get("extensions", {})
    call_id, _, in_id = call.get("id", "").partition(_SEPARATOR)
    found = [*(value_at(extensions, path) for path in _PATHS), in_id]
    signature = next((it for it in found if it and isinstance(it, str)), None)
    if signature is None or extensions.get(NAME) is not None:
        return call
    return call | {"id": call_id, "extensions": {NAME: {"thoughtSignature": signature}}}
