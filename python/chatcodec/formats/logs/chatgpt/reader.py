"""Reads an exported conversation's tree as its current branch and the other branches."""

from bisect import bisect_left
from typing import Any

from chatcodec._backend import current_backend
from chatcodec.errors import FormatError, Report, format_path
from chatcodec.formats.interface import Conversation, Json
from chatcodec.formats.logs.chatgpt.content import NAME
from chatcodec.formats.logs.chatgpt.messages import add_to, read_message
from chatcodec.formats.logs.shared.branches import with_branches
from chatcodec.formats.logs.shared.ids import stable_ids
from chatcodec.formats.logs.shared.log import refuse, sole_conversation
from chatcodec.formats.logs.shared.trees import closing_a_cycle, leaves_among, path_to, top_down
from chatcodec.formats.shared.building import build_messages
from chatcodec.formats.shared.nodes import Node, get_as
from chatcodec.formats.shared.timestamps import unix_ms


def read_conversation(value: Any, report: Report = refuse) -> Conversation:
    conversation = sole_conversation(value)
    if not any(key in conversation.value for key in ("mapping", "current_node", "conversation_id")):
        conversation.required("mapping", dict)
    tree = _Tree(conversation, report)
    path = tree.current_branch()
    on_path = set(path)
    current: list[Json] = []
    others: list[Json] = []
    message_at: dict[int | None, Json | None] = {None: None}
    follows: dict[str, str | None] = {}
    for node in [*path, *(node for node in top_down(tree.parents) if node not in on_path)]:
        above = message_at[node] = message_at[tree.parents[node]]
        if (message := tree.message_of(node)) is not None:
            message_at[node] = add_to(current if node in on_path else others, message, above)
            follows[message["id"]] = above["id"] if above else None
    branches = [(message, follows[message.id]) for message in build_messages(others)]
    return with_branches(NAME, build_messages(current), branches, conversation.rest())


class _Tree:
    """The nodes and their parents. Some exports list no children, so only parents are used."""

    def __init__(self, conversation: Node, report: Report) -> None:
        self._conversation, self._report = conversation, report
        mapping = conversation.optional("mapping", dict) or {}
        self._number = {key: number for number, key in enumerate(mapping)}
        self._nodes = [
            Node(node, (*conversation.path, "mapping", key), "a node")
            for key, node in mapping.items()
        ]
        timestamps = [
            get_as(node.value, "message", dict).get("create_time") for node in self._nodes
        ]
        self._ids = stable_ids(
            current_backend.encode_json(timestamps),
            [key.encode(errors="replace") for key in mapping],
        )
        self._times = [unix_ms(timestamp) or 0 for timestamp in timestamps]
        self._by_time = sorted(range(len(self._nodes)), key=self._times.__getitem__)
        self.parents: list[int | None] = []
        self._link()

    def current_branch(self) -> list[int]:
        named = self._conversation.optional("current_node", str)
        if named in self._number:
            return path_to(self._number[named], self.parents)
        if named and self._nodes:
            error = self._conversation.error(
                "expected a node's id, found one that no node has", "current_node"
            )
            self._report(error, "took the newest message")
        leaves = leaves_among(range(len(self._nodes)), self.parents)
        return path_to(
            max(reversed(leaves), key=self._times.__getitem__, default=None), self.parents
        )

    def message_of(self, number: int) -> Json | None:
        node = self._nodes[number]
        try:
            if not node.has("message"):
                return None
            return read_message(node.child("message"), self._ids[number])
        except FormatError as error:
            self._report(error, "skipped an invalid message")
            return None

    def _link(self) -> None:
        named = [node.optional("parent", str) for node in self._nodes]
        self.parents += [self._number.get(parent or "") for parent in named]
        # Old and hand-made files name only the children.
        for number, node in enumerate(self._nodes) if not any(named) else ():
            for child in get_as(node.value, "children", list):
                if isinstance(child, str) and child in self._number:
                    self.parents[self._number[child]] = number
        for number, parent in enumerate(named):
            if parent and parent not in self._number and self._nodes[number].has("message"):
                self._fault("expected a node's id, found one that no node has", number)
                self.parents[number] = self._before(number)
        for number in closing_a_cycle(self.parents):
            self._fault("expected an earlier node's id, found a cycle of parents", number)
            self.parents[number] = None

    def _before(self, number: int) -> int | None:
        """The newest older message, which is the likeliest parent."""
        count = bisect_left(self._by_time, self._times[number], key=self._times.__getitem__)
        return self._by_time[count - 1] if count else None

    def _fault(self, reason: str, number: int) -> None:
        path = format_path((*self._nodes[number].path, "parent"))
        self._report(FormatError(reason, path), "linked it anew")
