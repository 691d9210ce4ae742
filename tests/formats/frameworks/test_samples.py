"""Real files of each format."""

import json
from decimal import Decimal

import pytest

import chatcodec as cc
from chatcodec.formats.tool_definitions import translate_tool_definitions
from tests.formats.frameworks.support import (
    FORMATS,
    PROVIDERS,
    SAMPLES,
    comes_back,
    essence,
    sample_data,
    story,
    written,
)

SHAREGPT = ("sharegpt_plain.json", "sharegpt_toolcall_en.json", "sharegpt_toolcall_zh.json")


def load(shared, name, **options):
    return cc.load(shared / "samples" / name, **options)


@pytest.mark.parametrize("folder", ["llmrb", "loom", "ollmchat", "spring-ai"])
def test_every_sample_is_listed_and_opens_with_no_format_given(shared, folder):
    for path in (shared / "samples" / folder).iterdir():
        history = cc.load(path)
        assert history == cc.load(path, format=SAMPLES[f"{folder}/{path.name}"])
        assert history.check() == []


@pytest.mark.parametrize(("name", "format"), SAMPLES.items())
def test_nothing_is_lost_on_the_way_back(shared, name, format):
    history = comes_back(sample_data(shared, name), format)
    again = cc.loads(cc.dumps(history, format=format))
    assert again == history
    assert again.metadata == history.metadata


@pytest.mark.parametrize(("name", "format"), SAMPLES.items())
def test_one_message_per_line_reads_back(shared, tmp_path, name, format):
    history = cc.MessageList(list(load(shared, name)))
    cc.save(tmp_path / "chat.jsonl", history, format=format)
    again = cc.load(tmp_path / "chat.jsonl")
    assert [(m.role, m.parts) for m in again] == [(m.role, m.parts) for m in history]


@pytest.mark.parametrize("target", FORMATS + PROVIDERS)
@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_keeps_its_calls_paired_in_any_format(shared, name, target):
    history = load(shared, name).repair()
    again = cc.loads(cc.dumps(history, format=target, on_loss="ignore"))
    assert {problem.kind for problem in again.check()} <= {"invalid_arguments"}
    assert [call[:2] for call in story(again)[1]] == [call[:2] for call in story(history)[1]]


@pytest.mark.parametrize("name", SAMPLES)
def test_ids_given_on_load_sort_in_file_order(shared, name):
    source = json.dumps(sample_data(shared, name))
    ids = [message.id for message in load(shared, name) if message.id not in source]
    assert ids == sorted(set(ids))


@pytest.mark.parametrize("name", SHAREGPT)
def test_sharegpt_data_sets_come_back_exactly(shared, name):
    conversations = list(cc.iter_conversations(shared / "samples/datasets" / name))
    back = [written(cc.loads(cc.dumps(history)), "sharegpt") for history in conversations]
    assert back == sample_data(shared, f"datasets/{name}")
    assert not any(history.check() for history in conversations)


@pytest.mark.parametrize("name", ["openai_finetune_chat.jsonl", "openai_finetune_tools.jsonl"])
def test_fine_tuning_data_sets_keep_tools_and_weight(shared, tmp_path, name):
    records = sample_data(shared, f"datasets/{name}")
    for weight, record in enumerate(records):
        record["messages"][-1]["weight"] = weight % 2
    (tmp_path / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    back = [
        written(cc.loads(cc.dumps(history)), "openai-chat")
        for history in cc.iter_conversations(tmp_path / name)
    ]
    assert essence(back) == essence(records)
    assert [record["messages"][-1]["weight"] for record in back] == [0, 1, 0, 1]


def test_tool_definitions_go_from_sharegpt_to_openai_and_back(shared):
    history = next(iter(cc.iter_conversations(shared / "samples/datasets" / SHAREGPT[2])))
    text = history.metadata["sharegpt"]["tools"]
    history.metadata = translate_tool_definitions(history.metadata, "openai-chat", pytest.fail)
    record = written(history, "openai-chat")
    assert record["tools"] == [{"type": "function", "function": f} for f in json.loads(text)]

    back = translate_tool_definitions(cc.parse(record).metadata, "sharegpt", pytest.fail)
    assert back["sharegpt"] == {"tools": text}


@pytest.mark.parametrize("target", ["chatcodec", "loom", "sharegpt"])
def test_tool_definitions_are_left_alone_where_there_is_nothing_to_add(target):
    metadata = {
        "sharegpt": {"tools": '[{"name": "own"}]'},
        "openai-chat": {"tools": [{"type": "function", "function": {"name": "other"}}]},
        "title": "Trip",
    }
    assert translate_tool_definitions(metadata, target, [].append) == metadata


def test_llmrb_counts_are_converted(shared):
    claude = load(shared, "llmrb/v1-anthropic-compaction.json")
    assert claude[2].usage == cc.Usage(642, 41, cache_write_tokens=512)
    assert claude[4].usage == cc.Usage(702, 8, cache_read_tokens=512)
    assert load(shared, "llmrb/v1-google-old.json")[1].usage == cc.Usage(
        31, 54, reasoning_tokens=40
    )
    gpt = load(shared, "llmrb/v1-openai-tools.json")
    assert gpt[4].usage == cc.Usage(240, 22, cache_read_tokens=96)
    assert gpt[6].usage == cc.Usage(900, 40, reasoning_tokens=24)


def test_llmrb_features(shared):
    history = load(shared, "llmrb/v2-all-features.json")
    assert history[0].id == "01a2ab1b-4fa1-7d92-8556-80807dabbcb1"
    assert history[0].is_instructions
    assert history[1].is_compaction
    assert [result.value for result in history[4].tool_results[2:4]] == ["α-7 / shelf 2", None]
    assert [result.is_error for result in history[4].tool_results] == [False] * 4 + [True]
    _, local, link, remote = history[6].parts
    assert local == cc.Document(path="attachments/timetable.pdf")
    assert link == cc.Image(url="https://example.com/gel.jpg")
    assert (remote.file_id, remote.filename) == ("file-9f2", "protocol.pdf")
    assert "c2lnbmF0dXJl" in json.dumps(written(history, "gemini", "ignore"))
    assert "file-9f2" in json.dumps(written(history, "openai-chat", "ignore"))
    assert "file-9f2" not in json.dumps(written(history, "anthropic", "ignore"))


def test_loom_features(shared):
    history = load(shared, "loom/tools-thinking-metrics.json")
    reply = history[2]
    assert (reply.id, reply.stop_reason) == ("m2", "tool_use")
    assert reply.usage.cost == Decimal("0.00255")
    assert (reply.usage.input_tokens, reply.usage.cache_read_tokens) == (1200, 1000)
    assert [type(part) for part in reply.parts[:3]] == [cc.Thinking, cc.ToolCall, cc.Thinking]
    assert history[0].extensions == {"anthropic.message_cache": {"enabled": True}}
    assert history[1].metadata["session_id"] == "s-42"
    assert history[3].tool_results[0].value == {"celsius": 18.5, "zone": "B"}
    assert history[6].tool_results[0].is_error
    assert load(shared, "loom/old-flat-metrics.json")[1].usage == cc.Usage(
        14, 9, reasoning_tokens=6, cache_read_tokens=8, cache_write_tokens=4
    )
    assert [call.id for call in load(shared, "loom/server-tools.json")[1].tool_calls] == ["k1"]


@pytest.mark.parametrize("key", [None, "history"])
def test_loom_state_is_written_back_whole(shared, key):
    history = load(shared, "loom/state-multimodal.json", key=key)
    assert history.metadata == {"loom": {"step": 3}}
    assert written(history, "loom") == sample_data(shared, "loom/state-multimodal.json")


def test_an_ollmchat_answer_saved_only_for_display_reaches_other_formats(shared):
    history = load(shared, "ollmchat/session-tools.json")
    assert history[0].created_at.isoformat() == "2026-09-21T14:13:00+00:00"
    assert [r.is_error for m in history for r in m.tool_results] == [False, True, True]
    converted = cc.loads(cc.dumps(history, format="langchain", on_loss="ignore"))
    assert [m.role for m in converted] == ["user", "assistant", *["tool"] * 3, "assistant"]
    assert converted.last.extract_last_code() == "x = 1;"


def test_spring_forms_read_alike(shared):
    jackson = load(shared, "spring-ai/jackson-messages-2.0.json")
    redis = load(shared, "spring-ai/redis-documents-2.0.jsonl")
    assert story(jackson) == story(redis)
    assert jackson[1].parts[1] == redis[1].parts[1]
    assert jackson[1].metadata == {"customer": 1007}
    assert [r.response_data for r in redis[3].responses[2:]] == ['"morgen"', None]
    assert redis[0].created_at.timestamp() == 1798167109.731


def test_a_spring_payload_goes_to_its_provider_only(shared):
    history = load(shared, "spring-ai/parts-2.1.from-source.json")
    messages = written(history, "anthropic", "ignore")["messages"]
    assert messages[1]["content"][0] == {
        "type": "thinking",
        "thinking": "Draw the map first.",
        "signature": "c2ln",
    }
    assert messages[1]["content"][2] == {"type": "redacted_thinking", "data": "eHl6"}
    assert {"type": "server_tool_use", "id": "s1"} in messages[3]["content"]
    assert "Draw the map" not in json.dumps(written(history, "openai-chat", "ignore"))
