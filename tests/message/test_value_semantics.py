"""Equality, immutability, changed copies and pickles."""

import copy
import gc
import json
import os
import pickle
import subprocess
import sys
import weakref

import pytest
from hypothesis import given

import chatcodec as cc
from chatcodec import reference
from chatcodec.testing import messages
from tests.message.test_construction import CALL, EVERY_KEYWORD

THINKING = cc.Thinking("hm", extensions={"anthropic": {"signature": "s"}})


def test_equality_ignores_the_id_and_what_is_not_stored():
    left, right = cc.UserMessage("x"), cc.UserMessage("x", response=1, available_tools=[len])
    assert left.id != right.id
    assert (left, hash(left)) == (right, hash(right))
    assert left not in (cc.UserMessage("y"), cc.SystemMessage("x"), "x", None)


@pytest.mark.parametrize("keyword", EVERY_KEYWORD)
def test_every_stored_field_counts(keyword):
    assert cc.AssistantMessage(**{keyword: EVERY_KEYWORD[keyword]}) != cc.AssistantMessage()


@pytest.mark.parametrize(
    ("left", "right", "is_equal"),
    [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, True),
        (1, 1.0, True),
        (0, -0.0, True),
        (10**22, 1e22, True),
        (True, 1, False),
        (2**53 + 1, float(2**53), False),
        ([1, 2], [2, 1], False),
    ],
)
def test_free_json_compares_by_value(left, right, is_equal):
    for make in (lambda v: cc.UserMessage(metadata={"k": v}), lambda v: cc.ToolResult("a", "f", v)):
        assert (make(left) == make(right)) is is_equal
        assert len({make(left), make(right)}) == (1 if is_equal else 2)


def test_a_message_equals_its_dict():
    message = cc.UserMessage("x")
    assert message == message.to_dict() == message == {"role": "user", "content": "x"}
    for other in ({"role": "user", "content": "y"}, {}, {"role": object()}, {1: 2}):
        assert message != other


def test_arguments_and_views_are_copies():
    data = {"k": [1]}
    call, result = cc.ToolCall("a", "f", data), cc.ToolResult("a", "f", data)
    message = cc.AssistantMessage([call, result], metadata=data, annotations=[data])
    before = message.to_json()
    views = [data, message.metadata, message.extra["metadata"], message.to_dict()["metadata"]]
    views += [message.annotations[0], message.tool_calls[0].arguments, call.arguments, result.value]
    for view in views:
        view["k"].append(2)
    assert message.to_json() == before
    assert message.metadata == message.tool_calls[0].arguments == result.value == {"k": [1]}


@pytest.mark.parametrize("name", ["id", "role", "content", "text", "metadata", "new"])
def test_attributes_cannot_be_set(name):
    with pytest.raises(AttributeError):
        setattr(cc.UserMessage("x"), name, "y")


@pytest.mark.parametrize("name", ["metadata", "extensions", "extra"])
def test_the_top_level_of_a_mapping_is_read_only(name):
    view = getattr(cc.AssistantMessage(**EVERY_KEYWORD), name)
    for change in (lambda: view.__setitem__("k", 1), view.clear, lambda: view.update(k=1)):
        with pytest.raises(TypeError, match="with_metadata"):
            change()
    assert json.loads(json.dumps(view)).keys() == view.keys()
    copies = view.copy(), copy.copy(view), copy.deepcopy(view), pickle.loads(pickle.dumps(view))
    assert {type(plain) for plain in (*copies, view | {})} == {dict}


def test_extra_survives_json():
    message = cc.AssistantMessage("x", **EVERY_KEYWORD)
    assert cc.AssistantMessage("x", json.loads(json.dumps(message.extra))) == message


def test_replace_keeps_the_id_and_everything_else():
    message = cc.AssistantMessage("x", response="r", **EVERY_KEYWORD)
    changed = message.replace(content="y", name=None)
    assert (changed.id, changed.response, message.text) == (message.id, "r", "x")
    assert changed == cc.AssistantMessage("y", **EVERY_KEYWORD | {"name": None})


@pytest.mark.parametrize(
    ("before", "fields", "after"),
    [
        ([THINKING, "a", CALL, "b"], {"content": "c"}, [THINKING, "c", CALL]),
        ([CALL, "a"], {"content": "c"}, [CALL, "c"]),
        ([THINKING, CALL], {"content": "c"}, [THINKING, "c", CALL]),
        ([THINKING, "a"], {"content": None}, [THINKING]),
        ([THINKING, "a"], {"reasoning_content": None}, ["a"]),
        (["a"], {"reasoning_content": "r", "tool_calls": [CALL]}, [cc.Thinking("r"), "a", CALL]),
        ([CALL, "a"], {"tool_calls": []}, ["a"]),
        ([THINKING, "a", CALL], {"parts": ["b"]}, ["b"]),
    ],
)
def test_replace_puts_new_parts_where_the_old_stood(before, fields, after):
    assert cc.AssistantMessage(before).replace(**fields) == cc.AssistantMessage(after)


def test_replace_of_the_role_changes_the_class():
    assert type(cc.UserMessage("x").replace(role="ai")) is cc.AssistantMessage
    with pytest.raises(TypeError, match="txet"):
        cc.UserMessage("x").replace(txet="y")


@given(messages())
def test_an_equal_value_changes_nothing(message):
    names = "id role content parts reasoning_content tool_calls usage metadata extensions"
    for name in names.split():
        assert message.replace(**{name: getattr(message, name)}).to_json() == message.to_json()
    assert message.replace(**message.extra).to_json() == message.to_json()


def test_an_equal_value_keeps_its_old_form():
    message = cc.UserMessage(metadata={"a": 1, "b": 2})
    assert message.replace(metadata={"b": 2.0, "a": 1}).to_json() == message.to_json()


def test_what_later_versions_wrote_survives_replace():
    content = [{"type": "hologram", "x": 1}, {"type": "text", "text": "a", "tone": "dry"}]
    message = cc.Message.from_dict({"id": "m", "role": "user", "content": content, "later": [1]})
    changed = message.replace(id=None, content=[*message.contents, "b"]).to_dict()
    assert (changed["content"], changed["later"]) == ([*content, "b"], [1])
    assert changed["id"] != "m"


def test_with_metadata_adds_to_a_copy():
    message = cc.UserMessage("x", metadata={"a": 1, "b": 1})
    changed = message.with_metadata(b=2**53 + 1, self=3)
    assert (changed.id, changed.metadata) == (message.id, {"a": 1, "b": 2**53 + 1, "self": 3})
    assert message.metadata == {"a": 1, "b": 1}


@given(messages())
def test_pickles_and_copies_keep_class_and_bytes(message):
    pickles = [pickle.loads(pickle.dumps(message, protocol)) for protocol in (0, 5)]
    for same in (*pickles, copy.copy(message), copy.deepcopy(message)):
        assert (type(same), same.to_json()) == (type(message), message.to_json())


def test_what_is_attached_is_never_stored_or_pickled():
    def local():
        pass

    message = cc.AssistantMessage("x", id="m", response=local, available_tools=[local])
    assert (message.response, message.available_tools, message.extra) == (local, (local,), {})
    assert message.to_json() == cc.AssistantMessage("x", id="m").to_json()
    assert pickle.loads(pickle.dumps(message)).response is None


@pytest.mark.parametrize("keyword", ["response", "available_tools"])
def test_a_cycle_through_what_is_attached_is_collected(keyword):
    class Holder:
        pass

    holder = Holder()
    attached = holder if keyword == "response" else [holder]
    holder.message = cc.AssistantMessage("x", **{keyword: attached})
    alive = weakref.ref(holder)
    del holder, attached
    gc.collect()
    assert alive() is None


def test_a_pickle_opens_on_the_other_backend():
    other = "python" if cc.BACKEND == "rust" else "rust"
    sent = cc.MessageList([cc.AssistantMessage(THINKING, **EVERY_KEYWORD)], {"k": 1})
    code = (
        "import pickle, sys, chatcodec as cc; got = pickle.load(sys.stdin.buffer)\n"
        "assert type(got[0][0]) is cc.AssistantMessage\n"
        "pickle.dump((cc.BACKEND, got), sys.stdout.buffer)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", code],
        input=pickle.dumps((sent, sent[0].parts, sent.usage)),
        env=os.environ | {"CHATCODEC_BACKEND": other},
    )
    backend, (got, parts, usage) = pickle.loads(output)
    assert (backend, parts, usage) == (other, sent[0].parts, sent.usage)
    assert cc.dumps(got) == cc.dumps(sent)


def test_messages_of_the_two_backends_are_equal_and_hash_alike():
    ours, theirs = (module.AssistantMessage("é", **EVERY_KEYWORD) for module in (cc, reference))
    assert ours == theirs
    assert theirs == ours
    assert hash(ours) == hash(theirs)
