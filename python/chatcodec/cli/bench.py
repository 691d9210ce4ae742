"""`chatcodec bench`: times loading and saving a history against the installed JSON libraries."""

import gc
import json
import statistics
import sys
import time
import tracemalloc
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from chatcodec import BACKEND, MessageList, dumps, loads
from chatcodec.cli.folders import Files
from chatcodec.cli.options import add_reading_options, at_least, reading_options
from chatcodec.cli.sample import STYLES, sample_history
from chatcodec.cli.terminal import Terminal, counted
from chatcodec.declarations import WRITTEN
from chatcodec.vocabulary import STORED

EXAMPLES = """\
examples:
  chatcodec bench
  chatcodec bench my-history.jsonl.gz
  chatcodec bench --style agent --messages 50000

The peers are whichever of json, msgspec, orjson and ssrjson are installed."""

_OURS = "chatcodec"
_ROUNDS = 9
_SHORTEST_SAMPLE_SECONDS = 0.01
_LONGEST_RACE_SECONDS = 5
_ROWS = {
    "load": "the history in the stored format; peers build plain dicts and check no fields",
    "read": "load, then every role, text and call's arguments",
    "save": "the loaded history, back to bytes",
    "turn": "load, append a message, save",
    "in": "each conversation as {format}; peers build plain dicts and convert nothing",
    "out": "each conversation, back to {format}",
}
_OWN_FORMAT_ROWS = ("in", "out")


class _Codec(NamedTuple):
    load: Callable[[bytes], Any]
    save: Callable[[Any], bytes]
    read: Callable[[Any], None]


class _History(NamedTuple):
    name: str
    count_of_messages: int
    stored: bytes
    format: str
    # Each conversation in that format, unless it is the stored one.
    documents: list[bytes]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="a history or a data set; default: a generated one")
    add("--messages", type=at_least(1), default=10_000, metavar="N", help="how many to generate")
    add("--style", choices=STYLES, default="chat", help="what kind to generate")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    terminal = Terminal(sys.stdout)
    name, count, data, format, documents = _history(arguments)
    terminal.line((f"{name}: {counted(count, 'message')}, {_size(len(data))} stored", "bold"))
    if BACKEND != "rust":
        terminal.line(("This is the pure-Python backend, not the Rust extension.", "yellow"))
    codecs = {_OURS: _Codec(loads, dumps, _read_messages)}
    for peer, codec in _peers().items():
        if all(_keeps_everything(codec, each) for each in (data, *documents)):
            codecs[peer] = codec
        else:
            terminal.line((f"{peer} is left out: it refuses or changes this history.", "yellow"))

    columns = {
        row: _race({name: _work(row, codec, data) for name, codec in codecs.items()})
        for row in _ROWS
        if row not in _OWN_FORMAT_ROWS
    }
    own = codecs[_OURS]._replace(
        load=partial(loads, format=format), save=partial(dumps, format=format, on_loss="ignore")
    )
    for row in _OWN_FORMAT_ROWS if documents else ():
        contenders = (codecs | {_OURS: own}).items()
        columns[row] = _race({n: _work_on_each(row, c, documents) for n, c in contenders})
    memory = {name: _memory(codec, data) for name, codec in codecs.items()}
    rows = [
        [name, *(_duration(times[name]) for times in columns.values()), _size(memory[name])]
        for name in codecs
    ]
    if len(codecs) > 1:
        rows.append(["best peer / ours", *map(_ratio, (*columns.values(), memory))])
    terminal.line()
    terminal.table(["", *columns, "memory"], rows)
    terminal.line()
    for row in columns:
        terminal.line((f"{row}: {_ROWS[row].format(format=format)}", "dim"))
    terminal.line(("Times are medians of interleaved rounds. Above 1x, chatcodec is ahead.", "dim"))
    return 0


def _history(arguments: Namespace) -> _History:
    if arguments.file is None:
        name = f"generated {arguments.style} history"
        sample = json.dumps(sample_history(arguments.messages, style=arguments.style))
        conversations, format = [loads(sample)], STORED
    else:
        files = Files([arguments.file], reading_options(arguments))
        readings = [reading for source in files.inputs() for reading in source.readings()]
        name = "<stdin>" if arguments.file == "-" else arguments.file
        conversations = [reading.messages for reading in readings]
        format = next((r.format for r in readings if r.format in WRITTEN[1:]), STORED)
    messages = [message for conversation in conversations for message in conversation]
    if not messages:
        raise ValueError(f"{name}: expected messages to time, found none")
    documents = [
        dumps(each, format=format, on_loss="ignore") for each in conversations if format != STORED
    ]
    return _History(name, len(messages), dumps(messages), format, documents)


def _peers() -> dict[str, _Codec]:
    def save_with_json(value: object) -> bytes:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="backslashreplace")

    peers = {"json": _Codec(json.loads, save_with_json, _read_dicts)}
    for name, module, load, save in (
        ("msgspec", "msgspec.json", "decode", "encode"),
        ("orjson", "orjson", "loads", "dumps"),
        ("ssrjson", "ssrjson", "loads", "dumps_to_bytes"),
    ):
        with suppress(ImportError):
            library = import_module(module)
            peers[name] = _Codec(getattr(library, load), getattr(library, save), _read_dicts)
    return peers


def _keeps_everything(codec: _Codec, data: bytes) -> bool:
    try:
        return bool(json.loads(codec.save(codec.load(data))) == json.loads(data))
    except Exception:  # Each library has errors of its own.
        return False


def _read_messages(messages: MessageList) -> None:
    for message in messages:
        _ = message.role, message.text
        for call in message.tool_calls:
            _ = call.arguments


def _read_dicts(messages: list[dict[str, Any]]) -> None:
    for message in messages:
        _ = message["role"], message["content"]
        for call in message.get("tools", ()):
            _ = call.get("arguments")


def _work(row: str, codec: _Codec, data: bytes) -> Callable[[], object]:
    def turn() -> bytes:
        messages = codec.load(data)
        messages.append(messages[0])
        return codec.save(messages)

    if row == "save":
        return partial(codec.save, codec.load(data))
    if row == "read":
        return lambda: codec.read(codec.load(data))
    return turn if row == "turn" else partial(codec.load, data)


def _work_on_each(row: str, codec: _Codec, documents: list[bytes]) -> Callable[[], object]:
    if row == "in":
        return lambda: list(map(codec.load, documents))
    loaded = list(map(codec.load, documents))
    return lambda: list(map(codec.save, loaded))


def _race(contenders: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Median seconds for each. They take turns, so that a noisy moment hits all alike."""
    deadline = time.perf_counter() + _LONGEST_RACE_SECONDS
    calls = {
        name: max(int(_SHORTEST_SAMPLE_SECONDS / _seconds(work, 1)), 1)
        for name, work in contenders.items()
    }
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(_ROUNDS):
        for name, work in contenders.items():
            samples[name].append(_seconds(work, calls[name]))
        if time.perf_counter() > deadline:
            break
    return {name: statistics.median(times) for name, times in samples.items()}


def _seconds(work: Callable[[], object], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return max(time.perf_counter() - start, 1e-7) / calls


def _memory(codec: _Codec, data: bytes) -> float:
    """The bytes that a loaded history holds."""
    if codec.load is loads and BACKEND == "rust":
        # tracemalloc does not see Rust's blocks, but a message's size counts its share of them.
        messages = loads(data)
        return sys.getsizeof(messages) + sum(map(sys.getsizeof, messages))
    gc.collect()
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        before = tracemalloc.get_traced_memory()[0]
        loaded = codec.load(data)
        return max(tracemalloc.get_traced_memory()[0] - before, sys.getsizeof(loaded))
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _ratio(figures: dict[str, float]) -> str:
    best = min(figure for name, figure in figures.items() if name != _OURS)
    return f"{best / figures[_OURS]:.2f}x"


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:,.2f} ms" if seconds >= 1e-4 else f"{seconds * 1e6:.1f} us"


def _size(size: float) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
