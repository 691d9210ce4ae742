"""Notes how a JSON value differs from an equivalent one, so that it can be given back exactly.

A patch is a list of changes. `[path, value]` sets what is at the path, and `[path]` removes it.
`[path, [block], key]` wraps the text at the path in that block, under that key. This spares a
second copy of the text, which an edit would miss.
"""

import json
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from chatcodec.errors import Path


def fingerprint(value: Any) -> str:
    """Identifies the value that a patch was made for. The order of keys does not count."""
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()


def changes(value: Any, wanted: Any, path: Path = ()) -> Iterator[list[Any]]:
    """The patch that makes the object `value` equal to `wanted`."""
    if isinstance(value, dict) and isinstance(wanted, dict):
        yield from ([[*path, key]] for key in value if key not in wanted)
        for key, item in wanted.items():
            if key in value:
                yield from changes(value[key], item, (*path, key))
            else:
                yield [[*path, key], item]
    elif isinstance(value, list) and isinstance(wanted, list) and len(value) == len(wanted):
        for index, item in enumerate(wanted):
            yield from changes(value[index], item, (*path, index))
    elif isinstance(value, str) and _is_lone_block(wanted) and wanted[0].get("text") == value:
        yield [list(path), [wanted[0] | {"text": ""}], "text"]
    elif value != wanted:
        yield [list(path), wanted]


def _is_lone_block(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)


def apply_patch(value: Any, patch: list[Any]) -> None:
    """Change the value in place. A stored patch is untrusted, so what does not fit is skipped."""
    for change in patch:
        try:
            (*steps, last), *replacement = change
            owner = value
            for step in steps:
                owner = owner[step]
            match replacement:
                case []:
                    del owner[last]
                case [[block], key]:
                    owner[last] = [block | {key: owner[last]}]
                case [new]:
                    owner[last] = new
        except (LookupError, TypeError, ValueError):
            continue
