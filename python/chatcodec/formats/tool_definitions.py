"""A data set's tool definitions, translated between formats when it is converted."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from chatcodec._json import value_at
from chatcodec.declarations import DEFAULT_FORMAT, FORMATS
from chatcodec.errors import LossError
from chatcodec.formats.interface import Format, Json
from chatcodec.formats.providers.shared.tool_schemas import fit_schemas
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.table import format_named
from chatcodec.vocabulary import STORED


def translate_tool_definitions(
    metadata: Mapping[str, Any], target_format: str, lose: Callable[[LossError], object]
) -> dict[str, Any]:
    """A copy of a list's metadata that also defines its tools the way `target_format` does.

    Nothing is added if the target has definitions of its own.
    """
    if target_format == STORED:
        return dict(metadata)
    target, own = format_named(target_format), metadata.get(target_format)
    own = own if isinstance(own, dict) else {}
    found = (
        format_of_metadata(name).read_tools(parameters)
        for name, parameters in metadata.items()
        if name in FORMATS and name != target_format and isinstance(parameters, dict)
    )
    defined = [] if target.read_tools(own) else next(filter(None, found), [])
    tools = [tool for tool in defined if tool is not None]
    keys = target.write_tools(tools) if tools else {}
    lost, declared = list(left_out(defined, target, keys)), target.declaration
    if keys and declared.kind == "provider":
        keys = deepcopy(keys)  # Its schemas are still the source's.
        lost += fit_schemas(value_at(keys, declared.request.tools), declared.tools)
    for what in lost:
        lose(LossError(f"{target_format} has no place for {what}", "$.tools"))
    return {**metadata, target_format: own | keys} if keys else dict(metadata)


def format_of_metadata(name: str) -> Format:
    """The format that reads `metadata[name]`. Keys under the stored name use the default."""
    return format_named(DEFAULT_FORMAT if name == STORED else name)


def left_out(defined: list[Tool | None], target: Format, keys: Json | None) -> Iterator[str]:
    """What the target lost of the definitions, found by reading back what it wrote."""
    if keys is None:
        yield "the tools' definitions"
        return
    if all(tool and not (tool.strict or tool.has_more or tool.custom) for tool in defined):
        return
    written = iter(target.read_tools(keys))
    for tool in defined:
        if tool is None or (again := next(written)) is None:
            yield "another provider's built-in tool"
        elif tool.strict and not again.strict:
            yield "a tool's strictness"
        elif tool.has_more or (again.custom is None and len(tool.custom or ()) > 1):
            yield "some of a tool's settings"
