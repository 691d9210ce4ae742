"""JSON Lines in other formats: `append` against `save`, and `tail` against `load`."""

import io
from collections import Counter

import pytest

import chatcodec as cc
from chatcodec.declarations import LOGS, WRITTEN
from tests.files.support import Metered

each_format = pytest.mark.parametrize("format", [name for name in WRITTEN[1:] if name not in LOGS])

IDS = {
    "unique": lambda turn, place: f"c{turn}_{place}",
    "none": lambda turn, place: None,
    "repeated": lambda turn, place: f"call_{place}",
    "illegal": lambda turn, place: f"functions.look:{place}",
    "long": lambda turn, place: f"{'x' * 70}{turn}{place}",
}


def exchange(*ids):
    calls = [cc.ToolCall(id, f"tool{place}", {"place": place}) for place, id in enumerate(ids)]
    results = [cc.ToolMessage(cc.ToolResult(call.id, content=f"by {call.name}")) for call in calls]
    return [cc.UserMessage("Q"), cc.AssistantMessage(calls), *results, cc.AssistantMessage("A")]


def small_talk(count):
    return [cc.Message(role, "x" * 80) for _ in range(count) for role in ("user", "assistant")]


def saved(messages, format, kind=io.BytesIO):
    file = kind()
    file.name = "h.jsonl"
    cc.save(file, messages, format=format, on_loss="ignore")
    return file


def loaded(file):
    return cc.loads(file.getvalue())


def parts(history):
    """Adjacent turns of one role count as the same, merged or not."""
    return [(message.role, part) for message in history for part in message.parts]


def answers(history):
    calls = [call for message in history for call in message.tool_calls]
    results = [result for message in history for result in message.tool_results]
    return [(call.name, result.text) for call, result in zip(calls, results, strict=True)]


@each_format
@pytest.mark.parametrize("ids", IDS)
@pytest.mark.parametrize("run", [1, 3])
def test_appending_gives_what_saving_would(format, ids, run):
    history = [cc.SystemMessage("Be brief.")]
    for turn, count in enumerate((1, 3, 2)):
        history += exchange(*(IDS[ids](turn, place) for place in range(count)))
    file = saved([], format)
    for start in range(0, len(history), run):
        cc.append(file, history[start : start + run], format=format, on_loss="ignore")
    grown, whole = loaded(file), loaded(saved(history, format))
    assert [p.kind for p in grown.check()] == [p.kind for p in whole.check()]
    assert answers(grown) == answers(whole)
    # ShareGPT puts each result after its call if it has both at once.
    if format == "sharegpt":
        assert Counter(parts(grown)) == Counter(parts(whole))
    else:
        assert parts(grown) == parts(whole)


@each_format
@pytest.mark.parametrize("named", [True, False])
def test_a_format_that_shows_only_in_the_middle(format, named):
    history = [*small_talk(40), *exchange("c1"), *small_talk(40)]
    file = saved(history, format)
    for n in (1, 2, 90):
        assert cc.tail(io.BytesIO(file.getvalue()), n) == loaded(file)[-n:]
    # A template's messages are detected as OpenAI chat, and go on as that unless they are named.
    given = format if named or format == "huggingface" else "auto"
    for message in (later := exchange("c1")):
        cc.append(file, message, format=given, on_loss="ignore")
    assert loaded(file) == loaded(saved(history + later, format))


@each_format
@pytest.mark.parametrize("name", ["h.jsonl", "h.jsonl.gz"])
def test_a_file_that_save_wrote_is_taken_before_it_shows_its_format(tmp_path, format, name):
    path, history = tmp_path / name, [cc.SystemMessage("Be brief."), *exchange(None)]
    cc.save(path, history[:2], format=format)
    for message in history[2:]:
        cc.append(path, message, format=format)
    assert cc.load(path) == loaded(saved(history, format))


def test_plain_llmrb_lines_that_are_serialized_as_ours_are_taken():
    file = saved(small_talk(2), "chatcodec")
    cc.append(file, exchange("c1"), format="llmrb")
    assert answers(loaded(file)) == [("tool0", "by tool0")]


@each_format
def test_the_cost_does_not_grow_with_the_file(format):
    costs = []
    for count in (100, 400):
        file = saved([m for n in range(count) for m in exchange(f"c{n:04}")], format, Metered)
        for message in exchange("new1", "new2"):
            cc.append(file, message, on_loss="ignore")
        file.seek(0)
        assert cc.tail(file, 1).last.text == "A"
        costs.append(file.bytes_read)
    assert costs[1] < 1.2 * costs[0]


def test_only_the_new_messages_losses_are_reported_at_their_places():
    question, reply, result, _ = exchange("c1")
    file, losses = saved([question, reply], "anthropic"), []
    later = [result, cc.SystemMessage("S"), cc.UserMessage("Q", name="ada")]
    cc.append(file, cc.MessageList(later, {"title": "T"}), on_loss=losses.append)
    assert [loss.path for loss in losses] == ["$.metadata", "$[2]"]
    assert [message.text for message in loaded(file)[2:]] == ["by tool0", "S", "Q"]


def test_a_result_that_would_answer_another_call_is_a_loss():
    question, reply, *_ = exchange("c1", "c2")
    file = saved([question, reply], "sharegpt")
    with pytest.raises(cc.LossError, match="order"):
        cc.append(file, cc.ToolMessage(cc.ToolResult("c2", "tool1", 4)), on_loss="raise")
    assert len(loaded(file)) == 3


@pytest.mark.parametrize(
    ("format", "lines"),
    [
        (
            "anthropic",
            [{"role": "user", "content": "Q", "x": 1}, *[{"role": "system", "content": "S"}] * 2],
        ),
        ("ollama", [{"role": "tool", "content": "ok", "tool_call_id": "z"}] * 2),
    ],
)
def test_lines_that_are_detected_as_chat_can_be_added_to_in_their_own_format(format, lines):
    file, history = saved([], format), cc.parse(lines, format)
    for message in (*history, *history):
        cc.append(file, message, format=format)
    assert cc.loads(file.getvalue(), format=format) == history + history
