"""Other people's data sets in JSON: where a row keeps its conversation, and what a bad row gets."""

import json

import pytest

import chatcodec as cc

ASK = {"role": "user", "content": "Weather in Oslo?"}
REPLY = {"role": "assistant", "content": "Cold."}
WORSE = {"role": "assistant", "content": "No idea."}
BRIEF = {"role": "system", "content": "Be brief."}
TALK = [("user", "Weather in Oslo?"), ("assistant", "Cold.")]
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
LAYOUTS = {
    "lines": ("rows.jsonl", lambda rows: "".join(json.dumps(row) + "\n" for row in rows)),
    "unnamed lines": ("rows", lambda rows: "\n".join(map(json.dumps, rows))),
    "array": ("rows.json", lambda rows: json.dumps(rows, indent=2)),
}


@pytest.fixture(params=LAYOUTS)
def saved(request, tmp_path):
    name, spell = LAYOUTS[request.param]

    def save(*rows):
        (tmp_path / name).write_text(spell(rows))
        return tmp_path / name

    return save


def said(history):
    return [(message.role, message.text) for message in history]


ROWS = {
    "any name": {"type": "chat", "dialog": [ASK, REPLY]},
    "text": {"messages": json.dumps([ASK, REPLY])},
    "text under any name": {"kind": "a", "chat": json.dumps([ASK, REPLY], indent=1), "n": "[1]"},
    "each message as text": {"messages": [json.dumps(ASK), json.dumps(REPLY)]},
    "a request as text": {"body": json.dumps({"model": "m", "messages": [ASK, REPLY]})},
    "a list for each key": {"chat": {key: [ASK[key], REPLY[key]] for key in ASK}},
    "attributes as text": {"attributes": json.dumps({"gen_ai.input.messages": [ASK, REPLY]})},
    "a column named choices": {"messages": [ASK, REPLY], "choices": ["Cold", "Warm"]},
    "a column named role": {"role": "forecaster", "messages": [ASK, REPLY]},
    "strings": {"prompt": ASK["content"], "completion": "Cold.", "type": "qa"},
    "messages": {"prompt": [ASK], "completion": [REPLY], "label": True},
    "messages and a string": {"prompt": [ASK], "completion": "Cold."},
    "a string and a message": {"prompt": ASK["content"], "completion": REPLY},
    "a response": {"prompt": ASK["content"], "response": "Cold."},
    "alpaca": {"instruction": ASK["content"], "input": "", "output": "Cold.", "type": "qa"},
}


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_a_rows_conversation_is_found(saved, row, tmp_path):
    path = saved(row, row)
    assert list(map(said, cc.iter_conversations(path))) == [TALK, TALK]
    assert said(cc.parse(row)) == TALK
    assert cc.convert(path, tmp_path / "out.jsonl").conversations == 2
    with pytest.raises(cc.FormatError, match="iter_conversations"):
        cc.load(path)


def sharegpt(*messages):
    speakers = {"user": "human", "assistant": "gpt"}
    return [{"from": speakers[m["role"]], "value": m["content"]} for m in messages]


def preference(chosen, rejected, **prompt):
    return prompt | {"chosen": chosen, "rejected": rejected}


QUESTION = ASK["content"]
PREFERENCES = {
    "strings": preference("Cold.", "No idea.", prompt=QUESTION),
    "messages": preference([REPLY], [WORSE], prompt=[ASK]),
    "no prompt": preference([ASK, REPLY], [ASK, WORSE]),
    "repeated as text": preference([ASK, REPLY], [ASK, WORSE], prompt=QUESTION),
    "repeated as messages": preference([ASK, REPLY], [ASK, WORSE], prompt=[ASK]),
    "repeated in the text": preference(f"{QUESTION}Cold.", f"{QUESTION}No idea.", prompt=QUESTION),
    "repeated with more keys": preference([ASK, REPLY], [ASK, WORSE], prompt=[ASK | {"n": 1}]),
    "as JSON text": preference(json.dumps([REPLY]), json.dumps([WORSE]), prompt=json.dumps([ASK])),
    "a question": preference("Cold.", "No idea.", question=QUESTION, system=""),
    "an input": preference("Cold.", "No idea.", input=QUESTION),
    "an instruction": preference("Cold.", "No idea.", instruction=QUESTION, input=""),
    "one text": preference(
        *(f"\n\nHuman: {QUESTION}\n\nAssistant: {answer}" for answer in ("Cold.", "No idea."))
    ),
    "an open text": preference(
        " Cold.", " No idea.", prompt=f"\n\nHuman: {QUESTION}\n\nAssistant:"
    ),
}
WITH_A_LIST = {
    "sharegpt": preference(*sharegpt(REPLY, WORSE), conversations=sharegpt(ASK)),
    "the chosen again": preference([ASK, REPLY], [ASK, WORSE], messages=[ASK, REPLY]),
}


@pytest.mark.parametrize("name", PREFERENCES | WITH_A_LIST)
def test_a_key_picks_an_answer_after_the_prompt(saved, name):
    row = (PREFERENCES | WITH_A_LIST)[name]
    path = saved(row, row)
    assert list(map(said, cc.iter_conversations(path, key="chosen"))) == [TALK, TALK]
    worse = next(cc.iter_conversations(path, key="rejected"))
    assert said(worse) == [TALK[0], ("assistant", "No idea.")]
    assert TALK[1][1] not in str(worse.metadata)


@pytest.mark.parametrize("row", PREFERENCES.values(), ids=PREFERENCES)
def test_without_a_key_neither_is_picked(saved, row):
    with pytest.raises(cc.FormatError, match=r"chosen and \$.rejected at \$\[0\].*key="):
        next(cc.iter_conversations(saved(row, row)))


@pytest.mark.parametrize(
    "row",
    [
        preference("Cold.", "No.", system="Be brief.", question=QUESTION),
        preference([ASK, REPLY], [ASK, WORSE], prompt=[BRIEF, ASK]),
        preference([BRIEF, ASK, REPLY], [BRIEF, ASK, WORSE], prompt=[ASK]),
        preference([ASK, REPLY], [ASK, WORSE], prompt=[BRIEF]),
    ],
)
def test_a_system_prompt_comes_once(row):
    assert said(cc.loads(json.dumps(row), key="chosen")) == [("system", "Be brief."), *TALK]


@pytest.mark.parametrize(
    "state",
    [
        {"prompt": "a", "response": "b", "chat": cc.render(cc.parse([ASK, REPLY]), "langchain")},
        {"prompt": "a", "completion": "b", "state": {"chat": [ASK, REPLY]}},
        {"prompt": [ASK, REPLY], "response": {"status": 200}},
    ],
)
def test_an_applications_state_is_no_pair(state):
    assert said(cc.parse(state)) == TALK


def test_an_answer_of_several_turns_follows_its_prompt():
    history = cc.parse({"prompt": "Hi", "completion": [WORSE, ASK, REPLY]})
    assert said(history) == [("user", "Hi"), ("assistant", "No idea."), *TALK]


def test_an_answer_that_is_json_stays_text():
    answer = '[{"city": "Oslo"}]'
    assert cc.parse({"prompt": "List.", "completion": answer}).last.text == answer


def test_a_call_in_the_completion_shows_the_format_of_the_whole():
    call = {"type": "function", "function": {"name": "weather", "arguments": {"city": "Oslo"}}}
    row = {"prompt": [ASK], "completion": [{"role": "assistant", "tool_calls": [call]}]}
    history = cc.parse(row | {"tools": TOOLS})
    assert history.last.tool_calls == (cc.ToolCall(None, "weather", {"city": "Oslo"}),)
    assert history.metadata == {"ollama": {"tools": TOOLS}}


@pytest.mark.parametrize("tools", [json.dumps(TOOLS), [json.dumps(TOOLS[0])]])
@pytest.mark.parametrize("key", ["messages", "chat"])
def test_tools_as_text_are_translated(saved, tmp_path, key, tools):
    row = {key: [ASK, REPLY], "tools": tools}
    done = cc.convert(saved(row, row), tmp_path / "out.jsonl", to="anthropic")
    assert not done.keys_left_out
    converted = next(cc.iter_conversations(tmp_path / "out.jsonl"))
    assert converted.metadata["anthropic"]["tools"][0]["name"] == "weather"


@pytest.mark.parametrize(
    ("bad", "place"),
    [
        ({"prompt": [ASK], "completion": [{"role": "assistant", "content": 1}]}, ".completion[0]"),
        ({"prompt": [ASK, {"role": "user", "content": 1}], "completion": [REPLY]}, ".prompt[1]"),
        ({"messages": json.dumps([ASK])[:-3]}, ".messages"),
        ({"instruction": "secret", "output": "b", "history": [["secret"]]}, ".history[0]"),
        ({"prompt": "secret"}, ""),
    ],
)
def test_a_bad_row_is_named_or_skipped(saved, bad, place):
    good = {"messages": [ASK, REPLY]}
    path = saved(good, bad, good)
    with pytest.raises(cc.DecodeError) as caught:
        list(cc.iter_conversations(path))
    assert caught.value.path.startswith(f"$[1]{place}")
    assert "secret" not in str(caught.value)
    with pytest.warns(cc.RecoveryWarning, match=r"\$\[1\]"):
        assert len(list(cc.iter_conversations(path, recover=True))) == 2


def test_alpacas_columns():
    row = {"instruction": "Add.", "input": "1 and 2", "output": 3, "system": "Be brief."}
    history = cc.parse(row | {"history": [["Hi", "Hello."]], "source": "sums", "model": "m"})
    assert said(history) == [
        *(("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello.")),
        *(("user", "Add.\n1 and 2"), ("assistant", "3")),
    ]
    assert history.metadata == {"alpaca": {"source": "sums", "model": "m"}}
    with pytest.raises(cc.FormatError, match="only read"):
        cc.dumps(history, format="alpaca")


def test_dollys_names_for_them():
    history = cc.parse({"instruction": "Sum up.", "context": "A tale.", "response": "Short."})
    assert said(history) == [("user", "Sum up.\nA tale."), ("assistant", "Short.")]


def test_messages_outweigh_an_instruction_beside_them():
    assert said(cc.parse({"instruction": "a", "response": "b", "dialog": [ASK, REPLY]})) == TALK


@pytest.mark.parametrize("column", ["completion", "answer"])
def test_an_instructions_answer_under_another_name(tmp_path, column):
    path = tmp_path / "rows.jsonl"
    path.write_text((json.dumps({"instruction": "Add.", column: "3"}) + "\n") * 2)
    assert [row.text for row in cc.iter_conversations(path)] == ["user: Add.\nassistant: 3"] * 2
