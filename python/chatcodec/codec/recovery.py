"""Recovery from invalid messages: reads lines or items of valid JSON, and skips the bad ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chatcodec.codec.batches import read_pieces
from chatcodec.codec.read import Reading
from chatcodec.errors import DecodeError, FormatError, format_path
from chatcodec.framing import Frame, Piece
from chatcodec.history import MessageList
from chatcodec.vocabulary import STORED

_LONGEST_RUN = 4096


class Recovered(NamedTuple):
    """What was read, and the frame and pieces that it was read from."""

    reading: Reading
    frame: Frame
    pieces: Sequence[Piece]


class _Run(NamedTuple):
    pieces: Sequence[Piece]
    first_index: int
    outcome: Reading | DecodeError


def recover_pieces(
    frame: Frame, pieces: Sequence[Piece], format: str, key: str | None, first_index: int = 0
) -> Recovered:
    """`read_pieces`, with a warning for each piece or member that it has to leave out."""
    outcome = _attempt(frame, pieces, format, key, first_index)
    if isinstance(outcome, Reading):
        return Recovered(outcome, frame, pieces)
    if _needs_caller(outcome):
        raise outcome
    if (name := _member_at_fault(frame, outcome)) is not None:
        frame.damage(outcome, "skipped a key beside the messages")
        members = {other: value for other, value in frame.members.items() if other != name}
        frame = Frame(frame.layout, frame.damage, members, frame.key)
        return recover_pieces(frame, pieces, format, key, first_index)

    trimmed = frame.trimmed()
    runs = _retry_in_majority_format(
        trimmed, list(_runs(trimmed, pieces, format, key, first_index)), key
    )
    good = [(run.pieces, run.outcome) for run in runs if isinstance(run.outcome, Reading)]
    # Undamaged JSON with no message in it is other data, and not a history to recover.
    has_objects = any(piece.data.startswith(b"{") for piece in pieces)
    is_other_data = isinstance(outcome, FormatError) or not has_objects
    if is_other_data and not (good or first_index or frame.damage.count):
        raise outcome
    for run in runs:
        if isinstance(run.outcome, DecodeError) and run.pieces:
            frame.damage(run.outcome, "skipped an invalid message")
    kept = [piece for run_pieces, _ in good for piece in run_pieces]
    if not kept:
        return Recovered(Reading(MessageList(), STORED), frame, kept)
    outcome = _attempt(frame, kept, format, key, first_index)
    if isinstance(outcome, DecodeError):
        frame.damage(outcome, "read each run of messages in its own format")
        readings = [reading for _, reading in good]
        first = _attempt(frame, good[0][0], format, key, first_index)
        if isinstance(first, Reading):
            readings[0] = first
        else:
            frame.damage(first, "skipped the larger keys beside the messages")
        outcome = _joined(readings, _attempt(trimmed, (), format, key, 0))
    return Recovered(outcome, frame, kept)


def _attempt(
    frame: Frame, pieces: Sequence[Piece], format: str, key: str | None, first_index: int
) -> Reading | DecodeError:
    try:
        return read_pieces(frame, pieces, format, key, first_index)
    except DecodeError as error:
        # The error is kept for long, and its traceback would keep all the decoded data alive.
        error.__context__ = None
        return error.with_traceback(None)


def _needs_caller(error: DecodeError) -> bool:
    """Whether only the caller can say how to go on."""
    return error._kind in ("data_set", "ambiguous_key", "unread") or error.path is None


def _member_at_fault(frame: Frame, error: DecodeError) -> str | None:
    for name in frame.members if frame.key is not None else ():
        path = format_path((name,))
        if name != frame.key and f"{error.path}.".startswith((f"{path}.", f"{path}[")):
            return name
    return None


def _runs(
    frame: Frame, pieces: Sequence[Piece], format: str, key: str | None, first_index: int
) -> Iterator[_Run]:
    """Split into runs that read and single pieces that fail. Sizes double, and halve on failure."""
    start, size = 0, min(len(pieces), _LONGEST_RUN)
    while True:
        run = pieces[start : start + size]
        outcome = _attempt(frame, run, format, key, first_index + start)
        if isinstance(outcome, DecodeError) and len(run) > 1:
            size = len(run) // 2
            continue
        yield _Run(run, first_index + start, outcome)
        if (start := start + len(run)) >= len(pieces):
            return
        size = min(2 * size, _LONGEST_RUN) if isinstance(outcome, Reading) else 1


def _retry_in_majority_format(frame: Frame, runs: list[_Run], key: str | None) -> list[_Run]:
    """Retry failed pieces in the commonest format, since one message alone may not show it."""
    votes: Counter[str] = Counter()
    for run in runs:
        if isinstance(run.outcome, Reading) and run.outcome.format != STORED:
            votes[run.outcome.format] += len(run.pieces)
    if not votes:
        return runs
    [(format, _)] = votes.most_common(1)
    return [
        run._replace(outcome=_attempt(frame, run.pieces, format, key, run.first_index))
        if isinstance(run.outcome, FormatError)
        else run
        for run in runs
    ]


def _joined(readings: list[Reading], of_frame: Reading | DecodeError) -> Reading:
    """Join the runs. Messages from the frame, such as a system prompt, are kept only once."""
    repeated = len(of_frame.messages) if isinstance(of_frame, Reading) else 0
    messages = readings[0].messages
    for reading in readings[1:]:
        messages += reading.messages[repeated:]
    return Reading(messages, STORED)
