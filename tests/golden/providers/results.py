"""What the providers' readers and writers make of the cases.

After a change that is meant, run `python -m tests.golden.providers.results` and read the diff.
A line is a case's name, a step and its outcome, with tabs between them. The steps are:

- `read`: the stored form, or the error's class and path;
- `detected`: the same with no format given, where that differs;
- `damaged`: the errors that come of removing each value (`-`) or giving it another type (`!`);
- a provider's name: the bytes written for it, then the reason and path of each loss.
"""

import json
import re
from datetime import UTC, datetime
from pathlib import Path

import chatcodec as cc
from tests.golden.providers.histories import HISTORIES
from tests.golden.providers.inputs import INPUTS

HERE = Path(__file__).parent
SOURCES = (*INPUTS, "built")
# The times in the inputs are earlier, so a later one is the time of loading.
_LATEST_TIME_GIVEN = datetime(2024, 1, 1, tzinfo=UTC)
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")


def path_of(source):
    return HERE / f"{source}.tsv"


def lines_of(source):
    cases = HISTORIES if source == "built" else INPUTS[source]
    return [
        "\t".join((name, *step))
        for name, case in cases.items()
        for step in (_writes(case) if source == "built" else _steps(case, source))
    ]


def _steps(value, format):
    history, outcome = _read(value, format)
    yield "read", outcome
    if (detected := _read(value, "auto")[1]) != outcome:
        yield "detected", detected
    if history is not None:
        yield "damaged", "; ".join(_errors_of_damage(value, format))
        yield from _writes(history)


def _read(value, format):
    try:
        history = cc.loads(json.dumps(value), format=format)
    except cc.ChatCodecError as error:
        return None, f"{type(error).__name__} {getattr(error, 'path', '')}".strip()
    return history, _UUID7.sub(_without_chance, cc.dumps(history).decode())


def _without_chance(id):
    time = cc.UserMessage("", id=id[0]).created_at
    return "new" if time > _LATEST_TIME_GIVEN else f"new at {time.isoformat()}"


def _errors_of_damage(value, format):
    for change, path, damaged in _damaged(value, "$"):
        history, outcome = _read(damaged, format)
        if history is None:
            yield change + path + ("" if outcome == f"FormatError {path}" else f" {outcome}")


def _damaged(value, path):
    yield "!", path, "x" if isinstance(value, int | float) else 7
    if isinstance(value, dict):
        for key, member in value.items():
            yield "-", f"{path}.{key}", {k: v for k, v in value.items() if k != key}
            for change, place, damaged in _damaged(member, f"{path}.{key}"):
                yield change, place, value | {key: damaged}
    elif isinstance(value, list):
        for at, item in enumerate(value):
            for change, place, damaged in _damaged(item, f"{path}[{at}]"):
                yield change, place, [*value[:at], damaged, *value[at + 1 :]]


def _writes(history):
    for format in INPUTS:
        losses = []
        data = cc.dumps(history, format=format, on_loss=losses.append, file_root=HERE)
        yield format, data.decode(), *(f"{loss.reason} at {loss.path}" for loss in losses)


if __name__ == "__main__":
    for source in SOURCES:
        path_of(source).write_bytes("".join(f"{line}\n" for line in lines_of(source)).encode())
