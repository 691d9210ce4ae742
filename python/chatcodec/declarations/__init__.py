"""The facts about each format, as data that any layer may ask for without importing a format.

`formats/table.toml` lists the formats' folders, and each folder has a `format.toml`. Reading them
takes some milliseconds, so `import chatcodec` does not import this package.
"""

import os
import tomllib
from functools import cache
from typing import Any

from chatcodec.declarations import fields
from chatcodec.declarations.conditions import Condition, Parser
from chatcodec.declarations.fields import Declaration, Server
from chatcodec.vocabulary import STORED

# The class for each table of a `format.toml`, by the table's key.
_TABLES: dict[str, Any] = {
    **dict.fromkeys(("limits", "names", "speaker_names", "argument_names"), fields.Names),
    "items": fields.Items,
    "rows": fields.Rows,
    "call_ids": fields.CallIds,
    "turns": fields.Turns,
    "request": fields.Request,
    "tools": fields.Tools,
    "schemas": fields.Schemas,
    "endpoint": fields.Endpoint,
    "replies": fields.Replies,
    "cache": fields.Cache,
    "media": fields.Media,
    "extension": fields.Extension,
    "stop_reasons": fields.StopReasons,
    "billing": fields.Billing,
    "training": fields.Training,
    "files": fields.Files,
    "source": fields.Source,
}


def read_toml(*path: str) -> dict[str, Any]:
    """A file under `formats/`."""
    with open(os.path.join(os.path.dirname(__file__), os.pardir, "formats", *path), "rb") as file:
        return tomllib.load(file)


def _typed(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _TABLES[key](**_typed(value)) if key in _TABLES and type(value) is dict else value
        for key, value in table.items()
    }


def _read_declaration(folder: str) -> Declaration:
    table = _typed(read_toml(folder, "format.toml"))
    table["servers"] = {name: Server(**row) for name, row in table.get("servers", {}).items()}
    table["parameters"] = {k: fields.Parameter(**v) for k, v in table.get("parameters", {}).items()}
    table["models"] = [fields.Models(**row) for row in table.get("models", ())]
    # The keys inside these two are a provider's, and no tables of ours.
    table["other_keys"] = fields.OtherKeys(**table.get("other_keys", {}))
    table["errors"] = fields.Errors(**table.get("errors", {}))
    table["built_ins"] = [fields.BuiltIn(**row) for row in table.get("built_ins", ())]
    return Declaration(folder.rpartition("/")[2].replace("_", "-"), folder, **table)


_TABLE = read_toml("table.toml")
DECLARATIONS = {found.name: found for found in map(_read_declaration, _TABLE["formats"])}


def _of_kind(*kinds: str) -> tuple[str, ...]:
    return tuple(name for name, declared in DECLARATIONS.items() if declared.kind in kinds)


FORMATS = (STORED, *DECLARATIONS)
PROVIDERS = _of_kind("provider")
FRAMEWORKS = _of_kind("framework")
TRANSCRIPTS = _of_kind("transcript")
LOGS = _of_kind("transcript", "export")
READ_ONLY = tuple(name for name, declared in DECLARATIONS.items() if not declared.is_written)
WRITTEN = tuple(name for name in FORMATS if name not in READ_ONLY)
TRAINING_FORMATS = tuple(name for name, it in DECLARATIONS.items() if it.training is not None)
# The format of plain text messages, which look alike in many.
DEFAULT_FORMAT: str = _TABLE["default"]
# Where formats keep their messages. The first of these that an object has is its list.
LIST_KEYS = tuple(
    sorted({it.items.key for it in DECLARATIONS.values()}, key=lambda key: (key != "messages", key))
)
ROW_OBJECTS = frozenset(key for it in DECLARATIONS.values() for key in it.rows.object_keys)
BUNDLE_KEYS = {key: it.name for it in DECLARATIONS.values() for key in it.rows.bundle_keys}
CONVERSATION_SHARES = frozenset(
    key for it in DECLARATIONS.values() for key in it.rows.conversation_keys
)
WRAPPERS = {name: fields.Wrapper(**table) for name, table in read_toml("wrappers.toml").items()}


def named_condition(format: str, name: str) -> tuple[str, str]:
    """Look up `@name`: in the format, else in `table.toml`. Returns its owner and its text.

    `@other-format/name` looks in that other format.
    """
    if "/" in name:
        format, name = name.split("/")
    own = DECLARATIONS[format].conditions if format in DECLARATIONS else {}
    return (format, own[name]) if name in own else ("", _TABLE["conditions"][name])


@cache
def condition(format: str, text: str) -> Condition:
    """A condition on one JSON value, from that format's declaration. An empty one never holds."""
    if not text:
        return Condition(lambda value: False)
    return Parser(text, lambda name: condition(*named_condition(format, name))).parse()


def server_named(name: str | None, format: str) -> Server:
    if name is None:
        return _ANY_SERVER
    servers = DECLARATIONS[format].servers if format in PROVIDERS else {}
    if not isinstance(name, str) or name not in servers:
        known = ", ".join(f"{it} ({of})" for of in PROVIDERS for it in DECLARATIONS[of].servers)
        raise ValueError(f"expected a server for {format}, found {name!r}; the servers are {known}")
    return servers[name]


_ANY_SERVER = Server()
