"""The faults that people report of LangChain and pydantic-ai stores."""

import pytest

import chatcodec as cc
from tests.formats.frameworks.support import FORMATS, PROVIDERS, written


@pytest.fixture
def reports(shared):
    return shared / "samples" / "reports"


def reloaded(path):
    return cc.loads(cc.dumps(cc.load(path)))


def test_every_undamaged_report_opens_and_converts(reports):
    paths = [path for path in reports.glob("*.json*") if not path.name.startswith(("nan", "torn"))]
    assert len(paths) >= 13
    for path in paths:
        history = cc.load(path)
        for format in FORMATS:
            again = cc.loads(cc.dumps(history, format=format, on_loss="ignore"))
            assert sum(len(m.tool_calls) for m in again) == sum(len(m.tool_calls) for m in history)


def test_calls_beside_empty_content_survive(reports):
    history = cc.parse(written(reloaded(reports / "tool-calls-after-reload.json"), "langchain"))
    valid, invalid = history[1].tool_calls
    assert valid == cc.ToolCall("call_h1", "stock_level", {"sku": "HINGE-40"})
    assert (invalid.id, invalid.is_valid) == ("call_b2", False)
    assert invalid.raw_arguments == '{"sku": "BRACK'
    assert history[3].tool_results[0].is_error
    assert history[1].usage == cc.Usage(61, 24)
    chat = written(history, "openai-chat")["messages"]
    assert [call["id"] for call in chat[1]["tool_calls"]] == [m["tool_call_id"] for m in chat[2:4]]


@pytest.mark.parametrize("format", FORMATS + PROVIDERS)
def test_big_integers_stay_exact(reports, format):
    again = cc.loads(cc.dumps(reloaded(reports / "big-integers.json"), format=format))
    assert again[1].tool_calls[0].arguments == {
        "entry": 9007199254740993,
        "units": 18446744073709551623,
        "offset": -9223372036854775813,
    }


def test_nan_is_refused_and_recovered(reports):
    path = reports / "nan-in-tool-result.json"
    with pytest.raises(cc.DecodeError, match=r"NaN.*recover=True") as caught:
        cc.load(path)
    assert caught.value.path == "$[2].data.artifact.west"
    with pytest.warns(cc.RecoveryWarning):
        history = cc.load(path, recover=True)
    assert len(history) == 4
    artifact = written(history, "langchain")[2]["data"]["artifact"]
    assert artifact == {"east": 4.5, "west": None, "worst_ratio": None}


def test_unmarked_base64_stays_a_string(reports):
    history = reloaded(reports / "bytes-in-tool-result.json")
    assert written(history, "pydantic-ai")[2]["parts"][0]["content"] == "-__-AIBoZHI="
    with pytest.raises(cc.EncodeError, match="Document"):
        cc.ToolResult("call_s1", "read_header", bytes.fromhex("fbfffe0080686472"))


def test_a_dangling_call_is_found_and_repaired(reports):
    history = cc.load(reports / "dangling-tool-call.json")
    assert [(p.call_id, p.kind) for p in history.check()] == [("call_proj", "unanswered_call")]
    repaired = history.repair()
    assert repaired.repair() == repaired
    stored = [message["data"] for message in written(repaired, "langchain")]
    assert [(m["tool_call_id"], m["status"]) for m in stored[2:4]] == [
        ("call_room", "success"),
        ("call_proj", "error"),
    ]
    assert stored[4]["content"] == "Are you still there?"


@pytest.mark.parametrize("format", FORMATS)
def test_reused_ids_keep_both_pairs(reports, format):
    again = cc.loads(cc.dumps(cc.load(reports / "reused-call-ids.json"), format=format))
    assert [m.text for m in again if m.is_tool] == ["4.83 km", "3.63 kg"]


@pytest.mark.parametrize("format", sorted(set(FORMATS) - {"pydantic-ai", "huggingface"}))
def test_a_lone_surrogate_is_kept(reports, format):
    again = cc.loads(cc.dumps(cc.load(reports / "lone-surrogate.json"), format=format))
    assert again[2].text == "Great kettle 😀 boils \ud83d"


@pytest.mark.parametrize("format", ["pydantic-ai", "huggingface"])
def test_a_strict_reader_gets_a_reported_replacement_for_a_lone_surrogate(reports, format):
    with pytest.warns(cc.LossWarning, match="surrogate"):
        data = cc.dumps(cc.load(reports / "lone-surrogate.json"), format=format)
    assert cc.loads(data)[2].text == "Great kettle 😀 boils \ufffd"
