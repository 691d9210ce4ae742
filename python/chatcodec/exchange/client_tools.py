"""A client's tools on their way to another provider, and that provider's calls on the way back."""

from collections.abc import Collection, Iterable
from typing import Any

from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.tool_specs import ToolSpec, read_specs
from chatcodec.declarations.fields import Declaration
from chatcodec.declarations.names import defined_arguments, defined_name, renamings
from chatcodec.errors import EncodeError, FormatError, format_path
from chatcodec.formats.providers.shared.provider import Provider
from chatcodec.formats.shared.nodes import get_as, mismatch
from chatcodec.formats.shared.stored_dicts import HINTS
from chatcodec.formats.shared.tools import Tool, qualified_name
from chatcodec.history import MessageList
from chatcodec.message import Message, Part, Raw, ToolCall


def read_tools(given: Any, provider: Provider | None) -> tuple[ToolSpec | Raw, ...]:
    """The tools that a client defines. With no `provider`, they may be in any form."""
    path = provider.declaration.request.tools if provider else ("tools",)
    listed = plain_data(given) if provider else given
    if provider and provider.declaration.tools.group_key and isinstance(listed, dict):
        listed = [listed]
    if not isinstance(listed, list | None):
        raise mismatch("an array", listed, tuple(path))
    try:
        tools = [
            tool
            for index, item in enumerate(listed or ())
            for tool in read_specs(item, format_path((*path, index)), provider)
        ]
    except EncodeError as error:
        raise FormatError(error.reason, error.path) from None
    names = [tool.name for tool in tools if isinstance(tool, ToolSpec)]
    if len(set(names)) < len(names):
        raise FormatError("expected each tool's name once, found one twice", format_path(path))
    return tuple(tools)


def flatten_calls(
    messages: MessageList, tools: Iterable[ToolSpec | Raw], source: Declaration
) -> MessageList:
    """Give the calls of tools in a namespace the names that other providers know those by."""
    names = {
        tool.name for tool in tools if isinstance(tool, ToolSpec) and _original(tool).namespace
    }

    def flattened(part: Part) -> Part:
        if not isinstance(part, ToolCall):
            return part
        own = get_as(dict(part.extensions), source.name, dict)
        name = qualified_name(get_as(own, source.tools.namespace_key, str), part.name)
        return part.replace(name=name) if name in names else part

    return MessageList(
        message.replace(parts=list(map(flattened, message.parts)))
        if names and message.is_tool_call
        else message
        for message in messages
    )


class ClientTools:
    """Turns a provider's calls into calls of the tools as the client defined them."""

    def __init__(
        self,
        names: Collection[str],
        specs: Iterable[ToolSpec],
        client: Provider,
        provider: Provider,
    ) -> None:
        self._names, self._client, self._provider = frozenset(names), client, provider
        self._specs = {spec.name: spec for spec in specs}

    def name_for(self, called: str) -> str | None:
        """The client's name, or `None` if more of the call must change, so that it has to wait."""
        name = defined_name(called, self._names)
        if (spec := self._specs.get(name)) is None:
            return name
        tool, limits = _original(spec), self._provider.declaration.tools.schemas.argument_names
        has_other_names = limits.punctuation is not None and (
            "properties" not in (schema := dict(spec.parameters or {"properties": {}}))
            or renamings(get_as(schema, "properties", dict), limits)
        )
        return None if tool.custom is not None or tool.namespace or has_other_names else name

    def restored(self, message: Message) -> Message:
        if not message.is_tool_call:
            return message
        parts = [self._restored(p) if isinstance(p, ToolCall) else p for p in message.parts]
        return message.replace(parts=parts)

    def _restored(self, call: ToolCall) -> ToolCall:
        name, arguments = defined_name(call.name, self._names), call.arguments
        spec = self._specs.get(name)
        if spec is None or self._client is self._provider:
            return call if name == call.name else call.replace(name=name)
        tool, own = _original(spec), dict[str, Any]()
        if tool.namespace:
            own[self._client.declaration.tools.namespace_key] = tool.namespace
            name = name.removeprefix(qualified_name(tool.namespace, ""))
        if arguments is not None:
            arguments = defined_arguments(arguments, spec.parameters)
            # Models sometimes give the one string of a custom tool a name of their own.
            if tool.custom is not None and [type(it) for it in arguments.values()] == [str]:
                arguments, own[HINTS] = {"input": next(iter(arguments.values()))}, {"custom": True}
            call = call.replace(arguments=arguments)
        extensions = {**call.extensions, self._client.name: own} if own else call.extensions
        return call.replace(name=name, extensions=extensions)


def _original(spec: ToolSpec) -> Tool:
    return spec._origin.tool if spec._origin else Tool(spec.name)
