"""Reads tool definitions in any format, and writes them for a request."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, final

from chatcodec._json import value_at
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.declarations import DECLARATIONS, DEFAULT_FORMAT, PROVIDERS, condition
from chatcodec.declarations.names import defined_arguments, defined_name
from chatcodec.errors import DecodeError, EncodeError
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.tool_schemas import fit_schemas
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.table import format_named
from chatcodec.formats.tool_definitions import left_out
from chatcodec.message import ToolCall
from chatcodec.message.values import checked_mapping, checked_text, wrong_type

_DEFINITIONS = {name: condition(name, DECLARATIONS[name].tools.definition) for name in PROVIDERS}
_GROUPED = [it for it in DECLARATIONS.values() if it.tools.group_key]
_MESSAGE_KEYS = ("role", "content", "parts", "call_id", "id", "summary", "choices", "output")
# With one of these, `input_schema` is from `model_dump()` of an MCP tool, and not Anthropic's.
_MCP_KEYS = frozenset(
    ("title", "output_schema", "annotations", "icons", "execution", "meta", "_meta")
)


@final
@dataclass(frozen=True)
class ToolSpec:
    """A tool's definition, for any provider. `parameters` is a JSON Schema of its arguments."""

    __module__ = "chatcodec"

    name: str
    description: str = ""
    parameters: Mapping[str, Any] | None = None
    _: KW_ONLY
    strict: bool = False

    def __post_init__(self) -> None:
        if not checked_text(self.name, "$.name"):
            raise EncodeError("expected a name, found an empty string", "$.name")
        checked_text(self.description, "$.description")
        checked_mapping(self.parameters, "$.parameters")
        if not isinstance(self.strict, bool):
            raise wrong_type("a boolean", self.strict, "$.strict")

    def __hash__(self) -> int:
        return hash((self.name, self.description, self.strict))


def write_tools(
    given: Iterable[object], provider: Provider, output: Output, reports_losses: bool = True
) -> tuple[list[Json], dict[str, Tool]]:
    """The provider's list of tools, and by name those that `tool_choice` can pick.

    A definition that is already in the provider's format keeps its form and its settings.
    """
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise wrong_type("a list of tools", given, "$.tools")
    listed: list[Json] = []
    by_name: dict[str, Tool] = {}
    declared = provider.declaration
    for index, item in enumerate(given):
        path = f"$.tools[{index}]"
        defined, source, definition = _read(item, path)
        tools = [tool for tool in defined if tool is not None]
        if source == provider.name:
            written = [definition]
            if not tools and (name := get_as(definition, "name", str)):
                tools = [Tool(name)]
        else:
            keys = provider.write_tools(tools) if tools else {}
            for what in left_out(defined, provider, keys) if reports_losses else ():
                output.lose(what, path)
            written = value_at(keys, declared.request.tools) if keys else []
        for what in fit_schemas(written, declared.tools):
            output.lose(what, path)
        listed += written
        for tool in tools:
            if by_name.setdefault(tool.name, tool) is not tool:
                raise EncodeError("expected each tool's name once, found one twice", path)
    return _joined(listed, declared.tools.group_key), by_name


def restore_call(call: ToolCall, tools: Iterable[object]) -> ToolCall:
    """The call with its tool's own name and argument names, where `request` had to change them.

    `tools` are those that were given to `request`.
    """
    read = (_read(item, f"$.tools[{index}]")[0] for index, item in enumerate(tools))
    schemas = {tool.name: tool.parameters for defined in read for tool in defined if tool}
    name = defined_name(call.name, schemas)
    if call.arguments is None:
        return call.replace(name=name)
    return call.replace(name=name, arguments=defined_arguments(call.arguments, schemas.get(name)))


def is_tool(item: object) -> bool:
    """Whether something that may also be a message is a tool's definition."""
    if isinstance(item, ToolSpec) or callable(item):
        return True
    try:
        definition = plain_data(item)
    except DecodeError:
        return False
    if not isinstance(definition, dict) or not definition.keys().isdisjoint(_MESSAGE_KEYS):
        return False
    is_named = "name" in definition or "name" in get_as(definition, "function", dict)
    return is_named or any(it.holds(definition) for it in _DEFINITIONS.values())


def definition_of(item: object, path: str) -> Json:
    """A tool as plain data: as it was given, or else in the default format."""
    defined, _, definition = _read(item, path)
    if definition:
        return definition
    written = format_named(DEFAULT_FORMAT).write_tools([tool for tool in defined if tool]) or {}
    listed: list[Json] = value_at(written, DECLARATIONS[DEFAULT_FORMAT].request.tools)
    return listed[0]


def _read(item: Any, path: str) -> tuple[list[Tool | None], str | None, Json]:
    """The tools that an item defines, the provider whose format it is in, and its plain data."""
    if isinstance(item, ToolSpec):
        return (
            [Tool(item.name, item.description, _plain(item.parameters, path), item.strict)],
            None,
            {},
        )
    if callable(item) and hasattr(item, "parameters"):  # The processor's `Tool`.
        return [Tool(item.name, item.description, _plain(item.parameters, path))], None, {}
    if callable(item):
        raise wrong_type("a tool", item, path)._advise("make one with chatcodec.processor.Tool()")
    definition = _plain(item, path)
    if not isinstance(definition, dict) or not definition:
        raise wrong_type("a tool", item, path)
    if "input_schema" in definition and not _MCP_KEYS.isdisjoint(definition):
        definition["inputSchema"] = definition["input_schema"]
    if "inputSchema" in definition and (name := get_as(definition, "name", str)):  # MCP's.
        return (
            [Tool(name, get_as(definition, "description", str), definition["inputSchema"])],
            None,
            {},
        )
    source = next((name for name, it in _DEFINITIONS.items() if it.holds(definition)), None)
    for declared in _GROUPED if source is None else ():
        if condition(declared.name, declared.tools.bare_function).holds(definition):
            source, definition = declared.name, {declared.tools.group_key: [definition]}
    reader = format_named(source or DEFAULT_FORMAT)
    keys: Any = [definition]
    for key in reversed(reader.declaration.request.tools):
        keys = {key: keys}
    defined = reader.read_tools(keys)
    is_function = source is None or definition.get("type") in ("function", "custom")
    if is_function and defined == [None]:
        raise EncodeError("expected a tool with a name, found none", path)
    return defined, source, definition


def _plain(value: object, path: str) -> Any:
    try:
        return plain_data(value)
    except DecodeError as error:
        raise EncodeError(error.reason, error.path)._under(path) from None


def _joined(listed: list[Json], key: str) -> list[Json]:
    """Merge all functions into one definition under `key`, for a provider that requires it."""
    functions = [item for item in listed if item.keys() == {key} and isinstance(item[key], list)]
    if len(functions) < 2:
        return listed
    joined = set(map(id, functions))
    others = [item for item in listed if id(item) not in joined]
    return [{key: [declared for item in functions for declared in item[key]]}, *others]
