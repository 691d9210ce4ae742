"""Tells of calls and results in words, where a request that defines no tools may not have them.

Made-up definitions would pass too, but the model could then call tools that nobody runs.
Rust counterpart: `formats/plan/calls_as_text.rs`.
"""

from chatcodec.declarations.fields import Declaration
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import json_text
from chatcodec.formats.shared.tool_payloads import UNNAMED, result_parts, text_arguments
from chatcodec.formats.shared.turns import Turn, TurnPart, new_text


def calls_as_text(turns: list[Turn], declared: Declaration, output: Output) -> None:
    built_in_keys = {key for shape in declared.built_ins for key in shape.within}
    for turn in turns:
        parts: list[TurnPart] = []
        for part in turn.parts:
            name, more = part.name or UNNAMED, []
            if part.kind == "tool_call":
                words = f"Called {name} with {text_arguments(part)}"
            elif part.kind == "tool_result":
                words, more = f"Result of {name}:", result_parts(part, show_error=True)
            elif part.kind == "raw" and not built_in_keys.isdisjoint(part.stored["data"]):
                words = json_text(part.stored["data"])
            else:
                parts.append(part)
                continue
            output.lose("calls and results in a request without tools: sent as text", part.index)
            # Any hints were for a block inside a result.
            more = [new_text(it.text, it.index) if it.kind == "text" else it for it in more]
            parts += [new_text(words, part.index), *more]
            parts[-1].cache_mark = part.cache_mark
        turn.parts = parts
        if turn.role == "tool":
            turn.role = "user"
