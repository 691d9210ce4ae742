"""`convert`: files in any format to one file in another, streaming, on every core."""

import os
import stat
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from itertools import chain
from threading import Event

from chatcodec.codec.losses import check_on_loss
from chatcodec.conversion import outputs
from chatcodec.conversion.cluster import Done, Found, remove_shards, run_on, shard_folder
from chatcodec.conversion.columns import Batcher, table_schema
from chatcodec.conversion.outputs import Layout, Tally, Transform, WriteOptions
from chatcodec.conversion.report import Conversion, Report
from chatcodec.conversion.shards import convert_shard, count_of, shards_of, size_of
from chatcodec.conversion.steps.pipeline import Steps
from chatcodec.conversion.template_rows import TEMPLATE_FORMAT
from chatcodec.conversion.threads import default_jobs, in_order
from chatcodec.errors import OnLoss
from chatcodec.files.folders import Listed, files_among, histories_among
from chatcodec.files.inputs import Input, ReadOptions, errors_from, open_input
from chatcodec.files.names import File, is_path, name_of, named_compression, names_lines
from chatcodec.formats.table import check_format, writer_named
from chatcodec.history import MessageList
from chatcodec.message.media_files import StrPath
from chatcodec.vocabulary import STORED

_LOCAL_SHARD_BYTES = 1024**2


def convert(
    inputs: File | Iterable[File],
    output: File,
    *,
    to: str = "chatcodec",
    format: str = "auto",
    key: str | None = None,
    recover: bool = False,
    repair: bool = False,
    transform: Transform | Steps | None = None,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    shard_bytes: int = 4 * 1024**2,
    progress: Callable[[int, int | None], object] | None = None,
) -> Conversion:
    """Write the inputs' conversations to `output` in the format `to`.

    One history gives one history. A data set, a folder or several inputs give a data set, and a
    folder's files that are no histories are skipped, with a warning. The output's
    name chooses `.jsonl`, `.parquet`, `.gz` and `.zst`, and a failed run leaves it as it was.
    A data set is converted shard by shard, on `jobs` threads, by default one for each core. An
    `executor` takes their place, and a rerun then skips the shards that were finished. `progress`
    is given the bytes of input done, and their total if it is known.
    `transform` is given each conversation, and returns it changed, or `None` to drop it. Without an
    `executor` it is called in order, on the caller's thread.
    """
    given = _listed(inputs)
    check_format(format)
    check_on_loss(on_loss)
    if shard_bytes < 1:
        raise ValueError("shard_bytes must be positive")
    if jobs is not None and jobs < 1:
        raise ValueError("jobs must be positive")
    if jobs is not None and executor is not None:
        raise ValueError("expected jobs or an executor, found both")
    if not (transform is None or isinstance(transform, Steps) or callable(transform)):
        raise TypeError(f"expected a function as transform, found {type(transform).__name__}")
    steps = transform if isinstance(transform, Steps) else Steps()
    if steps is transform and executor is not None:
        raise ValueError("the training steps run on one machine, and cannot be given to a cluster")
    reading, report = ReadOptions(format, key, recover), Report(on_loss, recover)
    writing = _write_options(output, to, repair, file_root)._replace(
        has_key=key is not None, lists_all_losses=report.needs_all_losses, transform=transform
    )
    makes_rows = steps.makes_rows or any(is_path(file) and os.path.isdir(file) for file in given)
    targets = [output]
    if steps.split is not None:
        targets.append(_checked_second_output(steps.split[1], output, writing))
    listed = [
        each
        for each in files_among(given, report.skip)
        if not any(_is_output(each, target) for target in targets)
    ]
    total, *_ = [_total_size(listed, target) for target in targets]

    def advance(done: int) -> None:
        if progress is not None:
            progress(done, total)

    advance(0)
    with closing(_opened(listed, reading, report)) as opened:
        first = next(opened, None)
        if first is None:
            raise ValueError("expected at least one history, found none in the folder")
        if len(listed) == 1 and not makes_rows and not first[0].is_data_set:
            _write_history(first[0], output, writing, report, advance)
        else:
            # A stream has no suffix to choose the layout, and JSON Lines suit a pipe.
            if writing.layout == "json" and not is_path(output) and ".json" not in name_of(output):
                writing = writing._replace(layout="lines")
            most_bytes = shard_bytes if executor else min(shard_bytes, _LOCAL_SHARD_BYTES)
            found = _find_shards(chain([first], opened), writing, most_bytes)
            workers = executor or (1 if transform else jobs or default_jobs())
            _write_data_set(found, output, writing, workers, report, advance)
    if total is not None:
        advance(total)
    report.warn_of_losses()
    return report.result()


def _write_history(
    source: Input,
    output: File,
    writing: WriteOptions,
    report: Report,
    advance: Callable[[int], None],
) -> None:
    if writing.layout == "parquet" and writing.to != STORED:
        found = (Found(shard, None, 0) for shard in shards_of(source, 0, writing, 1))
        _write_data_set(found, output, writing, 1, report, advance)
        return
    # Repair and other formats pair calls with results, which takes the whole history.
    in_runs = writing.to == STORED and not writing.repair and writing.transform is None
    runs = source.batches() if in_runs else source.conversations()
    with ExitStack() as stack:
        if writing.layout == "parquet":
            write_run = _history_to_parquet(output, stack)
        else:
            write_run = _history_to_json(output, writing, stack)
        for number, run in enumerate(runs):
            tally = Tally()
            with errors_from(source.name):
                if not run and number == 0:
                    report.refuse_if_nothing_recovered()
                kept, _ = outputs.transformed(run, writing, tally)
                write_run(
                    outputs.prepared(MessageList() if kept is None else kept, writing, tally), tally
                )
            tally.conversations = int(number == 0 and kept is not None)
            report.add(source.name, tally)
            advance(source.bytes_done)
        write_run(None, Tally())


# Takes each run of a history's messages, and then `None`.
_WriteRun = Callable[[MessageList | None, Tally], None]


def _history_to_parquet(output: File, stack: ExitStack) -> _WriteRun:
    writer = stack.enter_context(outputs.open_parquet(output, one_history=True))
    batcher = Batcher(table_schema())
    position = 0

    def write_run(run: MessageList | None, tally: Tally) -> None:
        nonlocal position
        for batch in batcher.flush() if run is None else batcher.add(0, run, position):
            writer.write(batch)
        position += len(run or ())

    return write_run


def _history_to_json(output: File, writing: WriteOptions, stack: ExitStack) -> _WriteRun:
    write = stack.enter_context(outputs.open_bytes(output, writing))
    ending: bytes | None = None

    def write_run(run: MessageList | None, tally: Tally) -> None:
        nonlocal ending
        if writing.layout == "lines":
            data = b"" if run is None else outputs.message_lines(run, writing, tally)
        elif run is None:
            data = (ending or b"") + b"\n"
        elif writing.to != STORED:
            data = outputs.document(run, writing, tally)
        elif ending is None:
            # The array stays open for later runs. It ends as that of an empty list would.
            empty = outputs.document(run[:0], writing, tally)
            ending = empty[empty.index(b"]") :]
            data = outputs.document(run, writing, tally).removesuffix(ending)
        else:
            data = b"".join(b"," + message.to_json() for message in run)
        write(outputs.maybe_gzip(data, writing))

    return write_run


def _opened(
    listed: list[Listed], options: ReadOptions, report: Report
) -> Generator[tuple[Input, Listed], None, None]:
    for each in histories_among(listed, options, report.skip):
        with open_input(each.file, options) as source:
            yield source, each


def _find_shards(
    opened: Iterable[tuple[Input, Listed]], writing: WriteOptions, most_bytes: int
) -> Iterator[Found]:
    number = earlier_bytes = 0
    for source, (file, is_found) in opened:
        path = os.path.realpath(name_of(file)) if source.is_plain_file else None
        # Agents leave many logs without messages, which are useless in a data set.
        keeps_empty = source.is_data_set or not is_found
        for shard in shards_of(source, number, writing, most_bytes):
            number += sum(map(count_of, shard.items))
            shard = shard._replace(keeps_empty=keeps_empty)
            yield Found(shard, path, earlier_bytes + source.bytes_done)
        earlier_bytes += source.bytes_done


def _write_data_set(
    found: Iterator[Found],
    output: File,
    writing: WriteOptions,
    workers: Executor | int,
    report: Report,
    advance: Callable[[int], None],
) -> None:
    folder = None
    try:
        with ExitStack() as stack:
            write_held_out = None
            if isinstance(steps := writing.transform, Steps) and steps.split is not None:
                write_held_out = stack.enter_context(outputs.open_data_set(steps.split[1], writing))
            write = stack.enter_context(outputs.open_data_set(output, writing))
            if isinstance(workers, int):
                results = in_order(_converted, found, _size_of_shard, workers)
            else:
                if is_path(output) and (os.path.isfile(output) or not os.path.exists(output)):
                    folder = shard_folder(name_of(output))
                    os.makedirs(folder, exist_ok=True)
                results = run_on(workers, found, folder)
            with closing(results):
                for result in results:
                    report.add(result.name, result.tally)
                    report.shards_reused += result.was_finished
                    write(result.payload)
                    if write_held_out is not None and result.held_out:
                        write_held_out(result.held_out)
                    advance(result.bytes_done)
            report.refuse_if_nothing_recovered()
    except BaseException:
        if folder is not None:
            with suppress(OSError):  # It stays if it holds finished shards.
                os.rmdir(folder)
        raise
    if folder is not None:
        remove_shards(folder)


def _converted(found: Found, stop: Event) -> Done:
    tally, payload, held_out = convert_shard(found.shard, stop)
    return Done(found.shard.name, tally, payload, found.bytes_done, held_out=held_out)


def _size_of_shard(found: Found) -> int:
    return sum(map(size_of, found.shard.items))


def _listed(inputs: File | Iterable[File]) -> list[File]:
    files = [inputs] if is_path(inputs) or hasattr(inputs, "read") else list(inputs)  # type: ignore[arg-type]
    if not files:
        raise ValueError("expected at least one input, found none")
    return files  # type: ignore[return-value]


def _write_options(output: File, to: str, repair: bool, file_root: StrPath | None) -> WriteOptions:
    name, compression = name_of(output).lower(), named_compression(output)
    layout: Layout = "lines" if names_lines(output) else "json"
    if to == "parquet" or name.endswith((".parquet", ".parquet.gz", ".parquet.zst")):
        if to not in (STORED, "parquet", TEMPLATE_FORMAT):
            raise ValueError(f"Parquet holds the chatcodec format or {TEMPLATE_FORMAT}, not {to}")
        if compression:
            raise ValueError("Parquet is compressed already; end the name with .parquet")
        layout, to = "parquet", STORED if to == "parquet" else to
    elif to != STORED:
        writer_named(to)
    root = None if file_root is None else os.path.abspath(file_root)
    return WriteOptions(to, layout, compression == "gzip" and is_path(output), repair, root)


def _checked_second_output(second: File, output: File, writing: WriteOptions) -> File:
    """Both files of a split are made of the same payloads."""
    if os.path.realpath(name_of(second)) == os.path.realpath(name_of(output)):
        raise ValueError(f"{name_of(second)}: a split needs two different outputs")
    own = _write_options(second, writing.to, False, None)
    layout = writing.layout if is_path(output) or writing.layout != "json" else "lines"
    if (own.layout, own.gzip) != (layout, writing.gzip):
        raise ValueError(f"{name_of(second)}: both outputs of a split need the same ending")
    return second


def _is_output(listed: Listed, output: File) -> bool:
    """Whether a folder's file is what an earlier run wrote there."""
    with suppress(OSError):
        found, target = _status(listed.file) if listed.is_found else None, _status(output)
        return bool(found and target and os.path.samestat(found, target))
    return False


def _total_size(listed: list[Listed], output: File) -> int | None:
    """Also finds, before any work, an input that is missing or that is the output."""
    files = [each.file for each in listed]
    target = None
    with suppress(OSError):
        target = _status(output)
    sizes = []
    for file in files:
        status = _status(file)
        if status is None or not stat.S_ISREG(status.st_mode):
            continue
        if target is not None and os.path.samestat(status, target):
            raise ValueError(f"{name_of(file)}: the output must not be one of the inputs")
        if is_path(file):
            sizes.append(status.st_size)
    return sum(sizes) if len(sizes) == len(files) else None


def _status(file: File) -> os.stat_result | None:
    if is_path(file):
        return os.stat(file)
    try:
        return os.fstat(file.fileno())  # type: ignore[union-attr]
    except (AttributeError, OSError):
        return None
