"""What a reply's price depends on beyond its counts, in the units of `genai-prices`.

Each reader keeps this in the message's extensions, as its source spells it.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

_PROVIDERS = ("anthropic", "bedrock", "gemini", "openai-chat", "openai-responses")
_LIFETIMES = ("5m", "1h")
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


class Billing(NamedTuple):
    units: dict[str, int]
    context: dict[str, str]  # What selects a rate, such as the service tier.


def billing_of(extensions: Mapping[str, Any]) -> Billing:
    langchain, pydantic_ai = _at(extensions, "langchain"), _at(extensions, "pydantic-ai")
    reply = _at(langchain, "response_metadata")
    usages = [
        *(_at(extensions, provider, "$reply", "usage") for provider in _PROVIDERS),
        {"cache_creation": _at(langchain, "usage_metadata", "input_token_details")},
        reply,
        _at(reply, "usage"),
        _at(pydantic_ai, "provider_details"),
    ]
    billing = Billing({}, {})
    for usage in filter(None, usages):
        billing.units.update(_units(usage))
        billing.context.update(_context(usage))
    given = _at(pydantic_ai, "usage")
    billing.units.update({unit: given[unit] for unit in _PYDANTIC_AI_UNITS if _count(given, unit)})
    return billing


def _units(usage: Mapping[str, Any]) -> Counter[str]:
    units = Counter({"web_searches": _count(_at(usage, "server_tool_use"), "web_search_requests")})
    for ttl in _LIFETIMES:
        written = _count(_at(usage, "cache_creation"), f"ephemeral_{ttl}_input_tokens")
        details = (item for item in _items(usage, "cacheDetails") if item.get("ttl") == ttl)
        units[f"cache_write_{ttl}_tokens"] = written + sum(
            _count(d, "inputTokens") for d in details
        )
    for key, unit in _BY_MODALITY.items():
        for item in _items(usage, key):
            if modality := _MODALITIES.get(str(item.get("modality"))):
                units[unit.format(modality)] += _count(item, "tokenCount") or _count(
                    item, "token_count"
                )
    return +units


def _context(usage: Mapping[str, Any]) -> dict[str, str]:
    tier = usage.get("service_tier") or usage.get("serviceTier")
    tier = _TRAFFIC.get(str(usage.get("trafficType")), tier)
    context = {
        "processing" if tier == "batch" else "service_tier": tier,
        "speed": usage.get("speed"),
    }
    return {key: value.lower() for key, value in context.items() if isinstance(value, str)}


def _at(members: Any, *keys: str) -> Mapping[str, Any]:
    """An object within extensions, which anyone may have written. Empty if there is none."""
    for key in keys:
        members = members.get(key) if isinstance(members, Mapping) else None
    return members if isinstance(members, Mapping) else {}


def _items(members: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    items = members.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _count(members: Mapping[str, Any], key: str) -> int:
    count = members.get(key)
    return count if type(count) is int and count > 0 else 0
