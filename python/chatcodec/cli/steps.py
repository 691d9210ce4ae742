"""The options of `chatcodec convert` that make a training set, and the summary of what they did."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator

from chatcodec.cli.options import at_least
from chatcodec.conversion.steps.pipeline import Steps
from chatcodec.conversion.steps.secrets import Redactor
from chatcodec.declarations import TRAINING_FORMATS
from chatcodec.vocabulary import STORED


def add_steps(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("training steps, in the order in which they apply").add_argument
    add("--drop-thinking", action="store_true", help="leave out thinking")
    add("--redact", action="store_true", help="replace well-known shapes of secrets")
    add(
        "--redact-pattern",
        action="append",
        type=_pattern,
        metavar="REGEX",
        help="--redact, and also replace what this matches; may repeat",
    )
    add(
        "--trainable", action="store_true", help="mend, cut back or drop what 'check --for' refuses"
    )
    add(
        "--max-tokens",
        type=at_least(1),
        metavar="N",
        help="cut back to the last finished reply within about N tokens",
    )
    add("--dedupe", action="store_true", help="drop a conversation that equals an earlier one")
    add("--split", type=_fraction, metavar="FRACTION", help="send this share to --split-to")
    add("--split-to", metavar="PATH", help="a second file, with the same ending as OUT")


def steps_of(arguments: Namespace) -> Steps | None:
    if (arguments.split is None) != (arguments.split_to is None):
        raise ValueError("--split and --split-to go together")
    if arguments.split_to == "-":
        raise ValueError("--split-to takes a file, and not standard output")
    if arguments.trainable and arguments.to not in (*TRAINING_FORMATS, STORED, "parquet"):
        raise ValueError(f"--trainable needs --to with one of {', '.join(TRAINING_FORMATS)}")
    patterns = arguments.redact_pattern or ()
    steps = Steps(
        arguments.drop_thinking,
        Redactor(patterns) if arguments.redact or patterns else None,
        arguments.trainable,
        arguments.max_tokens,
        arguments.dedupe,
        None if arguments.split is None else (arguments.split, arguments.split_to),
    )
    return None if steps == Steps() else steps


def summary_of(steps: Steps) -> Iterator[tuple[str, str]]:
    """Each step that was asked for, and what it did."""
    asked = {
        "drop-thinking": steps.drops_thinking,
        "redact": steps.redactor,
        "trainable": steps.is_trainable,
        "max-tokens": steps.max_tokens,
        "dedupe": steps.dedupes,
        "split": steps.split,
    }
    for step in filter(asked.get, asked):
        counts = {what: count for (own, what), count in steps.counts.items() if own == step}
        if step == "redact" and steps.redactor is not None:
            counts = dict(steps.redactor.counts.most_common())
        facts = [f"{what}: {count:,}" for what, count in counts.items() if count]
        yield f"--{step}", ", ".join(facts) or "nothing to do"


def _pattern(text: str) -> re.Pattern[str]:
    """The error leaves out the pattern, which may be the secret itself."""
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        place = getattr(error, "pos", None) or 0
        raise ArgumentTypeError(
            f"expected a regular expression, found a fault at {place}"
        ) from None


def _fraction(text: str) -> float:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ArgumentTypeError("expected a fraction between 0 and 1, such as 0.1")
    return share
