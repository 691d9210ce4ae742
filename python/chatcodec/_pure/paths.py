"""Paths that name a place in a document, such as `$[3].content[0].text`."""

import json
from collections.abc import Iterable

Step = str | int
Path = tuple[Step, ...]


def format_path(steps: Iterable[Step]) -> str:
    return "$" + "".join(map(_format_step, steps))


def _format_step(step: Step) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    if step.isascii() and step.isidentifier():
        return f".{step}"
    quoted = json.dumps(step, ensure_ascii=False).encode("utf-8", "backslashreplace").decode()
    return f"[{quoted}]"
