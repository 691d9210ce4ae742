"""A whole request body, as bytes."""

from collections.abc import Iterable, Mapping
from typing import Any

from chatcodec._format_names import ProviderName, ServerName
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.tool_specs import WrittenTools, serialize_tools
from chatcodec.codec.write import write
from chatcodec.errors import DecodeError, EncodeError, OnLoss, format_path
from chatcodec.exchange.keys import merge, nested
from chatcodec.exchange.model_rules import rules_for
from chatcodec.exchange.parameter_writer import NEUTRAL_AND_MORE, checked_number, write_parameters
from chatcodec.exchange.providers import provider_named
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.message.values import checked_mapping, checked_text

_MODES = ("auto", "none", "required")


def request(
    messages: Iterable[MessageLike],
    format: ProviderName,
    *,
    model: str | None = None,
    tools: Iterable[object] = (),
    tool_choice: str | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    top_p: float | None = None,
    top_k: int | None = None,
    seed: int | None = None,
    stop: str | Iterable[str] | None = None,
    parallel_calls: bool | None = None,
    reasoning: str | int | Mapping[str, Any] | None = None,
    schema: Mapping[str, Any] | type | None = None,
    stream: bool | None = None,
    extra_body: Mapping[str, Any] | None = None,
    cache: bool = False,
    server: ServerName | None = None,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    **parameters: Any,
) -> bytes:
    """The body of a request to a provider. The list's metadata is never sent.

    `tools` are `ToolSpec`s, the processor's `Tool`s, MCP tools, or definitions in any provider's
    format. `tool_choice` is `"auto"`, `"none"`, `"required"` or a tool's name. `reasoning` is a
    level of effort, such as `"none"` or `"high"`, or a budget of tokens. `schema` is the reply's.
    Each argument goes where the provider has it, and is a reported loss if it has no place.
    `cache` marks the ends of the tools, the system prompt and the history, where the provider
    needs marks. `extra_body` and `parameters` are other keys, under the provider's own names.
    """
    provider = provider_named(format)
    check_on_loss(on_loss)
    output = Output(format, file_root, server)
    if reasoning is not None and isinstance(reasoning, Mapping):
        parameters["reasoning"], reasoning = reasoning, None
    own = own_parameters(parameters, provider)
    if extra_body is not None:
        extra = own_parameters(checked_mapping(extra_body, "$.extra_body"), provider)
        merge(own, extra, provider.declaration.request.aliases)
    values = temperature, top_p, top_k, seed, stop, parallel_calls, reasoning, schema, stream
    neutral = {}
    if values.count(None) < len(values):
        neutral = {k: v for k, v in zip(NEUTRAL_AND_MORE, values, strict=True) if v is not None}
    written = serialize_tools(() if tools is None else tools, provider, output, on_loss != "ignore")
    body = start_body(provider, output, model, max_tokens, written)
    if tool_choice is not None:
        keys = choice_keys(tool_choice, provider, written, output, model)
        if keys is None:
            raise EncodeError(
                f"{format} cannot express the choice {tool_choice!r}", "$.tool_choice"
            )
        merge(body, keys, {})
    if own:
        merge(body, own, provider.declaration.request.aliases)
    write_parameters(body, neutral, provider.declaration, output, model)
    return finish_body(messages, body, provider, output, cache, server, on_loss)


def start_body(
    provider: Provider, output: Output, model: object, max_tokens: object, tools: WrittenTools
) -> Json:
    paths, body = provider.declaration.request, Json()
    if model is not None:
        name = checked_text(model, "$.model")
        if paths.model:
            body[paths.model[0]] = name
    if max_tokens is not None:
        limit, place = checked_number("max_tokens", max_tokens), provider.declaration.parameters
        if "max_tokens" in place and limit < (least := place["max_tokens"].least or 0):
            output.report(f"{provider.name} has no such limit: sent as {least}", "$.max_tokens")
            limit = least
        body |= nested(output.server.max_tokens or paths.max_tokens, limit)
    if tools.definitions:
        body |= nested(paths.tools, tools.definitions)
    return body


def choice_keys(
    choice: object, provider: Provider, tools: WrittenTools, output: Output, model: object
) -> Json | None:
    """The body's keys for a tool choice, or `None` if the provider cannot express it."""
    name, has_tools = checked_text(choice, "$.tool_choice"), bool(tools.definitions)
    if name in ("auto", "none") and not has_tools:
        return {}
    if not has_tools or (name not in _MODES and name not in tools.names):
        names = ", ".join((*_MODES, *tools.names))
        wanted = f"one of {names}" if has_tools else "tools to choose from"
        raise EncodeError(f"expected {wanted}, found {name!r}", "$.tool_choice")
    if name not in ("auto", "none") and "forced_call" in rules_for(provider.name, model).refuses:
        output.report("this model refuses a forced call: left to its choice", "$.tool_choice")
        name = "auto"
    return provider.write_choice(name if name in _MODES else tools.special.get(name) or Tool(name))


def finish_body(
    messages: Iterable[MessageLike],
    body: Json,
    provider: Provider,
    output: Output,
    cache: bool,
    server: str | None,
    on_loss: OnLoss,
) -> bytes:
    """Write the history with the body's other keys, and report all the losses."""
    marks = provider.declaration.cache
    adds_marks = bool(cache and marks and marks.type and output.server.has_cache_marks)
    note: OnLoss = on_loss if on_loss == "ignore" else output.losses.append
    data: bytes = write(
        messages, provider.name, "request", note, output.file_root, server, body, adds_marks
    )
    if output.losses:
        report_losses(output.losses, on_loss)
    return data


def own_parameters(parameters: Mapping[str, Any], provider: Provider) -> Json:
    """A plain copy of keys that are given under the provider's own names."""
    if not parameters:
        return {}
    for key in parameters:
        if key in provider.history_keys:
            error = EncodeError("this parameter would overwrite the history", format_path((key,)))
            raise error._advise("put it among the messages")
    try:
        plain: Json = plain_data(parameters)
    except DecodeError as error:
        raise EncodeError(error.reason, error.path) from None
    return plain
