"""Applies the steps of `chatcodec convert` to each conversation, in their order, and counts."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate

from chatcodec._backend import current_backend
from chatcodec.codec.loads import loads
from chatcodec.codec.write import write
from chatcodec.conversion.steps.checks import defined_tools, finished_length, refusals, rules_of
from chatcodec.conversion.steps.fingerprints import fingerprint, share_of_question
from chatcodec.conversion.steps.secrets import Redactor
from chatcodec.conversion.steps.tools import add_definitions
from chatcodec.conversion.steps.turns import in_alternation
from chatcodec.declarations import DEFAULT_FORMAT, LOGS, TRAINING_FORMATS
from chatcodec.errors import LossError
from chatcodec.files.names import File
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.tool_definitions import translate_tool_definitions
from chatcodec.history import MessageList
from chatcodec.history.tokens import estimates, tool_as_message
from chatcodec.message import Message, Thinking
from chatcodec.message.stale_copies import without_copies
from chatcodec.vocabulary import BRANCHES, STORED

Lose = Callable[[LossError], object]

# The keys beside the messages that a row for fine-tuning may have, other than a trainer's columns.
_TOOL_KEYS = ("tools", "functions", "parallel_tool_calls")


@dataclass
class Steps:
    """It keeps what it has seen, so conversations must come to it one at a time, in their order."""

    drops_thinking: bool = False
    redactor: Redactor | None = None
    is_trainable: bool = False
    max_tokens: int | None = None
    dedupes: bool = False
    # The share of the conversations that go to a second file, and that file.
    split: tuple[float, File] | None = None
    # By a step's name and what it did.
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    _seen: set[bytes] = field(default_factory=set)

    @property
    def makes_rows(self) -> bool:
        """Whether even one history gives a data set."""
        return self.is_trainable or self.split is not None

    def apply(
        self, conversation: MessageList, to: str, file_root: str | None, lose: Lose
    ) -> tuple[MessageList | None, bool]:
        """The conversation or `None` to drop it, and whether it goes to the second file."""
        if self.drops_thinking:
            conversation = self._without_thinking(conversation)
        if self.redactor is not None:
            conversation = self.redactor(conversation)
        # Taken now, since the next step joins the question with the context before it.
        is_held_out = self.split is not None and share_of_question(conversation) < self.split[0]
        kept: MessageList | None = conversation
        if self.is_trainable:
            kept = self._trainable(conversation, to, file_root, lose)
        if kept is not None and self.max_tokens is not None:
            kept = self._within(kept, self.max_tokens)
        if kept is not None and self.dedupes:
            if (hashed := fingerprint(kept)) in self._seen:
                self.counts["dedupe", "dropped"] += 1
                return None, False
            self._seen.add(hashed)
        self.counts["split", "held out"] += is_held_out and kept is not None
        return kept, is_held_out

    def _without_thinking(self, conversation: MessageList) -> MessageList:
        kept = conversation._like(self._unthinking(conversation))
        for about in map(kept.metadata.get, LOGS):
            if isinstance(about, dict) and isinstance(about.get(BRANCHES), list):
                others = self._unthinking(build_messages(about[BRANCHES]))
                about[BRANCHES] = [message.to_dict() for message in others]
        return kept

    def _unthinking(self, messages: MessageList) -> Iterator[Message]:
        for message in messages:
            thoughts = {part.text for part in message.parts if isinstance(part, Thinking)}
            if not thoughts and not message.is_thinking:
                yield message
                continue
            self.counts["drop-thinking", "messages changed"] += 1
            parts = [part for part in message.parts if not isinstance(part, Thinking)]
            if (parts or message.usage) and not message.is_thinking:
                extensions = without_copies(
                    message.to_dict().get("extensions", {}), thoughts - {""}
                )
                yield message.replace(parts=parts, extensions=extensions)

    def _trainable(
        self, conversation: MessageList, to: str, file_root: str | None, lose: Lose
    ) -> MessageList | None:
        format = to if to in TRAINING_FORMATS else DEFAULT_FORMAT
        losses: list[LossError] = []

        def left_out(what: str, index: int) -> None:
            losses.append(
                LossError(f"a {format} row for training has no place for {what}", f"$[{index}]")
            )

        whole = in_alternation(conversation, rules_of(format), left_out)
        whole.metadata = translate_tool_definitions(whole.metadata, format, losses.append)
        _set_other_keys_aside(whole, format)
        ends = (it.index for it in refusals(whole, format) if it.kind == "broken_alternation")
        faults = [*filter(None, ends), *(problem.index for problem in whole.check())]
        kept = whole[: finished_length(whole, min(faults, default=len(whole)))]
        added = add_definitions(kept, format)
        if fault := _first_fault(kept, format, file_root) if kept else "no finished reply":
            self.counts["trainable", f"dropped ({fault})"] += 1
            return None
        for loss in losses:
            lose(loss)
        self.counts["trainable", "mended"] += whole != conversation
        self.counts["trainable", "cut back"] += len(kept) < len(whole)
        self.counts["trainable", "messages cut"] += len(whole) - len(kept)
        self.counts["trainable", "tools defined"] += added
        return kept

    def _within(self, conversation: MessageList, max_tokens: int) -> MessageList | None:
        tools = {tool.name: tool.serialize() for tool in defined_tools(conversation)}
        texts = (current_backend.encode_json(tool).decode() for tool in tools.values())
        room = max_tokens - sum(estimates(list(map(tool_as_message, texts))))
        fitting = bisect_right(list(accumulate(estimates(conversation))), room)
        if fitting == len(conversation):
            return conversation
        kept = conversation[: finished_length(conversation, fitting)]
        self.counts["max-tokens", "cut back" if kept else "dropped"] += 1
        return kept or None


def _set_other_keys_aside(conversation: MessageList, format: str) -> None:
    """Under the stored format's name, a key is carried or reported like another format's."""
    own = get_as(conversation.metadata, format, dict)
    if others := {key: own.pop(key) for key in list(own) if key not in _TOOL_KEYS}:
        conversation.metadata[STORED] = get_as(conversation.metadata, STORED, dict) | others


def _first_fault(conversation: MessageList, format: str, file_root: str | None) -> str | None:
    """Checks the row as it will be written, since a format may leave out all that a turn has."""
    parameters = get_as(conversation.metadata, format, dict) or None
    row = write(conversation, format, "bytes", "ignore", file_root, None, parameters)
    again = loads(row, format=format)
    kinds = [it.kind for it in again.check()] + [it.kind for it in refusals(again, format)]
    return kinds[0].replace("_", " ") if kinds else None
