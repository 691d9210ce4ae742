"""The official SDKs' own objects read as their JSON does."""

import json

import pytest
from anthropic._models import construct_type as anthropic_object
from anthropic.types import Message as AnthropicMessage
from anthropic.types import RawMessageStreamEvent
from botocore.parsers import create_parser
from botocore.serialize import create_serializer
from google.genai import types as genai
from ollama import ChatResponse
from openai._models import construct_type as openai_object
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.responses import Response, ResponseStreamEvent

import chatcodec as cc
from chatcodec.formats.providers.bedrock import for_boto3
from tests.formats.providers.building import PNG, accumulate, exchange, reply_of
from tests.formats.providers.normalize import PROVIDERS
from tests.formats.providers.sdk_types import converse_operation


def _gemini(value):
    return genai.GenerateContentResponse._from_response(response=value, kwargs={})


def _boto3(value):
    response = {"body": json.dumps(value).encode(), "headers": {}, "status_code": 200}
    return create_parser("rest-json").parse(response, converse_operation().output_shape)


def _built(construct, cls):
    return lambda value: construct(type_=cls, value=value)


# How each SDK builds a reply, and an event.
BUILDERS = {
    "openai-chat": (
        _built(openai_object, ChatCompletion),
        _built(openai_object, ChatCompletionChunk),
    ),
    "openai-responses": (
        _built(openai_object, Response),
        _built(openai_object, ResponseStreamEvent),
    ),
    "anthropic": (
        _built(anthropic_object, AnthropicMessage),
        _built(anthropic_object, RawMessageStreamEvent),
    ),
    "gemini": (_gemini, _gemini),
    "ollama": (ChatResponse.model_validate, ChatResponse.model_validate),
    "bedrock": (_boto3, dict),
}


def _seen(message, format):
    # Ollama's SDK drops call ids. Google's respells its own blocks, and signatures of test data.
    calls = [(call.name, call.arguments) for call in message.tool_calls]
    said = message.text, message.reasoning_content, calls, message.usage, message.stop_reason
    return said if format in ("ollama", "gemini") else (said, message.parts)


@pytest.mark.parametrize("format", PROVIDERS)
@pytest.mark.filterwarnings("ignore:.*is not a valid:UserWarning")
def test_replies_and_events(recorded, format):
    build_reply, build_event = BUILDERS[format]
    compared = 0
    for case in recorded(format):
        is_redacted = format == "gemini" and "REDACTED" in json.dumps(case)
        if is_redacted or case.get("events", [{}])[-1].get("error"):
            continue
        if "response" in case:
            reply = build_reply(json.loads(json.dumps(case["response"])))
            [message] = cc.parse(reply)
            assert message.response is reply
        else:
            message, _ = accumulate(map(build_event, case["events"]), format)
        assert _seen(message, format) == _seen(reply_of(case, format), format), case["source"]
        compared += 1
    assert compared >= 32


def test_a_list_may_mix_dicts_with_the_sdks_messages():
    call = {"id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    choice = {"message": {"role": "assistant", "content": None, "tool_calls": [call]}}
    reply = openai_object(type_=ChatCompletion, value={"choices": [choice]})
    history = cc.parse([{"role": "user", "content": "Hi."}, reply.choices[0].message])
    assert history == [cc.UserMessage("Hi."), cc.Message.with_tools([cc.ToolCall("a", "f")])]


def test_bytes_in_googles_objects_keep_their_value():
    signed = genai.Part(text="Yes.", thought_signature=b"\xfb\xff")
    contents = [
        genai.Content(role="user", parts=[genai.Part.from_bytes(data=PNG, mime_type="image/png")]),
        genai.Content(role="model", parts=[signed]),
    ]
    history = cc.parse(contents)
    assert history[0].files[0].data == PNG
    assert [genai.Content(**item) for item in cc.render(history, "gemini")["contents"]] == contents


def test_boto3_sends_what_render_gave():
    history = exchange(cc.ToolResult("a", value={"bytes": "not media"}, content=cc.Image(PNG)))
    request = cc.render(history, "bedrock")
    arguments = for_boto3(request) | {"modelId": "m"}
    sent = create_serializer("rest-json").serialize_to_request(arguments, converse_operation())
    assert json.loads(sent["body"]) == request
    assert cc.parse(arguments)[-1].tool_results[0].content[0].data == PNG
