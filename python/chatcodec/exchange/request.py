"""`Request`: a client's request, in no provider's format."""

from collections.abc import Iterable, Mapping
from typing import Any, Generic, Self, TypeVar, final, overload

from chatcodec._backend import current_backend
from chatcodec._format_names import ProviderName, ServerName
from chatcodec._json import value_at
from chatcodec.codec.losses import check_on_loss
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.tool_specs import NO_TOOLS, ToolSpec, WrittenTools, serialize_tools
from chatcodec.declarations import condition
from chatcodec.errors import EncodeError, FormatError, LossError, OnLoss, format_path
from chatcodec.exchange.client_tools import flatten_calls, read_tools
from chatcodec.exchange.keys import merge, nested, take
from chatcodec.exchange.model_rules import ANY_MODEL, rules_for
from chatcodec.exchange.parameter_reader import changes_the_model, read_parameters
from chatcodec.exchange.parameter_writer import (
    NEUTRAL,
    NEUTRAL_AND_MORE,
    SCHEMA_MEMBERS,
    checked_flag,
    checked_number,
    checked_reasoning,
    checked_schema,
    checked_stop,
    write_parameters,
)
from chatcodec.exchange.providers import provider_named
from chatcodec.exchange.request_reader import read_body
from chatcodec.exchange.request_writer import choice_keys, finish_body, own_parameters, start_body
from chatcodec.exchange.signatures import unwrap_signatures
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.output import Output
from chatcodec.history import MessageList
from chatcodec.message import Raw, Text
from chatcodec.message.values import checked_mapping, checked_text, wrong_type

_T = TypeVar("_T")
_FIELDS = (
    "messages",
    "model",
    "tools",
    "tool_choice",
    "max_tokens",
    *NEUTRAL_AND_MORE,
    "extra_body",
)
_WRITTEN_LAST = frozenset((*NEUTRAL_AND_MORE, SCHEMA_MEMBERS))


class _Field(Generic[_T]):
    """A read-only attribute. A dict is given as a copy."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, request: None, owner: type) -> Self: ...
    @overload
    def __get__(self, request: "Request", owner: type) -> _T: ...
    def __get__(self, request: "Request | None", owner: type) -> Any:
        if request is None:
            return self
        value = request._fields.get(self._name)
        return plain_data(value) if isinstance(value, dict) else value

    def __set__(self, request: "Request", value: object) -> None:
        raise AttributeError("a Request is immutable: make a changed copy with replace()")


@final
class Request:
    """A request with its parameters under the names that `chatcodec.request` has for them.

    `Request.loads` makes one. A parameter that the client did not give is `None`.
    """

    __slots__ = ("_fields", "_losses", "_sources", "_translated")
    __module__ = "chatcodec"
    _fields: Json
    # The client's own keys for each field that is unchanged, which go back to its format as given.
    _sources: dict[str, Json]
    _losses: list[LossError]  # What reading left out, for `dumps` to report.
    _translated: tuple[str, WrittenTools] | None

    format = _Field[str]()
    model = _Field[str | None]()
    tool_choice = _Field[str | None]()
    max_tokens = _Field[int | None]()
    temperature = _Field[float | None]()
    top_p = _Field[float | None]()
    top_k = _Field[int | None]()
    seed = _Field[int | None]()
    stop = _Field[tuple[str, ...] | None]()
    parallel_calls = _Field[bool | None]()
    reasoning = _Field[str | int | None]()
    schema = _Field[dict[str, Any] | None]()
    stream = _Field[bool | None]()
    extra_body = _Field[dict[str, Any]]()

    def __init__(self) -> None:
        raise TypeError("make a Request with Request.loads()")

    @property
    def messages(self) -> MessageList:
        messages: MessageList = self._fields["messages"]
        return messages.copy()

    @property
    def tools(self) -> tuple[ToolSpec | Raw, ...]:
        """The functions, and a `Raw` for each of the provider's built-in tools."""
        if "tools" not in self._fields:
            self._fields["tools"] = read_tools(self._client_tools(), self._provider)
        tools: tuple[ToolSpec | Raw, ...] = self._fields["tools"]
        return tools

    @staticmethod
    def loads(
        body: bytes | bytearray | memoryview | str | Mapping[str, Any],
        format: ProviderName = "auto",
    ) -> "Request":
        """Read a request's body. Raises `DecodeError` with the path of what is wrong."""
        return read_request(body, format)

    def replace(self, **fields: Any) -> "Request":
        """A copy with these fields changed. `None` unsets one."""
        changed = object.__new__(Request)
        changed._fields, changed._sources = dict(self._fields), dict(self._sources)
        changed._losses = [] if "messages" in fields else self._losses
        changed._translated = None if "tools" in fields else self._translated
        changed._change(fields)
        return changed

    __replace__ = replace

    def dumps(
        self,
        format: ProviderName | None = None,
        *,
        server: ServerName | None = None,
        cache: bool = False,
        on_loss: OnLoss = "warn",
    ) -> bytes:
        """The body for a provider, by default in the request's own format."""
        check_on_loss(on_loss)
        return write_request(self, provider_named(format or self.format), server, cache, on_loss)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Request):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in ("format", *_FIELDS))

    __hash__ = None  # type: ignore[assignment]

    def __copy__(self) -> "Request":
        return self

    def __deepcopy__(self, memo: object) -> "Request":
        return self

    def __repr__(self) -> str:
        shown = [f"{len(self._fields['messages'])} messages", f"{len(self.tools)} tools"]
        named = (name for name in _FIELDS if name not in ("messages", "tools", "extra_body"))
        shown += [f"{name}={self._fields[name]!r}" for name in named if name in self._fields]
        return f"Request({self.format!r}, {', '.join(shown)})"

    @property
    def _provider(self) -> Provider:
        return provider_named(self._fields["format"])

    def _client_tools(self) -> Any:
        """The list of tools as the client sent it, or `None` if it is replaced or absent."""
        return value_at(self._sources.get("tools"), self._provider.declaration.request.tools)

    def _change(self, fields: Mapping[str, Any]) -> None:
        for name, value in fields.items():
            if name not in _FIELDS:
                raise TypeError(f"a Request has no field {name!r}; other keys go in extra_body")
            if value is not None or name in ("messages", "tools", "extra_body"):
                value = _checked(name, value, self._provider)
            if value is not None and name in self._sources and self._fields.get(name) is value:
                continue
            self._sources.pop(name, None)
            if name == "schema":
                self._fields.pop(SCHEMA_MEMBERS, None)
            if value is None:
                self._fields.pop(name, None)
            else:
                self._fields[name] = value


def read_request(body: object, format: str, target: str = "") -> Request:
    """With a `target`, Rust translates the tools for it while it has them at hand."""
    messages, format, parameters, translated = read_body(body, format, target)
    provider, request = provider_named(format), object.__new__(Request)
    path = provider.declaration.request.tools
    tools = take(parameters, path) if value_at(parameters, path) else None
    fields, request._sources = read_parameters(parameters, provider)
    request._losses = []
    fields["messages"] = unwrap_signatures(messages, provider, request._losses)
    fields["format"], fields["extra_body"] = format, parameters
    request._fields = fields
    request._translated = translated and (target, WrittenTools(*translated))
    if tools is not None:
        request._sources["tools"] = nested(path, tools)
    if translated is None:
        fields["tools"] = read_tools(tools, provider)
    if (choice := fields.get("tool_choice")) not in (None, "auto", "none", "required"):
        defined = (getattr(tool, "name", None) for tool in request.tools)
        if choice not in defined:
            # It may name a built-in tool, so it stays as the client wrote it.
            del fields["tool_choice"]
            merge(parameters, request._sources.pop("tool_choice"), {})
    return request


def write_request(
    request: Request,
    provider: Provider,
    server: str | None,
    cache: bool,
    on_loss: OnLoss,
    extra_body: Mapping[str, Any] | None = None,
) -> bytes:
    """`extra_body` has keys under the names of `provider`, which need not be the request's."""
    fields, output = request._fields, Output(provider.name, None, server)
    declared, model = provider.declaration, fields.get("model")
    output.losses += request._losses
    if provider.name == fields["format"]:
        fields, own = _for_own_format(request, server)
    else:
        fields, own = _for_other_format(request, provider, output, on_loss)
    tools = NO_TOOLS
    if "tools" in request._sources and provider.name == request.format:
        if "tool_choice" in fields:
            names = tuple(tool.name for tool in request.tools if isinstance(tool, ToolSpec))
            tools = WrittenTools(request._client_tools(), names)
    elif request._translated and request._translated[0] == provider.name:
        tools = request._translated[1]
    elif request.tools:
        tools = serialize_tools(request.tools, provider, output, on_loss != "ignore")
    keys: Json | None = {}
    if (choice := fields.get("tool_choice")) and (tools.definitions or choice == "required"):
        keys = choice_keys(choice, provider, tools, output, model) if tools.definitions else None
        if keys is None and choice == "none":
            tools = NO_TOOLS
        elif keys is None:
            output.lose("a forced call", "$.tool_choice")
    body = start_body(provider, output, fields.get("model"), fields.get("max_tokens"), tools)
    for more in (keys, own, extra_body and own_parameters(extra_body, provider)):
        if more:
            merge(body, more, declared.request.aliases)
    neutral = {name: value for name, value in fields.items() if name in _WRITTEN_LAST}
    write_parameters(body, neutral, declared, output, model)
    is_translated = "reasoning" in neutral and provider.name != request.format and not extra_body
    if is_translated and condition(provider.name, declared.request.reasons).holds(body):
        merge(body, declared.other_keys.shows_thinking, declared.request.aliases)
    return finish_body(fields["messages"], body, provider, output, cache, server, on_loss)


def _for_own_format(request: Request, server: str | None) -> tuple[Json, Json]:
    """The fields that must be written anew, and the client's own keys for all else."""
    fields, own = dict(request._fields), dict(request._fields["extra_body"])
    # The client chose its parameters for its own model and server.
    is_known = rules_for(fields["format"], fields.get("model")) is not ANY_MODEL
    is_other_model = is_known and "model" not in request._sources
    refitted = (*NEUTRAL, "max_tokens") if server or is_other_model else ()
    for name, keys in request._sources.items():
        if name not in refitted and not (is_other_model and name == "reasoning"):
            merge(own, keys, {})
            fields.pop(name, None)
    if "stream" not in request._sources and not fields.get("stream"):
        stream = request._provider.declaration.parameters.get("stream")
        own = {key: item for key, item in own.items() if not stream or key not in stream.with_keys}
    return fields, own


def _for_other_format(
    request: Request, provider: Provider, output: Output, on_loss: OnLoss
) -> tuple[Json, Json]:
    fields, source = dict(request._fields), request._provider.declaration
    known, extra = source.other_keys, fields["extra_body"]
    state = [format_path((key,)) for key in known.state if extra.get(key)]
    if known.state_blocks:
        state += _references(fields["messages"], source.name, known.state_blocks)
    if state:
        reason = f"this refers to state that only {source.name} has"
        raise EncodeError(reason, state[0])._advise("send the whole history instead")
    for path in changes_the_model(extra, source) if extra and on_loss != "ignore" else ():
        output.lose("such a parameter", format_path(path))
    if known.prompt_header:
        fields["messages"] = _without_prompt_header(fields["messages"], known.prompt_header)
    if source.tools.namespace_key and request._translated is None:
        fields["messages"] = flatten_calls(fields["messages"], request.tools, source)
    if provider.declaration.endpoint.streams_by_default:
        fields.setdefault("stream", False)
    return fields, {}


def _without_prompt_header(messages: MessageList, header: str) -> MessageList:
    """The history without the line that opens its system prompt, if that starts with `header`."""
    if not messages or (first := list.__getitem__(messages, 0)).role != "system":
        return messages
    if not first.text.startswith(header) or not isinstance(opening := first.parts[0], Text):
        return messages
    rest = opening.text.partition("\n")[2].lstrip("\n")
    parts = [*([opening.replace(text=rest)] if rest else []), *first.parts[1:]]
    return MessageList([*([first.replace(parts=parts)] if parts else []), *messages[1:]])


def _references(messages: MessageList, format: str, text: str) -> Iterable[str]:
    is_reference = condition(format, text).holds
    for index in current_backend.indexes_containing(messages, b'"type":"raw"'):
        if any(isinstance(part, Raw) and is_reference(part.data) for part in messages[index].parts):
            yield f"$.messages[{index}]"


def _checked(name: str, value: Any, provider: Provider) -> Any:
    match name:
        case "model" | "tool_choice":
            return checked_text(value, f"$.{name}")
        case "messages":
            return MessageList(value, {})
        case "tools":
            if isinstance(value, str | Mapping) or not isinstance(value, Iterable | None):
                raise wrong_type("a list of tools", value, "$.tools")
            try:
                return read_tools(list(value or ()), None)
            except FormatError as error:
                raise EncodeError(error.reason, error.path) from None
        case "extra_body":
            return own_parameters(checked_mapping(value, "$.extra_body"), provider)
        case "stop":
            return checked_stop(value)
        case "reasoning":
            return checked_reasoning(value)
        case "schema":
            return checked_schema(value)
        case "parallel_calls" | "stream":
            return checked_flag(name, value)
    return checked_number(name, value)
