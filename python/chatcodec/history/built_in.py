"""Recognises the calls and results of providers' built-in tools, which stay `Raw` parts.

Their shapes are the `built_ins` of each declaration. Rust counterpart: `history/built_in.rs`.
"""

from typing import Any, NamedTuple

from chatcodec._json import value_at
from chatcodec.declarations import DECLARATIONS, condition
from chatcodec.message import Raw


class BuiltIn(NamedTuple):
    """A call or a result. `id_path` leads to its id in the data. With none, `family` pairs it."""

    is_call: bool
    family: str
    id_path: tuple[str, ...]
    is_run_by_server: bool

    def id_in(self, data: Any) -> str | None:
        found = value_at(data, self.id_path)
        return found if isinstance(found, str) else None


def built_in_of(raw: Raw) -> BuiltIn | None:
    data, declared = raw.data, DECLARATIONS.get(raw.provider)
    if declared is None or not isinstance(data, dict):
        return None
    for shape in declared.built_ins:
        within = [key for key in shape.within if isinstance(data.get(key), dict)][:1]
        if within or condition(declared.name, shape.when).holds(data):
            family = shape.family or data["type"].removesuffix("_output").removesuffix("_call")
            return BuiltIn(shape.is_call, family, (*within, shape.id_key), shape.is_run_by_server)
    return None
