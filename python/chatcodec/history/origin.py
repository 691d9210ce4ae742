"""Where a conversation was read."""

from typing import NamedTuple


class Origin(NamedTuple):
    """A list's `source`. `row` counts a data set's conversations from 0."""

    path: str
    row: int | None
    format: str
    title: str | None = None
    # The working directory of an agent's session.
    project: str | None = None
