"""`chatcodec show`."""

import sys
from argparse import ArgumentParser, Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from chatcodec.cli.folders import Files
from chatcodec.cli.options import add_reading_options, at_least, reading_options
from chatcodec.cli.page import Page
from chatcodec.cli.pager import paged
from chatcodec.cli.terminal import Terminal, counted
from chatcodec.cli.transcript import show_message
from chatcodec.files import tail
from chatcodec.files.inputs import errors_from
from chatcodec.history import MessageList
from chatcodec.message import Message

EXAMPLES = """\
examples:
  chatcodec show chat.json
  chatcodec show agent.jsonl --last 10
  chatcodec show session.jsonl --html > session.html

On a terminal, long output goes through $PAGER, or else less."""

_LONGEST_TITLE = 100


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="PATH", help="histories, data sets or folders")
    parser.add_argument("--html", action="store_true", help="print one page for a browser")
    parser.add_argument(
        "-n",
        "--last",
        type=at_least(0),
        metavar="N",
        help="only each conversation's last N messages",
    )
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    files = Files(arguments.files, reading_options(arguments))
    sections = _sections(files, arguments.last)
    if arguments.html:
        page = Page(sys.stdout.buffer, ", ".join(arguments.files))
        for section in sections:
            facts = [section.file] if section.title else []
            facts += filter(None, (section.place, section.project))
            page.add(section.title or section.file, facts, section.messages)
        page.close()
        return 0
    with paged() as stream:
        terminal = Terminal(stream)
        for section in sections:
            facts = [section.file, section.title] if files.has_folder else []
            if heading := ": ".join(filter(None, [*facts, section.place])):
                terminal.line((f"=== {heading} ===", "bold"))
                terminal.line()
            for index, message in section.messages:
                show_message(terminal, index, message)
                terminal.line()
    return 0


class _Section(NamedTuple):
    """One conversation."""

    file: str
    messages: Iterable[tuple[int, Message]]
    place: str = ""
    title: str = ""
    project: str = ""


def _sections(files: Files, last: int | None) -> Iterator[_Section]:
    for listed in files.listed:
        with files.skipping(listed), files.opened(listed) as source:
            is_long_log = source.is_large and source.is_plain_file and source.layout == "lines"
            if source.is_data_set:
                for index, each in enumerate(source.conversations()):
                    place = f"conversation {index} ({counted(len(each), 'message')})"
                    yield _Section(source.name, _last(each, last), place, *_about(each))
            elif last is not None and is_long_log:
                # Only the end is read, so these are counted from it.
                format, _, recover = source.options
                with errors_from(source.name):
                    newest = tail(listed.file, last, format=format, recover=recover)
                yield _Section(source.name, enumerate(newest, -len(newest)))
            elif (first := next(runs := source.batches())) or not listed.is_found:
                messages = chain(first, chain.from_iterable(runs))
                yield _Section(source.name, _last(messages, last), "", *_about(first))


def _last(messages: Iterable[Message], last: int | None) -> Iterable[tuple[int, Message]]:
    numbered = enumerate(messages)
    return numbered if last is None else deque(numbered, min(last, sys.maxsize))


def _about(conversation: MessageList) -> tuple[str, str]:
    if (origin := conversation.source) is None:
        return "", ""
    return " ".join((origin.title or "").split())[:_LONGEST_TITLE], origin.project or ""
