"""OpenTelemetry's GenAI messages, checked against pydantic-ai's types and its own spans."""

import json

import pytest
from hypothesis import given
from pydantic import TypeAdapter
from pydantic_ai import messages as pai
from pydantic_ai._otel_messages import OutputMessage
from pydantic_ai.models.instrumented import InstrumentationSettings

import chatcodec as cc
from chatcodec.testing import histories
from tests.formats.frameworks.fixtures import (
    OTEL_ATTRIBUTES,
    OTEL_INPUT,
    OTEL_OUTPUT,
    OTEL_SPAN,
    PNG_URL,
    WEATHER,
    as_text,
    otel_text,
)
from tests.formats.frameworks.support import PNG, PNG_BASE64, read, round_trip, written

NAME = "otel"
TEXTS = ["Be brief.", "Weather?", "", "4", "Cold."]


def exactly(data):
    assert unpacked(round_trip(data, NAME)) == unpacked(data)
    return read(data)


def unpacked(value):
    """JSON text may come back spaced and ordered otherwise, but comes back as text."""
    if isinstance(value, str) and value.startswith("[{"):
        return "text", json.loads(value)
    if isinstance(value, dict) and "kvlistValue" in value:
        return {pair["key"]: unpacked(pair["value"]) for pair in value["kvlistValue"]["values"]}
    if isinstance(value, dict):
        return {key: unpacked(item) for key, item in value.items()}
    return [unpacked(item) for item in value] if isinstance(value, list) else value


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [typed(item) for item in value]}}
    return {"stringValue": value} if isinstance(value, str) else {"intValue": str(value)}


def pairs(attributes):
    return [{"key": name, "value": typed(value)} for name, value in attributes.items()]


def export(*attributes):
    times = {"startTimeUnixNano": "1740823200000000000", "endTimeUnixNano": "1740823202000000000"}
    spans = [{"name": "chat", "attributes": pairs(each)} | times for each in attributes]
    return {"resourceSpans": [{"resource": {}, "scopeSpans": [{"spans": spans}]}]}


def test_a_list_of_messages():
    history = exactly(OTEL_INPUT + OTEL_OUTPUT)
    assert history[0] == cc.UserMessage(
        ["Weather?", cc.Image(PNG, mime_type="image/png")], name="ada"
    )
    assert history[1].reasoning_content == "Look it up."
    assert history.last.stop_reason == "stop"
    assert history.check() == []


@pytest.mark.parametrize("spell", [dict, as_text])
@pytest.mark.parametrize("wrap", [dict, lambda held: OTEL_SPAN | {"attributes": held}, export])
def test_a_spans_attributes(spell, wrap):
    history = exactly(wrap(spell(OTEL_ATTRIBUTES)))
    assert [message.text for message in history] == TEXTS
    assert (history.last.model, history.usage) == ("m-1", cc.Usage(21, 9))
    if wrap is not dict:
        assert [m.id for m in history] == [m.id for m in read(wrap(spell(OTEL_ATTRIBUTES)))]
        assert [f"{m.created_at:%F %T}" for m in history[-2:]] == [
            *("2025-03-01 10:00:00", "2025-03-01 10:00:02")
        ]


def test_a_spans_counts_may_be_text():
    counts = {"gen_ai.usage.input_tokens": "12", "gen_ai.usage.output_tokens": "7"}
    span = {"attributes": {"gen_ai.output.messages": json.dumps(OTEL_OUTPUT)} | counts}
    history = cc.parse(span)
    assert (history.usage.input_tokens, history.usage.output_tokens) == (12, 7)
    assert json.loads(cc.dumps(history, format="otel"))["attributes"].items() >= counts.items()


def test_of_a_span_that_has_grown_the_output_is_the_last_reply():
    history = read(OTEL_ATTRIBUTES)
    history += [cc.UserMessage("Why?"), cc.AssistantMessage("Winter.")]
    attributes = written(history, NAME)
    assert attributes["gen_ai.system_instructions"] == [otel_text("Be brief.")]
    assert attributes["gen_ai.input.messages"][:4] == OTEL_INPUT + OTEL_OUTPUT
    assert attributes["gen_ai.output.messages"] == [
        {"role": "assistant", "parts": [otel_text("Winter.")]}
    ]


def test_an_export_has_a_conversation_for_each_span_with_messages(tmp_path):
    data = export(as_text(OTEL_ATTRIBUTES), {"http.route": "/"}, OTEL_ATTRIBUTES)
    (path := tmp_path / "traces.json").write_text(json.dumps(data, indent=1))
    assert [[m.text for m in history] for history in cc.iter_conversations(path)] == [TEXTS] * 2
    with pytest.raises(cc.FormatError, match="iter_conversations"):
        cc.load(path)
    done = cc.convert(path, tmp_path / "out.jsonl", to="huggingface")
    assert (done.conversations, done.losses) == (2, {})
    row = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert row["tools"] == [{"type": "function", "function": WEATHER}]


def test_spans_one_to_a_line(tmp_path):
    spans = [OTEL_SPAN | {"attributes": {"http.route": "/"}}, OTEL_SPAN, OTEL_SPAN]
    (path := tmp_path / "spans.jsonl").write_text("\n".join(map(json.dumps, spans)))
    assert list(map(len, cc.iter_conversations(path))) == [0, 5, 5]


def test_tool_definitions_from_elsewhere_make_attributes(tmp_path):
    row = {"messages": [{"role": "user", "content": "Hi"}], "tools": [{"function": WEATHER}]}
    (tmp_path / "in.json").write_text(json.dumps(row))
    cc.convert(tmp_path / "in.json", tmp_path / "out.json", to=NAME)
    assert json.loads((tmp_path / "out.json").read_text()) == {
        "gen_ai.tool.definitions": OTEL_ATTRIBUTES["gen_ai.tool.definitions"],
        "gen_ai.input.messages": [{"role": "user", "parts": [otel_text("Hi")]}],
    }


def test_what_gateways_put_in_the_attributes():
    call = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": {}}}
    chat = [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
    ]
    attributes = {
        "gen_ai.system_instructions": "[Rules] Be brief.",
        "gen_ai.output.messages": "Hello.",
    }
    history = exactly(attributes | as_text({"gen_ai.input.messages": chat}))
    assert [m.text for m in history] == ["[Rules] Be brief.", "Hi", "", "Hello."]
    assert history[2].tool_calls == (cc.ToolCall("c1", "f"),)


def test_an_older_convention_is_not_read_as_empty():
    with pytest.raises(cc.FormatError, match=r"older convention at .*gen_ai.prompt.0.content"):
        read(OTEL_SPAN | {"attributes": {"gen_ai.prompt.0.content": "Hi"}})


def test_an_attribute_that_was_cut_short_is_an_error():
    cut = json.dumps(OTEL_INPUT)[:60]
    with pytest.raises(cc.FormatError, match="length") as caught:
        read(OTEL_SPAN | {"attributes": {"gen_ai.input.messages": cut}})
    assert caught.value.path == '$.attributes["gen_ai.input.messages"]'


@pytest.mark.parametrize(
    ("part", "kind"),
    [
        ({"type": "uri", "modality": "video", "uri": "gs://a/b"}, cc.Video),
        ({"type": "uri", "modality": "image", "mime_type": "image/png", "uri": PNG_URL}, cc.Image),
        ({"type": "uri", "modality": "document", "uri": "https://example.com/a"}, cc.Document),
        ({"type": "file", "modality": "image", "file_id": "file-1"}, cc.Image),
        ({"type": "blob", "mime_type": "image/png", "content": PNG_BASE64}, cc.Image),
        ({"type": "blob", "modality": "image", "content": "<cut>"}, cc.Raw),
        ({"type": "server_tool_call", "name": "search", "server_tool_call": {}}, cc.Raw),
        ({"type": "tool_call", "id": "c", "name": "search", "builtin": True}, cc.Raw),
        ({"type": "tool_call", "id": "c", "name": "f", "arguments": '{"cut'}, cc.ToolCall),
        ({"type": "text", "text": "Hi"}, cc.Text),
    ],
)
def test_the_forms_of_a_part(part, kind):
    history = exactly([{"role": "assistant", "parts": [part], "finish_reason": "end_turn"}])
    assert type(history.last.parts[0]) is kind


RUN = [
    pai.ModelRequest(
        [
            pai.UserPromptPart(
                [
                    "See.",
                    pai.BinaryContent(PNG, media_type="image/png"),
                    pai.DocumentUrl("https://example.com/a.pdf"),
                ]
            )
        ]
    ),
    pai.ModelResponse([pai.ThinkingPart("Hm."), pai.ToolCallPart("weather", '{"a":1}', "c1")]),
    pai.ModelRequest(
        [pai.ToolReturnPart("weather", {"celsius": 4}, "c1"), pai.UserPromptPart("So?")]
    ),
    pai.ModelResponse([pai.TextPart("Cold.")], finish_reason="stop"),
]


@pytest.mark.filterwarnings("ignore:.*version")
@pytest.mark.parametrize("version", [2, 5])
def test_what_pydantic_ai_records(version):
    history = exactly(InstrumentationSettings(version=version).messages_to_otel_messages(RUN))
    assert [type(file) for file in history[0].files] == [cc.Image, cc.Document]
    assert history[1].tool_calls[0].arguments == {"a": 1}
    assert history[2].tool_results[0].value == {"celsius": 4}
    assert history.check() == []


def test_what_it_records_without_content_keeps_its_shape():
    settings = InstrumentationSettings(include_content=False)
    history = read(settings.messages_to_otel_messages(RUN))
    assert history.check() == []
    assert not any(message.text.strip() for message in history)
    assert written(history, NAME)[-1]["parts"] == [{"type": "text"}]


@given(histories(paired=True))
def test_what_is_written_fits_pydantic_ais_types(history):
    TypeAdapter(list[OutputMessage]).validate_python(written(history, NAME))
