"""What a request has done so far, which a fallback takes over from the attempt that failed."""

from dataclasses import dataclass, field

from chatcodec.message import Message, Usage
from chatcodec.processor.errors import BaseInvokerError


@dataclass(slots=True)
class Progress:
    # The user's new messages, as worded by the first attempt that got a reply.
    asked: list[Message] | None = None
    # The replies and the results since then.
    exchange: list[Message] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    duration: float = 0.0
    # Whether tools have started whose results are not all in `exchange`.
    is_running_tools: bool = False

    def note_failure(self, error: Exception) -> None:
        """Count the reply that failed, and go back to the last result."""
        partial = error.partial if isinstance(error, BaseInvokerError) else None
        if partial is not None and not any(partial is each for each in self.exchange):
            self.usage += partial.usage or Usage()
        # What follows it, such as a paused turn, is not for another model to finish.
        while self.exchange and not self.exchange[-1].is_tool:
            self.exchange.pop()
