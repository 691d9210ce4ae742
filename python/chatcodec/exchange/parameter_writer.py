"""Puts neutral parameters, such as `temperature`, where a provider's declaration has them.

A value is brought into range, or left out if the model refuses it. Both are reported.
"""

import re
from collections.abc import Iterable, Mapping
from math import inf, isfinite
from typing import Any

from chatcodec._json import value_at
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.declarations import condition
from chatcodec.declarations.fields import Declaration, Parameter
from chatcodec.errors import DecodeError, EncodeError
from chatcodec.exchange.keys import leaves, merge, nested
from chatcodec.exchange.model_rules import rules_for
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.settings import fit_settings
from chatcodec.formats.providers.shared.tool_schemas import fit_reply_schema, is_strict
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.message.values import checked_text, wrong_type

NEUTRAL = ("temperature", "top_p", "top_k", "seed", "stop", "parallel_calls")
NEUTRAL_AND_MORE = (*NEUTRAL, "reasoning", "schema", "stream")
# Each level of effort, and the budget of tokens that stands for it.
BUDGETS = {
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16384,
    "xhigh": 24576,
    "max": 32768,
}
LEVELS = ("none", *BUDGETS)
# The key under which a reply's schema comes with the name and so on that its client gave it.
SCHEMA_MEMBERS = "schema_members"

_NO_PLACE = Parameter()


def write_parameters(
    body: Json, given: Mapping[str, Any], declared: Declaration, output: Output, model: object
) -> None:
    """Add those that are `given` to a body that has all its other keys."""
    if not given:
        return fit_settings(body, declared, output)
    writer = _Writer(body, declared, output, model)
    if "reasoning" in given:
        writer.reasoning(checked_reasoning(given["reasoning"]))
    # This may turn thinking off, which decides what sampling is allowed.
    fit_settings(body, declared, output)
    for name in ("temperature", "top_p", "top_k", "seed"):
        if name in given:
            writer.number(name, checked_number(name, given[name]))
    if "stop" in given:
        writer.stop(checked_stop(given["stop"]))
    if "parallel_calls" in given:
        writer.parallel_calls(checked_flag("parallel_calls", given["parallel_calls"]))
    if "schema" in given:
        writer.schema(checked_schema(given["schema"]), given.get(SCHEMA_MEMBERS, {}))
    if "stream" in given:
        writer.stream(checked_flag("stream", given["stream"]))


class _Writer:
    def __init__(self, body: Json, declared: Declaration, output: Output, model: object) -> None:
        self._body, self._declared, self._output = body, declared, output
        self._rules = rules_for(declared.name, model)
        self._has_tools = bool(value_at(body, declared.request.tools))
        with_tools = self._rules.refuses_with_tools if self._has_tools else ()
        self._refused = (*self._rules.refuses, *with_tools)

    def reasoning(self, wanted: str | int) -> None:
        place = (
            "no_reasoning" if wanted in ("none", 0) else "effort" if wanted in BUDGETS else "budget"
        )
        usable = [
            it for it in ("effort", "budget") if self._place(it).path and it not in self._refused
        ]
        if place in self._refused:
            instead = "sent in another form" if usable else "left out"
            self._report("reasoning", f"this model refuses such reasoning: {instead}")
            if "effort" in self._rules.refuses_with_tools and self._rules.reasons_by_default:
                place = "no_reasoning"
            elif place == "no_reasoning":
                place, wanted = "effort", "low" if "effort" in usable else 1
        if place == "no_reasoning":
            self._put(self._place(place), self._place(place).value)
        elif usable:
            if (place if place in usable else usable[0]) == "effort":
                self._effort(wanted if isinstance(wanted, str) else _level_of(wanted))
            else:
                self._budget(BUDGETS[wanted] if isinstance(wanted, str) else wanted)

    def number(self, name: str, value: float) -> None:
        place = self._place(name)
        if own_path := self._output.server.paths.get(name):
            place = place._replace(path=own_path)
        least = (-inf if name == "seed" else 0) if place.least is None else place.least
        fitted = min(max(value, least), inf if place.most is None else place.most)
        if not self._may_send(name, place):
            return
        if self._is_reasoning and (
            fitted < place.least_while_reasoning or name in self._rules.refuses_while_reasoning
        ):
            return self._report(name, f"thinking forbids this {name}: left out")
        temperature = value_at(self._body, self._place("temperature").path)
        if name == "top_p" and self._rules.has_one_sampler and temperature is not None:
            return self._report(name, "this model refuses top_p beside a temperature: left out")
        if fitted != value:
            self._report(name, f"{self._declared.name} has no such {name}: sent as {fitted}")
        self._put(place, fitted)

    def stop(self, sequences: tuple[str, ...]) -> None:
        place = self._place("stop")
        if sequences and self._may_send("stop", place):
            kept = [it for it in sequences if (it.strip() if place.refuses_blank else it)]
            kept = kept if place.most is None else kept[: int(place.most)]
            if len(kept) < len(sequences):
                self._output.lose("a stop sequence that is blank, or one too many", "$.stop")
            if kept:
                self._put(place, kept)

    def parallel_calls(self, are_allowed: bool) -> None:
        place = self._place("parallel_calls")
        # Providers refuse it where no call can be made, and allow parallel calls unless told.
        may_call = self._has_tools and not self._holds(self._declared.request.forbids_calls)
        if may_call and (place.path or not are_allowed) and self._may_send("parallel_calls", place):
            self._put(place, are_allowed != place.is_negated)

    def schema(self, schema: Json, members: Mapping[str, Any]) -> None:
        place, rules = self._place("schema"), self._declared.tools.schemas
        if not self._may_send("schema", place):
            return
        if place.is_strict and fit_reply_schema(schema, rules):
            self._output.lose("a rule of the reply's schema: moved to its description", "$.schema")
        title = re.sub(r"[^a-zA-Z0-9_-]", "_", str(schema.get("title") or "response"))[:64]
        defaults = {"name": title, "strict": is_strict(schema, rules)}
        for key, value in (defaults | dict(members)).items():
            if key in place.members and (value or key in members):
                self._put(Parameter((*place.path[:-1], key)), value)
        self._put(place, json_text(schema) if place.is_text else schema)

    def stream(self, is_streamed: bool) -> None:
        place = self._place("stream")
        if place.path:
            self._put(place if is_streamed else Parameter(place.path), is_streamed)
            for key in self._output.server.refused_keys:
                self._body.pop(key, None)

    def _effort(self, level: str) -> None:
        place, rules = self._place("effort"), self._rules
        known = {word.lower(): word for word in rules.levels or place.levels or BUDGETS}
        nearest = min(known, key=lambda it: abs(LEVELS.index(it) - LEVELS.index(level)))
        if nearest != level:
            self._report(
                "reasoning", f"{self._declared.name} has no such effort: sent as {nearest}"
            )
        keys = {**place.with_keys, **rules.with_effort}
        self._put(Parameter(rules.effort_path or place.path, with_keys=keys), known[nearest])

    def _budget(self, wanted: int) -> None:
        place = self._place("budget")
        least, most = self._rules.budgets or (place.least or 1, inf)
        budget = int(min(max(wanted, least), most))
        limit = value_at(self._body, self._declared.request.max_tokens)
        if isinstance(limit, int) and budget >= limit:
            if least >= limit:
                return self._report("reasoning", "max_tokens leaves no room to think: left out")
            # The answer needs room too.
            budget = int(max(least, limit * 3 // 4))
        if budget != wanted:
            self._report("reasoning", f"such a budget for thinking is refused: sent as {budget}")
        self._put(place, budget)

    @property
    def _is_reasoning(self) -> bool:
        off = self._place("no_reasoning")
        is_off = value_at(self._body, off.path) == off.value
        return self._holds(self._declared.request.reasons) or (
            self._rules.reasons_by_default and not is_off
        )

    def _holds(self, text: str) -> bool:
        return condition(self._declared.name, text).holds(self._body)

    def _place(self, name: str) -> Parameter:
        return self._declared.parameters.get(name, _NO_PLACE)

    def _may_send(self, name: str, place: Parameter) -> bool:
        if not place.path or self._output.server.paths.get(name) == []:
            self._output.lose(name, f"$.{name}")
        elif name in self._refused:
            self._report(name, f"this model refuses {name}: left out")
        else:
            return True
        return False

    def _put(self, place: Parameter, value: Any) -> None:
        aliases = self._declared.request.aliases
        for path, default in leaves(place.with_keys):
            if value_at(self._body, path) is None:
                merge(self._body, nested(path, default), aliases)
        merge(self._body, nested(place.path, value), aliases)

    def _report(self, name: str, reason: str) -> None:
        self._output.report(reason, f"$.{name}")


def _level_of(budget: int) -> str:
    """Many models lack the levels at either end."""
    return "low" if budget < 4096 else "medium" if budget < BUDGETS["high"] else "high"


def checked_number(name: str, value: object) -> float:
    is_whole = name in ("top_k", "seed", "max_tokens")
    if is_whole and isinstance(value, float) and value.is_integer() and name != "max_tokens":
        return int(value)  # Google's SDK sends `top_k` as a float.
    if isinstance(value, bool) or not isinstance(value, int if is_whole else int | float):
        raise wrong_type("a whole number" if is_whole else "a number", value, f"$.{name}")
    if isinstance(value, float) and not isfinite(value):
        raise EncodeError("expected a finite number, found another", f"$.{name}")
    if name == "max_tokens" and value < 0:
        raise EncodeError("expected zero or more, found less", "$.max_tokens")
    return value


def checked_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type("a boolean", value, f"$.{name}")
    return value


def checked_stop(value: object) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    if isinstance(listed, Mapping | bytes) or not isinstance(listed, Iterable):
        raise wrong_type("a string or a list of them", value, "$.stop")
    return tuple(checked_text(item, f"$.stop[{index}]") for index, item in enumerate(listed))


def checked_reasoning(value: object) -> str | int:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise wrong_type("a level of effort or a budget of tokens", value, "$.reasoning")
    if value not in LEVELS and (isinstance(value, str) or value < 0):
        raise EncodeError(f"expected {', '.join(LEVELS)} or a budget of tokens", "$.reasoning")
    return value


def checked_schema(value: Any) -> Json:
    """A copy, which may be changed."""
    schema = value.model_json_schema() if hasattr(value, "model_json_schema") else value
    if not isinstance(schema, Mapping):
        raise wrong_type("a JSON Schema, or a class with model_json_schema", value, "$.schema")
    try:
        plain: Json = plain_data(schema)
    except DecodeError as error:
        raise EncodeError(error.reason, error.path)._under("$.schema") from None
    return plain
