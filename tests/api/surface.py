"""Describes the public API as text, the same on every Python and on either backend.

After adding to the API: `python -m tests.api.surface > tests/api/public.txt`.
"""

import argparse
import dis
import inspect
from importlib import import_module
from pathlib import Path

import chatcodec
from chatcodec.cli.program import _parser

PUBLIC_MODULES = (
    "chatcodec",
    "chatcodec.agents",
    "chatcodec.arrow",
    "chatcodec.langchain",
    "chatcodec.langgraph",
    "chatcodec.processor",
    "chatcodec.reference",
    "chatcodec.store",
    "chatcodec.testing",
)
RESULTS = "classes that users receive but cannot import"
COMMAND_LINE = "command line"
SECTIONS = (*PUBLIC_MODULES, RESULTS, COMMAND_LINE)

_PROTOCOLS = {"__add__", "__aenter__", "__aexit__", "__call__", "__enter__", "__exit__", "__iter__"}
_MADE_ONLY_BY_US = {"AsyncStore", "BoundCall", "Store", "ToolMessageBuilder"}
_MISSING = object()


def describe(section):
    if section == COMMAND_LINE:
        return list(_command(_parser()))
    if section == RESULTS:
        module = import_module("chatcodec.message")
        names = ["BoundCall", "ToolMessageBuilder", "UnknownPart"]
    else:
        module = import_module(section)
        names = sorted(module.__all__)
    items = {name: getattr(module, name) for name in names}
    visible = [*items.values(), *(getattr(chatcodec, name) for name in chatcodec.__all__)]
    return [line for name, value in items.items() for line in _item(name, value, visible)]


def pinned(section):
    text = Path(__file__).with_name("public.txt").read_text(encoding="utf-8")
    return text.split(f"[{section}]\n")[1].split("\n\n")[0].splitlines()


def _item(name, value, visible):
    if inspect.isclass(value):
        yield from _class(name, value, visible)
    else:
        yield _function(name, value) if callable(value) else name


def _class(name, cls, visible):
    """The class, then the members that it does not inherit unchanged from a public base."""
    ancestors = [
        base
        for base in cls.__mro__[1:-1]
        if base in visible
        or base.__module__.partition(".")[0] in ("builtins", "langchain_core", "langgraph")
    ]
    bases = [
        base for base in ancestors if not any(base in other.__mro__[1:] for other in ancestors)
    ]
    final = "final " if vars(cls).get("__final__") else ""
    parents = f"({', '.join(base.__name__ for base in bases)})" if bases else ""
    yield f"{final}class {name}{parents}"
    inherited = {line for base in bases if base in visible for line in _members(base)}
    yield from (f"    {line}" for line in _members(cls) if line not in inherited)


def _members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("chatcodec")]
    has_constructor = any({"__init__", "__new__"} & vars(base).keys() for base in ours)
    if has_constructor and cls.__name__ not in _MADE_ONLY_BY_US:
        yield _function("new", cls)
    if fields := getattr(cls, "__match_args__", None):
        yield f"match ({', '.join(fields)})"
    names = {name for base in ours for name in (*vars(base), *_assigned_in_init(base))}
    for name in sorted(name for name in names if name[0] != "_" or name in _PROTOCOLS):
        member = inspect.getattr_static(cls, name, _MISSING)
        if isinstance(member, classmethod | staticmethod):
            yield "static " + _function(name, getattr(cls, name))
        elif callable(member):
            abstract = "abstract " if getattr(member, "__isabstractmethod__", False) else ""
            yield abstract + _function(name, member, skip=1)
        else:
            yield name


def _assigned_in_init(cls):
    init = vars(cls).get("__init__")
    steps = dis.get_instructions(init) if inspect.isfunction(init) else ()
    return [step.argval for step in steps if step.opname == "STORE_ATTR"]


def _function(name, function, skip=0):
    """Names, kinds and defaults. How annotations print depends on the version of Python."""
    parameters = list(inspect.signature(function).parameters.values())[skip:]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    return f"{'async ' if inspect.iscoroutinefunction(function) else ''}{name}{bare}"


def _command(parser):
    yield parser.prog
    commands = []
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            commands += action.choices.values()
        else:
            yield f"    {_argument(action)}"
    for command in commands:
        yield from _command(command)


def _argument(action):
    words = [", ".join(action.option_strings)] if action.option_strings else []
    if action.nargs != 0:
        value = action.metavar or action.dest.upper()
        words.append({"+": f"{value}...", "?": f"[{value}]"}.get(action.nargs, value))
        if action.option_strings and action.required:
            words.append("required")
        if action.default is not None:
            words.append(f"default={action.default}")
        if action.choices:
            words.append("{" + " ".join(sorted(action.choices)) + "}")
    return " ".join(words)


if __name__ == "__main__":
    print("# The public API. Lines may be added; changing or removing one breaks users.")
    for section in SECTIONS:
        print(f"\n[{section}]", *describe(section), sep="\n")
