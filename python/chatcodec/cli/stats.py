"""`chatcodec stats`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from threading import Event

from chatcodec.cli.days import Calendar, first_day, last_day
from chatcodec.cli.errors import EXPECTED_ERRORS
from chatcodec.cli.figures import GROUPINGS, as_json, print_tables
from chatcodec.cli.folders import Files, infrequent_gc
from chatcodec.cli.options import add_reading_options, reading_options
from chatcodec.cli.terminal import Terminal, print_json, progress_bar
from chatcodec.cli.totals import Totals
from chatcodec.conversion.threads import default_jobs, in_order
from chatcodec.files.folders import Listed, refuse_other_files, size_on_disk
from chatcodec.files.inputs import Input, ReadOptions, open_input
from chatcodec.files.names import name_of
from chatcodec.history import MessageList

EXAMPLES = """\
examples:
  chatcodec stats chat.json
  chatcodec stats ~/.claude/projects ~/.codex/sessions
  chatcodec stats ~/.claude/projects --by project --since 2026-03
  chatcodec stats logs/*.jsonl.gz --json

A stored cost comes first. Other replies are priced by model, with the 'prices' extra."""


# Some messages, and whether they begin a conversation.
_Run = tuple[MessageList, bool]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="histories, data sets or folders")
    parser.add_argument(
        "--by", choices=GROUPINGS, type=str.lower, help="one table, with all its rows"
    )
    parser.add_argument("--since", type=first_day, metavar="DATE", help="from this day or month on")
    parser.add_argument(
        "--until", type=last_day, metavar="DATE", help="up to and including this one"
    )
    parser.add_argument("--utc", action="store_true", help="days in UTC, not the local time zone")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    calendar = Calendar(arguments.utc, arguments.since, arguments.until)
    totals, options = Totals(calendar, arguments.by), reading_options(arguments)
    found = Files(arguments.files, options)
    listed = found.listed
    sizes = [size_on_disk(each.file) for each in listed]
    total, done = None if None in sizes else sum(filter(None, sizes)), 0
    with progress_bar("counting", hidden=False) as progress, infrequent_gc():

        def advance(within_file: int) -> None:
            if progress is not None:
                progress(done + within_file, total)

        read = partial(_read_ahead, options)
        files = list(zip(listed, sizes, strict=True))
        with closing(in_order(read, files, lambda it: it[1] or 0, default_jobs())) as results:
            for (each, size), runs in zip(files, results, strict=True):
                advance(0)
                try:
                    if isinstance(runs, Exception):
                        raise runs
                    for messages, is_new in _runs(each, options, advance) if runs is None else runs:
                        totals.add(messages, is_new)
                except EXPECTED_ERRORS as error:
                    if not each.is_found:
                        raise
                    found.skip(name_of(each.file), error)
                done += size or 0
    if arguments.json:
        print_json(as_json(totals, arguments.by) | {"skipped": found.skipped})
    else:
        print_tables(Terminal(sys.stdout), totals, arguments.by, arguments.utc, len(found.skipped))
    return 0


def _read_ahead(
    options: ReadOptions, file: tuple[Listed, int | None], stop: Event
) -> list[_Run] | Exception | None:
    """A folder's file, read whole on a thread. `None` if it is one to be read bit by bit."""
    listed, _ = file
    if not listed.is_found:
        return None
    try:
        with open_input(listed.file, options) as source:
            is_whole = source.layout == "transcript" and source.is_plain_file
            if is_whole or not (source.is_data_set or source.is_large):
                return list(_runs_of(source, listed))
    except EXPECTED_ERRORS as error:
        return error
    return None


def _runs(listed: Listed, options: ReadOptions, advance: Callable[[int], None]) -> Iterator[_Run]:
    with open_input(listed.file, options) as source:
        shown = 0
        for run in _runs_of(source, listed):
            yield run
            if (done := source.bytes_done) != shown:
                advance(shown := done)


def _runs_of(source: Input, listed: Listed) -> Iterator[_Run]:
    if listed.is_found:
        refuse_other_files(source)
    runs = source.conversations() if source.is_data_set else source.batches()
    for number, messages in enumerate(runs):
        if messages or not listed.is_found:
            yield messages, source.is_data_set or number == 0
