"""Reads tool definitions in any format, and writes them for a request."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, final

from chatcodec._backend import current_backend
from chatcodec._json import value_at
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.declarations import DECLARATIONS, DEFAULT_FORMAT, PROVIDERS, condition
from chatcodec.declarations.names import defined_arguments, defined_name
from chatcodec.errors import DecodeError, EncodeError
from chatcodec.formats.interface import Format, Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.tool_schemas import fit_schemas
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.table import format_named
from chatcodec.formats.tool_definitions import left_out
from chatcodec.message import Raw, ToolCall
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

    if TYPE_CHECKING:

        @property
        def _origin(self) -> "_Origin | None": ...

    else:
        # What a client's definition said beyond these fields. A changed copy does not have it.
        _origin = None

    def __post_init__(self) -> None:
        if not checked_text(self.name, "$.name"):
            raise EncodeError("expected a name, found an empty string", "$.name")
        checked_text(self.description, "$.description")
        checked_mapping(self.parameters, "$.parameters")
        if not isinstance(self.strict, bool):
            raise wrong_type("a boolean", self.strict, "$.strict")

    def __hash__(self) -> int:
        return hash((self.name, self.description, self.strict))


class _Origin(NamedTuple):
    tool: Tool
    format: str | None
    definition: Json


class WrittenTools(NamedTuple):
    # The provider's list of tools. Rust gives it serialized, which `encode_json` takes as it is.
    definitions: Any
    names: Collection[str]  # Of those that `tool_choice` can pick.
    special: Mapping[str, Tool] = {}  # At least those of them that are no plain function.


NO_TOOLS = WrittenTools([], ())


def serialize_tools(
    given: Iterable[object], provider: Provider, output: Output, reports_losses: bool
) -> WrittenTools:
    """As `write_tools`. Rust writes the functions whose schemas need no change."""
    if type(given) is not list and type(given) is not tuple:
        given = _listed(given)
    if not given:
        return NO_TOOLS
    plain = [item if type(item) is dict else _plain_function(item, provider) for item in given]
    found = current_backend.translate_tools(plain, provider.name)
    if isinstance(found, tuple):
        return WrittenTools(*found)
    listed, by_name = write_tools(given, provider, output, reports_losses, found)
    return WrittenTools(listed, by_name, by_name)


def _listed(given: object) -> list[object]:
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise wrong_type("a list of tools", given, "$.tools")
    return list(given)


def _plain_function(item: object, provider: Provider) -> Json | None:
    if type(item) is not ToolSpec or item.strict:
        return None
    tool, format, _ = item._origin or (None, None, None)
    if tool and (format == provider.name or tool.custom is not None or tool.has_more):
        return None
    return {"name": item.name, "description": item.description, "parameters": item.parameters}


def read_specs(item: Any, path: str, provider: Provider | None) -> list[ToolSpec | Raw]:
    """The tools that one definition holds. With a `provider`, it is in that one's format."""
    if isinstance(item, ToolSpec | Raw):
        return [item]
    if provider is None:
        defined, source, definition = _read(item, path)
    elif isinstance(item, dict) and item:
        source, definition = provider.name, item
        defined = provider.read_tools(_as_request(item, provider))
        if defined == [None] and item.get("type") in ("function", "custom"):
            raise EncodeError("expected a tool with a name, found none", path)
    else:
        raise wrong_type("a tool", item, path)
    specs: list[ToolSpec | Raw] = []
    for tool in filter(None, defined):
        if not isinstance(tool.parameters, dict | None):
            raise wrong_type("a tool's schema", tool.parameters, path)
        specs.append(
            spec := ToolSpec(tool.name, tool.description, tool.parameters, strict=tool.strict)
        )
        is_alone = len(defined) == 1 and not tool.namespace
        origin = _Origin(tool, source, definition) if is_alone else _Origin(tool, None, {})
        object.__setattr__(spec, "_origin", origin)
    if None in defined and source:
        groups = (DECLARATIONS[source].tools.group_key, "function_declarations")
        rest = {key: value for key, value in definition.items() if key not in groups}
        specs.append(Raw(source, rest))
    return specs


def write_tools(
    given: Iterable[object],
    provider: Provider,
    output: Output,
    reports_losses: bool = True,
    translated: list[tuple[list[Json], tuple[str, ...]] | None] | None = None,
) -> tuple[list[Json], dict[str, Tool]]:
    """The provider's list of tools, and by name those that `tool_choice` can pick.

    A definition that is already in the provider's format keeps its form and its settings.
    `translated` has the definitions and names of those that Rust has written.
    """
    listed: list[Json] = []
    by_name: dict[str, Tool] = {}
    declared = provider.declaration
    for index, item in enumerate(_listed(given)):
        path = f"$.tools[{index}]"
        if translated and (done := translated[index]):
            written, tools = done[0], list(map(Tool, done[1]))
        else:
            written, tools = _write_tool(item, path, provider, output, reports_losses)
        listed += written
        for tool in tools:
            if by_name.setdefault(tool.name, tool) is not tool:
                raise EncodeError("expected each tool's name once, found one twice", path)
    return _joined(listed, declared.tools.group_key), by_name


def _write_tool(
    item: object, path: str, provider: Provider, output: Output, reports_losses: bool
) -> tuple[list[Json], list[Tool]]:
    defined, source, definition = _read(item, path)
    tools, declared = [tool for tool in defined if tool is not None], provider.declaration
    if source == provider.name:
        written = [definition]
        if not tools and (name := get_as(definition, "name", str)):
            tools = [Tool(name)]
    else:
        keys = provider.write_tools(tools) if tools else {}
        for what in left_out(defined, provider, keys) if reports_losses else ():
            output.lose(what, path)
        if keys and any(tool.custom for tool in tools):
            again = provider.read_tools(keys)
            keys = provider.write_tools(list(map(_with_grammar, tools, again)))
        written = value_at(keys, declared.request.tools) if keys else []
    for what in fit_schemas(written, declared.tools):
        output.lose(what, path)
    return written, tools


def _with_grammar(tool: Tool, written: Tool | None) -> Tool:
    """A custom tool that becomes a function tells its grammar in its description."""
    grammar = get_as(tool.custom or {}, "definition", str)
    if not grammar or (written and written.custom is not None):
        return tool
    note = f"The argument `input` must match this grammar:\n{grammar}"
    return tool._replace(description=f"{tool.description}\n\n{note}".lstrip())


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
    if isinstance(item, ToolSpec | Raw) or callable(item):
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
    if isinstance(item, Raw) and isinstance(item.data, dict):
        return [None], item.provider, item.data
    if isinstance(item, ToolSpec) and (origin := item._origin):
        tool = origin.tool._replace(parameters=_plain(origin.tool.parameters, path))
        return [tool], origin.format, _plain(origin.definition, path)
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
    defined = reader.read_tools(_as_request(definition, reader))
    is_function = source is None or definition.get("type") in ("function", "custom")
    if is_function and defined == [None]:
        raise EncodeError("expected a tool with a name, found none", path)
    return defined, source, definition


def _as_request(definition: Json, format: Format) -> Json:
    keys: Any = [definition]
    for key in reversed(format.declaration.request.tools):
        keys = {key: keys}
    return dict(keys)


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
