"""The request parameters that affect a plan, and the changes that a plan makes to them.

Tool definitions must use the same names as the calls, and count towards the limit of four cache
marks. Rust counterpart: `formats/plan/parameters.rs`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS
from chatcodec.declarations.fields import Declaration
from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import objects_in

# The keys that lead to named tools. Gateways mix the providers' forms, so all of them apply.
_NAME_HOLDERS = frozenset(key for it in DECLARATIONS.values() for key in it.tools.name_holders)


class RequestParameters(NamedTuple):
    tool_names: list[str]
    cache_marks: int  # How many marks the parameters have or will get.
    has_short_mark: bool  # Whether a five-minute mark comes before the messages.
    adds_cache_marks: bool
    has_tools: bool


def parameters_of(output: Output, declared: Declaration) -> RequestParameters:
    parameters, key = output.parameters, declared.cache.key if declared.cache else ""
    tools = objects_in(value_at(parameters, declared.request.tools))
    marks = [mark for tool in tools if (mark := get_as(tool, key, dict))]
    return RequestParameters(
        [tool["name"] for tool in _named_tools(parameters)],
        len(marks) + bool(parameters.get("cache_control")) + bool(_tool_to_mark(output, declared)),
        any(mark.get("ttl") != "1h" for mark in marks),
        output.adds_cache_marks,
        bool(tools),
    )


def update_parameters(
    output: Output, declared: Declaration, renamed: dict[str, str], has_long_mark: bool
) -> None:
    """Rename the tools as the plan renamed their calls, and put a cache mark on the last."""
    for tool in _named_tools(output.parameters) if renamed else ():
        if tool["name"] in renamed:
            tool["name"] = renamed[tool["name"]]
            output.lose("such a tool name: respelled", "$.tools")
    if isinstance(allowed := value_at(output.parameters, declared.tools.allowed_names), list):
        allowed[:] = [renamed.get(it, it) if isinstance(it, str) else it for it in allowed]
    if (cache := declared.cache) and (last := _tool_to_mark(output, declared)):
        has_long_mark |= ends_in_long_mark(output)
        mark = {cache.key: {"type": cache.type} | ({"ttl": "1h"} if has_long_mark else {})}
        if cache.is_block:
            value_at(output.parameters, declared.request.tools).append(mark)
        else:
            last |= mark


def ends_in_long_mark(output: Output) -> bool:
    """Whether the request has a one-hour mark of its own, which applies to its last block."""
    return bool(value_at(output.parameters, ("cache_control", "ttl")) == "1h")


def _tool_to_mark(output: Output, declared: Declaration) -> Json | None:
    """The last tool, if it should get a mark. Tools with `defer_loading` are not cached."""
    if not output.adds_cache_marks or declared.cache is None:
        return None
    tools = objects_in(value_at(output.parameters, declared.request.tools))
    last = next((tool for tool in reversed(tools) if not tool.get("defer_loading")), None)
    return None if last is None or last.get(declared.cache.key) else last


def _named_tools(value: Any, is_held: bool = False) -> Iterator[Json]:
    """The objects among the parameters that define or choose a tool by its name."""
    for item in value if isinstance(value, list) else ():
        yield from _named_tools(item, is_held)
    for key, member in value.items() if isinstance(value, dict) else ():
        if is_held and key == "name" and isinstance(member, str):
            yield value
        elif key in _NAME_HOLDERS:
            yield from _named_tools(member, True)
