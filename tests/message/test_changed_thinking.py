"""Thinking whose text is replaced keeps neither its signature nor a copy of its old words."""

import json

import pytest

import chatcodec as cc

SECRET, SIGNED = "The card is 4111.", "c2lnbmVk"
SUMMARY = [{"type": "summary_text", "text": text} for text in ("Find the order.", SECRET)]
DETAILS = [{"type": "reasoning.text", "text": SECRET, "signature": SIGNED}]
BLOCK = {"type": "thinking", "thinking": SECRET, "signature": SIGNED}
SAID, TEXT = {"role": "assistant", "content": "Done."}, {"type": "text", "text": "Done."}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": SUMMARY, "encrypted_content": SIGNED}
CHUNKS = [{"type": "text", "text": "So. "}, {"type": "text", "text": SECRET}]
REASONING_TEXT = {"reasoningText": {"text": SECRET, "signature": SIGNED}}
THOUGHT = {"text": SECRET, "thought": True, "thoughtSignature": SIGNED}
CASES = [
    ("openai-responses", [REASONING, SAID]),
    ("openai-chat", [SAID | {"reasoning": SECRET, "reasoning_details": DETAILS}]),
    ("openai-chat", [SAID | {"reasoning_details": DETAILS}]),
    ("openai-chat", [SAID | {"reasoning_content": SECRET, "thinking_blocks": [BLOCK]}]),
    ("openai-chat", [SAID | {"content": [{"type": "thinking", "thinking": CHUNKS}, TEXT]}]),
    ("openai-chat", [SAID | {"content": [{"type": "reasoning", "summary": SUMMARY}, TEXT]}]),
    ("anthropic", [SAID | {"content": [BLOCK, TEXT]}]),
    ("bedrock", [SAID | {"content": [{"reasoningContent": REASONING_TEXT}, {"text": "Done."}]}]),
    ("gemini", [{"role": "model", "parts": [THOUGHT, {"text": "Done."}]}]),
    ("ollama", [SAID | {"thinking": SECRET}]),
    ("langchain", [{"type": "ai", "data": {"content": [REASONING, TEXT]}}]),
    ("langchain", [{"type": "ai", "data": {"content": [BLOCK, TEXT]}}]),
]


def by_part(reply):
    thinking, *rest = reply.parts
    return reply.replace(parts=[thinking.replace(text="[redacted]"), *rest])


def by_keyword(reply):
    return reply.replace(reasoning_content="[redacted]")


@pytest.mark.parametrize("change", [by_part, by_keyword])
@pytest.mark.parametrize(("format", "given"), CASES)
def test_the_old_words_and_signature_are_neither_stored_nor_sent(format, given, change):
    [reply] = cc.parse(given, format)
    assert SECRET in reply.reasoning_content
    history = [cc.UserMessage("Pay."), change(reply)]
    sent = json.dumps(cc.render(history, format, on_loss="ignore"))
    assert "Done." in sent
    for text in (sent, cc.dumps(history).decode()):
        assert (SECRET in text, SIGNED in text) == (False, False)


def test_the_same_text_keeps_its_signature_and_new_text_an_applications_data():
    thinking = cc.Thinking("a", extensions={"anthropic": {"signature": SIGNED}, "acme": 1})
    assert thinking.replace(text="a") == thinking
    assert thinking.replace(text="b") == cc.Thinking("b", extensions={"acme": 1})
