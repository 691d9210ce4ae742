"""What a reply's price depends on beyond its counts, in the units of `genai-prices`.

Each reader keeps this in the message's extensions, as its source spells it.
"""

from collections.abc import Mapping
from typing import Any

Json = dict[str, Any]

_PROVIDERS = ("anthropic", "bedrock", "gemini", "openai-chat", "openai-responses")
_LIFETIMES = ("5m", "1h")
_COUNTED = {
    "server_tool_use": [("web_search_requests", "web_searches")],
    "cache_creation": [
        (f"ephemeral_{ttl}_input_tokens", f"cache_write_{ttl}_tokens") for ttl in _LIFETIMES
    ],
}
_CONTEXT_KEYS = frozenset(("service_tier", "serviceTier", "trafficType", "speed"))
# Gemini's counts by modality, and the unit that each is priced in.
_BY_MODALITY = {
    "promptTokensDetails": "input_{}_tokens",
    "toolUsePromptTokensDetails": "input_{}_tokens",
    "cacheTokensDetails": "cache_{}_read_tokens",
    "candidatesTokensDetails": "output_{}_tokens",
}
_MODALITIES = {"AUDIO": "audio", "IMAGE": "image", "DOCUMENT": "image", "VIDEO": "video"}
_TRAFFIC = {"ON_DEMAND_PRIORITY": "priority", "ON_DEMAND_FLEX": "flex"}
_PYDANTIC_AI_UNITS = (
    *("cache_write_1h_tokens", "cache_write_5m_tokens", "cache_audio_read_tokens"),
    *("cache_image_read_tokens", "cache_video_read_tokens", "input_image_tokens"),
    *("input_video_tokens", "output_image_tokens", "output_video_tokens", "web_searches"),
)

# The same places as paths in a stored message, for pricing many at once. Anthropic's are the usual.
_USUAL = "extensions.anthropic.$reply.usage"
USUAL_UNITS = {
    unit: f"{_USUAL}.{key}.{name}" for key, units in _COUNTED.items() for name, unit in units
}
USUAL_CONTEXT = (f"{_USUAL}.service_tier", f"{_USUAL}.speed")
OTHER_PLACES = (
    *(f"extensions.{name}.$reply.usage" for name in _PROVIDERS if name != "anthropic"),
    *("extensions.langchain", "extensions.pydantic-ai"),
)


def billing_of(extensions: Mapping[str, Any]) -> tuple[dict[str, int], dict[str, str]]:
    """The units, and what selects a rate, such as the service tier."""
    units: dict[str, int] = {}
    context: dict[str, str] = {}
    for usage in _usages_in(extensions):
        units |= _units(usage)
        if not _CONTEXT_KEYS.isdisjoint(usage):
            context |= _context(usage)
    if "pydantic-ai" in extensions:
        given = _at(extensions["pydantic-ai"], "usage")
        units |= {unit: given[unit] for unit in _PYDANTIC_AI_UNITS if _count(given, unit)}
    return units, context


def _usages_in(extensions: Mapping[str, Any]) -> list[Json]:
    usages = []
    for name, members in extensions.items():
        if name in _PROVIDERS:
            usages.append(_at(members, "$reply", "usage"))
    if "langchain" in extensions:
        details = _at(extensions["langchain"], "usage_metadata", "input_token_details")
        reply = _at(extensions["langchain"], "response_metadata")
        usages += [{"cache_creation": details}, reply, _at(reply, "usage")]
    if "pydantic-ai" in extensions:
        usages.append(_at(extensions["pydantic-ai"], "provider_details"))
    return usages


def _units(usage: Json) -> dict[str, int]:
    units: dict[str, int] = {}
    for key, members in usage.items():
        if key in _COUNTED and type(members) is dict:
            for name, unit in _COUNTED[key]:
                if type(count := members.get(name)) is int and count > 0:
                    units[unit] = units.get(unit, 0) + count
        elif type(members) is list:
            for unit, count in filter(None, (_listed_unit(key, item) for item in members)):
                units[unit] = units.get(unit, 0) + count
    return units


def _listed_unit(key: str, item: object) -> tuple[str, int] | None:
    if not isinstance(item, dict):
        return None
    if key == "cacheDetails" and item.get("ttl") in _LIFETIMES:
        unit, count = f"cache_write_{item['ttl']}_tokens", _count(item, "inputTokens")
    elif key in _BY_MODALITY and (modality := _MODALITIES.get(str(item.get("modality")))):
        unit = _BY_MODALITY[key].format(modality)
        count = _count(item, "tokenCount") or _count(item, "token_count")
    else:
        return None
    return (unit, count) if count else None


def _context(usage: Mapping[str, Any]) -> dict[str, str]:
    tier = usage.get("service_tier") or usage.get("serviceTier")
    tier = _TRAFFIC.get(str(usage.get("trafficType")), tier)
    context = {
        "processing" if tier == "batch" else "service_tier": tier,
        "speed": usage.get("speed"),
    }
    return {key: value.lower() for key, value in context.items() if isinstance(value, str)}


def _at(members: Any, *keys: str) -> Json:
    """An object within extensions, which anyone may have written. Empty if there is none."""
    for key in keys:
        members = members.get(key) if type(members) is dict else None
    return members if type(members) is dict else {}


def _count(members: Mapping[str, Any], key: str) -> int:
    count = members.get(key)
    return count if type(count) is int and count > 0 else 0
