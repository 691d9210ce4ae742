"""Carries one exchange between a client and a provider that speak different formats."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, final
from urllib.parse import quote

from chatcodec._backend import current_backend
from chatcodec._format_names import ProviderName, ServerName
from chatcodec._json import value_at
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.codec.read import Reading, read
from chatcodec.codec.tool_specs import ToolSpec
from chatcodec.codec.values import build
from chatcodec.declarations import server_named
from chatcodec.declarations.names import renamings
from chatcodec.errors import DecodeError, EncodeError, FormatError, OnLoss
from chatcodec.exchange.accumulator import Accumulator
from chatcodec.exchange.chunks import ChunkReader
from chatcodec.exchange.client_tools import ClientTools
from chatcodec.exchange.emitter import BlockStream
from chatcodec.exchange.failures import failure_in_body, failure_of, for_client
from chatcodec.exchange.keys import leaves, nested
from chatcodec.exchange.providers import provider_named, reply_writer_named
from chatcodec.exchange.reply import CallIds, hidden_thought, new_writer, prepare, whole_body
from chatcodec.exchange.request import Request, read_request, write_request
from chatcodec.exchange.request_reader import as_bytes
from chatcodec.exchange.signatures import Wrapper
from chatcodec.formats.replying import PieceTemplate, Reply, ReplyWriter
from chatcodec.formats.shared.nodes import mismatch
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.stored_dicts import thinking_part
from chatcodec.formats.shared.turns import TurnPart
from chatcodec.formats.streaming import Delta
from chatcodec.message import AssistantMessage, Message, ToolCall

_JSON = "application/json"


@final
class Bridge(ChunkReader[bytes]):
    """Translates a client's request for a provider, and the answer back. It does no I/O.

    Call `request` first. Then give the provider's answer to `reply`, to `feed` if `stream` is
    true, or to `error`. Each returns bytes for the client.
    """

    __module__ = "chatcodec"
    _request: Request | None = None
    _message: Message | None = None
    _accumulator: Accumulator | None = None
    _ids: CallIds | None = None
    _tools: ClientTools | None = None
    # Whether the provider's events go on as they are. Unknown until the first has come.
    _forwards: bool | None = None
    _has_error_body = _has_failed = False

    def __init__(
        self,
        client: ProviderName,
        provider: ProviderName,
        *,
        server: ServerName | None = None,
        cache: bool = False,
        on_loss: OnLoss = "warn",
    ) -> None:
        self._client, self._provider = provider_named(client), provider_named(provider)
        if server is not None:
            server_named(server, provider)
        if on_loss != "warn" and on_loss != "ignore":
            check_on_loss(on_loss)
        self._server, self._cache, self._on_loss = server, cache, on_loss

    @property
    def model(self) -> str | None:
        """The model that the provider is asked for."""
        return self._request and self._request.model

    @property
    def stream(self) -> bool:
        """Whether the answer is a stream, from the provider and to the client."""
        return bool(self._request and self._request.stream)

    @property
    def path(self) -> str:
        """The path of the provider's URL. A model's name in it is escaped."""
        endpoint = self._provider.declaration.endpoint
        path = (self.stream and endpoint.stream_path) or endpoint.path
        if "{model}" in path and not (self.model or "").strip("."):
            raise EncodeError(f"{self._provider.name} needs a model's name for its URL", "$.model")
        return path.replace("{model}", quote(self.model or "", safe="", errors="replace"))

    @property
    def content_type(self) -> str:
        """That of the client's answer."""
        is_stream = self.stream and not self._has_error_body
        return reply_writer_named(self._client.name).content_type if is_stream else _JSON

    def request(self, body: bytes | str | Mapping[str, Any] | Request, **fields: Any) -> bytes:
        """The body for the provider. Keywords replace the fields of the client's `Request`.

        `extra_body` has the provider's own keys. Bad input raises `DecodeError`, and what the
        provider cannot be asked `EncodeError`.
        """
        client, provider = self._client, self._provider
        if self._accumulator is not None or self._message is not None:
            raise ValueError("a Bridge carries one exchange: make another")
        extra_body = fields.pop("extra_body", None)
        if not isinstance(body, Request):
            target = "" if client is provider or "tools" in fields else provider.name
            request = read_request(body, client.name, target)
            request._change(fields)
        elif body.format == client.name:
            request = body.replace(**fields)
        else:
            raise FormatError(f"expected a request in {client.name}, found one in {body.format}")
        self._request = request
        if extra_body is not None:
            request = request.replace(extra_body=None)
        if client is provider and request.stream:
            request = self._asking_for_usage(request)
        return write_request(
            request, provider, self._server, self._cache, self._on_loss, extra_body
        )

    def reply(self, body: bytes | str | Mapping[str, Any]) -> bytes:
        """The client's form of the provider's whole reply. An error in it raises `StreamError`."""
        data, provider = as_bytes(body), self._provider

        def in_python(_: object) -> Reading:
            conversation = provider.read(current_backend.decode_json(data))
            return Reading(build(conversation, provider.name), provider.name, conversation.is_reply)

        messages, _, is_reply = read(data, provider.name, None, in_python)
        if not is_reply:
            raise FormatError("expected a reply, found a request or a message", "$")
        if self._may_forward() and not provider.declaration.replies.has_dialects:
            self._message = messages[-1]
            return data
        writer = new_writer(self._client.name, messages[-1], self.model)
        self._message = self._as_client_sees(messages[-1], writer)
        prepared, wrapper = self._prepared(self._message, writer), self._new_wrapper()
        if wrapper and writer.signature_keys:
            for thought in prepared.turn.of_kind("thinking"):
                thought.extra = {writer.signature_keys[0]: wrapper.wrap(self._message)}
            if wrapper.has_more(self._message):
                prepared.turn.parts.insert(0, hidden_thought(writer, wrapper.wrap(self._message)))
        return whole_body(prepared, writer)

    if TYPE_CHECKING:

        def feed(self, chunk: bytes | bytearray | memoryview) -> bytes:
            """The client's next bytes for the provider's next, cut anywhere. `b""` ends them.

            A stream that fails or is cut ends in the client's error event, and raises nothing.
            """

    else:
        feed = ChunkReader._feed_chunk

    def error(self, status: int, body: bytes | str | Mapping[str, Any]) -> tuple[int, bytes]:
        """The client's status and body for the provider's, or for plain words of your own."""
        writer, declared = new_writer(self._client.name, None, self.model), self._client.declaration
        given = dict(body) if isinstance(body, Mapping) else body
        failure = failure_in_body(status, given)
        if failure.is_overflow and self.stream and declared.errors.streams_overflow:
            return 200, BlockStream(writer).fail(failure)
        self._has_error_body, failure = True, for_client(failure, declared.errors)
        return failure.status, current_backend.encode_json(writer.error(failure))

    def message(self) -> AssistantMessage:
        """The reply so far, with the provider's signatures and the client's names for calls."""
        message = self._message
        if message is None:
            self._start()
            self._catch_up()
            message = self._so_far()
            if not self._forwards:
                message = self._as_client_sees(message, self._blocks.writer)
        if self._has_failed and not message.is_unfinished:
            message = message.replace(stop_reason="error")
        return message  # type: ignore[return-value]

    def _asking_for_usage(self, request: Request) -> Request:
        """`message` needs the counts, whether or not the client does."""
        place = self._provider.declaration.parameters.get("stream")
        extra = request.extra_body
        for path, value in leaves(place.with_keys if place else {}):
            inner = extra.get(path[0])
            extra[path[0]] = (inner if isinstance(inner, dict) else {}) | nested(path[1:], value)
        return request.replace(extra_body=extra)

    def _asked(self) -> Request:
        if self._request is None:
            raise ValueError("call request() first")
        return self._request

    def _client_tools(self) -> ClientTools:
        if self._tools is None:
            request = self._asked()
            if request._translated:
                names, specs = request._translated[1].names, []
            else:
                specs = [tool for tool in request.tools if isinstance(tool, ToolSpec)]
                names = tuple(spec.name for spec in specs)
            self._tools = ClientTools(names, specs, self._client, self._provider)
        return self._tools

    def _may_forward(self) -> bool:
        if self._client is not self._provider:
            return False
        names = [tool.name for tool in self._asked().tools if isinstance(tool, ToolSpec)]
        return not renamings(names, self._provider.declaration.tools.names)

    def _call_ids(self, writer: ReplyWriter) -> CallIds:
        if self._ids is None:
            history = self._asked()._fields["messages"]
            self._ids = CallIds(writer, lambda: {c.id for m in history for c in m.tool_calls})
        return self._ids

    def _as_client_sees(self, message: Message, writer: ReplyWriter) -> Message:
        if not message.is_tool_call:
            return message
        parts, ids = list(self._client_tools().restored(message).parts), self._call_ids(writer)
        calls = [(at, part) for at, part in enumerate(parts) if isinstance(part, ToolCall)]
        for index, (at, call) in enumerate(calls):
            parts[at] = call.replace(id=ids.of(index, call.id))
        return message.replace(parts=parts)

    def _new_wrapper(self) -> Wrapper | None:
        if self._client is self._provider:
            return None
        plain = TurnPart(thinking_part("?"), 0, self._client.name)
        return Wrapper(self._provider, self._client.accepts_thinking(plain))

    def _prepared(self, message: Message, writer: ReplyWriter) -> Reply:
        """The reply for the client, with the signatures if they all travel in one place."""
        output = Output(writer.name)
        prepared = prepare(message, writer, self._call_ids(writer), output)
        wrapper = None if writer.signature_keys else self._new_wrapper()
        if wrapper and wrapper.has_more(message):
            is_carried = writer.carry(prepared.turn.parts, wrapper.wrap(message))
            if not is_carried and wrapper.is_signed(message):
                output.lose("the signatures that the provider needs back", "$")
        report_losses(output.losses, self._on_loss)
        return prepared

    def _start(self) -> Accumulator:
        if self._accumulator is None:
            request, client = self._asked(), self._client
            self._accumulator = Accumulator(self._provider.name)
            self._body, self._stream = self._accumulator._body, self._accumulator._stream
            writer = new_writer(client.name, None, self.model)
            asks = client.declaration.parameters.get("stream")
            for path, _ in leaves(asks.with_keys if asks else {}):
                writer.sends_usage = value_at(request._fields["extra_body"], path) is True
            self._blocks = BlockStream(writer, self._call_ids(writer))
            self._blocks.may_interleave = self._stream.may_interleave
            self._wrapper = self._new_wrapper() if writer.signature_keys else None
            if self._wrapper:
                self._blocks.sign = _Signer(self._wrapper, self._accumulator)
        return self._accumulator

    def _so_far(self) -> Message:
        accumulator = self._start()
        try:
            return accumulator.message()
        except DecodeError:
            # What the provider sent makes no message. The client has been told so.
            return accumulator._build({"role": "assistant", "stop_reason": "error"})

    def _feed_rest(self, chunk: bytes, at: int, matched: bytes | None) -> bytes:
        self._start()
        if not isinstance(chunk, bytes | bytearray | memoryview):
            raise TypeError(f"feed() takes bytes, not {type(chunk).__name__}")
        if self._blocks.has_ended:
            return b""
        if len(chunk):
            return (matched or b"") + b"".join(self._read_chunk(chunk, at))
        self._catch_up()
        events = self._take_events(self._start()._last_events())[0]
        return events if self._blocks.has_ended else events + self._end()

    def _take_events(self, events: Iterator[Any]) -> tuple[bytes, Sequence[Delta]]:
        accumulator, blocks = self._start(), self._blocks
        sent: list[bytes] = []
        deltas: list[Delta] = []
        try:
            for event in () if blocks.has_ended else events:
                deltas += (added := accumulator._take([event]))
                if self._forwards is None:
                    self._forwards = self._opens_forwarded(event)
                    blocks.writer.model = self._stream.model or blocks.writer.model
                if self._forwards:
                    blocks.has_started = True
                    sent.append(blocks.writer.forward(event))
                else:
                    sent += (blocks.start(), *map(self._send, added))
        except DecodeError as error:
            return b"".join(sent) + self._fail(error), ()
        return b"".join(sent), deltas

    def _opens_forwarded(self, event: Any) -> bool:
        if not isinstance(event, dict):
            raise mismatch("an event", event, ())
        is_whole = self._stream.is_whole_reply(event)
        return not is_whole and self._may_forward() and self._blocks.writer.may_forward(event)

    def _send(self, delta: Delta) -> bytes:
        if delta.kind == "tool_call":
            given_id = delta.id if isinstance(delta.id, str) else None
            called = delta.name if isinstance(delta.name, str) else ""
            name = self._client_tools().name_for(called)
            if name is None:
                self._blocks.hold_calls()
            delta = Delta(delta.kind, delta.text, delta.index, given_id, name)
        return self._blocks.feed(delta)

    def _take_repeated(self, event: Any, count: int) -> None:
        for delta in self._start()._take([event]):
            self._blocks.note_sent(delta, count)

    def _answer_for(self, delta: Delta, result: bytes) -> PieceTemplate | bytes | None:
        if self._forwards:
            return result if self._body.content_type == self._blocks.writer.content_type else None
        return self._blocks.template(delta)

    def _end(self) -> bytes:
        accumulator, blocks = self._start(), self._blocks
        try:
            accumulator._check_end()
            message: Message = accumulator.message()
            if self._forwards:
                self._message, blocks.has_ended = message, True
                return b""
            message = self._message = self._as_client_sees(message, blocks.writer)
        except DecodeError as error:
            return self._fail(error)
        prepared, wrapper = self._prepared(message, blocks.writer), self._wrapper
        if isinstance(blocks.sign, _Signer):
            blocks.sign.whole_reply = message

        def last_signature() -> str | None:
            return wrapper.wrap(message) if wrapper and wrapper.has_more(message) else None

        try:
            events = blocks.end(prepared, last_signature)
        except EncodeError as error:
            return self._fail(error)
        self._has_failed = blocks.has_failed
        return events

    def _fail(self, error: BaseException) -> bytes:
        self._has_failed = True
        return self._blocks.fail(failure_of(error))


class _Signer:
    """Gives the wrapped signature for a thought that closes. It is no closure, to avoid a cycle."""

    def __init__(self, wrapper: Wrapper, accumulator: Accumulator) -> None:
        self._wrapper, self._accumulator = wrapper, accumulator
        self.whole_reply: Message | None = None

    def __call__(self) -> str:
        reply = self.whole_reply or self._accumulator.message()
        return self._wrapper.wrap(reply, is_whole=self.whole_reply is not None)
