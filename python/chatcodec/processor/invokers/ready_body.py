"""Sends an already serialized body through OpenAI's or Anthropic's client.

Given a history as data, those SDKs spend longer walking it than all the rest of a turn takes.
"""

import copy
import inspect
import sys
from abc import abstractmethod
from collections.abc import Sequence
from types import FunctionType
from typing import Any, ClassVar

from chatcodec.codec.sdk_objects import plain_data
from chatcodec.codec.write import write
from chatcodec.errors import DecodeError, OnLoss
from chatcodec.message import Message
from chatcodec.processor.invokers.sdk import Request, SDKInvoker

# The arguments of `create` that are no keys of the body.
_NOT_IN_BODY = (
    *("extra_body", "extra_headers", "extra_query", "timeout"),
    *("user_profile_id", "workspace_id"),
)
_IDLE_TRACERS = (
    "NoneType",
    "ProxyTracer",
    "ProxyTracerProvider",
    "NoOpTracer",
    "NoOpTracerProvider",
)


class ReadyBodyInvoker(SDKInvoker):
    """If the client can send bytes, the request has the whole body under the history's key."""

    _plain_client: ClassVar[str]

    @property
    @abstractmethod
    def _resource(self) -> Any:
        """The part of the client that has `create`."""

    def _prepared(
        self, messages: Sequence[Message], options: Request, on_loss: OnLoss, is_streamed: bool
    ) -> Request:
        request = (
            self._full_request({}, dict(options), is_streamed) if self._takes_bytes() else None
        )
        body = None if request is None else self._other_keys(request)
        if request is None or body is None:
            return super()._prepared(messages, options, on_loss, is_streamed)
        data = write(messages, self._format, "request", on_loss, self.file_root, self.server, body)
        return request | {self._history_key: data}

    async def _create(self, request: Request) -> Any:
        resource, data = self._resource, request[self._history_key]
        if isinstance(data, bytes):

            async def post(path: str, *, body: object, options: Request, **others: Any) -> Any:
                options = {key: value for key, value in options.items() if key != "extra_json"}
                return await self.client.post(path, content=data, options=options, **others)

            # `create` still chooses the path, the headers, the timeout and the reply's type.
            resource = copy.copy(resource)
            resource._post = post
            request = {key: value for key, value in request.items() if key != "tools"}
            request[self._history_key] = []
        return await resource.create(**_as_arguments(resource.create, request))

    def _other_keys(self, request: Request) -> Request | None:
        """The body's keys other than the history, or `None` if only the SDK can assemble them."""
        body = {key: value for key, value in request.items() if key not in _NOT_IN_BODY}
        body |= request.get("extra_body") or {}
        if not body.keys().isdisjoint(self._provider.history_keys):
            return None
        try:
            plain: Request = plain_data(body)
        except DecodeError:  # Such as the SDK's own marks for a key that is left out.
            return None
        return plain

    def _takes_bytes(self) -> bool:
        """False if anything reads the body: a client subclass, middleware, or tracing."""
        client = self.client
        if type(client) is not getattr(self._sdk, self._plain_client):
            return False
        if getattr(client, "_middleware", None) or getattr(client, "_provider", None):
            return False
        resource = self._resource
        return "_post" in vars(resource) and self._is_untouched(resource) and not _traces(client)

    def _is_untouched(self, resource: Any) -> bool:
        """Whether `create` is the SDK's own, which tracing libraries and mocks replace."""
        function = inspect.getattr_static(resource, "create", None)
        while type(function) is FunctionType:
            if not function.__globals__["__name__"].startswith(f"{self._module}."):
                return False
            if not hasattr(function, "__wrapped__"):
                return True
            function = function.__wrapped__
        return False


def _traces(client: Any) -> bool:
    """Anthropic's client has OpenTelemetry built in, which is idle until a program sets it up."""
    if (tracer := getattr(client, "_tracer", None)) is None:
        return False
    provider = sys.modules["opentelemetry.trace"].get_tracer_provider()
    return any(type(each).__name__ not in _IDLE_TRACERS for each in (tracer, provider))


def _as_arguments(method: Any, request: Request) -> Request:
    """What the SDK has no argument for goes in `extra_body`, and so reaches the server."""
    parameters = inspect.signature(method).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return request
    known = {key: value for key, value in request.items() if key in parameters}
    if others := {key: value for key, value in request.items() if key not in parameters}:
        known["extra_body"] = others | dict(known.get("extra_body") or {})
    return known
