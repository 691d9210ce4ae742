"""A session of the OpenAI Agents SDK, kept in a store as ordinary messages."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

from chatcodec._extras import require
from chatcodec.codec.losses import report_losses
from chatcodec.codec.parse import parse
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.declarations.fields import CallIds
from chatcodec.errors import OnLoss
from chatcodec.formats.providers.openai_responses import OpenAIResponses
from chatcodec.formats.providers.shared.call_ids import assign_ids
from chatcodec.formats.providers.shared.placement import place_results
from chatcodec.formats.providers.shared.plan import Plan
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.patches import apply_patch, changes, fingerprint
from chatcodec.formats.shared.turns import TurnPart, turns_of
from chatcodec.message import Message, Text
from chatcodec.store import AsyncStore, Store
from chatcodec.store.asynchronous import checked_store, run_awaited

__all__ = ["Session"]

_ROLES = ("system", "developer", "user", "assistant", "tool")
# The extension that lists, for each item that we would write in another form than it came in,
# the fingerprint of our form and a patch. The SDK compacts a session only if it gets its own back.
_PATCHES = "openai-agents"


class Session:
    """For `Runner.run(..., session=)`. Its id is the conversation's, in either kind of store."""

    def __init__(
        self, session_id: str, store: Store | AsyncStore, *, session_settings: Any = None
    ) -> None:
        settings = require("agents", "agents").SessionSettings
        if isinstance(session_settings, dict):
            session_settings = settings(**session_settings)
        self.session_id = session_id
        self.store = checked_store(store)
        self.session_settings = session_settings

    async def get_items(self, limit: int | None = None) -> list[Any]:
        """All the items, or the last `limit` of them without loading the whole conversation."""
        if limit is None:
            limit = getattr(self.session_settings, "limit", None)
        if limit is not None and limit <= 0:
            return []
        last = limit
        while True:
            steps = self.store._operations.load(self.session_id, last, None)
            messages = await run_awaited(self.store, steps)
            # Some messages, such as placeholders, give no item, so more may be needed.
            if not (limit and last) or len(messages) < last or len(_items(messages)) >= limit:
                return _as_given(_items(messages, "warn"), messages)[-(limit or 0) :]
            last *= 2

    async def add_items(self, items: Iterable[Any]) -> None:
        """Add all of them or none. The items of one reply become one message."""
        if listed := list(items):
            messages = _with_patches(parse({"input": listed}, _FORMAT.name), listed)
            await run_awaited(self.store, self.store._operations.extend(self.session_id, messages))

    async def pop_item(self) -> Any:
        """Remove the last item and return it, or `None`. The rest of its message stays."""
        while True:
            steps = self.store._operations.pop(self.session_id, _without_last_item)
            if (message := await run_awaited(self.store, steps)) is None:
                return None
            if items := _items([message]):
                return _as_given(items, [message])[-1]

    async def clear_session(self) -> None:
        """Delete the conversation."""
        await run_awaited(self.store, self.store._operations.delete(self.session_id))


class _Items(OpenAIResponses):
    """The Responses format without a request's rules: the runner decides later what to send."""

    def unsupported_raw(self, raw: TurnPart) -> str | None:
        """An item that is still running is kept."""
        return super(OpenAIResponses, self).unsupported_raw(raw)


_FORMAT = _Items()


def _items(messages: Sequence[Message], on_loss: OnLoss = "ignore") -> list[Any]:
    output = Output(_FORMAT.name, is_whole=False)
    turns = list(_FORMAT.filter_turns(turns_of(messages, _FORMAT.name), output))
    for turn in turns:
        turn.role = turn.role if turn.role in _ROLES else "user"
    turns = place_results(_FORMAT, turns, keeps_ids=True)
    assign_ids(turns, CallIds(), output.server)
    items = _FORMAT.lines(_FORMAT.serialize(Plan([], turns, {})), output)
    report_losses(output.losses, on_loss)
    return items


def _with_patches(messages: list[Message], given: list[Any]) -> list[Message]:
    written = [_items([message]) for message in messages]
    if sum(map(len, written)) != len(given):
        return messages
    originals, noted = map(plain_data, given), []
    for message, items in zip(messages, written, strict=True):
        patches = [
            [fingerprint(item), patch]
            for item in items
            if (patch := list(changes(item, next(originals))))
        ]
        extensions = {**message.extensions, _PATCHES: patches}
        noted.append(message.replace(extensions=extensions) if patches else message)
    return noted


def _as_given(items: list[Any], messages: Sequence[Message]) -> list[Any]:
    """The messages' items in the forms that they came in. An item edited since keeps ours."""
    patches: defaultdict[str, deque[list[Any]]] = defaultdict(deque)
    for message in messages:
        noted = message.extensions.get(_PATCHES)
        for entry in noted if isinstance(noted, list) else ():
            match entry:
                case [str(key), list(patch)]:
                    patches[key].append(patch)
    for item in items if patches else ():
        if waiting := patches.get(fingerprint(item)):
            apply_patch(item, waiting.popleft())
    return items


def _without_last_item(message: Message) -> list[Message]:
    parts, count = message.parts, len(_items([message]))
    for end in reversed(range(1, len(parts))):
        # Citations belong to the text.
        has_text = any(isinstance(part, Text) for part in parts[:end])
        rest = message.replace(parts=parts[:end], **({} if has_text else {"annotations": None}))
        if len(_items([rest])) < count:
            return [rest]
    return []
