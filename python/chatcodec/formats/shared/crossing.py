"""Content that one format keeps in a raw block or an extension, made plain for the others.

This is done when a history is written, and not when it is read, so that the source's spelling goes
back whole, and so that it also serves histories that were stored by an earlier version.
"""

from collections.abc import Callable
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import source_of_url, standard_base64
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import (
    FORM,
    REPLY,
    json_text,
    objects_in,
    raw_part,
    text_part,
    texts_of,
    thinking_part,
)

# These keep an array in a result as content parts, though it may be what a tool listed.
_WITH_LISTINGS = ("openai-chat", "openai-responses", "langchain")
# LangChain's names for the providers whose signatures it keeps.
_LANGCHAIN_PROVIDERS = {
    "anthropic": "anthropic",
    "bedrock_converse": "bedrock",
    "google_genai": "gemini",
    "google_vertexai": "gemini",
    "openai": "openai-responses",
}


def crossed(message: Json, parts: list[Json], target: str) -> list[Json]:
    """A stored message's parts for the format `target`. What cannot cross is a raw part."""
    if target != "langchain" and message["role"] == "assistant":
        parts = _with_langchains_signatures(message, parts)
    parts = [plain for part in parts for plain in _crossed_part(part, target)]
    if "extensions" not in message:
        return parts
    for source, beside in _BESIDE_THE_CONTENT.items():
        if source != target and (found := beside(_extension(message, source))):
            at = next(
                (i for i, part in enumerate(parts) if part["type"] == "tool_call"), len(parts)
            )
            parts[at:at] = found
    return parts


def listed_parts(content: str | list[Any] | None) -> list[Json]:
    """Stored content, with each text as an object."""
    items = [content] if isinstance(content, str) else content or ()
    return [text_part(item) if isinstance(item, str) else item for item in items]


def _extension(stored: Json, format: str) -> Json:
    return noted(noted(stored, "extensions", dict), format, dict)


def _crossed_part(part: Json, target: str) -> list[Json]:
    kind = part["type"]
    if kind == "tool_result":
        return [_crossed_result(part, target)]
    if kind not in ("raw", "image", "audio", "document") or target in part.get("extensions", ()):
        return [part]
    if kind == "raw":
        is_foreign = part["provider"] != target and isinstance(part.get("data"), dict)
        return (_unwrapped(part["provider"], part["data"]) if is_foreign else None) or [part]
    if "extensions" not in part:
        return [part]
    if _extension(part, "gemini").get("thought") is True:
        return [raw_part("gemini", None)]  # A draft, which is thinking.
    if transcript := noted(_extension(part, "openai-chat"), "transcript", str):
        return [text_part(transcript), part]
    return _crossed_document(part) if kind == "document" else [part]


def _crossed_result(result: Json, target: str) -> Json:
    if _extension(result, "anthropic").get("status") == "failed":
        result["is_error"] = True
    if not isinstance(result.get("content"), list):
        return result
    parts = [
        plain for part in listed_parts(result["content"]) for plain in _crossed_part(part, target)
    ]
    if all(_is_listed_data(part, target) for part in parts):
        parts = [text_part(json_text([part["data"] for part in parts]))]
    return result | {"content": parts}


def _is_listed_data(part: Json, target: str) -> bool:
    """Whether a raw part is no block of media, and so is a tool's own object."""
    if (
        part["type"] != "raw"
        or part["provider"] == target
        or part["provider"] not in _WITH_LISTINGS
    ):
        return False
    return isinstance(part.get("data"), dict) and part["data"].keys().isdisjoint(("data", "source"))


def _crossed_document(document: Json) -> list[Json]:
    """A document's context comes before it, and the images among its blocks after it."""
    anthropic, langchain = _extension(document, "anthropic"), _extension(document, "langchain")
    holders = (anthropic, noted(_extension(document, "bedrock"), "document", dict), langchain)
    contexts = [noted(holder, "context", str) for holder in holders]
    blocks = objects_in(noted(anthropic, FORM, dict).get("blocks"))
    return [
        *(text_part(context) for context in contexts if context),
        document,
        *(_image_of_block(block) for block in blocks if block.get("type") != "text"),
    ]


def _image_of_block(block: Json) -> Json:
    source = noted(block, "source", dict)
    if url := noted(source, "url", str):
        return {"type": "image", "url": url}
    image = _media("image", source.get("data"), source.get("media_type"))
    return image[0] if image else raw_part("anthropic", None)


def _media(kind: str, base64: object, mime_type: object) -> list[Json]:
    data = standard_base64(base64) if isinstance(base64, str) else None
    typed = {"mime_type": mime_type} if isinstance(mime_type, str) else {}
    return [{"type": kind, "data": data} | typed] if data else []


def _texts(*texts: object) -> list[Json]:
    said = [text for text in texts if text and isinstance(text, str)]
    return [text_part("\n".join(said))] if said else []


def _unwrapped(source: str, block: Json) -> list[Json]:
    """The plain parts in a raw block, or none. LangChain keeps the providers' blocks unchanged."""
    kind = block.get("type")
    if kind == "search_result" or (source == "bedrock" and "searchResult" in block):
        found = block if kind else noted(block, "searchResult", dict)
        return _texts(found.get("title"), found.get("source"), *texts_of(found.get("content")))
    if kind == "compaction":
        return _texts(block.get("content"))
    if kind == "image_generation_call":
        return _media("image", block.get("result"), None)
    if kind in ("image", "audio") and "mimeType" in block:  # As MCP spells them.
        return _media(kind, block.get("data"), block["mimeType"])
    if source != "langchain":
        return []
    if kind == "json" and "json" in block:
        return [text_part(json_text(block["json"]))]
    if kind == "refusal":
        return _texts(block.get("refusal"))
    if kind in ("text-plain", "file", "document"):
        held = noted(block, "source", dict)
        text = noted(held, "data", str) if held.get("type") == "text" else block.get("text")
        return _texts(block.get("title"), block.get("context"), text) if text else []
    return []


def _beside_chat_content(members: Json) -> list[Json]:
    """Generated images, as gateways give them, and what a server's own tools found."""
    urls = [
        noted(noted(item, "image_url", dict), "url", str)
        for item in objects_in(members.get("images"))
    ]
    parts = [
        {"type": "image"} | source_of_url(url) if url else raw_part("openai-chat", None)
        for url in urls
    ]
    if noted(members, REPLY, dict).get("executed_tools"):
        parts.append(raw_part("openai-chat", None))
    return parts


def _beside_langchain_content(members: Json) -> list[Json]:
    kwargs = noted(members, "additional_kwargs", dict)
    audio = noted(kwargs, "audio", dict)
    parts = _texts(kwargs.get("refusal"), audio.get("transcript"))
    return parts + _media("audio", audio.get("data"), None) + _beside_chat_content(kwargs)


_BESIDE_THE_CONTENT: dict[str, Callable[[Json], list[Json]]] = {
    "openai-chat": _beside_chat_content,
    "langchain": _beside_langchain_content,
}


def _with_langchains_signatures(message: Json, parts: list[Json]) -> list[Json]:
    """LangChain spells every provider's signatures alike, and names the provider on the message."""
    members = _extension(message, "langchain")
    if not members:
        return parts
    named = noted(noted(members, "response_metadata", dict), "model_provider", str)
    kwargs = noted(members, "additional_kwargs", dict)
    of_calls = noted(kwargs, "__gemini_function_call_thought_signatures__", dict)
    provider = _LANGCHAIN_PROVIDERS.get(named)
    return [_signed(part, provider, of_calls) for part in parts]


def _signed(part: Json, provider: str | None, of_calls: Json) -> Json:
    block = _extension(part, "langchain")
    if part["type"] == "raw" and provider == "bedrock" and part["provider"] == "langchain":
        block = noted(noted(part, "data", dict), "reasoning_content", dict)
        part = thinking_part(noted(block, "text", str)) if block else part
    block = noted(block, "extras", dict) | block
    signature = noted(block, "signature", str)
    members: Json = {}
    if part["type"] == "tool_call":
        provider, signature = "gemini", noted(of_calls, part.get("id", ""), str)
    if provider == "gemini":
        members = {"thoughtSignature": signature} if signature else {}
    elif part["type"] == "thinking" and provider == "openai-responses":
        members = {key: block[key] for key in ("id", "encrypted_content") if noted(block, key, str)}
    elif part["type"] == "thinking" and signature:
        members = {"signature": signature}
    if not members or provider is None:
        return part
    # The reader takes a signature for Anthropic's until it is known whose it is.
    others = {
        name: held for name, held in part.get("extensions", {}).items() if name != "anthropic"
    }
    return part | {"extensions": others | {provider: members}}
