"""What happens to a history on its way to a provider that it did not come from."""

import json
import warnings

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.codec.render import dump_lines
from tests.formats.providers.building import MP4, PDF, PNG, WAV, b64, exchange, rendered
from tests.formats.providers.normalize import PROVIDERS
from tests.formats.providers.rules import check_rules

each_provider = pytest.mark.parametrize("format", PROVIDERS)
OPENAI = {"openai-chat", "openai-responses"}
ALL = set(PROVIDERS)


def carriers(part, trace, role="user"):
    """The providers that are sent the part. Every other must report a loss."""
    found = set()
    for format in PROVIDERS:
        history = [cc.UserMessage("Hi."), cc.Message(role, [part, "Text."])]
        request, losses = rendered(history, format)
        check_rules(request, format)
        if trace in json.dumps(request):
            found.add(format)
        assert [loss.path for loss in losses] == ([] if format in found else ["$[1]"])
    return found


@pytest.mark.parametrize(
    ("part", "trace", "expected"),
    [
        (cc.Image(PNG), b64(PNG), ALL),
        (cc.Image(url=f"data:image/png;base64,{b64(PNG)}"), b64(PNG), ALL),
        (cc.Image(url="https://example.com/a.png"), "a.png", ALL - {"ollama", "bedrock"}),
        (cc.Image(url="gs://bucket/a.png"), "a.png", {"gemini"}),
        (cc.Image(url="s3://bucket/a.png"), "a.png", {"bedrock"}),
        (cc.Document(PDF), b64(PDF), ALL - {"ollama"}),
        (
            cc.Document(url="https://example.com/a.pdf"),
            "a.pdf",
            {"openai-responses", "anthropic", "gemini"},
        ),
        (cc.Document(file_id="file-1", extensions={"openai-chat": {}}), "file-1", OPENAI),
        (cc.Document(file_id="file-1", extensions={"anthropic": {}}), "file-1", {"anthropic"}),
        (cc.Document(file_id="file-1"), "file-1", OPENAI | {"anthropic"}),
        (cc.Audio(WAV), b64(WAV), {"openai-chat", "gemini", "bedrock"}),
        (cc.Video(MP4), b64(MP4), {"gemini", "bedrock"}),
        (cc.Raw("gemini", {"executableCode": {}}), "executableCode", {"gemini"}),
    ],
)
@pytest.mark.parametrize("role", ["user", "assistant"])
def test_content_is_carried_or_reported(part, trace, expected, role):
    assert carriers(part, trace, role) == expected


@pytest.mark.parametrize(
    ("extensions", "expected"),
    [
        (None, {"openai-chat", "ollama"}),
        ({"anthropic": {"signature": "c2ln"}}, {"anthropic"}),
        ({"anthropic": {}}, set()),
        ({"bedrock": {"signature": "c2ln"}}, {"bedrock"}),
        ({"gemini": {"thought": True}}, {"gemini"}),
        ({"openai-responses": {"id": "rs_1"}}, {"openai-responses"}),
    ],
)
def test_thinking_goes_only_where_it_came_from(extensions, expected):
    assert (
        carriers(cc.Thinking("Ponder.", extensions=extensions), "Ponder.", "assistant") == expected
    )


@each_provider
def test_a_failure_a_value_and_an_image_in_a_result_all_arrive(format):
    result = cc.ToolResult(
        "a", value={"code": 404}, content=["Gone.", cc.Image(PNG)], is_error=True
    )
    sent = cc.dumps(exchange(result), format=format, on_loss="raise").decode()
    assert all(trace in sent for trace in ("Gone.", "404", b64(PNG)))
    assert "error" in sent.lower()


@each_provider
def test_results_stay_with_their_calls_whatever_their_order(format):
    calls = [cc.ToolCall(f"call {n}" * 9, "look", {"n": n}) for n in (1, 2)]
    results = [cc.ToolResult(call.id, content=str(call.arguments["n"])) for call in calls]
    history = exchange(*results[::-1], calls=calls)
    again = cc.parse(cc.render(history, format), format)
    answers = [result for message in again for result in message.tool_results]
    asked = {call.id: str(call.arguments["n"]) for call in again[1].tool_calls}
    assert {result.id: result.text for result in answers} == asked
    if format in ("gemini", "ollama"):
        assert [(result.name, result.text) for result in answers] == [("look", "1"), ("look", "2")]


@each_provider
def test_ids_do_not_change_as_the_history_grows(format):
    turn = exchange(cc.ToolResult(None, content="x"), cc.ToolResult("a b", content="y"))

    def ids(history):
        return [c.id for m in cc.parse(cc.render(history, format), format) for c in m.tool_calls]

    assert ids(turn + turn)[:2] == ids(turn)


@each_provider
def test_no_result_is_invented(format):
    history = exchange(cc.ToolResult("a", content="x"))[:2]
    assert not any(m.tool_results for m in cc.parse(cc.render(history, format), format))


@each_provider
def test_display_roles_are_left_out_but_a_streamed_answer_is_kept(format):
    history = [
        cc.UserMessage("Hi."),
        cc.Message("ui", "spinner"),
        cc.Message("content-stream", "Yo."),
    ]
    again = cc.parse(cc.render(history, format), format)
    assert again == [cc.UserMessage("Hi."), cc.AssistantMessage("Yo.")]


@pytest.mark.parametrize("format", ["anthropic", "gemini", "bedrock"])
def test_system_messages_are_hoisted_and_empty_ones_left_out(format):
    history = [
        cc.SystemMessage("One."),
        cc.UserMessage("Hi."),
        cc.AssistantMessage(""),
        cc.Message("developer", "Two."),
        cc.UserMessage("Well?"),
    ]
    again = cc.parse(cc.render(history, format), format)
    assert again == [cc.SystemMessage(["One.", "Two."]), cc.UserMessage(["Hi.", "Well?"])]


def test_only_the_last_four_cache_marks_go_to_anthropic():
    mark = {"anthropic": {"cache_control": {"type": "ephemeral"}}}
    request, losses = rendered([cc.UserMessage([cc.Text("a", extensions=mark)] * 6)], "anthropic")
    marked = ["cache_control" in block for block in request["messages"][0]["content"]]
    assert (marked, len(losses)) == ([False, False, True, True, True, True], 2)


def test_two_replies_that_hold_thinking_are_not_merged_for_anthropic():
    reply = cc.AssistantMessage(
        [cc.Thinking("t", extensions={"anthropic": {"signature": "s"}}), "a"]
    )
    assert len(cc.render([cc.UserMessage("Hi."), reply, reply], "anthropic")["messages"]) == 3


def test_a_ref_key_in_a_result_reaches_gemini_as_text():
    request = cc.render(exchange(cc.ToolResult("a", value={"$ref": "#/x"})), "gemini")
    response = request["contents"][-1]["parts"][0]["functionResponse"]["response"]
    assert response == {"output": '{"$ref":"#/x"}'}


def test_a_text_document_goes_as_text_where_documents_cannot():
    history = [cc.UserMessage(cc.Document(b"a,b", mime_type="text/csv"))]
    for format in ("openai-chat", "ollama"):
        request, [loss] = rendered(history, format)
        assert request == {"messages": [{"role": "user", "content": "a,b"}]}
        assert "sent as text" in loss.reason


class TestOnLoss:
    history = (cc.UserMessage(["secret", cc.Video(MP4), cc.Video(MP4)]),)

    def test_the_default_is_one_warning_per_cause_at_the_callers_line(self):
        for write in (cc.render, lambda history, format: cc.dumps(history, format=format)):
            with pytest.warns(cc.LossWarning) as caught:
                write(self.history, "anthropic")
            [warning] = caught
            assert str(warning.message) == "anthropic has no place for video at $[0] and 1 more"
            assert warning.filename == __file__

    def test_raise(self):
        with pytest.raises(cc.LossError) as caught:
            cc.dumps(self.history, format="anthropic", on_loss="raise")
        assert caught.value.path == "$[0]"

    def test_ignore(self):
        with warnings.catch_warnings(action="error"):
            request = cc.render(self.history, "anthropic", on_loss="ignore")
        assert request == {"messages": [{"role": "user", "content": "secret"}]}

    @pytest.mark.parametrize("format", ["chatcodec", "openai-chat"])
    def test_lines_have_no_place_for_metadata(self, format):
        with pytest.warns(cc.LossWarning, match="metadata"):
            data = dump_lines(cc.MessageList([cc.UserMessage("a")] * 2, {"title": "t"}), format)
        assert data.count(b"\n") == 2


@each_provider
def test_both_backends_write_the_same_bytes(format):
    data = cc.dumps(exchange(cc.ToolResult("a", value={"é": 1.5})))
    expected = cc.dumps(cc.loads(data), format=format)
    assert reference.dumps(reference.loads(data), format=format) == expected
    assert json.loads(cc.dumps(cc.loads(data), format=format, indent=2)) == json.loads(expected)
