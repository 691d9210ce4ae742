"""Messages for chat templates, checked with real templates and with `datasets`."""

import importlib
import json
import os
import subprocess
import sys
import time
import zipfile

import pytest
from jinja2.sandbox import ImmutableSandboxedEnvironment

import chatcodec as cc
from tests.codec.support import detect
from tests.conftest import skip_outside_ci
from tests.formats.frameworks.fixtures import CITY, PNG_URL, TEMPLATE_ROW, WEATHER
from tests.formats.frameworks.support import PNG, PNG_BASE64, losses, read, round_trip, written
from tests.formats.logs.building import write_folder

NAME = "huggingface"
TOOLS = [{"type": "function", "function": WEATHER}]
ASK = {"role": "user", "content": "Weather?"}


def exactly(data):
    assert round_trip(data, NAME) == data
    return read(data)


def test_a_row_comes_back():
    history = exactly(TEMPLATE_ROW)
    assert history[1].files[0].data == PNG
    assert history[2].reasoning_content == "It is Oslo."
    assert history[3].tool_results[0].value == {"celsius": 4}
    assert history.metadata == {NAME: {"tools": TOOLS}}
    assert history.check() == []


@pytest.mark.parametrize(
    ("part", "source"),
    [
        ({"type": "image", "image": "https://example.com/a.png"}, "url"),
        ({"type": "image", "image": "pictures/a.png"}, "path"),
        ({"type": "image", "image": PNG_URL}, "data"),
        ({"type": "image", "image": PNG_BASE64}, "data"),
        ({"type": "image", "base64": PNG_BASE64}, "data"),
        ({"type": "audio", "audio": "file:///a.wav", "rate": 16000}, "url"),
        ({"type": "video", "video": {"bytes": None, "path": "a.mp4"}}, "path"),
    ],
)
def test_the_forms_of_media(part, source):
    [media] = exactly({"messages": [{"role": "user", "content": [part]}]}).last.parts
    assert getattr(media, source)


@pytest.mark.parametrize("column", [{}, {"images": ["a.png", "b.png"]}])
def test_a_place_with_no_image_for_it_stays_raw(column):
    history = exactly({"messages": [{"role": "user", "content": [{"type": "image"}]}]} | column)
    lost = ["another provider's raw block", *["another format's parameters"] * any(column.values())]
    assert losses(history, "anthropic")[1] == [f"anthropic has no place for {it}" for it in lost]


def test_one_image_in_a_column_of_its_own():
    row = {"messages": [{"role": "user", "content": [{"type": "image", "index": 0}]}]}
    assert exactly(row | {"image": "a.png"}).last.files[0].path == "a.png"


CALL = {"type": "function", "function": {"name": "weather", "arguments": CITY}}


@pytest.mark.parametrize(
    ("format", "call", "beside"),
    [
        ("ollama", CALL, {}),
        ("ollama", CALL | {"id": "c1"}, {"tools": TOOLS}),
        ("ollama", {"function": CALL["function"]}, {}),
        ("ollama", CALL, {"model": "m"}),
        ("openai-chat", CALL | {"function": {"name": "weather", "arguments": "{}"}}, {}),
    ],
)
def test_it_is_told_from_the_providers_that_it_resembles(format, call, beside):
    row = {"messages": [ASK, {"role": "assistant", "content": "", "tool_calls": [call]}], "n_": 1}
    assert detect(row | beside) == format
    assert list(read(row | beside).metadata) == [format]


def calling(call, result):
    reply = {"role": "assistant", "content": "", "tool_calls": [call]}
    return [ASK, reply, {"role": "tool", "name": "weather"} | result]


@pytest.mark.parametrize(
    ("format", "id", "answers"),
    [("openai-chat", {"id": "c1"}, {"tool_call_id": "c1"}), ("ollama", {}, {})],
)
def test_a_row_that_a_provider_reads_goes_back_to_both(format, id, answers):
    messages = calling(CALL | id, answers | {"content": "Cold."})
    labelled = messages if id else calling(CALL | {"id": "call_73c0001cb_1"}, {"content": "Cold."})
    labelled[-1].setdefault("tool_call_id", "call_73c0001cb_1")
    history = read({"messages": messages, "tools": TOOLS})
    assert written(history, NAME) == {"messages": labelled, "tools": TOOLS}
    back = written(read({"messages": [ASK | {"weight": 0}, *messages[1:]], "set": "a"}), format)
    assert (back["set"], back["messages"][0]["weight"]) == ("a", 0)


def test_a_row_that_no_provider_reads():
    row = {"messages": calling(CALL, {"content": {"celsius": 4}}), "tools": TOOLS}
    assert detect(row) == NAME
    assert exactly(row).last.tool_results[0].value == {"celsius": 4}


@pytest.mark.parametrize("content", ["Weather?", [{"type": "image", "path": "a.png"}]])
def test_a_row_with_no_call_keeps_its_tools(content):
    messages = [ASK | {"content": content}]
    row = {"messages": messages, "tools": TOOLS}
    assert written(read(row), NAME) == row
    lost = "huggingface has no place for another format's parameters"
    assert losses(read(row | {"model": "m"}), NAME) == ({"messages": messages}, [lost])


AGENT = [
    cc.Message("developer", "Be brief."),
    cc.UserMessage(["Weather", "in Oslo?"]),
    cc.AssistantMessage(cc.Thinking("Look it up.")),
    cc.Message.with_tools([cc.ToolCall("abcdefgh1", "weather", CITY)]),
    cc.ToolMessage(cc.ToolResult("abcdefgh1", value={"celsius": 4})),
    cc.AssistantMessage("Cold."),
]


def test_what_a_template_is_given():
    assert written(AGENT, NAME)["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Weather\nin Oslo?"},
        {
            "role": "assistant",
            "content": "",
            "reasoning_content": "Look it up.",
            "tool_calls": [{"id": "abcdefgh1"} | CALL],
        },
        {
            "role": "tool",
            "tool_call_id": "abcdefgh1",
            "name": "weather",
            "content": '{"celsius":4}',
        },
        {"role": "assistant", "content": "Cold."},
    ]


@pytest.fixture(scope="module")
def datasets():
    """The library, offline and with no telemetry."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
            patch.setenv(name, "1")
        yield importlib.import_module("datasets")


@pytest.fixture(scope="module")
def render(tmp_path_factory):
    """Applies a model's own template. TRL ships many, but installing it would bring PyTorch."""
    folder = tmp_path_factory.mktemp("trl")
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    if subprocess.run([*pip, "--retries=1", "-qd", folder, "trl==1.20.0"], check=False).returncode:
        skip_outside_ci("needs to download TRL's wheel, for its chat templates")
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = json.dumps
    environment.globals |= {"raise_exception": pytest.fail, "strftime_now": time.strftime}
    with zipfile.ZipFile(next(folder.iterdir())) as wheel:
        yield lambda model, row: environment.from_string(
            wheel.read(f"trl/chat_templates/{model}.jinja").decode()
        ).render(row)


@pytest.mark.one_backend
@pytest.mark.parametrize("name", ["train.jsonl", "train.parquet"])
def test_a_converted_data_set_goes_through_datasets_into_templates(
    datasets, render, tmp_path, name
):
    add = {
        "name": "add",
        "input_schema": {"type": "object", "properties": {"n": {"type": "integer"}}},
    }
    weather = {"name": "weather", "input_schema": WEATHER["parameters"]}
    other = [
        cc.UserMessage("Add."),
        cc.Message.with_tools([cc.ToolCall("abcdefgh2", "add", {"n": 7})]),
    ]
    requests = [
        written(AGENT, "anthropic", "ignore") | {"tools": [weather]},
        written(other, "anthropic") | {"tools": [add]},
        written(AGENT[1:2] + AGENT[-1:], "anthropic"),
    ]
    (tmp_path / "log.json").write_text(json.dumps(requests))
    cc.convert(tmp_path / "log.json", tmp_path / name, to=NAME, on_loss="raise")
    load = datasets.Dataset.from_json if name.endswith("l") else datasets.Dataset.from_parquet
    rows = load(os.fspath(tmp_path / name), cache_dir=os.fspath(tmp_path / "cache"))
    assert [len(history) for history in cc.iter_conversations(tmp_path / name)] == [5, 2, 2]
    for model in ("qwen2_5", "qwen3", "qwen3_coder", "llama3_1", "gptoss", "glm4moe"):
        first, second, third = (render(model, row) for row in rows)
        assert first.count("weather") >= 2, model
        assert all(word in first for word in ("Be brief.", "Oslo", "celsius", "Cold.")), model
        # Neither row has the other's arguments, as it would in a struct.
        assert "city" not in second, model
        assert "7" in second, model
        assert "Cold." in third, model


@pytest.mark.one_backend
@pytest.mark.parametrize("name", ["train.jsonl", "train.parquet"])
def test_a_folder_of_logs_goes_through_datasets_into_templates(datasets, render, tmp_path, name):
    write_folder(tmp_path / "logs")
    cc.convert(tmp_path / "logs", tmp_path / name, to=NAME, on_loss="ignore")
    load = datasets.Dataset.from_json if name.endswith("l") else datasets.Dataset.from_parquet
    rows = load(os.fspath(tmp_path / name), cache_dir=os.fspath(tmp_path / "cache"))
    for model in ("qwen2_5", "qwen3", "qwen3_coder", "glm4moe"):
        claude, codex, export = (render(model, row) for row in rows)
        assert all(words in claude for words in ("Read", "no such file", "alpha", "Kept.")), model
        assert all(words in codex for words in ("shell", "ls", "a.py", "One file.")), model
        assert "Oslo." in export, model


def test_one_history_makes_one_row_and_other_keys_are_counted(tmp_path):
    (tmp_path / "row.json").write_text(json.dumps(TEMPLATE_ROW | {"source": "made up"}))
    done = cc.convert(tmp_path / "row.json", tmp_path / "row.parquet", to=NAME)
    assert (done.conversations, done.keys_left_out) == (1, {"source": 1})
    [history] = cc.iter_conversations(tmp_path / "row.parquet")
    assert history[1].files[0].data == PNG
    assert history.metadata == {NAME: {"tools": TOOLS}}
