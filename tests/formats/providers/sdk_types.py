"""Validates a rendered request with the official SDK's own request types."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from pydantic import TypeAdapter

from chatcodec.formats.providers.bedrock import for_boto3

_ARGUMENTS = {
    "openai-chat": (
        "openai.types.chat.completion_create_params",
        "CompletionCreateParamsNonStreaming",
    ),
    "openai-responses": (
        "openai.types.responses.response_create_params",
        "ResponseCreateParamsNonStreaming",
    ),
    "anthropic": ("anthropic.types.message_create_params", "MessageCreateParamsNonStreaming"),
}


def check_types(request, format):
    _CHECKS[format](request)


def check_body(body, format):
    """A whole request, against the type of the SDK's arguments."""
    if format == "gemini":
        from google.genai import types

        types.GenerationConfig.model_validate(body.get("generationConfig", {}))
        types.ToolConfig.model_validate(body.get("toolConfig", {}))
        for tool in body.get("tools", ()):
            types.Tool.model_validate(tool)
    elif format == "ollama":
        from ollama._types import ChatRequest

        assert len(ChatRequest.model_validate(body).tools or ()) == len(body.get("tools", ()))
    elif format != "bedrock":
        module, name = _ARGUMENTS[format]
        accepted = _arguments_adapter(module, name).validate_python(body)
        _exhaust(accepted)
        assert accepted.keys() == body.keys()
    check_types(body, format)


@cache
def _arguments_adapter(module, name):
    return TypeAdapter(getattr(import_module(module), name))


def _exhaust(value):
    """Pydantic checks an `Iterable` only as it is consumed."""
    if isinstance(value, dict):
        value = value.values()
    elif not isinstance(value, list | Iterator):
        return
    for item in value:
        _exhaust(item)


@cache
def _adapter(name):
    if name == "chat":
        from openai.types.chat import ChatCompletionMessageParam as Type
    elif name == "responses":
        from openai.types.responses import ResponseInputItemParam as Type
    elif name == "anthropic":
        from anthropic.types import MessageParam as Type
    else:
        from anthropic.types import TextBlockParam as Type
    return TypeAdapter(Type)


def _validate(name, items):
    for item in items:
        _exhaust(_adapter(name).validate_python(item))


def _anthropic(request):
    _validate("anthropic", request["messages"])
    _validate("text", request["system"] if isinstance(request.get("system"), list) else ())


def _gemini(request):
    from google.genai.types import Content

    for content in [*request["contents"], request.get("systemInstruction", {})]:
        Content.model_validate(content)


def _ollama(request):
    from ollama import Message
    from ollama._client import _copy_messages

    assert all(isinstance(message, Message) for message in _copy_messages(request["messages"]))


@cache
def converse_operation():
    from botocore.session import Session

    return Session().get_service_model("bedrock-runtime").operation_model("Converse")


def _bedrock(request):
    from botocore.validate import validate_parameters

    validate_parameters({"modelId": "model"} | for_boto3(request), converse_operation().input_shape)


_CHECKS = {
    "openai-chat": lambda request: _validate("chat", request["messages"]),
    "openai-responses": lambda request: _validate("responses", request["input"]),
    "anthropic": _anthropic,
    "gemini": _gemini,
    "ollama": _ollama,
    "bedrock": _bedrock,
}
