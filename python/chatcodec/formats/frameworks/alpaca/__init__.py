"""Alpaca's rows, with LLaMA-Factory's `system` and `history`. They are only read."""

from typing import Any

from chatcodec.formats.interface import Conversation, Format, Json
from chatcodec.formats.shared.nodes import Node, mismatch
from chatcodec.formats.shared.stored_dicts import json_text, objects_in, raw_role
from chatcodec.formats.shared.tools import Tool, tools_in

NAME = "alpaca"


class Alpaca(Format):
    name = NAME

    def read(self, value: Any) -> Conversation:
        row = Node(value, (), "a row with an instruction")
        # Dolly and its like have these names for the same columns.
        input_key = "context" if "input" not in value and _is_text(value, "context") else "input"
        output_key = _output_key(value)
        asked = (row.required("instruction", str), _text(row, input_key))
        messages = (
            [_text_message("system", system)] if (system := row.optional("system", str)) else []
        )
        messages += _history(row)
        messages.append(_text_message("user", "\n".join(filter(None, asked))))
        if (output := _text(row, output_key)) is not None:
            messages.append(_text_message("assistant", output))
        used = ("instruction", "system", "history", input_key, output_key)
        return Conversation(messages, {key: value[key] for key in value if key not in used})

    def own_lists(self, row: Json) -> list[str]:
        """The row's keys that are earlier turns or empty columns, and not its conversation."""
        if "output" not in row and "response" not in row:
            return []
        turns = objects_in(row.get("history"))
        is_plain = all("role" in turn and _is_text(turn, "content") for turn in turns)
        own = ["history"] if is_plain and isinstance(row.get("history"), list) else []
        return own + [key for key, column in row.items() if column == []]

    def read_tools(self, parameters: Json) -> list[Tool | None]:
        return tools_in(parameters.get("tools"))


def _output_key(row: Json) -> str:
    keys: list[str] = [key for key in ("output", "response") if key in row]
    # Beside choices, a number is the place of the right one, and not what a model would say.
    types = (str,) if "choices" in row or "options" in row else (str, int, float, bool)
    keys += [key for key in ("completion", "answer") if isinstance(row.get(key), types)]
    return keys[0] if keys else "output"


def _is_text(row: Json, key: str) -> bool:
    return isinstance(row.get(key), str)


def _text_message(role: str, text: str) -> Json:
    return {"role": role, "content": text}


def _text(row: Node, key: str) -> str | None:
    """Generated sets have some answers as bare numbers."""
    if type(row.value.get(key)) in (int, float, bool):
        return json_text(row.take(key))
    return row.optional(key, str)


def _history(row: Node) -> list[Json]:
    messages = []
    earlier = None if row.value.get("history") == "" else row.optional("history", list)
    for index, item in enumerate(earlier or ()):
        path = ("history", index)
        if isinstance(item, dict):
            node = Node(item, path)
            messages.append(_text_message(raw_role(node), node.required("content", str)))
        elif not isinstance(item, list) or len(item) != 2:
            raise row.error("expected a pair of a question and its answer", *path)
        else:
            for position, role in enumerate(("user", "assistant")):
                if not isinstance(item[position], str):
                    raise mismatch("a string", item[position], (*path, position))
                messages.append(_text_message(role, item[position]))
    return messages


FORMAT = Alpaca()
