"""The keys beside the messages, as far as a plan must heed them and they the plan."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from chatcodec.formats.interface import Json
from chatcodec.formats.shared.nodes import noted
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import objects_in

# Where the providers define tools, and the objects within those that hold a tool's name.
_HOLDERS = frozenset(
    (
        *("tools", "functions", "function", "custom", "tool_choice", "function_call"),
        *("allowed_tools", "toolConfig", "toolSpec", "toolChoice", "tool"),
        *("functionDeclarations", "function_declarations"),
    )
)


class Surroundings(NamedTuple):
    tool_names: list[str]
    cache_marks: int  # How many of the four are taken, or kept for the tools.
    has_short_mark: bool  # Whether a five-minute mark comes before the messages.
    adds_cache_marks: bool


def surroundings_of(output: Output, cache_key: str | None) -> Surroundings:
    beside = output.beside
    marks = [mark for tool in _tools(beside) if (mark := noted(tool, cache_key or "", dict))]
    return Surroundings(
        [tool["name"] for tool in _named_tools(beside)],
        len(marks) + bool(beside.get("cache_control")) + _will_mark_tools(output, cache_key),
        any(mark.get("ttl") != "1h" for mark in marks),
        output.adds_cache_marks,
    )


def follow_the_plan(
    output: Output, cache_key: str | None, respelled: dict[str, str], has_long_mark: bool
) -> None:
    """Respell the tools as the plan did their calls, and mark their end as long as it needs."""
    for tool in _named_tools(output.beside) if respelled else ():
        if tool["name"] in respelled:
            tool["name"] = respelled[tool["name"]]
            output.lose("such a tool name: respelled", "$.tools")
    config = noted(noted(output.beside, "toolConfig", dict), "functionCallingConfig", dict)
    allowed = noted(config, "allowedFunctionNames", list)
    allowed[:] = [respelled.get(name, name) if isinstance(name, str) else name for name in allowed]
    if _will_mark_tools(output, cache_key):
        lifetime = {"ttl": "1h"} if has_long_mark else {}
        if cache_key == "cachePoint":
            output.beside["toolConfig"]["tools"].append({cache_key: {"type": "default"} | lifetime})
        else:
            _markable(output.beside)[-1]["cache_control"] = {"type": "ephemeral"} | lifetime


def _will_mark_tools(output: Output, cache_key: str | None) -> bool:
    tools = _markable(output.beside) if output.adds_cache_marks else []
    return bool(tools) and not tools[-1].get(cache_key or "")


def _markable(beside: Json) -> list[Json]:
    """A tool that is loaded only when it is searched for is no part of the cached prefix."""
    return [tool for tool in _tools(beside) if not tool.get("defer_loading")]


def _tools(beside: Json) -> list[Json]:
    return objects_in(beside.get("tools") or noted(beside, "toolConfig", dict).get("tools"))


def _named_tools(value: Any, is_held: bool = False) -> Iterator[Json]:
    """The objects beside the messages that define or choose a tool by its name."""
    for item in value if isinstance(value, list) else ():
        yield from _named_tools(item, is_held)
    for key, member in value.items() if isinstance(value, dict) else ():
        if is_held and key == "name" and isinstance(member, str):
            yield value
        elif key in _HOLDERS:
            yield from _named_tools(member, True)
