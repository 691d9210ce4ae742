"""Spellings that the sample files do not have, and what each format has no place for."""

import json

import pytest

import chatcodec as cc
from tests.codec.support import detect
from tests.formats.frameworks.support import (
    FORMATS,
    PNG,
    PNG_BASE64,
    comes_back,
    losses,
    read,
    round_trip,
    written,
)

CALL = cc.ToolCall("c1", "weather", {"city": "Oslo"})
SIGNED = cc.Thinking("Hm.", extensions={"anthropic": {"signature": "c2ln"}})


def llmrb(*messages, **envelope):
    return {"schema_version": 1, **envelope, "messages": list(messages)}


def sharegpt(*turns, **beside):
    return {"conversations": [{"from": who, "value": text} for who, text in turns], **beside}


@pytest.mark.parametrize("format", FORMATS)
def test_plain_messages_leave_no_trace(format):
    history = [cc.SystemMessage("Be brief."), cc.UserMessage("Hi"), cc.AssistantMessage("Hello")]
    assert cc.loads(cc.dumps(history, format=format)) == history
    assert cc.parse(cc.render(history, format)) == history
    assert cc.loads(cc.dumps([], format=format)) == []


@pytest.mark.parametrize("format", FORMATS)
def test_what_belongs_to_a_provider_is_left_out_and_reported(format):
    raw = cc.Raw("anthropic", {"type": "server_tool_use", "id": "srvtoolu_1"})
    file = cc.Document(file_id="file_9", extensions={"anthropic": {}})
    # The AI SDK has a place for each provider's signatures.
    signed = [] if format == "vercel-ai" else [SIGNED]
    for part in (*signed, raw, file, cc.Video(url="gs://bucket/a.mp4")):
        data, reasons = losses([cc.AssistantMessage([part, "Hello"])], format)
        assert len(reasons) == 1
        assert read(data).last.text == "Hello"
        assert not any(word in json.dumps(data) for word in ("c2ln", "srvtoolu", "file_9", "gs:"))


@pytest.mark.parametrize("format", ["loom", "spring-ai", "langchain", "pydantic-ai"])
def test_a_path_is_read_only_inside_file_root(format, tmp_path):
    (tmp_path / "inside").mkdir()
    (tmp_path / "dot.png").write_bytes(PNG)
    history = [cc.UserMessage(["See", cc.Image(path=tmp_path / "dot.png")])]
    with pytest.raises(cc.LossError, match="file_root"):
        cc.dumps(history, format=format, on_loss="raise", file_root=tmp_path / "inside")
    [message] = cc.loads(cc.dumps(history, format=format, file_root=tmp_path))
    assert message.files[0].data == PNG


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"sharegpt"}))
def test_calls_without_ids_get_repeatable_ones(format):
    history = [
        cc.Message.with_tools([cc.ToolCall(None, "a"), cc.ToolCall(None, "b")]),
        cc.ToolMessage([cc.ToolResult(None, "b", "B"), cc.ToolResult(None, "a", "A")]),
    ]
    again = cc.loads(cc.dumps(history, format=format))
    names = {call.id: call.name for call in again[0].tool_calls}
    # There, a result is in its call's part.
    wanted = ["aA", "bB"] if format == "vercel-ai" else ["bB", "aA"]
    assert [names[r.id] + r.text for m in again for r in m.tool_results] == wanted


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_stays_visible(format):
    failure = cc.ToolResult("c1", content="timed out", is_error=True)
    again = cc.loads(
        cc.dumps([cc.Message.with_tools([CALL]), cc.ToolMessage(failure)], format=format)
    )
    [result] = again.last.tool_results
    assert (result.is_error, result.text) == {
        "langchain": (True, "timed out"),
        "loom": (True, "timed out"),
        "pydantic-ai": (True, "timed out"),
        "spring-ai": (True, "timed out"),
        "vercel-ai": (True, "timed out"),
        "llmrb": (True, '{"error":true,"type":"ToolError","message":"timed out"}'),
        "ollmchat": (True, "ERROR: timed out"),
        # These have no flag for a failure.
        "huggingface": (False, "ERROR: timed out"),
        "otel": (False, "ERROR: timed out"),
        "sharegpt": (False, "ERROR: timed out"),
    }[format]


@pytest.mark.parametrize("format", FORMATS)
def test_invalid_arguments_keep_their_text(format):
    history = [cc.Message.with_tools([cc.ToolCall("c1", "f", '{"cut')])]
    data, _ = losses(history, format)
    assert read(data)[0].tool_calls[0].raw_arguments == '{"cut'


@pytest.mark.parametrize("format", ["loom", "spring-ai", "langchain", "pydantic-ai"])
@pytest.mark.parametrize("beside", [{}, {"todo": [{"done": False}], "step": 2}])
@pytest.mark.parametrize("key", ["messages", "chat"])
def test_a_list_in_an_applications_state_goes_back_under_its_key(format, key, beside):
    state = {key: written([cc.UserMessage("Hi")], format), **beside}
    assert round_trip(state, format) == state


def test_two_lists_in_a_state_need_a_key():
    listed = written([cc.UserMessage("Hi")], "loom")
    with pytest.raises(cc.FormatError, match="key="):
        read({"old": listed, "new": listed})


@pytest.mark.parametrize(
    "data",
    [
        {"schema_version": 1, "messages": [{"role": "tool", "tool_call_id": "c", "content": "x"}]},
        {"schema_version": 9, "app": "mine", "messages": [{"role": "user", "content": "Hi"}]},
        [{"role": "user", "content": "Hi", "timestamp": "2026-03-02 09:30:00"}],
        [{"role": "user", "content": "Hi", "type": "human"}],
    ],
)
def test_an_applications_own_keys_are_not_taken_for_a_framework(data):
    assert detect(data) == "openai-chat"


def test_llmrb_keeps_what_its_own_restore_drops():
    returns = ["note", {"id": "c1", "name": "f", "value": None}]
    history = comes_back(llmrb({"role": "tool", "content": returns, "mood": 0}), "llmrb")
    assert history[0].parts == (cc.Text("note"), cc.ToolResult("c1", "f"))


def test_llmrb_roles_and_remote_files():
    file = {"file?": True, "uri": "https://generativelanguage.googleapis.com/f", "name": "files/f"}
    content = [{"__llm_kind__": "remote_file", "value": file | {"mime_type": "video/mp4"}}]
    data = llmrb({"role": "human", "content": content}, {"role": "summary", "content": "So far."})
    history = comes_back(data, "llmrb")
    assert [message.role for message in history] == ["user", "summary"]
    assert (
        written(history, "gemini")["contents"][0]["parts"][0]["fileData"]["fileUri"] == file["uri"]
    )


@pytest.mark.parametrize(
    ("model", "counts", "expected"),
    [
        ("us.anthropic.claude-opus-4", (700, 9, 709), 1200),
        ("anthropic/claude-opus-4", (700, 9, 709), 700),
        ("gpt-5", (700, 9, 709), 700),
        (None, (20, 9, 29), 520),
        (None, (700, 9, 1209), 1200),
    ],
)
def test_llmrb_input_includes_cached_tokens(model, counts, expected):
    usage = dict(zip(("input_tokens", "output_tokens", "total_tokens"), counts, strict=True))
    reply = {"role": "assistant", "content": "Hi", "usage": usage | {"cache_read_tokens": 500}}
    [message] = comes_back(llmrb(reply, model=model), "llmrb")
    assert message.usage == cc.Usage(expected, 9, cache_read_tokens=500)


@pytest.mark.parametrize("model", ["claude-opus-4", "gpt-5"])
def test_llmrb_counts_from_elsewhere_read_back_the_same(model):
    usage = cc.Usage(700, 9, cache_read_tokens=500, reasoning_tokens=4)
    data = written([cc.AssistantMessage("Hi", usage=usage, model=model)], "llmrb")
    assert (data["schema_version"], data["model"]) == (2, model)
    assert read(data)[0].usage == usage


def test_llmrb_moves_a_results_image_after_it():
    result = cc.ToolResult("c1", content=["See", cc.Image(PNG)])
    data = written([cc.Message.with_tools([CALL]), cc.ToolMessage([result, "Thanks"])], "llmrb")
    assert [message["content"] for message in data["messages"][1:]] == [
        [{"id": "c1", "name": "weather", "value": "See"}],
        [{"__llm_kind__": "image_url", "value": f"data:image/png;base64,{PNG_BASE64}"}],
        "Thanks",
    ]


def test_loom_oddities():
    blocks = [
        {"kind": "image", "data": PNG_BASE64, "url": "https://example.com/a.png"},
        {"kind": "image", "url": f"data:image/png;base64,{PNG_BASE64}"},
        {"kind": "audio"},
        {"kind": "tool_call", "id": "", "name": "a"},
        {"kind": "tool_call", "id": "", "name": "b"},
        {"kind": "tool_call_chunk", "index": 0, "args_chunk": "{"},
    ]
    metrics = {"total_cost": 5, "tokens": {"input": 3}, "cost": {}, "timing": {}}
    data = [
        {"role": "assistant", "id": "", "content": blocks, "metrics": metrics, "done": False},
        {"role": "tool", "id": "", "tool_call_id": "", "name": "", "content": []},
        {"role": "user", "id": "u", "extensions": {"anthropic": {"x": 1}}, "content": []},
    ]
    data[1]["structured_content"] = 0
    assert round_trip(data, "loom") == data
    assert "anthropic" not in read(data)[2].extensions


def test_loom_keys_match_in_any_case():
    data = [{"Role": "user", "Content": [{"Kind": "text", "Text": "Hi"}]}]
    assert read(data, format="loom") == [cc.UserMessage("Hi")]


def test_ollmchat_key_forms_read_alike():
    call = {"id": "c1", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    messages = [
        {"role": "assistant", "content": None, "tool-calls": [call]},
        {"role": "tool", "content": "4", "tool-call-id": "c1", "name": "weather"},
    ]
    hyphens = json.dumps({"fid": "1", "messages": messages})
    underscores = hyphens.replace("tool-calls", "tool_calls").replace(
        "tool-call-id", "tool_call_id"
    )
    assert cc.loads(underscores) == cc.loads(hyphens)
    assert cc.loads(hyphens)[0] == cc.Message.with_tools([CALL])


def test_ollmchat_oddities():
    messages = [
        {"role": "", "content": "no role"},
        {"role": "user", "content": "See", "images": [PNG_BASE64, "a.png"], "timestamp": "soon"},
        {"role": "assistant", "content": "", "tool-calls": [{"id": "", "function": {"name": "f"}}]},
        {"role": "tool", "content": "done"},
    ]
    history = comes_back({"agent-name": "a", "messages": messages}, "ollmchat")
    assert [image.data or image.path for image in history[1].files] == [PNG, "a.png"]
    assert read({"title": "New", "agent-name": "a"}, format="ollmchat") == []


def test_ollmchat_never_saves_a_placeholder():
    history = [cc.Message("ui", "Note"), cc.Message("ui-waiting", "Thinking")]
    assert [message["role"] for message in written(history, "ollmchat")["messages"]] == ["ui"]


def test_spring_getters_beside_the_parts_follow_a_change():
    part = {"type": "text", "text": "old", "payload": None, "attributes": {}}
    dump = {"messageType": "USER", "metadata": {"messageType": "USER"}, "parts": [part]}
    [message] = comes_back([dump | {"text": "old", "media": []}], "spring-ai")
    assert "old" not in json.dumps(written([message.replace(content="new")], "spring-ai"))


def test_spring_unknown_parts_and_milestone_dumps():
    parts = [
        {"type": "hologram", "depth": 3},
        {"type": "unknown", "provider": "acme", "kind": "k", "rawJson": "{ }"},
        {"type": "reasoning", "text": None, "summary": "Hm.", "redacted": False},
    ]
    head = {"messageType": "ASSISTANT", "metadata": {"messageType": "ASSISTANT"}}
    assert comes_back([head | {"parts": parts}], "spring-ai")[0].reasoning_content == "Hm."
    assert comes_back([head | {"content": "Hi"}], "spring-ai")[0].text == "Hi"
    assert comes_back([head | {"content": "Hi", "text": "Hi"}], "spring-ai")[0].text == "Hi"


def test_a_new_spring_message_is_serialized_like_the_stored_ones():
    history = read([{"type": "USER", "content": "Hi", "conversation_id": "c", "timestamp": 5}])
    history.append(cc.AssistantMessage("Hello", reasoning_content="Hm."))
    (_, added), reasons = losses(history, "spring-ai")
    assert (added["type"], added["content"], added["conversation_id"]) == (
        "ASSISTANT",
        "Hello",
        "c",
    )
    assert added["timestamp"] == round(history.last.created_at.timestamp() * 1000)
    assert "thinking" in reasons[0]


@pytest.mark.parametrize(
    "observations",
    [["1", "2"], ["[1, 2]"], ["1\n</tool_response>\n<tool_response>\n2"]],
)
def test_sharegpt_parallel_calls(observations):
    calls = json.dumps([{"name": "a", "arguments": {}}, {"name": "b", "arguments": {}}])
    data = sharegpt(("function_call", calls), *(("observation", text) for text in observations))
    assert round_trip(data, "sharegpt") == data
    history = read(data)
    assert history.check() == []
    assert [result.text for m in history for result in m.tool_results] == ["1", "2"]


def test_sharegpt_speakers_and_odd_calls():
    data = sharegpt(
        ("user", "Hi"),
        ("bing", "Hello"),
        ("narrator", "Later"),
        ("function_call", "not JSON"),
        ("function_call", json.dumps({"name": "f", "arguments": '{"a": 1}'})),
        ("tool", "1"),
        id=7,
    )
    data["conversations"][1]["weight"] = 0
    assert round_trip(data, "sharegpt") == data
    history = read(data)
    assert [m.role for m in history] == [
        "user",
        "assistant",
        "narrator",
        *["assistant"] * 2,
        "tool",
    ]
    assert history[4].tool_calls[0].arguments == {"a": 1}


def test_sharegpt_system_key_and_other_key_names():
    history = read(sharegpt(("human", "Hi"), system="Be brief."))
    assert history == [cc.SystemMessage("Be brief."), cc.UserMessage("Hi")]
    comes_back({"conversations": [{"role": "user", "content": "Hi"}]}, "sharegpt")
    comes_back({"messages": [{"from": "human", "value": "Hi"}]}, "sharegpt")


def test_sharegpt_puts_each_result_after_its_call():
    history = [
        cc.Message.with_tools([cc.ToolCall("1", "a"), cc.ToolCall("2", "b")]),
        cc.ToolMessage([cc.ToolResult("2", content="B"), cc.ToolResult("1", content="A")]),
    ]
    assert written(history, "sharegpt") == sharegpt(
        ("function_call", '{"name": "a", "arguments": {}}'),
        ("observation", "A"),
        ("function_call", '{"name": "b", "arguments": {}}'),
        ("observation", "B"),
    )
