"""Tells a log by how it opens. A transcript's first lines may all be bookkeeping."""

from collections.abc import Iterable

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.stored_dicts import objects_in

CLAUDE_CODE = "claude-code"
CODEX = "codex"
CHATGPT = "chatgpt"

_CODEX_LINES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_EARLY_CODEX_HEADER = frozenset(("id", "timestamp", "instructions", "git"))
# The bookkeeping that has no `sessionId`, and the key that it does have.
_CLAUDE_CODE_NOTES = {
    "summary": "summary",
    "file-history-snapshot": "snapshot",
    "queue-operation": "operation",
}
# Another format's message has one of these, and so may bookkeeping that is yet unknown.
_SAYING_KEYS = ("content", "parts", "text", "data", "kwargs", "message", "call_id")
_FRAMEWORKS_KEYS = (
    {"kind", "parts"},
    {"lc", "kwargs"},
    {"from", "value"},
    {"messageType"},
    {"call_id"},
)
_MOST_IN_DOUBT = 16


def log_among(objects: list[Json]) -> str | None:
    """The log whose lines these are, or whose one conversation this is."""
    if len(objects) == 1 and _is_exported(objects[0]):
        return CHATGPT
    return transcript_among(objects)


def _is_exported(conversation: Json) -> bool:
    if "role" in conversation:
        return False
    if "mapping" not in conversation:
        # A conversation that never began has no tree.
        keys = {"title", "conversation_id", "create_time"}
        return keys <= conversation.keys() and not any(map(objects_in, conversation.values()))
    is_bare = "title" in conversation and not noted(conversation, "mapping", dict)
    return has_tree(conversation) or "current_node" in conversation or is_bare


def has_tree(conversation: Json) -> bool:
    first = next(iter(noted(conversation, "mapping", dict).values()), None)
    if not isinstance(first, dict) or not isinstance(first.get("message"), dict | None):
        return False
    return not first.keys().isdisjoint(("message", "children"))


def transcript_among(lines: Iterable[Json]) -> str | None:
    """The agent that wrote these lines, if one did. Few are looked at unless they say nothing."""
    likely, in_doubt = None, 0
    for line in lines:
        if "role" in line or _is_a_frameworks(line):
            return None
        if shown := _shown_by(line):
            return shown
        if "type" in line and line.keys().isdisjoint(_SAYING_KEYS):
            likely = CLAUDE_CODE if "sessionId" in line else likely
        elif (in_doubt := in_doubt + 1) > _MOST_IN_DOUBT:
            return None
    return None if in_doubt else likely


def _is_a_frameworks(line: Json) -> bool:
    """To look further would double the time that a short history of theirs takes."""
    is_langchains = "data" in line and line.get("type") in ("system", "human", "ai")
    return is_langchains or any(keys <= line.keys() for keys in _FRAMEWORKS_KEYS)


def _shown_by(line: Json) -> str | None:
    kind = noted(line, "type", str)
    if not kind:
        is_header = {"id", "timestamp"} <= line.keys() <= _EARLY_CODEX_HEADER
        if is_header or line.get("record_type") == "state":
            return CODEX
        return CLAUDE_CODE if "parentUuid" in line and "isSidechain" in line else None
    if kind in _CODEX_LINES and isinstance(line.get("payload"), dict):
        return CODEX
    is_message = kind in ("user", "assistant") and isinstance(line.get("message"), dict)
    is_note = _CLAUDE_CODE_NOTES.get(kind, "parentUuid") in line and "id" not in line
    return CLAUDE_CODE if is_message or is_note else None
