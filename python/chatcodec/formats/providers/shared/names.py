"""Names of tools that a provider accepts, respelled alike in calls, results and definitions."""

from collections.abc import Iterable
from typing import Any

from chatcodec.formats.providers.shared.call_ids import digest
from chatcodec.formats.providers.shared.rules import NameRules

# Where the providers define tools, and the objects within those that hold a tool's name.
_HOLDERS = frozenset(
    (
        *("tools", "functions", "function", "custom", "tool_choice", "function_call"),
        *("allowed_tools", "toolConfig", "toolSpec", "toolChoice", "tool"),
        *("functionDeclarations", "function_declarations"),
    )
)


def legal_name(name: str, rules: NameRules) -> str:
    return rules.illegal.sub("_", name)[: rules.longest]


def respellings(names: Iterable[str], rules: NameRules) -> dict[str, str]:
    """A legal name for each that is not. Two tools never get the same one."""
    legal = {name: legal_name(name, rules) for name in names}
    taken = {name for name, spelled in legal.items() if name == spelled}
    respelled = {}
    for name, spelled in legal.items():
        if name != spelled:
            if spelled in taken:
                suffix = f"_{digest(name)}"
                spelled = spelled[: rules.longest - len(suffix)] + suffix
            respelled[name] = spelled
            taken.add(spelled)
    return respelled


def named_tools(beside: Any) -> list[dict[str, Any]]:
    """The objects beside the messages that define or choose a tool by its name."""
    if isinstance(beside, list):
        return [named for item in beside for named in named_tools(item)]
    if not isinstance(beside, dict):
        return []
    inner = [beside[key] for key in beside if key in _HOLDERS]
    own = [item for held in inner for item in (held if isinstance(held, list) else [held])]
    named = [item for item in own if isinstance(item, dict) and isinstance(item.get("name"), str)]
    return named + named_tools(inner)
