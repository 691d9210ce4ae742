"""Tries other processors when a model cannot be used."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import Any

from chatcodec.message import Message
from chatcodec.processor.errors import BaseInvokerError
from chatcodec.processor.events import Event
from chatcodec.processor.invokers.base import BaseLMInvoker
from chatcodec.processor.parsers import BaseOutputParser
from chatcodec.processor.progress import Progress
from chatcodec.processor.prompt import PromptBuilder
from chatcodec.processor.request import LMRequestProcessor, deliver

_log = logging.getLogger("chatcodec.processor")

# Where `LMRequestProcessor.process` takes these, if they come without a keyword.
_HISTORY_POSITION = 1
_EMITTER_POSITION = 4


class FallbackLMRequestProcessor(LMRequestProcessor):
    """A processor that, after a `BaseInvokerError` or a `TimeoutError`, tries others in order.

    Each has its own templates, tools and parser, and goes on from the calls that were answered.
    """

    def __init__(
        self,
        prompt_builder: PromptBuilder,
        lm_invoker: BaseLMInvoker,
        output_parser: BaseOutputParser[Any] | None = None,
        fallback_lmrp: Iterable[LMRequestProcessor] | LMRequestProcessor | None = None,
    ) -> None:
        super().__init__(prompt_builder, lm_invoker, output_parser)
        if isinstance(fallback_lmrp, LMRequestProcessor):
            fallback_lmrp = [fallback_lmrp]
        self.fallback_lmrp = list(fallback_lmrp or ())
        # Found now, not in the outage that first needs the fallback.
        for index, fallback in enumerate(self.fallback_lmrp):
            if not hasattr(fallback, "process"):
                found = type(fallback).__name__
                raise TypeError(f"expected a processor at fallback_lmrp[{index}], found {found}")

    async def process(self, /, *args: Any, **kwargs: Any) -> Any:
        """The first success, or the last error. Takes `LMRequestProcessor.process`'s arguments."""
        args = tuple(
            _reusable(arg) if i == _HISTORY_POSITION else arg for i, arg in enumerate(args)
        )
        if "history" in kwargs:
            kwargs["history"] = _reusable(kwargs["history"])
        is_positional = len(args) > _EMITTER_POSITION
        emitter = args[_EMITTER_POSITION] if is_positional else kwargs.get("event_emitter")
        # A fallback of a fallback shares the outer one's progress.
        progress: Progress = kwargs.pop("_progress", None) or Progress()
        attempt: Callable[..., Awaitable[Any]] = partial(super().process, _progress=progress)
        for index, fallback in enumerate(self.fallback_lmrp):
            try:
                return await attempt(*args, **_defer_question(kwargs))
            except (BaseInvokerError, TimeoutError) as error:
                can_go_on = isinstance(fallback, LMRequestProcessor)
                progress.note_failure(error)
                # Going on without the results of tools that have run would run them again.
                if progress.is_running_tools or (progress.exchange and not can_go_on):
                    raise
                _log.warning("fallback %d takes over after %r", index, error)
                if emitter is not None:
                    await emitter.emit(Event("fallback", error))
            attempt = (
                partial(fallback.process, _progress=progress) if can_go_on else fallback.process
            )
        return await attempt(*args, **kwargs)


def _defer_question(kwargs: dict[str, Any]) -> dict[str, Any]:
    """Delay `on_message` for the user's messages until a reply comes, as a retry repeats them."""
    on_message: Callable[[Message], object] | None = kwargs.get("on_message")
    held: list[Message] = []

    async def hold(message: Message) -> None:
        held.append(message)
        if not message.is_user:
            await deliver(held, on_message)
            held.clear()

    return kwargs | {"on_message": hold} if callable(on_message) else kwargs


def _reusable(history: object) -> object:
    """The first attempt would use up an iterator, and leave the others no history."""
    return list(history) if isinstance(history, Iterator) else history
