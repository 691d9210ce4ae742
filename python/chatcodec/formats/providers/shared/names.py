"""Names of tools that a provider accepts, respelled alike in calls, results and definitions."""

from collections.abc import Iterable

from chatcodec.formats.providers.shared.call_ids import digest
from chatcodec.formats.providers.shared.rules import NameRules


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
