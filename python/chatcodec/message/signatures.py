"""The constructors' signatures, which `inspect` cannot read from a backend's `__new__`."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from chatcodec.message.functions import Tools
from chatcodec.message.parts import Content, ToolCall
from chatcodec.message.usage import Usage


def _constructor(
    role: str,
    content: Content = None,
    extra: Mapping[str, Any] | None = None,
    *,
    id: str | None = None,
    tool_calls: Iterable[ToolCall] | None = None,
    reasoning_content: str | None = None,
    usage: Usage | None = None,
    name: str | None = None,
    model: str | None = None,
    stop_reason: str | None = None,
    annotations: Sequence[Any] | None = None,
    compaction: bool = False,
    instructions: bool = False,
    metadata: Mapping[str, Any] | None = None,
    extensions: Mapping[str, Any] | None = None,
    available_tools: Tools | None = None,
    response: object = None,
) -> None:
    """Never called: only its parameters matter."""


def constructor_signature(takes_role: bool) -> inspect.Signature:
    parameters = list(inspect.signature(_constructor).parameters.values())
    return inspect.Signature(parameters if takes_role else parameters[1:])
