"""Content reaches another provider, wherever its source keeps it."""

import base64
import json

import chatcodec as cc
from tests.formats.providers.building import render

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(16)).decode()
SIGNATURE = base64.b64encode(b"signature").decode()


def as_json(history, format):
    return json.dumps(render(history, format))


def from_langchain(provider, reply, *later):
    reply = reply | {"response_metadata": {"model_provider": provider}}
    messages = [("human", {"content": "Weather in Oslo?"}), ("ai", reply), *later]
    return cc.parse([{"type": kind, "data": data} for kind, data in messages], "langchain")


CALL = {"content": "", "tool_calls": [{"id": "c1", "name": "weather", "args": {}}]}
ANSWER = {"type": "text", "text": "Cold."}
GEMINI_THINKING = {"type": "thinking", "thinking": "It is winter.", "signature": SIGNATURE}


def test_langchains_gemini_thinking_is_not_sent_to_anthropic():
    """Anthropic refuses Gemini's signature: https://github.com/RooCodeInc/Roo-Code/issues/10461
    (spelled as in langchain-google-genai 4.6.0, chat_models.py)
    """
    history = from_langchain(
        "google_genai", {"content": [GEMINI_THINKING, ANSWER]}, ("human", {"content": "Why?"})
    )
    assert SIGNATURE not in as_json(history, "anthropic")


def test_langchains_gemini_thinking_goes_back_to_gemini():
    """The thought and its signature reach their provider:
    https://github.com/braintrustdata/lingua/pull/427
    """
    history = from_langchain("google_genai", {"content": [GEMINI_THINKING, ANSWER]})
    parts = render(history, "gemini")["contents"][1]["parts"]
    assert parts[0] == {"text": "It is winter.", "thought": True, "thoughtSignature": SIGNATURE}


def test_langchains_signature_of_a_gemini_call_goes_back_to_gemini():
    """LangChain keeps it in `additional_kwargs`, by call id:
    https://github.com/langchain-ai/langchain-google/pull/1025
    """
    signatures = {"__gemini_function_call_thought_signatures__": {"c1": SIGNATURE}}
    result = ("tool", {"content": "4", "tool_call_id": "c1"})
    history = from_langchain("google_genai", CALL | {"additional_kwargs": signatures}, result)
    [call] = render(history, "gemini")["contents"][1]["parts"]
    assert call["thoughtSignature"] == SIGNATURE


def test_langchains_standard_reasoning_block_goes_back_to_anthropic():
    """Signed thinking must be replayed: https://github.com/crmne/ruby_llm/issues/897 (spelled as
    in langchain-core 1.9.6, block_translators/anthropic.py)
    """
    reasoning = {
        "type": "reasoning",
        "reasoning": "It is winter.",
        "extras": {"signature": SIGNATURE},
    }
    history = from_langchain(
        "anthropic", {"content": [reasoning, ANSWER]}, ("human", {"content": "Why?"})
    )
    assert render(history, "anthropic")["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "It is winter.", "signature": SIGNATURE},
        ANSWER,
    ]


def test_an_image_in_a_chat_replys_images_is_translated():
    """OpenRouter and LiteLLM put generated images in `message.images`:
    https://github.com/BerriAI/litellm/pull/14160
    """
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
    reply = {
        "choices": [{"message": {"role": "assistant", "content": "A cat.", "images": [image]}}]
    }
    history = [cc.UserMessage("Draw a cat."), *cc.parse(reply), cc.UserMessage("Make it blue.")]
    assert PNG in as_json(history, "gemini")


def test_the_result_of_an_image_generation_call_is_translated():
    """In Responses, that item is the generated image:
    https://github.com/BerriAI/litellm/pull/16586
    """
    item = {"type": "image_generation_call", "id": "ig_1", "status": "completed", "result": PNG}
    reply = {"object": "response", "id": "resp_1", "status": "completed", "output": [item]}
    history = [cc.UserMessage("Draw a cat."), *cc.parse(reply), cc.UserMessage("Make it blue.")]
    assert PNG in as_json(history, "gemini")


def test_a_reply_that_is_only_an_image_stays_before_the_next_prompt():
    """A moved image keeps its place in the conversation:
    https://github.com/NousResearch/hermes-agent/pull/96820 (recast)
    """
    image = {"inlineData": {"mimeType": "image/png", "data": PNG}}
    reply = {"candidates": [{"content": {"role": "model", "parts": [image]}}]}
    history = [cc.UserMessage("Draw a cat."), *cc.parse(reply), cc.UserMessage("Now a dog.")]
    request = as_json(history, "openai-responses")
    assert request.index(PNG) < request.index("Now a dog.")


def test_a_json_block_in_a_langchain_result_is_translated():
    """LangGraph passes a tool's `json` blocks on as content:
    https://github.com/langchain-ai/langgraph/pull/1810
    """
    result = {"content": [{"type": "json", "json": {"celsius": 4}}], "tool_call_id": "c1"}
    assert "celsius" in as_json(
        from_langchain("bedrock_converse", CALL, ("tool", result)), "anthropic"
    )


def test_a_result_that_lists_objects_with_a_type_key_is_translated():
    """A tool's array is its output, not content parts:
    https://github.com/zeroclaw-labs/zeroclaw/pull/7712
    """
    call = {"id": "c1", "type": "function", "function": {"name": "list", "arguments": "{}"}}
    listing = [{"type": "directory", "name": "src"}, {"type": "symlink", "name": "latest"}]
    messages = [
        {"role": "user", "content": "What is here?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": listing},
    ]
    assert "latest" in as_json(cc.parse(messages, "openai-chat"), "bedrock")


FIRST, SECOND = b"\x89PNG\r\n\x1a\nfirst.", b"\x89PNG\r\n\x1a\nsecond"


def test_a_drawn_image_stays_before_the_next_question():
    """Moved media keeps its place in time (lingua, payloads/snapshots/imageConfigParam/google)."""
    history = [
        cc.UserMessage("Draw a cat."),
        cc.AssistantMessage(cc.Image(FIRST)),
        cc.UserMessage(["Make the first picture look like the second.", cc.Image(SECOND)]),
    ]
    sent = json.dumps(cc.render(history, "anthropic", on_loss="ignore"))
    first, second = (sent.index(base64.b64encode(data).decode()) for data in (FIRST, SECOND))
    assert first < sent.index("Make the first") < second
