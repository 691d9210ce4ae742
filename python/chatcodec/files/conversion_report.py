"""What `convert` returns. It is here, below the conversion, because pickles name this path."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conversion:
    """What `convert` did."""

    conversations: int
    messages: int
    repaired: int  # Conversations that `repair` changed.
    losses: dict[str, int]  # How often each kind of content was left out.
    keys_left_out: dict[str, int]  # Keys beside the messages that belong to another format.
    shards_reused: int  # Shards that an earlier run had finished.
