"""A row's answers, labels, weights and media are written, or reported, or the row is refused."""

import io
import json

import pytest

import chatcodec as cc
from chatcodec import reference

ASK = {"role": "user", "content": "Capital?"}
OSLO = {"role": "assistant", "content": "Oslo."}
BERGEN = {"role": "assistant", "content": "Bergen."}
CHOICES = [{"index": 0, "finish_reason": "stop", "message": OSLO}]
COMPLETION = {"id": "c", "object": "chat.completion", "model": "m", "choices": CHOICES}
BLOCKS = [{"type": "text", "text": "Oslo."}]
TRAINING = ["openai-chat", "huggingface", "sharegpt"]


def convert(row, to, on_loss="raise", **options):
    output = io.BytesIO()
    source = io.BytesIO(2 * (json.dumps(row) + "\n").encode())
    cc.convert(source, output, to=to, on_loss=on_loss, **options)
    return json.loads(output.getvalue().splitlines()[0])


def sharegpt(*turns):
    return {"conversations": [{"from": speaker, "value": text} for speaker, text in turns]}


PREFERENCES = [
    ({"messages": [ASK], "chosen": "Oslo.", "rejected": "Bergen."}, "chosen"),
    ({"prompt": "Capital?", "chosen": "Oslo.", "rejected": "Bergen."}, "chosen"),
    (
        {"prompt": "Capital?", "chosen": [ASK, BERGEN], "rejected": [ASK, OSLO]}
        | {"messages": [ASK, BERGEN]},
        "rejected",
    ),
    (
        sharegpt(("human", "Capital?"))
        | {"chosen": {"from": "gpt", "value": "Oslo."}}
        | {"rejected": {"from": "gpt", "value": "Bergen."}},
        "chosen",
    ),
    (
        {"input": {"messages": [ASK]}, "preferred_output": [OSLO]}
        | {"non_preferred_output": [BERGEN]},
        "preferred_output",
    ),
]


@pytest.mark.parametrize("to", [*TRAINING, "anthropic", "chatcodec"])
@pytest.mark.parametrize(("row", "key"), PREFERENCES)
def test_a_key_writes_the_prompt_and_that_answer_alone(row, key, to):
    written = convert(row, to, key=key)
    assert cc.parse(written).text == "user: Capital?\nassistant: Oslo."
    assert "Bergen" not in json.dumps(written)


@pytest.mark.parametrize("row", [row for row, _ in PREFERENCES])
def test_a_preference_row_needs_a_key(row):
    with pytest.raises(cc.ChatCodecError, match="with key="):
        convert(row, "huggingface", "ignore")


@pytest.mark.parametrize(
    "row",
    [
        {"input": [ASK], "output": CHOICES},
        {"input": [ASK], "output": OSLO},
        {"input": [ASK], "output": BLOCKS},
        {"input": [ASK], "output": "Oslo."},
        {"input": {"messages": [ASK]}, "output": {"role": "assistant", "content": BLOCKS}},
        {"input": [ASK], "output": [ASK, OSLO]},
        {"model": "m", "messages": [ASK], "response": COMPLETION},
        {"messages": [ASK, OSLO], "response": COMPLETION},
        {"messages": [ASK], "completion": [OSLO]},
        {"messages": [ASK], "choices": CHOICES},
        {"messages": [ASK], "response": json.dumps(COMPLETION)},
        {"conversation": [ASK], "response": "Oslo."},
        {"prompt": [ASK], "response": COMPLETION},
        {"model": "m", "input": json.dumps([ASK]), "output": json.dumps(OSLO)},
        {"inputs": {"messages": [ASK]}, "outputs": COMPLETION},
        {"body": {"messages": [ASK]}, "response": {"status_code": 200, "body": COMPLETION}},
        {"request": {"model": "m", "messages": [ASK]}, "response": COMPLETION},
        {"prompt": "Capital?", "completion": "Oslo.", "type": "reasoning"},
    ],
)
def test_a_reply_beside_the_messages_ends_the_conversation(row):
    data, wanted = json.dumps(row).encode(), "user: Capital?\nassistant: Oslo."
    assert cc.loads(data).text == reference.loads(data).text == wanted
    assert cc.MessageList(cc.iter_messages(io.BytesIO(data))).text == wanted
    assert cc.parse(convert(row, "sharegpt")).text == wanted


@pytest.mark.parametrize("column", [[BERGEN], {"choices": [{"message": BERGEN}]}])
def test_messages_in_another_column_stop_a_conversion(column):
    row = {"messages": [ASK, OSLO], "retry": column}
    with pytest.raises(cc.EncodeError, match=r"left out at \$\[0\]\.retry.*key="):
        convert(row, "sharegpt", "ignore")
    with pytest.raises(cc.LossError, match="retry"):
        convert(row, "sharegpt", key="messages")


@pytest.mark.parametrize("to", TRAINING)
@pytest.mark.parametrize(
    "row", [{"messages": [ASK, BERGEN]}, sharegpt(("human", "Capital?"), ("gpt", "Bergen."))]
)
def test_a_label_is_carried(row, to):
    assert convert(row | {"label": False}, to)["label"] is False


@pytest.mark.parametrize("to", ["huggingface", "sharegpt"])
def test_a_column_of_images_is_carried(to):
    row = {"messages": [ASK | {"content": "<image>Where?"}, OSLO], "images": ["a.jpg"]}
    assert convert(row, to)["images"] == ["a.jpg"]


@pytest.mark.parametrize("column", [{"label": False}, {"images": ["a.jpg"]}, {"solution": "4"}])
def test_content_with_no_place_is_a_loss(column):
    with pytest.raises(cc.LossError, match=f"no place for the column ..{next(iter(column))}"):
        convert({"messages": [ASK, OSLO]} | column, "anthropic")


WEIGHTED = [
    {"messages": [ASK, BERGEN | {"weight": 0}]},
    {"messages": [ASK | {"id": "a"}, BERGEN | {"id": "b", "weight": 0}]},
    {
        "conversations": [
            {"from": "human", "value": "Q"},
            {"from": "gpt", "value": "A", "weight": 0},
        ]
    },
]


@pytest.mark.parametrize("to", TRAINING)
@pytest.mark.parametrize("row", WEIGHTED)
def test_a_weight_is_carried(row, to):
    [turns] = convert(row, to).values()
    assert [turn.get("weight") for turn in turns] == [None, 0]


@pytest.mark.parametrize("to", ["anthropic", "gemini", "langchain", "vercel-ai"])
@pytest.mark.parametrize("row", WEIGHTED)
def test_a_weight_with_no_place_is_a_loss(row, to):
    with pytest.raises(cc.LossError, match="weight"):
        convert(row, to)


def test_an_answer_may_be_a_number():
    row = {"instruction": "Six times seven?", "answer": 42}
    assert convert(row, "openai-chat")["messages"][1]["content"] == "42"
    with pytest.raises(cc.LossError, match="answer"):
        convert(row | {"options": ["41", "42"], "answer": 1}, "openai-chat")


def test_a_sharegpt_call_may_open_with_a_thought():
    call = '<think>\nLook it up.\n</think>\n\n{"name": "tide", "arguments": {"port": "Bergen"}}'
    row = sharegpt(("human", "Tide?"), ("function_call", call), ("observation", "14:05"))
    history = cc.loads(cc.dumps(cc.parse(row)))
    assert history[1].reasoning_content == "Look it up."
    assert [(it.name, it.arguments) for it in history[1].tool_calls] == [
        ("tide", {"port": "Bergen"})
    ]
    assert cc.render(history, "sharegpt", on_loss="raise") == row


def test_sharegpt_turns_that_do_not_alternate_are_reported():
    call = {"id": "c", "type": "function", "function": {"name": "tide", "arguments": "{}"}}
    for messages in ([ASK, OSLO | {"tool_calls": [call]}], [ASK, ASK, OSLO]):
        with pytest.raises(cc.LossError, match="in a row"):
            convert({"messages": messages}, "sharegpt")
