"""Moves signatures between a part's provider metadata and the providers' extensions."""

from collections.abc import Iterable

from chatcodec.formats.frameworks.shared.stored_dicts import (
    for_provider,
    provider_named,
    with_redaction,
    with_signature,
)
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as

_SIGNED_BY_GEMINI = ("thinking", "text", "tool_call", "image")
# The AI SDK's name for a provider, its format, and the SDK's keys mapped to the extension's.
_PROVIDERS = (
    ("anthropic", "anthropic", {"signature": "signature", "redactedData": "data"}),
    ("bedrock", "bedrock", {"signature": "signature", "redactedData": "redactedContent"}),
    ("amazonBedrock", "bedrock", {"signature": "signature", "redactedData": "redactedContent"}),
    ("google", "gemini", {"thoughtSignature": "thoughtSignature"}),
    ("vertex", "gemini", {"thoughtSignature": "thoughtSignature"}),
    (
        "openai",
        "openai-responses",
        {"itemId": "id", "reasoningEncryptedContent": "encrypted_content"},
    ),
)


def provider_metadata(part: Json) -> Json | None:
    """The provider metadata for a stored part's signature."""
    extensions = get_as(part, "extensions", dict)
    for name, format, keys in _PROVIDERS if extensions else ():
        if members := _signed(part, format, get_as(extensions, format, dict), keys.values()):
            return {name: {key: members[ours] for key, ours in keys.items() if ours in members}}
    return None


def record_signature(part: Json, metadata: Json, item_ids: set[str]) -> None:
    """`item_ids` are the reasoning items seen. OpenAI's span several parts, but go back once."""
    for name, format, keys in _PROVIDERS:
        given = get_as(metadata, name, dict)
        held = {ours: given.get(key) for key, ours in keys.items()}
        members = _signed(part, format, held, keys.values())
        if members and members.get("id") not in item_ids:
            item_ids.update([members["id"]] if "id" in members else ())
            for_provider(part, format, members)
    # pydantic-ai's adapter keeps its parts' own fields.
    fields = get_as(metadata, "pydantic_ai", dict)
    provider = provider_named(fields.get("provider_name"))
    if provider == "gemini":
        details = get_as(fields, "provider_details", dict)
        with_signature(part, provider, details.get("thought_signature"))
    elif fields.get("id") == "redacted_thinking":
        with_redaction(part, provider, fields.get("signature"))
    else:
        with_signature(part, provider, fields.get("signature"))


def _signed(part: Json, format: str, members: Json, keys: Iterable[str]) -> Json:
    """The signature's members. Only Gemini signs more than thinking, and an id alone is none."""
    found = {key: members[key] for key in keys if get_as(members, key, str)}
    can_be_signed = part["type"] in (_SIGNED_BY_GEMINI if format == "gemini" else ("thinking",))
    return found if can_be_signed and found.keys() - {"id"} else {}
