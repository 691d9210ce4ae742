"""Requests that a provider is reported to refuse are never built."""

import json
import re

import pytest

import chatcodec as cc
from tests.formats.providers.building import b64, render, rendered, values_of
from tests.formats.providers.normalize import PROVIDERS

JPEG = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + bytes(16)
LEGAL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
THINKING = {"type": "thinking", "thinking": "Let me see.", "signature": "c2ln"}


def failed_call(name):
    return [
        cc.UserMessage("Go."),
        cc.AssistantMessage(tool_calls=[cc.ToolCall("c1", name)]),
        cc.ToolMessage(cc.ToolResult("c1", name, "No such tool.", is_error=True)),
    ]


def test_gemini_gets_image_jpeg_for_image_jpg():
    """Gemini refuses the type image/jpg: https://github.com/ogkalu2/comic-translate/pull/399"""
    history = [cc.UserMessage(["What is this?", cc.Image(JPEG, mime_type="image/jpg")])]
    assert values_of("mimeType", render(history, "gemini")) == ["image/jpeg"]


def test_anthropic_gets_the_type_that_an_images_bytes_have():
    """Anthropic refuses a JPEG that is labelled PNG:
    https://github.com/home-assistant/core/issues/167208
    """
    history = [cc.UserMessage(["Who is at the door?", cc.Image(JPEG, mime_type="image/png")])]
    assert values_of("media_type", render(history, "anthropic")) == ["image/jpeg"]


@pytest.mark.parametrize("format", ["openai-chat", "openai-responses"])
def test_an_image_type_that_openai_refuses_is_a_reported_loss(format):
    """OpenAI takes only JPEG, PNG, GIF and WebP: https://github.com/openai/codex/issues/4946"""
    history = [
        cc.UserMessage(["What is this?", cc.Image(b"BM" + bytes(52), mime_type="image/bmp")])
    ]
    losses = []
    assert "image/bmp" not in json.dumps(cc.render(history, format, on_loss=losses.append))
    assert [str(loss) for loss in losses] == [
        f"{format} has no place for an image that is not JPEG, PNG, GIF or WebP at $[0]"
    ]


def test_gemini_gets_a_json_document_as_plain_text():
    """Vertex AI refuses application/json:
    https://github.com/epam/ai-dial-adapter-vertexai/issues/148
    """
    document = cc.Document(b'{"port":80}', mime_type="application/json", filename="settings.json")
    request = render([cc.UserMessage(["Check this.", document])], "gemini")
    assert request["contents"][0]["parts"] == [
        {"text": "Check this."},
        {"inlineData": {"mimeType": "text/plain", "data": b64(document.data)}},
    ]


def test_a_speakers_name_is_legal_for_openai_chat():
    """OpenAI refuses a `name` with a space:
    https://github.com/microsoft/semantic-kernel/issues/9340
    """
    history = [cc.UserMessage("Begin."), cc.AssistantMessage("Welcome.", name="Debate Moderator")]
    names = values_of("name", render(history, "openai-chat"))
    assert names == ["Debate_Moderator"]


def test_an_invented_tool_name_is_legal_for_openai_chat():
    """OpenAI refuses its own `multi_tool_use.parallel` on replay:
    https://github.com/prefect-archive/ControlFlow/pull/107
    """
    names = values_of("name", render(failed_call("multi_tool_use.parallel"), "openai-chat"))
    assert names
    assert [name for name in names if not LEGAL_NAME.fullmatch(name)] == []


def test_an_invented_tool_name_is_legal_for_openai_responses():
    """Responses refuses a replayed name with dots or spaces:
    https://github.com/NousResearch/hermes-agent/pull/95021
    """
    [name] = values_of("name", render(failed_call("run shell.cmd"), "openai-responses"))
    assert LEGAL_NAME.fullmatch(name)


def test_a_tool_name_has_at_most_200_characters_for_anthropic():
    """Anthropic refuses a longer name in the history:
    https://github.com/earendil-works/pi/pull/1643
    """
    [name] = values_of("name", render(failed_call("select_" * 60), "anthropic"))
    assert len(name) <= 200


def test_bedrock_document_names_differ_by_more_than_case():
    """AWS's own sample counts these as duplicates:
    https://github.com/aws-samples/sample-strands-agent-with-agentcore/pull/290
    """
    documents = [
        cc.Document(b"%PDF-1.7", mime_type="application/pdf", filename=name)
        for name in ("report.pdf", "Report.pdf")
    ]
    first, second = values_of("name", render([cc.UserMessage(["Compare.", *documents])], "bedrock"))
    assert first.lower() != second.lower()


def test_the_final_assistant_message_does_not_end_in_thinking():
    """Anthropic refuses a last block that is thinking:
    https://github.com/router-for-me/CLIProxyAPI/issues/5321
    """
    messages = [
        {"role": "user", "content": "Prove it."},
        {"role": "assistant", "content": [THINKING]},
    ]
    request, losses = rendered(cc.parse(messages, "anthropic"), "anthropic")
    assert request["messages"] == messages[:1]
    assert [loss.path for loss in losses] == ["$[1]"]


def test_a_prefill_has_no_trailing_whitespace_for_bedrock():
    """Claude on Bedrock refuses it, as Anthropic does:
    https://github.com/langchain-ai/langchain-aws/pull/599
    """
    history = [cc.UserMessage("Name a fjord."), cc.AssistantMessage("The answer is: ")]
    assert render(history, "bedrock")["messages"][-1]["content"] == [{"text": "The answer is:"}]


def test_an_empty_assistant_message_is_left_out_for_openai_chat():
    """Mistral and others refuse one with no content and no calls:
    https://github.com/OpenHands/OpenHands/issues/8685
    """
    history = [cc.UserMessage("Hello?"), cc.AssistantMessage(""), cc.UserMessage("Anyone?")]
    assert "assistant" not in values_of("role", render(history, "openai-chat"))


def test_a_reasoning_item_goes_back_without_its_status():
    """OpenAI refuses `status` on a replayed reasoning item:
    https://github.com/digitallyinduced/haskell-agent/pull/689
    """
    text = {"type": "output_text", "text": "Four.", "annotations": []}
    output = [
        {
            "type": "reasoning",
            "id": "rs_1",
            "status": "completed",
            "summary": [],
            "encrypted_content": "QUJD",
        },
        {
            "type": "message",
            "id": "msg_1",
            "status": "completed",
            "role": "assistant",
            "content": [text],
        },
    ]
    history = cc.parse(
        {"object": "response", "id": "resp_1", "status": "completed", "output": output}
    )
    reasoning = render(history, "openai-responses")["input"][0]
    assert reasoning["type"] == "reasoning"
    assert "status" not in reasoning


@pytest.mark.parametrize("format", PROVIDERS)
@pytest.mark.parametrize("label", ["image/png", "image/jpg", "IMAGE/JPEG; q=1", None])
def test_every_provider_gets_an_images_true_type_also_inside_a_result(format, label):
    result = cc.ToolResult("c1", content=cc.Image(JPEG, mime_type=label))
    history = [*failed_call("look")[:2], cc.ToolMessage(result)]
    sent = json.dumps(cc.render(history, format, on_loss="raise"))
    assert "png" not in sent
    assert b64(JPEG) in sent
    assert ("jpeg" in sent) == (format != "ollama")  # Ollama takes the bytes with no type.


@pytest.mark.parametrize(
    "format", ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock"]
)
def test_two_tools_never_share_a_renamed_name(format):
    request = render(failed_call("a b") + failed_call("a_b"), format)
    calls = [call.name for message in cc.parse(request, format) for call in message.tool_calls]
    assert len(set(calls)) == 2
    assert calls[1] == "a_b"
    assert all(map(LEGAL_NAME.fullmatch, values_of("name", request)))


def test_a_renamed_name_is_renamed_in_the_definition_and_the_choice():
    history = cc.MessageList(failed_call("math.add"))
    function = {"type": "function", "function": {"name": "math.add"}}
    history.metadata = {"openai-chat": {"tools": [function], "tool_choice": function}}
    written = json.loads(cc.dumps(history, format="openai-chat", on_loss="ignore"))
    assert values_of("name", written) == ["math_add"] * 4
    assert history.metadata["openai-chat"]["tools"] == [
        {"type": "function", "function": {"name": "math.add"}}
    ]


@pytest.mark.parametrize("format", ["anthropic", "bedrock"])
def test_a_history_ends_in_neither_thinking_nor_white_space(format):
    thinking = cc.Thinking("Hm.", extensions={format: {"signature": "c2ln"}})
    history = [cc.UserMessage("Go."), cc.AssistantMessage(["So: ", thinking])]
    losses = []
    last = cc.parse(cc.render(history, format, on_loss=losses.append), format).last
    assert last.parts == (cc.Text("So:"),)
    assert [loss.path for loss in losses] == ["$[1]"]


@pytest.mark.parametrize(
    "format", ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock"]
)
@pytest.mark.parametrize("data", [[], "words", 7])
def test_a_raw_block_that_is_no_object_is_left_out(format, data):
    request, losses = rendered([cc.UserMessage(["Hello", cc.Raw(format, data)])], format)
    assert request == cc.render([cc.UserMessage("Hello")], format)
    assert [loss.reason for loss in losses] == [
        f"{format} has no place for a raw block that is no object"
    ]
