"""A message as the reply that a provider's server would give."""

from collections.abc import Callable
from time import time
from typing import Any

from chatcodec._backend import current_backend
from chatcodec._format_names import ProviderName
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.errors import EncodeError, OnLoss
from chatcodec.exchange.failures import for_client
from chatcodec.exchange.providers import provider_named, reply_writer_named
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.call_ids import legal_id
from chatcodec.formats.replying import Failure, Reply, ReplyWriter
from chatcodec.formats.shared.nodes import get_as
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import REPLY, thinking_part
from chatcodec.formats.shared.tool_payloads import object_arguments
from chatcodec.formats.shared.turns import TurnPart, turn_of
from chatcodec.history.items import MessageLike, messages_of_item
from chatcodec.message import Message


def reply(message: MessageLike, format: ProviderName, *, on_loss: OnLoss = "warn") -> bytes:
    """The body of a whole reply: the content, calls, ending, usage, model, id and time.

    A reply that failed is an error's body, where the format has no stop reason for that.
    """
    provider_named(format)
    check_on_loss(on_loss)
    given, output = checked_reply(message), Output(format)
    writer = new_writer(format, given, None)
    prepared = prepare(given, writer, CallIds(writer), output)
    data = whole_body(prepared, writer)
    report_losses(output.losses, on_loss)
    return data


def checked_reply(message: Any) -> Message:
    first, *others = messages_of_item(message)
    if others or first.role != "assistant":
        raise EncodeError("expected one message of the assistant, found another", "$.role")
    return first


def new_writer(format: str, message: Message | None, model: str | None) -> ReplyWriter:
    """A writer whose reply has the message's id, time and model, if the message is known."""
    created = message and message.created_at
    reply_id = message.id if message and created else current_backend.uuid7()
    seconds = int(created.timestamp() if created else time())
    named = (message and message.model) or model or ""
    return reply_writer_named(format)(reply_id.replace("-", ""), named, seconds)


class CallIds:
    """Gives each call of a reply an id that its client takes, the same each time it is asked."""

    def __init__(self, writer: ReplyWriter, earlier: Callable[[], set[Any]] | None = None) -> None:
        """`earlier` gives the conversation's ids so far. With it, each call gets a unique one."""
        self._rules, self._suffix = writer.declaration.call_ids, writer.id[-16:]
        self._is_required = self._rules.is_required or earlier is not None
        self._earlier, self._taken = earlier, set[str | None]()
        self._ids: dict[int, str | None] = {}

    def of(self, index: int, given: str | None) -> str | None:
        if self._earlier and not self._ids:
            self._taken = self._earlier() - {None}
        if index not in self._ids:
            chosen = given and legal_id(given, self._rules.limits)
            if chosen in self._taken or (self._is_required and not chosen):
                chosen = f"call_{self._suffix}_{index}"
            self._taken.update([chosen] if chosen else ())
            self._ids[index] = chosen or None
        return self._ids[index]


def prepare(message: Message, writer: ReplyWriter, ids: CallIds, output: Output) -> Reply:
    """The message with only what the format's replies can hold. The rest is reported."""
    turn, declared = turn_of(message.to_dict(), 0, writer.name), writer.declaration
    parts: list[TurnPart] = []
    calls = 0
    for part in turn.parts:
        if part.kind == "tool_call":
            part.id, calls = ids.of(calls, part.id), calls + 1
            if declared.kind == "provider" and not declared.turns.has_text_arguments:
                object_arguments(part, output)
        elif part.kind in ("text", "thinking"):
            # Another provider's signature by itself says nothing to this client.
            if not (part.text or part.extra or (declared.kind != "provider" and part.origins)):
                continue
        elif not writer.holds(part) or not isinstance(part.stored.get("data", {}), dict | str):
            what = "another provider's raw block" if part.kind == "raw" else part.kind
            output.lose(f"{what.replace('_', ' ')} in a reply", "$")
            continue
        parts.append(part)
    turn.parts = parts
    ending = message.ending or ("tool_calls" if calls else "done")
    endings = declared.replies.endings
    words = endings.get(ending) or (endings["length"] if ending == "paused" else [""])
    details = get_as(get_as(dict(message.extensions), writer.name, dict), REPLY, dict)
    is_own = turn.is_native or any(part.is_native for part in parts)
    stop_reason = message.stop_reason if message.stop_reason in words else None
    annotations = message.annotations if is_own else []
    return Reply(turn, ending, stop_reason or words[0], message.usage, details, annotations)


def failure_instead(prepared: Reply, writer: ReplyWriter) -> Failure | None:
    """The error for a reply that failed, if the format has no stop reason for that."""
    if prepared.stop_reason:
        return None
    cause = prepared.turn.stored.get("stop_reason")
    failure = Failure(500, f"the model failed (stop reason: {cause})")
    return for_client(failure, writer.declaration.errors)


def whole_body(prepared: Reply, writer: ReplyWriter) -> bytes:
    failure = failure_instead(prepared, writer)
    body: Json = writer.error(failure) if failure else writer.whole_reply(prepared)
    return current_backend.encode_json(body)


def hidden_thought(writer: ReplyWriter, wrapped: str) -> TurnPart:
    """A part that holds nothing but a wrapped signature, for a format that signs each thought."""
    assert writer.signature_keys is not None
    part = TurnPart(thinking_part(""), 0, writer.name)
    part.extra = {writer.signature_keys[1]: wrapped}
    return part
