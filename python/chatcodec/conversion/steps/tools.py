"""Defines the tools that a conversation calls, from its calls. Logs keep no definitions."""

import json
from collections import defaultdict
from typing import Any

from chatcodec.conversion.steps.checks import defined_tools
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.tools import Tool, listed_tools
from chatcodec.formats.table import format_named
from chatcodec.history import MessageList

_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def add_definitions(conversation: MessageList, format: str) -> int:
    """Add them to `metadata[format]`. Returns how many."""
    defined = {tool.name for tool in defined_tools(conversation)}
    arguments = defaultdict(list)
    for call in (call for message in conversation for call in message.tool_calls):
        if call.name not in defined:
            arguments[call.name].append(call.arguments or {})
    if arguments:
        tools = [Tool(name, "", _object_schema(given)) for name, given in arguments.items()]
        added = (format_named(format).write_tools(tools) or {})["tools"]
        own = get_as(conversation.metadata, format, dict)
        listed = listed_tools(own.get("tools")) + listed_tools(added)
        held = json.dumps(listed, ensure_ascii=False) if isinstance(added, str) else listed
        conversation.metadata[format] = own | {"tools": held}
    return len(arguments)


def _object_schema(objects: list[Json]) -> Json:
    keys = dict.fromkeys(key for each in objects for key in each)
    properties = {key: _schema([each[key] for each in objects if key in each]) for key in keys}
    required = [key for key in keys if all(key in each for each in objects)]
    return {"type": "object", "properties": properties, "required": required}


def _schema(values: list[Any]) -> Json:
    """Values of several types get a schema that allows anything."""
    types = {_TYPES[type(value)] for value in values if value is not None}
    kind = "number" if types == {"integer", "number"} else types.pop() if len(types) == 1 else None
    if kind == "object":
        return _object_schema([value for value in values if value is not None])
    if kind == "array":
        return {"type": kind, "items": _schema([it for value in values for it in value or ()])}
    return {} if kind is None else {"type": kind}
