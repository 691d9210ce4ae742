"""The AI SDK's UI messages, checked against pydantic-ai's types for them."""

import json

import pytest
from hypothesis import given
from pydantic import TypeAdapter
from pydantic_ai import messages as pai
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from pydantic_ai.ui.vercel_ai.request_types import UIMessage

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.frameworks.fixtures import ASKED, UI_CHAT, UI_VERSION_4, tool_part
from tests.formats.frameworks.support import PNG, comes_back, losses, read, round_trip, written

NAME = "vercel-ai"
UI_MESSAGES = TypeAdapter(list[UIMessage])


def reply(*parts):
    return [ASKED, {"id": "a1", "role": "assistant", "parts": list(parts)}]


def exactly(data):
    assert round_trip(data, NAME) == data
    return read(data)


def test_a_run_is_a_message_for_each_step_and_result():
    UI_MESSAGES.validate_python(UI_CHAT["messages"])
    history = exactly(UI_CHAT)
    assert [m.role for m in history] == ["user", "assistant", "tool", "tool", "assistant"]
    assert [m.id for m in history[:2]] == ["u1", "a1"]
    assert history[0].files == (cc.Image(PNG, mime_type="image/png", filename="dot.png"),)
    assert history[1].metadata == {"model": "m"}
    assert history[2].tool_results == (cc.ToolResult("c1", "weather", {"celsius": 4}),)
    assert history[3].tool_results[0].is_error
    assert history.last.content == "Cold."
    assert history.last.annotations[0]["url"] == "https://example.com/oslo"
    assert history.metadata[NAME] == {"id": "chat", "trigger": "submit-message", "modelId": "m"}
    assert history.check() == []


def test_later_messages_get_the_same_ids_on_every_read_and_the_time_if_there_is_one():
    ids = [message.id for message in read(UI_CHAT)]
    assert ids == [message.id for message in read(UI_CHAT)]
    assert len(set(ids)) == len(ids)
    assert read(UI_CHAT).last.created_at is None
    timed = read([UI_VERSION_4[1] | {"createdAt": "2025-03-01T10:00:00.250Z"}])
    assert timed.last.created_at.isoformat() == "2025-03-01T10:00:00.250000+00:00"


def test_what_is_only_shown_is_neither_sent_nor_a_loss():
    request = written(read(UI_CHAT), "anthropic")
    assert request["messages"][1]["content"][0]["signature"] == "c2ln"
    assert "loading" not in json.dumps(request)


@pytest.mark.parametrize(
    "members",
    [
        {"state": "input-streaming"},
        {"state": "input-streaming", "input": {"city": "Os"}},
        {"state": "approval-requested", "approval": {"id": "p"}},
        {"state": "approval-responded", "approval": {"id": "p", "approved": False}},
        {"state": "input-available", "approval": {"id": "p"}},
        {"state": "output-available", "output": "half", "preliminary": True},
        {"state": "output-available", "output": [], "providerExecuted": True},
        {"state": "a-later-versions"},
    ],
)
@pytest.mark.parametrize("kind", [{}, {"type": "dynamic-tool", "toolName": "weather"}])
def test_what_nobody_may_run_yet_is_no_call(members, kind):
    history = exactly(reply(tool_part(**members) | kind))
    assert [type(part) for message in history[1:] for part in message.parts] == [cc.Raw]
    data, reasons = losses(history, "openai-chat")
    assert "c1" not in json.dumps(data)
    assert len(reasons) == 1


@pytest.mark.parametrize(
    ("members", "result"),
    [
        ({"state": "input-available"}, None),
        ({"state": "approval-responded", "approval": {"id": "p", "approved": True}}, None),
        ({"state": "output-available", "output": None}, ("", False)),
        ({"state": "output-available", "output": False, "title": "Weather"}, ("false", False)),
        ({"state": "output-error", "errorText": "Down."}, ("Down.", True)),
        (
            {"state": "output-denied", "approval": {"id": "p", "approved": False, "reason": "No."}},
            ("No.", True),
        ),
    ],
)
def test_each_finished_state(members, result):
    history = exactly(reply(tool_part(**members)))
    assert history[1].tool_calls[0].arguments == {"city": "Oslo"}
    results = [(r.text, r.is_error) for message in history for r in message.tool_results]
    assert results == ([result] if result else [])


def test_input_that_could_not_be_parsed_stays_invalid():
    part = tool_part(state="output-error", errorText="Bad input.", rawInput='{"ci')
    del part["input"]
    assert exactly(reply(part))[1].tool_calls[0].raw_arguments == '{"ci'


def test_a_result_that_is_added_goes_into_its_calls_part():
    history = read(reply(tool_part(state="input-available")))
    history.append(cc.ToolMessage(cc.ToolResult("c1", value=4)))
    assert written(history, NAME) == reply(tool_part(state="output-available", output=4))


def test_with_no_step_marked_words_after_a_result_are_the_next_reply():
    done = tool_part(state="output-available", output=4)
    history = exactly(reply({"type": "text", "text": "Wait."}, done, {"type": "text", "text": "4"}))
    assert [(m.role, m.text) for m in history[1:]] == [
        *(("assistant", "Wait."), ("tool", "4"), ("assistant", "4"))
    ]


def test_steps_with_nothing_in_them_make_no_message():
    start, text = {"type": "step-start"}, {"type": "text", "text": "Hi", "state": "streaming"}
    data = {"type": "data-note", "data": None}
    assert len(exactly(reply(data, start, start, text, start, data, start, text, start))) == 3


@pytest.mark.parametrize(
    ("provider", "extension", "metadata"),
    [
        ("anthropic", {"signature": "c2ln"}, {"anthropic": {"signature": "c2ln"}}),
        ("anthropic", {"data": "c2ln"}, {"anthropic": {"redactedData": "c2ln"}}),
        ("bedrock", {"signature": "c2ln"}, {"bedrock": {"signature": "c2ln"}}),
        ("gemini", {"thoughtSignature": "c2ln"}, {"google": {"thoughtSignature": "c2ln"}}),
        (
            "openai-responses",
            {"id": "rs_1", "encrypted_content": "c2ln"},
            {"openai": {"itemId": "rs_1", "reasoningEncryptedContent": "c2ln"}},
        ),
    ],
)
def test_a_signature_is_translated_both_ways(provider, extension, metadata):
    thinking = cc.Thinking("Hm.", extensions={provider: extension})
    history = [cc.UserMessage("Hi"), cc.AssistantMessage([thinking, "Hello."])]
    data = written(history, NAME)
    assert data[1]["parts"][0]["providerMetadata"] == metadata
    assert read(data) == history
    assert "c2ln" in json.dumps(written(read(data), provider))


def test_a_signature_that_cannot_be_translated_is_reported():
    metadata = {"openrouter": {"reasoning_details": [{"signature": "c2ln"}]}}
    history = exactly(reply({"type": "reasoning", "text": "Hm.", "providerMetadata": metadata}))
    assert "signature" in losses(history, "loom")[1][0]


def test_version_4_says_each_thing_once():
    history = exactly(UI_VERSION_4)
    assert [(m.role, m.text) for m in history] == [
        *(("user", "Weather?"), ("assistant", ""), ("tool", "4"), ("assistant", "Cold."))
    ]
    assert history[0].parts[1].url == "https://example.com/a.png"
    assert written(history, "anthropic")["messages"][1]["content"][0]["signature"] == "c2ln"


def test_an_edit_reaches_version_4s_copies():
    history = read(UI_VERSION_4)
    history[-1] = history[-1].replace(content="Warm.")
    assert "Cold." not in json.dumps(written(history, NAME))


@pytest.mark.parametrize("ids", [{"id": "m1"}, {}])
@pytest.mark.parametrize(
    ("step", "texts"), [({}, ["Cold.", "4"]), ({"step": 0}, ["", "4", "Cold."])]
)
def test_version_4_before_it_had_parts(ids, step, texts):
    call = {"state": "result", "toolCallId": "c1", "toolName": "f", "args": {}, "result": "4"}
    data = [ids | {"role": "assistant", "content": "Cold.", "toolInvocations": [call | step]}]
    assert [message.text for message in exactly(data)] == texts


def test_version_4s_text_after_a_result_is_the_next_reply_with_no_mark():
    start, _, call, _, text = UI_VERSION_4[1]["parts"]
    assert [m.text for m in exactly(reply(start, call, text))[1:]] == ["", "4", "Cold."]


def test_version_4s_partial_call_is_no_call():
    call = {"state": "partial-call", "toolCallId": "c1", "toolName": "f", "args": {"a": "b"}}
    data = [{"id": "m1", "role": "assistant", "content": "", "toolInvocations": [call]}]
    assert not exactly(data).last.tool_calls


def test_a_stored_history_that_kept_version_4s_keys_still_opens_as_stored():
    old = {"id": "m1", "role": "assistant", "content": "Hi", "toolInvocations": [{"a": 1}]}
    history = read([old], format="chatcodec")
    history.append(cc.AssistantMessage("Hello", usage=cc.Usage(1, 2)))
    assert cc.dumps(cc.loads(cc.dumps(history))) == cc.dumps(history)


def test_a_request_with_only_the_newest_message():
    assert exactly({"id": "chat", "message": ASKED, "model": "m"}).last.id == "u1"


def test_a_result_without_its_call_is_reported():
    data, reasons = losses(
        [cc.UserMessage("Hi"), cc.ToolMessage(cc.ToolResult("c1", "f", 1))], NAME
    )
    assert (len(data), reasons) == (1, ["vercel-ai has no place for a result without its call"])


@given(histories())
def test_whatever_is_written_fits_pydantic_ais_types(history):
    data = written(history, NAME, "ignore")
    UI_MESSAGES.validate_python(data)


@given(histories(paired=True))
def test_ids_survive_but_for_results(history):
    again = cc.loads(cc.dumps(history, format=NAME))
    assert [m.id for m in again if not m.is_tool] == [m.id for m in history if not m.is_tool]


def test_pydantic_ais_adapter_reads_ours_and_we_read_its():
    signed = pai.ThinkingPart("Hm.", signature="c2ln", provider_name="anthropic")
    run = [
        pai.ModelRequest([pai.UserPromptPart("Weather?")]),
        pai.ModelResponse([signed, pai.ToolCallPart("weather", {"city": "Oslo"}, "c1")]),
        pai.ModelRequest([pai.ToolReturnPart("weather", {"celsius": 4}, "c1")]),
        pai.ModelResponse([pai.TextPart("Cold.")]),
    ]
    dumped = VercelAIAdapter.dump_messages(run)
    history = cc.loads(UI_MESSAGES.dump_json(dumped, by_alias=True))
    assert [m.text for m in history] == ["Weather?", "", '{"celsius":4}', "Cold."]
    comes_back(UI_MESSAGES.dump_python(dumped, mode="json", by_alias=True), NAME)
    assert "c2ln" in json.dumps(written(history, "anthropic"))
    ours = UI_MESSAGES.validate_json(cc.dumps(cc.parse(run), format=NAME))
    loaded = VercelAIAdapter.load_messages(ours)
    assert [part.part_kind for message in loaded for part in message.parts] == [
        part.part_kind for message in run for part in message.parts
    ]


@pytest.mark.parametrize(("second_id", "calls"), [("c1", ["c1"]), ("c2", ["c1", "c2"])])
def test_a_reply_that_was_saved_again_as_it_went_on_is_read_once(second_id, calls):
    step, done = {"type": "step-start"}, {"type": "text", "text": "It is paid."}
    call = {"type": "tool-pay", "state": "output-available", "input": {}, "output": "Paid."}
    replies = [
        [step, call | {"toolCallId": "c1"}],
        [step, call | {"toolCallId": second_id}, step, done],
    ]
    messages = [{"id": f"m{n}", "role": "assistant", "parts": it} for n, it in enumerate(replies)]
    history = cc.parse(messages, "vercel-ai")
    assert [call.id for message in history for call in message.tool_calls] == calls
    assert history.last.text == "It is paid."
