"""Converts `usage_metadata`, whose counts mean the same as chatcodec's."""

from typing import Any

from chatcodec.errors import Path
from chatcodec.formats.frameworks.shared.stored_dicts import count_at
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as, mismatch, without_blanks

_TOTALS = ("input_tokens", "output_tokens", "total_tokens")
_DETAILS = {
    "input_token_details": {
        "cache_read": "cache_read_tokens",
        "cache_creation": "cache_write_tokens",
        "audio": "input_audio_tokens",
    },
    "output_token_details": {"reasoning": "reasoning_tokens", "audio": "output_audio_tokens"},
}
# Details that stand in the place of another: Anthropic's by lifetime, and OpenAI's by tier.
_SPLIT = {
    "cache_creation": (
        *("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens"),
        *("priority_cache_creation", "flex_cache_creation"),
    ),
    "cache_read": ("priority_cache_read", "flex_cache_read"),
    "reasoning": ("priority_reasoning", "flex_reasoning"),
}
_KNOWN = frozenset((*_TOTALS, *_DETAILS))
_OPENAI_TOTALS = ("prompt_tokens", "completion_tokens", "total_tokens")


def read_usage(given: Any, path: Path) -> tuple[Json, Json]:
    """The stored usage, and what is left of `usage_metadata`, zeros among the details included."""
    if type(given) is not dict:
        raise mismatch("an object", given, path)
    usage = {}
    for key in _TOTALS:
        count = given.get(key)
        usage[key] = (
            count if type(count) is int and 0 <= count < 1 << 30 else count_at(given, key, path)
        )
    if len(given) == len(_TOTALS) and usage == given:
        return usage, {}
    rest = {} if given.keys() <= _KNOWN else without_blanks(given, _KNOWN)
    for group, names in _DETAILS.items():
        details = given.get(group)
        if not details:
            continue
        if type(details) is not dict:
            raise mismatch("an object", details, (*path, group))
        left = {}
        for key, count in details.items():
            if count and key in names:
                usage[names[key]] = count_at(details, key, (*path, group))
            else:
                left[key] = count
        if left:
            rest[group] = left
    return usage, rest


def split_counts(rest: Json) -> Json:
    """The stored counts that the details which are left add up to."""
    counts = {}
    for group, names in _DETAILS.items():
        details = get_as(rest, group, dict)
        for theirs in names.keys() & _SPLIT.keys() if details else ():
            if 0 < (total := sum(get_as(details, key, int) for key in _SPLIT[theirs])) < 2**60:
                counts[names[theirs]] = total
    return counts


def older_usage(response_metadata: Json) -> Json | None:
    """The counts of a message that was stored before there was `usage_metadata`."""
    counts = get_as(response_metadata, "token_usage", dict)
    given = [get_as(counts, key, int) for key in _OPENAI_TOTALS]
    is_usable = any(given) and all(0 <= count < 2**60 for count in given)
    return dict(zip(_TOTALS, given, strict=True)) if is_usable else None


def write_usage(usage: Json, split: Json) -> Json:
    """`split` has the counts that the source gave only in parts, which are written as they were."""
    usage = {key: count for key, count in usage.items() if split.get(key) != count}
    written = {key: usage.get(key, 0) for key in _TOTALS}
    for group, names in _DETAILS.items():
        if details := {theirs: usage[ours] for theirs, ours in names.items() if ours in usage}:
            written[group] = details
    return written
