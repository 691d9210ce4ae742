"""Sets aside what a model made before it declined, and another took over within the same reply.

A `fallback` block marks each handover. Of what precedes the last one, the API wants back only the
text, the `fallback` blocks, and the server's calls that have their results:
https://platform.claude.com/docs/en/build-with-claude/refusals-and-fallback

Rust counterpart: `formats/anthropic/declined.rs`.
"""

from collections.abc import Container

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.stored_dicts import add_hints, raw_part

_SERVER_CALLS = ("server_tool_use", "mcp_tool_use")


def set_aside_declined(
    parts: list[Json], blocks: list[Json], format: str, answered: Container[str]
) -> None:
    """Mark those parts, one for each block, that are stored but never sent. A call becomes raw.

    A call whose id is in `answered` has run already, and stays with its result.
    """
    handover = max(at for at, block in enumerate(blocks) if block["type"] == "fallback")
    served = {get_as(block, "tool_use_id", str) for block in blocks} - {""}
    for at, block in enumerate(blocks[:handover]):
        kind, call_id = block["type"], get_as(block, "id", str)
        is_open_call = kind == "tool_use" and call_id not in answered
        if is_open_call:
            parts[at] = raw_part(format, block)
        is_thought = kind in ("thinking", "redacted_thinking", "connector_text")
        if is_open_call or is_thought or (kind in _SERVER_CALLS and call_id not in served):
            add_hints(parts[at], format, incomplete=True)


def has_handover(parts: list[Json]) -> bool:
    return any(part["type"] == "raw" and part["data"]["type"] == "fallback" for part in parts)
