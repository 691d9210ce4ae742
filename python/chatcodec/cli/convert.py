"""`chatcodec convert`."""

import sys
import textwrap
from argparse import ArgumentParser, Namespace

from chatcodec.cli.errors import in_options
from chatcodec.cli.options import add_reading_options, at_least, input_files
from chatcodec.cli.steps import add_steps, steps_of, summary_of
from chatcodec.cli.terminal import Terminal, counted, json_output, progress_bar
from chatcodec.cli.workers import open_cluster
from chatcodec.conversion.convert import convert
from chatcodec.conversion.report import Conversion, FirstLosses
from chatcodec.declarations import READ_ONLY, WRITTEN
from chatcodec.vocabulary import STORED

_TARGETS = (*WRITTEN, "parquet")
_LISTED = textwrap.fill(", ".join(_TARGETS), break_on_hyphens=False)

EXAMPLES = f"""\
formats:
{textwrap.indent(_LISTED, "  ")}

examples:
  chatcodec convert langchain.json -o chat.json
  chatcodec convert sharegpt.json -o train.jsonl.gz --to openai-chat --strict
  chatcodec convert logs/*.jsonl.zst -o all.parquet
  chatcodec convert ~/.claude/projects -o train.jsonl --to huggingface --redact --trainable
  cat chat.json | chatcodec convert - -o - --to anthropic"""


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="IN", help="histories, data sets or folders")
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a file, whose name chooses .jsonl, .parquet, .gz and .zst, or - for standard output",
    )
    add(
        "--to",
        choices=(*_TARGETS, *READ_ONLY),
        default=STORED,
        metavar="FORMAT",
        help=f"default: {STORED}",
    )
    add("--strict", action="store_true", help="fail if the format has no place for something")
    add("--repair", action="store_true", help="make tool calls and results pair up")
    add("--file-root", metavar="DIR", help="read files that messages refer to, inside DIR only")
    add("-q", "--quiet", action="store_true", help="print only losses, warnings and errors")
    workers = parser.add_mutually_exclusive_group().add_argument
    workers(
        "-j",
        "--jobs",
        type=at_least(1),
        metavar="N",
        help="use N threads; default: one for each core",
    )
    workers(
        "--dask", metavar="ADDRESS", help="use this Dask scheduler's workers, on shared storage"
    )
    add_steps(parser)
    add_reading_options(parser)


def run(arguments: Namespace) -> int:
    to_stdout = arguments.output == "-"
    if to_stdout and arguments.to == "parquet" and sys.stdout.isatty():
        raise ValueError("Parquet is not for a terminal; name a file with -o, or redirect it")
    first_losses, steps = FirstLosses(), steps_of(arguments)
    # A bar would be drawn over output that goes to the same terminal.
    hidden = arguments.quiet or (to_stdout and sys.stdout.isatty())
    with (
        open_cluster(arguments.dask) as executor,
        progress_bar("converting", hidden) as progress,
    ):
        result = convert(
            input_files(arguments.inputs),
            json_output() if to_stdout else arguments.output,
            to=arguments.to,
            format=arguments.format,
            key=arguments.key,
            recover=arguments.recover,
            repair=arguments.repair,
            transform=steps,
            on_loss="raise" if arguments.strict else first_losses,
            file_root=arguments.file_root,
            jobs=arguments.jobs,
            executor=executor,
            progress=progress,
        )
    terminal = Terminal(sys.stderr)
    if not arguments.quiet and not to_stdout:
        outputs = " and ".join(filter(None, (arguments.output, arguments.split_to)))
        terminal.line(_summary(result, outputs))
    for step, done in summary_of(steps) if steps and not arguments.quiet else ():
        terminal.line((f"{step:16}", "cyan"), done)
    if result.dropped and (arguments.quiet or not result.conversations):
        left = f"{counted(result.dropped, 'conversation')}, and kept {result.conversations:,}"
        terminal.line(("dropped: ", "yellow"), left)
    for reason, count in result.losses.items():
        first = first_losses[reason]
        place = f"{vars(first)['filename']}{str(first).removeprefix(reason)}"
        terminal.line(
            (f"lost {counted(count, 'time')}: ", "bold yellow"),
            in_options(reason),
            (f"; first in {place}", "dim"),
        )
    if result.with_branches:
        holders = counted(result.with_branches, "conversation")
        terminal.line(
            ("kept: ", "yellow"),
            f"abandoned branches, in the metadata of {holders}; other formats leave them out",
        )
    if result.keys_left_out:
        keys = ", ".join(result.keys_left_out)
        terminal.line(("left out: ", "yellow"), f"the keys beside the messages ({keys})")
    return 0


def _summary(result: Conversion, output: str) -> str:
    facts = [
        f"wrote {counted(result.conversations, 'conversation')} "
        f"({counted(result.messages, 'message')}) to {output}"
    ]
    if result.dropped:
        facts.append(f"dropped {result.dropped:,}")
    if result.repaired:
        facts.append(f"repaired {result.repaired:,}")
    if result.shards_reused:
        facts.append(f"reused {counted(result.shards_reused, 'finished shard')}")
    return "; ".join(facts)
