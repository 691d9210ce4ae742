"""The rows of OpenCode's tables, joined as in an export."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from chatcodec.formats.interface import Json
from chatcodec.formats.logs.shared.log import Select
from chatcodec.formats.shared.nodes import json_in

# The export's key for each column. Others, such as the secret URL of a shared session, stay out.
_KEYS = {
    **{name: name for name in ("id", "slug", "title", "directory", "version")},
    "parent_id": "parentID",
    "project_id": "projectID",
}
_IN_ORDER = "WHERE session_id = ? ORDER BY time_created, id"


def exported_sessions(select: Select) -> Iterator[Json]:
    for session in select("SELECT * FROM session ORDER BY time_created, id"):
        info = {key: session[name] for name, key in _KEYS.items() if name in session}
        info["time"] = {"created": session["time_created"], "updated": session.get("time_updated")}
        info["revert"] = _decoded(session.get("revert"))
        parts = defaultdict(list)
        for row in select(f"SELECT message_id, data FROM part {_IN_ORDER}", session["id"]):
            parts[row["message_id"]].append(_decoded(row["data"]))
        rows = select(f"SELECT id, data FROM message {_IN_ORDER}", session["id"])
        messages = [{"info": _with_id(row), "parts": parts[row["id"]]} for row in rows]
        yield {"info": info, "messages": messages}


def _with_id(row: Json) -> Any:
    data = _decoded(row["data"])
    return data | {"id": row["id"]} if isinstance(data, dict) else data


def _decoded(text: object) -> Any:
    """Damaged JSON stays text, which the reader then refuses with its place."""
    return json_in(text, text) if isinstance(text, str) else text
