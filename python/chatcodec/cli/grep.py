"""`chatcodec grep`."""

import json
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import methodcaller
from typing import NamedTuple

from chatcodec.cli.errors import BAD_INPUT, complain, describe
from chatcodec.cli.folders import Files, infrequent_gc
from chatcodec.cli.options import add_reading_options, reading_options
from chatcodec.cli.search import Search
from chatcodec.cli.terminal import Span, Terminal
from chatcodec.errors import DecodeError
from chatcodec.files.inputs import Document, Input, errors_from, read_item
from chatcodec.history import MessageList
from chatcodec.message import Message, ToolCall, ToolResult

EXAMPLES = """\
examples:
  chatcodec grep -i 'connection refused' ~/.claude/projects ~/.codex/sessions
  chatcodec grep '^git push' logs/ --tool Bash --role assistant
  chatcodec grep -lF 'TODO(ann)' logs/

Each match is printed as FILE:CONVERSATION:INDEX:ROLE: LINE.
The exit status is 0 if a line matches, 1 if none does, and 2 after an error."""

_NO_MATCH = 1
_BLOCK_BYTES = 1024**2
_CONTEXT = 40
_to_json = methodcaller("to_json")


class _Match(NamedTuple):
    file: str
    conversation: int
    index: int  # type: ignore[assignment]  # Hides `tuple.index`.
    role: str
    tool: str | None
    line: str


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("pattern", metavar="PATTERN", help="a regular expression, in Python's syntax")
    add("files", nargs="+", metavar="PATH", help="histories, data sets or folders")
    add("-i", "--ignore-case", action="store_true", help="match upper and lower case alike")
    add("-F", "--fixed-strings", action="store_true", help="PATTERN is plain text")
    add("-l", "--files-with-matches", action="store_true", help="print only the files' names")
    add("--role", action="append", type=str.lower, help="only this role's messages; may repeat")
    add("--tool", action="append", type=str.lower, help="only its calls and results; may repeat")
    add("--json", action="store_true", help="print the matches as a JSON array")
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    search = Search(arguments.pattern, arguments.fixed_strings, arguments.ignore_case)
    files = Files(arguments.files, reading_options(arguments))
    printer, has_failed = _Printer(search, arguments), False
    with infrequent_gc():
        for listed in files.listed:
            try:
                with files.skipping(listed), files.opened(listed) as source:
                    found = _matches(source, search, arguments.role, arguments.tool)
                    for match in islice(found, 1 if arguments.files_with_matches else None):
                        printer.add(match)
            except (DecodeError, OSError) as error:
                if isinstance(error, OSError) and not error.filename:
                    raise
                complain(describe(error))
                has_failed = True
    printer.close()
    return BAD_INPUT if has_failed else 0 if printer.count else _NO_MATCH


def _matches(
    source: Input, search: Search, roles: list[str] | None, tools: list[str] | None
) -> Iterator[_Match]:
    for row, first, messages in _runs(source, search):
        for at in search.candidates(list(map(_to_json, messages))):
            message = messages[at]
            if roles and message.role.lower() not in roles:
                continue
            for part, line in search.matches(message):
                tool = part.name if isinstance(part, ToolCall | ToolResult) else None
                if isinstance(part, ToolResult) and not tool:
                    tool = _called(messages, at, part.id)
                if not tools or (tool or "").lower() in tools:
                    yield _Match(source.name, row, first + at, message.role, tool, line)


def _called(messages: Sequence[Message], at: int, call_id: str | None) -> str | None:
    """The tool that a result with no name answers."""
    calls = (call for before in reversed(range(at)) for call in messages[before].tool_calls)
    return next((call.name for call in islice(calls, 256) if call.id == call_id), None)


def _runs(source: Input, search: Search) -> Iterator[tuple[int, int, MessageList]]:
    """Runs of messages, each with its conversation's number and its first message's."""
    if source.is_data_set:
        for row, messages in enumerate(source.conversations()):
            origin = messages.source
            yield row if origin is None or origin.row is None else origin.row, 0, messages
    elif source.layout != "transcript":
        first = 0
        for messages in source.batches():
            yield 0, first, messages
            first += len(messages)
    elif not (source.is_large and source.is_plain_file) or _may_match(source.name, search):
        for item in source.items():
            if isinstance(item, Document) and search.candidates([item.data]):
                with errors_from(source.name):
                    messages = read_item(item, 0, source.options).messages
                yield 0, 0, messages


def _may_match(path: str, search: Search) -> bool:
    """A transcript is read whole, so a large one is first searched a few lines at a time."""
    with open(path, "rb") as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES) + file.readline(), b"")
        return any(search.candidates([block]) for block in blocks)


class _Printer:
    def __init__(self, search: Search, arguments: Namespace) -> None:
        self.count = 0
        self._pattern, self._terminal = search.pattern, Terminal(sys.stdout)
        self._as_json, self._only_names = arguments.json, arguments.files_with_matches
        self._width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None

    def add(self, match: _Match) -> None:
        if self._as_json:
            text = json.dumps(match.file if self._only_names else match._asdict())
            opening = ",\n" if self.count else "[\n"
            sys.stdout.write(opening + text.replace("\x7f", "\\u007f"))
        elif self._only_names:
            self._terminal.line((match.file, "magenta"))
        else:
            place = f":{match.conversation}:{match.index}:", "green"
            line = self._marked(self._clipped(match.line))
            self._terminal.line((match.file, "magenta"), place, (match.role, "cyan"), ": ", *line)
        self.count += 1

    def close(self) -> None:
        if self._as_json:
            print("\n]" if self.count else "[]")

    def _clipped(self, line: str) -> str:
        """A line of a log can fill many screens, so a terminal gets two rows around the match."""
        if self._width is None or len(line) <= 2 * self._width:
            return line
        found = self._pattern.search(line)
        start = max(found.start() - _CONTEXT, 0) if found else 0
        end = start + 2 * self._width
        return f"{'...' if start else ''}{line[start:end]}{'...' if end < len(line) else ''}"

    def _marked(self, line: str) -> list[Span]:
        spans: list[Span] = []
        at = 0
        for found in self._pattern.finditer(line) if self._terminal.is_styled else ():
            if found[0]:
                spans += line[at : found.start()], (found[0], "bold red")
                at = found.end()
        return [*spans, line[at:]]
