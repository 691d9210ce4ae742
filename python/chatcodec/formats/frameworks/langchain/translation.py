"""Turns content that LangChain keeps in its own fields into parts that other formats can send."""

from chatcodec.formats.frameworks.langchain.blocks import NAME
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.anthropic import FORMAT as ANTHROPIC
from chatcodec.formats.providers.openai_chat import FORMAT as OPENAI_CHAT
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import (
    HINTS,
    json_text,
    text_part,
    texts_of,
    thinking_part,
)
from chatcodec.formats.shared.translation import media_parts, text_parts

# LangChain's names for the providers whose signatures it keeps.
_PROVIDERS = {
    "anthropic": "anthropic",
    "bedrock_converse": "bedrock",
    "google_genai": "gemini",
    "google_vertexai": "gemini",
    "openai": "openai-responses",
}


def translate_raw(block: Json) -> list[Json]:
    kind = block.get("type")
    if kind == "json" and "json" in block:
        return [text_part(json_text(block["json"]))]
    if kind == "refusal":
        return text_parts(block.get("refusal"))
    if kind in ("text-plain", "file", "document"):
        held = get_as(block, "source", dict)
        if held.get("type") == "content":
            blocks = held.get("content")
            words = text_parts(block.get("title"), block.get("context"), *texts_of(blocks))
            return words + ANTHROPIC.translate_document({HINTS: {"blocks": blocks}})
        text = get_as(held, "data", str) if held.get("type") == "text" else block.get("text")
        return text_parts(block.get("title"), block.get("context"), text) if text else []
    return []


def translate_message(extension: Json) -> list[Json]:
    kwargs = get_as(extension, "additional_kwargs", dict)
    audio = get_as(kwargs, "audio", dict)
    parts = text_parts(kwargs.get("refusal"), audio.get("transcript"))
    return parts + media_parts("audio", audio.get("data")) + OPENAI_CHAT.translate_message(kwargs)


def translate_signatures(extension: Json, parts: list[Json]) -> list[Json]:
    """Give signatures to the provider that the message names. LangChain stores all alike."""
    named = get_as(get_as(extension, "response_metadata", dict), "model_provider", str)
    kwargs = get_as(extension, "additional_kwargs", dict)
    of_calls = get_as(kwargs, "__gemini_function_call_thought_signatures__", dict)
    return [_signed(part, _PROVIDERS.get(named), of_calls) for part in parts]


def _signed(part: Json, provider: str | None, of_calls: Json) -> Json:
    block = get_as(get_as(part, "extensions", dict), NAME, dict)
    if part["type"] == "raw" and provider == "bedrock" and part["provider"] == NAME:
        block = get_as(get_as(part, "data", dict), "reasoning_content", dict)
        part = thinking_part(get_as(block, "text", str)) if block else part
    block = get_as(block, "extras", dict) | block
    signature = get_as(block, "signature", str)
    members: Json = {}
    if part["type"] == "tool_call":
        provider, signature = "gemini", get_as(of_calls, part.get("id", ""), str)
    if provider == "gemini":
        members = {"thoughtSignature": signature} if signature else {}
    elif part["type"] == "thinking" and provider == "openai-responses":
        members = {
            key: block[key] for key in ("id", "encrypted_content") if get_as(block, key, str)
        }
    elif part["type"] == "thinking" and signature:
        members = {"signature": signature}
    if not members or provider is None:
        return part
    # The reader assumed that the signature was Anthropic's, so that guess is dropped.
    others = {
        name: held for name, held in part.get("extensions", {}).items() if name != "anthropic"
    }
    return part | {"extensions": others | {provider: members}}
