"""`chatcodec grep`."""

import json
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from chatcodec.cli.errors import BAD_INPUT, complain, describe
from chatcodec.cli.folders import Files, infrequent_gc
from chatcodec.cli.matches import Match, Query
from chatcodec.cli.options import add_reading_options, reading_options
from chatcodec.cli.read_ahead import read_ahead
from chatcodec.cli.search import Search
from chatcodec.cli.terminal import Span, Terminal
from chatcodec.errors import DecodeError

EXAMPLES = """\
examples:
  chatcodec grep -i 'connection refused' ~/.claude/projects ~/.codex/sessions
  chatcodec grep '^git push' logs/ --tool Bash --role assistant
  chatcodec grep -lF 'TODO(ann)' logs/

Each match is printed as FILE:CONVERSATION:INDEX:ROLE: LINE.
The exit status is 0 if a line matches, 1 if none does, and 2 after an error."""

_NO_MATCH = 1
_CONTEXT = 40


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
    files = Files(arguments.files, options := reading_options(arguments))
    printer, has_failed = _Printer(search, arguments), False
    wants_tools = bool(arguments.tool or arguments.json)
    query = Query(search, arguments.role, arguments.tool, arguments.files_with_matches, wants_tools)
    with infrequent_gc(), read_ahead(query.listed, files.listed, options) as results:
        for listed, found in zip(files.listed, results, strict=True):
            if found is not None:
                printer.add(map(Match._make, found))
                continue
            try:
                with files.skipping(listed), files.opened(listed) as source:
                    printer.add(query.matches(source))
            except (DecodeError, OSError) as error:
                if isinstance(error, OSError) and not error.filename:
                    raise
                complain(describe(error))
                has_failed = True
    printer.close()
    return BAD_INPUT if has_failed else 0 if printer.count else _NO_MATCH


class _Printer:
    def __init__(self, search: Search, arguments: Namespace) -> None:
        self.count = 0
        self._pattern, self._terminal = search.pattern, Terminal(sys.stdout)
        self._as_json, self._only_names = arguments.json, arguments.files_with_matches
        self._width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None

    def add(self, matches: Iterable[Match]) -> None:
        for match in matches:
            self._print(match)
            self.count += 1

    def _print(self, match: Match) -> None:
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
