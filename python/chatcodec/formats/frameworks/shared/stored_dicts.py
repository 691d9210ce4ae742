"""What the frameworks' readers share."""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.media import owner_of_url
from chatcodec.formats.shared.nodes import Node, mismatch
from chatcodec.formats.shared.stored_dicts import call_part, keep_extra
from chatcodec.message.roles import HIDDEN_ROLES
from chatcodec.vocabulary import ROLES

_LARGEST_PLAIN_COUNT = 2**30 - 1
_FILE_ID_PREFIXES = (("file-", "openai-chat"), ("file_", "anthropic"), ("files/", "gemini"))
# The frameworks' names for providers, and the format that each one's files and signatures suit.
_PROVIDERS = {
    "anthropic": "anthropic",
    "bedrock": "bedrock",
    "gemini": "gemini",
    "google": "gemini",
    "google-cloud": "gemini",
    "google-gla": "gemini",
    "google-vertex": "gemini",
    "openai": "openai-responses",
}


def text_at(members: Json, key: str, path: Path) -> str:
    value = members.get(key)
    if type(value) is not str:
        raise mismatch("a string", value, (*path, key))
    return value


def count_at(members: Json, key: str, path: Path) -> int:
    value = members.get(key, 0)
    if type(value) is int and 0 <= value <= _LARGEST_PLAIN_COUNT:
        return value
    return Node(members, path).count(key)


def stored_role(role: str, has_result: bool = False) -> str:
    """The role that a message is given on load."""
    known = ROLES.get(role.lower(), role) if role.isascii() else role
    return "tool" if has_result and known != "assistant" else known


def role_note(role: str, has_result: bool = False) -> str | None:
    """The role to keep as a hint: one that loading changes, or that is also a display role."""
    return role if role in HIDDEN_ROLES or stored_role(role, has_result) != role else None


def named_call(call_id: str | None, name: str, arguments: object) -> Json:
    """A stored call that may have an empty name. Bad arguments make it invalid, and never raise."""
    return call_part(call_id, "unnamed", arguments, None) | {"name": name}


def is_unlabelled(parts: list[Json]) -> bool:
    """Whether a call or result lacks an id or a name, which a writer would otherwise fill in."""
    return any(
        part["type"] in ("tool_call", "tool_result") and not (part.get("id") and part.get("name"))
        for part in parts
    )


def provider_named(name: object) -> str | None:
    return _PROVIDERS.get(name.lower()) if isinstance(name, str) else None


def for_provider(part: Json, provider: str, members: Json) -> Json:
    """Set a part's extension for `provider`, so that it can be sent back there."""
    part["extensions"] = part.get("extensions", {}) | {provider: members}
    return part


def with_signature(part: Json, provider: str | None, signature: object) -> Json:
    """Put a signature where its provider's writer looks for it."""
    if not signature or not isinstance(signature, str):
        return part
    if provider == "gemini":
        return for_provider(part, provider, {"thoughtSignature": signature})
    if provider in ("anthropic", "bedrock") and part["type"] == "thinking":
        return for_provider(part, provider, {"signature": signature})
    return part


def with_redaction(part: Json, provider: str | None, data: object) -> Json:
    """The same for thinking that its provider has encrypted."""
    if not data or not isinstance(data, str) or provider != "anthropic":
        return part
    return for_provider(part, provider, {"data": data})


def framework_media(
    kind: str, source: Json, format: str, rest: Json, provider: str | None = None, **hints: Any
) -> Json:
    """A media part. A provider's file is marked with both that provider and this format."""
    file_id = source.get("file_id")
    is_private = file_id is not None or owner_of_url(source.get("url") or "") is not None
    part = keep_extra({"type": kind} | source, format, rest, mark=is_private, **hints)
    if file_id is not None:
        by_prefix = (owner for prefix, owner in _FILE_ID_PREFIXES if file_id.startswith(prefix))
        if owner := provider or next(by_prefix, None):
            for_provider(part, owner, {})
    return part
