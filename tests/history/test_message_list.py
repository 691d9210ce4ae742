import copy
import pickle

import pytest

import chatcodec as cc
from tests.history.building import calls, history, reply, result, stored, user


def test_it_is_a_list_with_a_last_message_and_a_transcript():
    messages = cc.MessageList()
    assert isinstance(messages, list)
    assert (messages.last, messages.text, messages.metadata) == (None, "", {})
    messages += [user(), calls("a"), result("a")]
    assert messages.last is messages[2]
    assert messages.text == "user: hi\nassistant: \ntool: ok"


def test_usage_is_the_sum():
    spent = cc.AssistantMessage(usage=cc.Usage(2, 3, cost="0.5"))
    assert history(user(), spent, spent).usage == cc.Usage(4, 6, cost=1)
    assert history().usage == cc.Usage()


@pytest.mark.parametrize(
    "derive",
    [
        lambda messages: messages[::1],
        lambda messages: messages + cc.MessageList(metadata={"other": 1}),
        lambda messages: pickle.loads(pickle.dumps(messages)),
        lambda messages: cc.loads(cc.dumps(messages)),
        *(copy.copy, copy.deepcopy, cc.MessageList, cc.MessageList.copy),
        *(cc.MessageList.trim, cc.MessageList.repair, cc.MessageList.for_model),
    ],
)
def test_a_derived_list_has_its_own_copy_of_the_metadata(derive):
    messages = cc.MessageList([user(), reply()], metadata={"tags": ["a"]})
    derived = derive(messages)
    assert type(derived) is cc.MessageList
    assert (stored(derived), derived.metadata) == (stored(messages), {"tags": ["a"]})
    derived.metadata["tags"].append("b")
    assert messages.metadata == {"tags": ["a"]}


def test_a_loaded_list_takes_metadata():
    messages = cc.loads("[]")
    messages.metadata["title"] = "x"
    assert cc.loads(cc.dumps(messages)).metadata == {"title": "x"}


def test_index_and_remove_prefer_the_same_id():
    first, second = user(), user()
    messages = history(first, second)
    assert messages.index(second) == messages.index(second.to_dict()) == 1
    assert messages.index(user()) == messages.index(second, 0, 1) == 0
    messages.remove(second)
    assert stored(messages) == stored([first])
    with pytest.raises(ValueError, match="not in list"):
        messages.remove(reply())


def test_chunks_clear_placeholders_and_grow_one_message():
    messages = history(user(), cc.Message("ui-waiting", "..."), cc.Message("ui-waiting-bg"))
    first = messages.append_chunk("Hel")
    messages.append(cc.Message("ui-waiting"))
    messages.append_chunk("lo")
    assert messages == [user(), cc.Message("content-stream", "Hello")]
    assert (messages.last.id, first.text) == (first.id, "Hel")


def test_another_role_starts_another_message():
    messages = history()
    for text, role in [("a", "think-stream"), ("b", "AI"), ("c", "assistant")]:
        messages.append_chunk(text, role)
    assert messages == [cc.Message("think-stream", "a"), reply("bc")]


def test_an_emoji_cut_between_chunks_is_whole_again():
    messages = history()
    messages.append_chunk("\ud83d")
    assert messages.append_chunk("\ude00").text == "😀"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, "b"),
        ("a", "ab"),
        (cc.Image(b"x"), [cc.Image(b"x"), "b"]),
        (cc.Text("a", extensions={"x": 1}), cc.Text("ab", extensions={"x": 1})),
    ],
)
def test_growing_keeps_the_rest_of_the_message(before, after):
    rest = {"reasoning_content": "hm", "tool_calls": [cc.ToolCall("a", "f")], "response": "r"}
    grown = history(cc.AssistantMessage(before, **rest)).append_chunk("b", "assistant")
    assert (grown, grown.response) == (cc.AssistantMessage(after, **rest), "r")


def test_a_bad_chunk_changes_nothing():
    messages = history(cc.Message("ui-waiting"))
    with pytest.raises(cc.EncodeError):
        messages.append_chunk(None)
    assert messages == [cc.Message("ui-waiting")]
