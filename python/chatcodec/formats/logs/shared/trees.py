"""Helpers for trees. Nodes are numbers, and a tree is the list of each node's parent."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

Parents: TypeAlias = Sequence[int | None]


def closing_a_cycle(parents: Parents) -> list[int]:
    """For each cycle, a node of it whose parent is not an earlier node."""
    found = []
    reached_from: dict[int, int] = {}
    for start in range(len(parents)):
        node: int | None = start
        while node is not None and node not in reached_from:
            reached_from[node], node = start, parents[node]
        if node is not None and reached_from[node] == start:
            while (parent := parents[node]) is not None and parent < node:
                node = parent
            found.append(node)
    return found


def leaves_among(nodes: Sequence[int], parents: Parents) -> list[int]:
    """The nodes that have none of the others below them."""
    is_above = [False] * len(parents)
    for node in nodes:
        parent = parents[node]
        while parent is not None and not is_above[parent]:
            is_above[parent], parent = True, parents[parent]
    return [node for node in nodes if not is_above[node]]


def path_to(node: int | None, parents: Parents) -> list[int]:
    """From the root down. There must be no cycle."""
    path = []
    while node is not None:
        path.append(node)
        node = parents[node]
    return path[::-1]


def forks(firsts: Iterable[int], parents: Parents, id_at: dict[int, str]) -> list[str | None]:
    """For each of these nodes, the id of its nearest ancestor in `id_at`."""
    nearest: dict[int, str | None] = dict(id_at)
    found = []
    for first in firsts:
        passed, node = [], parents[first]
        while node is not None and node not in nearest:
            passed.append(node)
            node = parents[node]
        above = None if node is None else nearest[node]
        nearest.update(dict.fromkeys(passed, above))
        found.append(above)
    return found


def top_down(parents: Parents) -> list[int]:
    """Each node before its children, and a branch to its end before the next."""
    children: dict[int | None, list[int]] = {}
    for node in reversed(range(len(parents))):
        children.setdefault(parents[node], []).append(node)
    order, waiting = [], children.get(None, [])
    while waiting:
        order.append(node := waiting.pop())
        waiting += children.get(node, ())
    return order
