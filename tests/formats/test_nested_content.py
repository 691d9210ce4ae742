"""Content that the SDKs' types hold in places of their own."""

import pytest

import chatcodec as cc
from tests.formats.providers.building import b64, sent


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def text(words):
    return {"type": "text", "text": words}


def blocks_of(history):
    messages = cc.render(history, "anthropic", on_loss="ignore")["messages"]
    return [block for m in messages if isinstance(m["content"], list) for block in m["content"]]


def test_a_compacted_response_keeps_who_said_what():
    """Its `output` is a whole history (openai, types/responses/compacted_response.py)."""
    said = {"type": "message", "id": "msg_1", "role": "user", "status": "completed"}
    said["content"] = [{"type": "input_text", "text": "Delete the old logs."}]
    compaction = {"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    reply = {"id": "resp_1", "object": "response.compaction", "created_at": 1, "usage": usage}
    history = cc.parse(reply | {"output": [said, compaction]})
    assert [m.role for m in history if "old logs" in m.text] == ["user"]
    assert cc.render(history, "openai-responses")["input"] == [said, compaction]


CALL = {"id": "call_1", "type": "function", "function": {"name": "now", "arguments": "{}"}}
DEEPSEEK_TURN = [
    {"role": "user", "content": "What time is it?"},
    {"role": "assistant", "content": None, "reasoning_content": "", "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "call_1", "content": "09:00"},
]


def test_an_empty_reasoning_content_goes_back():
    """DeepSeek wants the field back (https://api-docs.deepseek.com/guides/thinking_mode)."""
    history = cc.loads(cc.dumps(cc.parse(DEEPSEEK_TURN, "openai-chat")))
    assert cc.render(history, "openai-chat")["messages"][1].get("reasoning_content") == ""


def test_the_transcript_of_a_spoken_reply_reaches_a_provider_without_audio():
    """`audio.transcript` is what was said (openai, types/chat/chat_completion_audio.py)."""
    audio = {"id": "audio_1", "data": "UklGRg==", "expires_at": 1, "transcript": "Four degrees."}
    reply = {"choices": [{"message": {"role": "assistant", "content": None, "audio": audio}}]}
    assert "Four degrees." in sent([cc.UserMessage("Weather?"), *cc.parse(reply)], "anthropic")


TOOL_USE = {"type": "tool_use", "id": "toolu_1", "name": "export", "input": {}}


def result(content, **more):
    return {"type": "tool_result", "tool_use_id": "toolu_1", "content": content} | more


def test_a_result_with_status_failed_is_an_error():
    """`failed` means `is_error: true` (anthropic, types/tool_result_block_param.py)."""
    failed = result("Disk full.", status="failed")
    history = cc.parse([user(text("Export.")), assistant(TOOL_USE), user(failed)], "anthropic")
    assert history.last.tool_results[0].is_error
    assert blocks_of(history)[-1] == failed  # The two keys may not be sent together.


def test_an_image_inside_a_document_is_sent():
    """A `content` source holds images too (anthropic,
    types/content_block_source_content_param.py).
    """
    source = {"type": "url", "url": "https://example.com/chart.png"}
    content = {"type": "content", "content": [text("Sales:"), {"type": "image", "source": source}]}
    history = cc.parse([user({"type": "document", "source": content})], "anthropic")
    [message] = cc.render(history, "openai-responses", on_loss="raise")["input"]
    document, image = message["content"]
    assert document["file_data"] == f"data:text/plain;base64,{b64(b'Sales:')}"
    assert image["image_url"] == source["url"]


def test_the_context_of_a_document_is_sent():
    """The model reads a document's `context` (anthropic, types/document_block_param.py)."""
    source = {"type": "base64", "media_type": "application/pdf", "data": "JVBERi0="}
    document = {"type": "document", "source": source, "context": "Superseded in May."}
    history = cc.parse([user(document, text("Summarise."))], "anthropic")
    [turn] = cc.render(history, "gemini", on_loss="raise")["contents"]
    assert turn["parts"] == [
        {"text": "Superseded in May."},
        {"inlineData": {"mimeType": "application/pdf", "data": "JVBERi0="}},
        {"text": "Summarise."},
    ]


def test_the_text_of_search_results_reaches_another_provider():
    """A `search_result` is text that the client gave (anthropic,
    types/search_result_block_param.py).
    """
    found = {"type": "search_result", "source": "https://example.com", "title": "Oslo"}
    found["content"] = [text("Four degrees.")]
    history = cc.parse([user(text("Go.")), assistant(TOOL_USE), user(result([found]))], "anthropic")
    assert "Four degrees." in sent(history, "openai-chat")


def test_a_gemini_reply_with_a_continuation_token_is_read():
    """`continuation_token` is bytes in the SDK (google-genai, types.py, `Candidate`)."""
    types = pytest.importorskip("google.genai.types")
    content = types.Content(role="model", parts=[types.Part(text="Chapter one.")])
    candidate = types.Candidate(
        content=content, finish_reason="CONTINUATION", continuation_token=b"\xff\x00"
    )
    assert (
        cc.parse(types.GenerateContentResponse(candidates=[candidate])).last.text == "Chapter one."
    )


def test_a_draft_image_is_not_sent_to_another_provider():
    """Images with `thought` are drafts (https://ai.google.dev/gemini-api/docs/image-generation)."""
    draft = {"inlineData": {"mimeType": "image/png", "data": "RFJBRlQh"}, "thought": True}
    final = {"inlineData": {"mimeType": "image/png", "data": "RklOQUwh"}}
    reply = {"candidates": [{"content": {"parts": [draft, final]}, "finishReason": "STOP"}]}
    history = [cc.UserMessage("Draw."), *cc.parse(reply)]
    assert "RFJBRlQh" in sent(history, "gemini")
    assert "RklOQUwh" in sent(history, "anthropic")
    assert "RFJBRlQh" not in sent(history, "anthropic")


@pytest.fixture
def lc():
    return pytest.importorskip("langchain_core.messages")


def test_a_langchain_plain_text_block_reaches_a_provider(lc):
    """`text-plain` may hold its words in `text` (langchain-core, messages/content.py)."""
    block = {"type": "text-plain", "mime_type": "text/plain", "text": "Four degrees."}
    assert "Four degrees." in sent(
        cc.parse([lc.HumanMessage([text("Sum up."), block])]), "anthropic"
    )


def test_a_langchain_refusal_block_is_the_text_of_its_message(lc):
    """`refusal` is a standard block (langchain-core, messages/content.py)."""
    refusal = lc.AIMessage([{"type": "refusal", "refusal": "I cannot help."}])
    history = cc.parse([lc.HumanMessage("Help."), refusal])
    assert history.last.text == "I cannot help."
    assert "I cannot help." in sent(history, "anthropic")


def test_signed_thinking_in_standard_blocks_goes_back_to_anthropic(lc):
    """The signature is in `extras` (langchain-core, messages/block_translators/anthropic.py)."""
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
    origin = {"model_provider": "anthropic"}
    blocks = lc.AIMessage([thinking, text("Four.")], response_metadata=origin).content_blocks
    reply = lc.AIMessage(blocks, response_metadata=origin | {"output_version": "v1"})
    assert thinking in blocks_of(cc.parse([lc.HumanMessage("Weather?"), reply]))


def test_a_tool_result_block_in_a_human_message_answers_its_call(lc):
    """LangChain reads it as a result (langchain-core, messages/utils.py,
    `convert_to_openai_messages`).
    """
    calling = lc.AIMessage([TOOL_USE], tool_calls=[{"id": "toolu_1", "name": "export", "args": {}}])
    history = cc.parse([lc.HumanMessage("Export."), calling, lc.HumanMessage([result("42 rows.")])])
    assert history.check() == []
    assert "42 rows." in sent(history, "anthropic")


HELLO = [{"role": "user", "content": "Hello"}]


def test_encrypted_reasoning_with_no_id_goes_back_to_responses():
    """Accepted before a user turn (lingua, openAIMultipleReasoningSignaturesReplayParam)."""
    reasoning = {"type": "reasoning", "summary": [], "encrypted_content": "c2VhbGVk"}
    request = {"input": [*HELLO, reasoning, {"role": "user", "content": "Go on."}]}
    sent = cc.render(cc.parse(request, "openai-responses"), "openai-responses", on_loss="ignore")
    assert [item.get("encrypted_content") for item in sent["input"]] == [None, "c2VhbGVk", None]
