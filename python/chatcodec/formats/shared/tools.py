"""A tool definition that is independent of any format, and helpers to read one."""

from typing import Any, NamedTuple

from chatcodec.formats.shared.nodes import get_as, json_in, without_blanks

# A custom tool takes free text, which a call holds under this key.
_FREE_TEXT = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
# These change neither what the model reads nor what it may do.
_NEUTRAL_KEYS = ("type", "name", "description", "strict", "cache_control", "eager_input_streaming")


class Tool(NamedTuple):
    name: str
    description: str = ""
    parameters: Any = None  # A JSON Schema.
    strict: bool = False
    # Set for a custom tool, which takes free text: its `format`, such as a grammar.
    custom: dict[str, Any] | None = None
    # Whether it has settings that only its own format has a place for.
    has_more: bool = False
    namespace: str = ""  # If it was in one. Its `name` then starts with that.

    def serialize(self, schema_key: str = "parameters", *, strict: bool = True) -> dict[str, Any]:
        """The members that are set. Most formats differ only in the key of the schema."""
        members = {"name": self.name, "description": self.description}
        members = without_blanks(members | {"strict": strict and self.strict})
        return members if self.parameters is None else members | {schema_key: self.parameters}


def qualified_name(namespace: str, name: str) -> str:
    return f"{namespace}__{name}" if namespace else name


def tool_in(members: Any, *schema_keys: str) -> Tool | None:
    """Read a definition. `None` if it has no name, like a built-in tool."""
    if not isinstance(members, dict) or not get_as(members, "name", str):
        return None
    parameters = next((members[key] for key in schema_keys if members.get(key) is not None), None)
    return Tool(
        members["name"],
        get_as(members, "description", str),
        parameters,
        members.get("strict") is True,
        has_more=bool(without_blanks(members, (*_NEUTRAL_KEYS, *schema_keys))),
    )


def listed_tools(held: Any) -> list[dict[str, Any]]:
    """A data set's definitions. The list, or each of them, may be JSON text."""
    listed = json_in(held) if isinstance(held, str) else held
    items = listed if isinstance(listed, list) else [listed or None]
    tools = (json_in(item) if isinstance(item, str) else item for item in items)
    return [tool for tool in tools if isinstance(tool, dict)]


def tools_in(held: Any) -> list[Tool | None]:
    """Read a data set's definitions, each a bare function or one under `function`."""
    return [
        tool_in(tool.get("function", tool), "parameters", "input_schema", "inputSchema")
        if tool.get("type") in ("function", None)
        else None
        for tool in listed_tools(held)
    ]


def custom_tool_in(members: Any) -> Tool | None:
    tool = tool_in(members, "format")
    if tool is None:
        return None
    format = get_as(members, "format", dict)
    grammar = (
        {"type": "grammar"} | get_as(format, "grammar", dict) if "grammar" in format else format
    )
    return tool._replace(parameters=_FREE_TEXT, custom=grammar)
