"""Objects with the keys of a row, a span or an export, that hold a conversation of their own."""

import json

import pytest

import chatcodec as cc
from chatcodec import reference

CHAT = [{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hello."}]
LANGCHAIN = [
    {"type": "human", "data": {"content": "Hi."}},
    {"type": "ai", "data": {"content": "Hello."}},
]
SAID = "user: Hi.\nassistant: Hello."
LOOKALIKES = [
    {"instruction": "Be brief."},
    {"instruction": "Be brief.", "output": "text"},
    {"mapping": {"a": {"message": "b"}}},
    {"mapping": {}, "title": "Greeting"},
    {"mapping": {}, "current_node": "greet"},
    {"title": "Greeting", "conversation_id": "c", "create_time": 1},
    {"name": "Ann", "context": {}, "attributes": {"age": 30}},
    {"message": {"role": "user", "parts": [{"type": "text", "text": "Next."}]}},
]


@pytest.mark.parametrize("recover", [False, True])
@pytest.mark.parametrize("keys", LOOKALIKES)
@pytest.mark.parametrize(
    "state", [{"chat": CHAT}, {"state": {"messages": CHAT}}, {"history": LANGCHAIN}]
)
def test_a_state_is_read_from_its_messages(state, keys, recover):
    assert cc.loads(json.dumps(state | keys), recover=recover).text == SAID


@pytest.mark.parametrize("keys", LOOKALIKES)
def test_a_reply_stays_a_reply(keys):
    assert cc.parse({"choices": [{"message": CHAT[1]}]} | keys).text == "assistant: Hello."


@pytest.mark.parametrize("keys", [{"attributes": {"a": 1}}, {"parentUuid": "a"}])
def test_lines_of_calls_are_one_conversation(tmp_path, keys):
    call = {"type": "function_call", "name": "f", "arguments": "{}"} | keys
    path = tmp_path / "calls.jsonl"
    path.write_text("".join(json.dumps(call | {"call_id": id}) + "\n" for id in "ab"))
    [history] = cc.iter_conversations(path)
    assert [call.id for message in history for call in message.tool_calls] == ["a", "b"]


def test_a_frameworks_message_may_name_a_parent():
    assert cc.parse([message | {"parentUuid": "a"} for message in LANGCHAIN]).text == SAID


@pytest.mark.parametrize(
    "columns",
    [{"input": "", "model": "m"}, {"choices": []}, {"choices": ["a"]}, {"chat_history": []}],
)
def test_an_answered_instruction_stays_a_row(columns):
    assert cc.parse({"instruction": "Hi.", "output": "Hello."} | columns).text == SAID


def test_pairs_of_earlier_turns_come_before_a_prompt():
    row = {"system": "S", "history": [["Hi.", "Hello."]], "prompt": "Q", "response": "A"}
    history = cc.parse(row)
    assert history.text == f"system: S\n{SAID}\nuser: Q\nassistant: A"
    assert history.metadata == {}


def test_an_applications_list_in_which_only_some_messages_have_ids_is_not_ours():
    chat = [
        {"role": "user", "content": "Hi."},
        {"id": "m2", "role": "assistant", "content": "Hello.", "rating": 5},
    ]
    for backend in (cc, reference):
        written = backend.dumps(backend.loads(json.dumps(chat)), format="openai-chat")
        assert json.loads(written)["messages"] == chat
