"""Runs shards on an executor, and keeps the finished ones on disk for a rerun.

A finished shard's file is named by a hash of its input's bytes and place, the options and this
package's version. So a stale one is never found, whatever happened to the input's dates.
"""

import errno
import json
import os
import re
import zlib
from collections import Counter, deque
from collections.abc import Generator, Iterable
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from hashlib import sha256
from importlib import metadata
from typing import Any, NamedTuple

from chatcodec.conversion.outputs import Payload, Tally, WriteOptions, packed, unpacked
from chatcodec.conversion.shards import Shard, convert_shard, size_of
from chatcodec.errors import DecodeError, LossError
from chatcodec.files.inputs import Item, Rows, errors_from
from chatcodec.files.sinks import replacing
from chatcodec.framing import Piece
from chatcodec.framing.scanner import Block

# Bounds on what has been handed out and not yet written.
_MOST_PENDING_SHARDS = 512
_MOST_PENDING_BYTES = 48 * 1024**2
_OUR_FILE = re.compile(r"[0-9a-f]{40}\.shard|\.[0-9a-f]{40}\.shard\.\w+\.tmp")
_NOT_SHARED = "a worker does not see this path; inputs and output must be on shared storage"


class Found(NamedTuple):
    """A shard, its file's path if workers can read it by offset, and the progress at its end."""

    shard: Shard
    path: str | None
    bytes_done: int


class Done(NamedTuple):
    name: str
    tally: Tally
    payload: Payload
    bytes_done: int
    was_finished: bool = False
    held_out: Payload | None = None


class _Task(NamedTuple):
    """A worker's job. With a `path`, the pieces are empty, and it reads `sizes` bytes for each."""

    shard: Shard
    path: str | None
    sizes: list[int]
    digest: str
    result_path: str | None


class _Pending(NamedTuple):
    name: str
    writing: WriteOptions
    bytes_done: int
    result_path: str | None
    future: "Future[tuple[Tally, bytes] | None] | None" = None
    held_bytes: int = 0


def run_on(
    executor: Executor, found: Iterable[Found], folder: str | None
) -> Generator[Done, None, None]:
    """Each shard's result, in order. Without a `folder`, results travel back and are not kept."""
    pending: deque[_Pending] = deque()
    version = _version()
    try:
        for each in found:
            pending.append(_start(executor, each, folder, version))
            while pending and (
                _is_full(pending) or not pending[0].future or pending[0].future.done()
            ):
                yield _collect(pending[0])
                pending.popleft()
        while pending:
            yield _collect(pending[0])
            pending.popleft()
    except BaseException as error:
        running = [each.future for each in pending if each.future and not each.future.cancel()]
        if not isinstance(error, KeyboardInterrupt | SystemExit):
            wait(running)
        raise


def shard_folder(output: str) -> str:
    folder, name = os.path.split(os.path.abspath(output))
    return os.path.join(folder, f".{name[:48]}.{zlib.crc32(os.fsencode(name)):08x}.shards")


def remove_shards(folder: str) -> None:
    with suppress(OSError):
        for name in filter(_OUR_FILE.fullmatch, os.listdir(folder)):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)


def _start(executor: Executor, found: Found, folder: str | None, version: str) -> _Pending:
    shard, path, bytes_done = found
    digest = _digest(shard.items)
    result_path = None
    if folder is not None:
        identity = ascii((version, digest, shard._replace(items=[]))).encode()
        result_path = os.path.join(folder, f"{sha256(identity).hexdigest()[:40]}.shard")
        # The files under a `file_root` are input too, and like a transform may have changed.
        is_settled = shard.writing.file_root is None and shard.writing.transform is None
        if is_settled and _load(result_path) is not None:
            return _Pending(shard.name, shard.writing, bytes_done, result_path)
    size = sum(map(size_of, shard.items))
    pieces = [item for item in shard.items if isinstance(item, Piece)]
    # Recovery may have mended a piece, which is then no longer what the file holds.
    if path is None or not pieces or shard.reading.recover:
        task = _Task(shard, None, [], digest, result_path)
    else:
        places = shard._replace(items=[_with_data(piece, b"") for piece in pieces])
        task = _Task(places, path, [len(piece.data) for piece in pieces], digest, result_path)
        size = size if folder is None else sum(map(size_of, places.items))
    future = executor.submit(_work, task)
    return _Pending(shard.name, shard.writing, bytes_done, result_path, future, size)


def _is_full(pending: deque[_Pending]) -> bool:
    held_bytes = sum(each.held_bytes for each in pending)
    return len(pending) >= _MOST_PENDING_SHARDS or held_bytes >= _MOST_PENDING_BYTES


def _collect(pending: _Pending) -> Done:
    with errors_from(pending.name):
        try:
            result = pending.future.result() if pending.future else None
        except TypeError:
            # Dask fails so for a task whose worker died just after finishing it.
            if (result := _load(pending.result_path or "")) is None:
                raise
    result = result or _load(pending.result_path or "")
    if result is None:
        reason = "a finished shard is missing or damaged; is the output on shared storage?"
        raise OSError(errno.EIO, reason, pending.result_path)
    payload = unpacked(result[1], pending.writing)
    return Done(pending.name, result[0], payload, pending.bytes_done, pending.future is None)


def _work(task: _Task) -> tuple[Tally, bytes] | None:
    for path in (task.path, task.result_path and os.path.dirname(task.result_path)):
        if path and not os.path.exists(path):
            raise FileNotFoundError(errno.ENOENT, _NOT_SHARED, path)
    tally, parts, _ = convert_shard(task.shard._replace(items=_items_of(task)))
    payload = packed(parts, task.shard.writing)
    if task.result_path is None:
        return tally, payload
    _save(task.result_path, tally, payload)
    return None


def _items_of(task: _Task) -> list[Item]:
    if task.path is None:
        return task.shard.items
    items: list[Item] = []
    with open(task.path, "rb") as file:
        for piece, size in zip(task.shard.items, task.sizes, strict=True):
            assert isinstance(piece, Piece)
            file.seek(piece.offset)
            items.append(_with_data(piece, file.read(size)))
    if _digest(items) != task.digest:
        raise OSError(errno.EIO, "the file changed while it was being converted", task.path)
    return items


def _with_data(piece: Piece, data: bytes) -> Piece:
    changed = Piece(data, piece.line, piece.offset)
    return Block.of(changed, piece.spans) if isinstance(piece, Block) else changed


def _digest(items: list[Item]) -> str:
    digest = sha256()
    for item in items:
        if isinstance(item, Rows):
            for row in item.rows:
                digest.update(ascii(row._replace(stored=None)).encode())
                digest.update(b"%d:%b" % (len(row.stored or b""), row.stored or b""))
        else:
            digest.update(ascii((len(item.data), *item[1:])).encode())
            digest.update(item.data)
    return digest.hexdigest()


def _version() -> str:
    try:
        return metadata.version("chatcodec")
    except metadata.PackageNotFoundError:
        return "not installed"


def _save(path: str, tally: Tally, payload: bytes) -> None:
    """A checksum, a line of JSON and the payload. Not a pickle, as others can write here."""
    facts = vars(tally) | {
        name: [
            (error.reason, error.path, error.offset, error.line) for error in getattr(tally, name)
        ]
        for name in ("losses", "skipped")
    }
    header = json.dumps(facts).encode() + b"\n"
    with replacing(path) as file:
        file.writelines((b"%08x" % zlib.crc32(payload, zlib.crc32(header)), header, payload))


def _load(path: str) -> tuple[Tally, bytes] | None:
    try:
        with open(path, "rb") as file:
            checksum, header, payload = file.read(8), file.readline(), file.read()
    except FileNotFoundError:
        return None
    if not header or checksum != b"%08x" % zlib.crc32(payload, zlib.crc32(header)):
        return None
    facts: dict[str, Any] = json.loads(header)
    facts["losses"] = [LossError(*place) for place in facts["losses"]]
    facts["skipped"] = [DecodeError(*place) for place in facts["skipped"]]
    for name in ("keys_left_out", "unlisted_losses"):
        facts[name] = Counter(facts.get(name))
    return Tally(**facts), payload
