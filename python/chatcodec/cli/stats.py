"""`chatcodec stats`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import NamedTuple

from chatcodec.cli.days import Calendar, first_day, last_day
from chatcodec.cli.figures import GROUPINGS, as_json, print_tables
from chatcodec.cli.folders import Files, infrequent_gc
from chatcodec.cli.options import add_reading_options, reading_options
from chatcodec.cli.read_ahead import read_ahead
from chatcodec.cli.terminal import Terminal, print_json, progress_bar
from chatcodec.cli.totals import Totals
from chatcodec.codec.dumps import dumps
from chatcodec.codec.loads import loads
from chatcodec.files.folders import Listed, size_on_disk
from chatcodec.files.inputs import Input
from chatcodec.history.origin import Origin
from chatcodec.vocabulary import STORED

EXAMPLES = """\
examples:
  chatcodec stats chat.json
  chatcodec stats ~/.claude/projects ~/.codex/sessions
  chatcodec stats ~/.claude/projects --by project --since 2026-03
  chatcodec stats logs/*.jsonl.gz --json

A stored cost comes first. Other replies are priced by model, with the 'prices' extra."""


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
    with (
        infrequent_gc(),
        read_ahead(_whole, listed, options) as results,
        progress_bar("counting", hidden=False) as progress,
    ):

        def advance(within_file: int) -> None:
            if progress is not None:
                progress(done + within_file, total)

        for each, size, whole in zip(listed, sizes, results, strict=True):
            advance(0)
            if whole is None:
                with found.skipping(each), found.opened(each) as source:
                    _count(source, each, totals, advance)
            else:
                messages = loads(whole.stored, format=STORED)
                messages._source = whole.source
                if messages or not each.is_found:
                    totals.add(messages, True)
            done += size or 0
    if arguments.json:
        print_json(as_json(totals, arguments.by) | {"skipped": found.skipped})
    else:
        print_tables(Terminal(sys.stdout), totals, arguments.by, arguments.utc, len(found.skipped))
    return 0


class _Whole(NamedTuple):
    """A file's history, in the form that passes quickest between processes."""

    stored: bytes
    source: Origin | None


def _whole(source: Input) -> _Whole:
    [messages] = source.conversations()
    return _Whole(dumps(messages), messages.source)


def _count(source: Input, listed: Listed, totals: Totals, advance: Callable[[int], None]) -> None:
    runs = source.conversations() if source.is_data_set else source.batches()
    shown = 0
    for number, messages in enumerate(runs):
        if messages or not listed.is_found:
            totals.add(messages, source.is_data_set or number == 0)
        if (done := source.bytes_done) != shown:
            advance(shown := done)
