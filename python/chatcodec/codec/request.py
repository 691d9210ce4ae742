"""A whole request body, as bytes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from chatcodec._format_names import ProviderName, ServerName
from chatcodec.codec.losses import check_on_loss, report_losses
from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.tool_specs import write_tools
from chatcodec.codec.write import write
from chatcodec.declarations import PROVIDERS
from chatcodec.errors import DecodeError, EncodeError, FormatError, OnLoss, Path, format_path
from chatcodec.formats.interface import Json
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.providers.shared.settings import fit_settings
from chatcodec.formats.shared.output import Output
from chatcodec.formats.shared.tools import Tool
from chatcodec.formats.table import format_named
from chatcodec.history.items import MessageLike
from chatcodec.message.media_files import StrPath
from chatcodec.message.values import checked_text, wrong_type

_MODES = ("auto", "none", "required")


def request(
    messages: Iterable[MessageLike],
    format: ProviderName,
    *,
    model: str | None = None,
    tools: Iterable[object] = (),
    tool_choice: str | None = None,
    max_tokens: int | None = None,
    cache: bool = False,
    server: ServerName | None = None,
    on_loss: OnLoss = "warn",
    file_root: StrPath | None = None,
    **parameters: Any,
) -> bytes:
    """The body of a request to a provider. The list's metadata is never sent.

    `tools` are `ToolSpec`s, the processor's `Tool`s, MCP tools, or definitions in any provider's
    format. `tool_choice` is `"auto"`, `"none"`, `"required"` or a tool's name. `cache` marks the
    ends of the tools, the system prompt and the history, where the provider needs marks.
    `parameters` are other keys of the body, under the provider's own names.
    """
    provider = format_named(format) if format in PROVIDERS else None
    if not isinstance(provider, Provider):
        raise FormatError(f"expected one of the providers {', '.join(PROVIDERS)}, found {format!r}")
    check_on_loss(on_loss)
    output = Output(format, file_root, server)
    paths, marks = provider.declaration.request, provider.declaration.cache
    body: Json = {}
    if model is not None:
        _put(body, paths.model, checked_text(model, "$.model"))
    if max_tokens is not None:
        _put(body, output.server.max_tokens or paths.max_tokens, _checked_limit(max_tokens))
    listed, by_name = write_tools(
        () if tools is None else tools, provider, output, on_loss != "ignore"
    )
    if listed:
        _put(body, paths.tools, listed)
    if tool_choice is not None:
        _merge(body, _choice(tool_choice, provider, by_name, bool(listed)), (), {})
    _merge(body, _checked_parameters(parameters, provider), (), paths.aliases)
    fit_settings(body, provider.declaration, output)
    adds_marks = bool(cache and marks and marks.type and output.server.has_cache_marks)
    note: OnLoss = on_loss if on_loss == "ignore" else output.losses.append
    data: bytes = write(messages, format, "request", note, file_root, server, body, adds_marks)
    report_losses(output.losses, on_loss)
    return data


def _checked_limit(max_tokens: object) -> int:
    if isinstance(max_tokens, bool) or not isinstance(max_tokens, int):
        raise wrong_type("a whole number", max_tokens, "$.max_tokens")
    if max_tokens < 0:
        raise EncodeError("expected zero or more, found less", "$.max_tokens")
    return max_tokens


def _choice(choice: object, provider: Provider, by_name: dict[str, Tool], has_tools: bool) -> Json:
    name = checked_text(choice, "$.tool_choice")
    if name in ("auto", "none") and not has_tools:
        return {}
    if not has_tools or (name not in _MODES and name not in by_name):
        wanted = f"one of {', '.join((*_MODES, *by_name))}" if has_tools else "tools to choose from"
        raise EncodeError(f"expected {wanted}, found {name!r}", "$.tool_choice")
    keys = provider.write_choice(name if name in _MODES else by_name[name])
    if keys is None:
        raise EncodeError(f"{provider.name} cannot express the choice {name!r}", "$.tool_choice")
    return keys


def _checked_parameters(parameters: Json, provider: Provider) -> Json:
    for key in parameters:
        if key in provider.history_keys:
            error = EncodeError("this parameter would overwrite the history", format_path((key,)))
            raise error._advise("put it among the messages")
    try:
        plain: Json = plain_data(parameters)
    except DecodeError as error:
        raise EncodeError(error.reason, error.path) from None
    return plain


def _put(body: Json, path: Sequence[str], value: object) -> None:
    for key in path[:-1]:
        body = body.setdefault(key, {})
    if path:
        body[path[-1]] = value


def _merge(body: Json, more: Json, path: Path, aliases: Mapping[str, str]) -> None:
    for given, value in more.items():
        key = aliases.get(given, given)
        if key not in body:
            body[given] = value
        elif isinstance(body[key], dict) and isinstance(value, dict):
            _merge(body[key], value, (*path, given), aliases)
        elif value is not None and body[key] != value:
            reason = "this parameter would overwrite what another argument says"
            raise EncodeError(reason, format_path((*path, given)))
