import enum
import inspect
import pydoc
import uuid
from datetime import UTC, datetime, timedelta

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.message.compose import KEYWORDS

CALL = cc.ToolCall("c1", "weather", {"city": "Oslo"})
RESULT = cc.ToolResult("c1", "weather", {"celsius": 4})
CLASSES = {
    "system": cc.SystemMessage,
    "user": cc.UserMessage,
    "assistant": cc.AssistantMessage,
    "tool": cc.ToolMessage,
}
EVERY_KEYWORD = {
    "tool_calls": (CALL,),
    "reasoning_content": "hm",
    "usage": cc.Usage(21, 9, cost="0.25"),
    "compaction": True,
    "instructions": True,
    "name": "bot",
    "model": "m",
    "stop_reason": "tool_use",
    "annotations": [{"url": "u"}],
    "metadata": {"k": [1]},
    "extensions": {"acme.x": {"y": 1}},
}


@pytest.mark.parametrize(("role", "cls"), CLASSES.items())
def test_the_role_decides_the_class(role, cls):
    message = cc.Message(role=role.upper(), content="x")
    [loaded] = cc.loads(cc.dumps([message]))
    assert type(message) is type(loaded) is type(cls("x")) is cls
    assert isinstance(message, cc.Message)
    assert (message.role, message) == (role, cls(content="x"))


@pytest.mark.parametrize(
    ("given", "role"),
    [("model", "assistant"), ("AI", "assistant"), ("Human", "user"), ("Critic", "Critic")],
)
def test_roles_have_aliases_and_others_are_kept(given, role):
    message = cc.Message(given)
    assert (message.role, type(message)) == (role, CLASSES.get(role, cc.Message))


def test_a_role_may_be_a_string_enum():
    assert cc.Message(enum.StrEnum("Role", ["user"]).user, "x") == cc.UserMessage("x")


def test_a_result_makes_any_message_but_a_reply_a_tool_message():
    for role in ("user", "system", "function"):
        assert type(cc.Message(role, ["x", [RESULT]])) is cc.ToolMessage
    assert cc.Message("assistant", RESULT).role == "assistant"
    with pytest.raises(cc.EncodeError, match="ToolMessage"):
        cc.UserMessage(RESULT)


@pytest.mark.parametrize("cls", [cc.Message, *CLASSES.values()])
def test_message_classes_are_final(cls):
    with pytest.raises(TypeError, match="final"):
        type("Mine", (cls,), {})


def test_content_is_flattened():
    image = cc.Image(url="u")
    assert cc.UserMessage(["a", [(image, "b")], []]).parts == (cc.Text("a"), image, cc.Text("b"))


def test_every_keyword_is_stored_in_the_order_of_the_format():
    sent = cc.AssistantMessage("x", id="m1", **EVERY_KEYWORD)
    [got] = cc.loads(cc.dumps([sent]))
    assert (got.id, got.extra) == ("m1", EVERY_KEYWORD)
    assert (got.name, got.model, got.stop_reason) == ("bot", "m", "tool_use")
    assert (got.is_compaction, got.is_instructions, got.annotations) == (True, True, [{"url": "u"}])
    assert " ".join(got.to_dict()) == (
        "id role content reasoning_content compaction instructions tools usage name model "
        "stop_reason annotations metadata extensions"
    )


def test_what_is_unset_is_none_or_empty():
    message = cc.AssistantMessage(id="m", tool_calls=[], compaction=False, metadata={})
    assert message.to_json() == b'{"id":"m","role":"assistant","content":null}'
    assert {message.usage, message.name, message.model, message.stop_reason} == {None}
    assert (message.reasoning_content, message.response) == (None, None)
    assert message.metadata == message.extensions == message.extra == {}
    assert (message.annotations, message.is_compaction, message.is_instructions) == (
        [],
        False,
        False,
    )


def test_a_nested_key_is_not_taken_for_a_field():
    message = cc.UserMessage(metadata={"a": 1, "name": "x", "usage": 1, "type": "tool_result"})
    assert (message.name, message.usage, message.tool_results) == (None, None, ())


def test_extra_gives_keywords_and_metadata():
    extra = {"id": "m", "name": "a", "model": "b", "mood": "calm", "metadata": {"k": 1}}
    message = cc.Message("assistant", "x", extra, name="c", metadata={"j": 2})
    assert (message.id, message.name, message.model) == ("m", "c", "b")
    assert message.metadata == {"mood": "calm", "k": 1, "j": 2}


def test_extra_rebuilds_the_message():
    message = cc.AssistantMessage("x", **EVERY_KEYWORD)
    assert cc.Message(message.role, message.content, message.extra) == message
    assert message.extra["usage"].input_tokens == 21


@pytest.mark.parametrize("key", ["role", "content", "tools"])
def test_extra_refuses_what_has_its_own_argument(key):
    with pytest.raises(cc.EncodeError, match=key):
        cc.UserMessage("x", {key: []})


def cyclic():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        ({"role": None}, "$.role"),
        ({"role": ""}, "$.role"),
        ({"content": 3}, "$.content"),
        ({"content": ["secret", {"type": "text"}]}, "$.content[1]"),
        ({"content": cyclic()}, "$.content[0]"),
        ({"extra": []}, "$.extra"),
        ({"name": 3}, "$.name"),
        ({"compaction": "secret"}, "$.compaction"),
        ({"usage": cc.Usage(1)}, "$.usage"),
        ({"role": "assistant", "usage": {"tokens": 1}}, "$.usage.tokens"),
        ({"tool_calls": ["secret"]}, "$.tools[0]"),
        ({"tool_calls": [{"id": "a", "function": {}}]}, "$.tools[0]"),
        ({"available_tools": "secret"}, "$.available_tools"),
        ({"metadata": {"k": b"secret"}}, "$.metadata.k"),
        ({"metadata": {"k": [{"secret"}]}}, "$.metadata.k[0]"),
        ({"metadata": {"k": datetime.now()}}, "$.metadata.k"),
        ({"metadata": {"k": float("nan")}}, "$.metadata.k"),
        ({"metadata": {1: "secret"}}, "$.metadata"),
    ],
)
def test_a_bad_argument_is_refused_with_its_place(arguments, path):
    with pytest.raises(cc.EncodeError) as caught:
        cc.Message(**{"role": "user", "content": "secret"} | arguments)
    assert caught.value.path == path
    assert "secret" not in str(caught.value)


def test_a_misspelled_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="metdata"):
        cc.UserMessage("x", metdata={})


def test_a_new_id_is_an_ordered_uuid7_of_now():
    first, second = cc.UserMessage("x"), cc.Message.from_dict({"role": "user"})
    assert first.id < second.id < cc.uuid7()
    assert uuid.UUID(first.id).version == 7
    assert abs(first.created_at - datetime.now(UTC)) < timedelta(minutes=5)


@pytest.mark.parametrize(
    "given",
    [
        "01890a5d-ac96-774b-bcce-b302099a8057",
        "01890A5DAC96774BBCCEB302099A8057",
        uuid.UUID("01890a5d-ac96-774b-bcce-b302099a8057"),
    ],
)
def test_created_at_is_exact(given):
    message = cc.UserMessage(id=given)
    assert message.id == str(given)
    assert message.created_at == datetime(2023, 6, 30, 3, 34, 18, 518000, UTC)


@pytest.mark.parametrize(
    "given",
    [
        "msg_1",
        "01890a5d-ac96-474b-bcce-b302099a8057",
        "01890a5d-ac96-774b-bcce-b302099a805z",
        "ffffffff-ffff-774b-bcce-b302099a8057",
    ],
)
def test_other_ids_have_no_time(given):
    assert cc.UserMessage(id=given).created_at is None


def test_the_named_constructors():
    assert cc.Message.with_tools(iter([CALL])) == cc.AssistantMessage(tool_calls=[CALL])
    assert cc.Message.tool_reply("c1", "weather", {"celsius": 4}) == cc.ToolMessage(RESULT)
    made = [
        (cc.Message.tool_reply("c1", "weather", "4"), "4", False),
        (cc.Message.tool_call_fail(CALL, OSError("offline")), "ERROR: offline", True),
        (cc.Message.tool_call_invalid(CALL, "no such tool"), "no such tool", True),
    ]
    for message, text, is_error in made:
        result = cc.ToolResult("c1", "weather", content=text, is_error=is_error)
        assert (message, message.text) == (cc.ToolMessage(result), text)


def test_from_dict_and_from_json_undo_to_dict_and_to_json():
    sent = cc.AssistantMessage("é", **EVERY_KEYWORD)
    data = sent.to_json()
    for spelling in (data, data.decode(), bytearray(data), memoryview(data)):
        assert cc.Message.from_json(spelling).to_json() == data
    assert cc.Message.from_dict(sent.to_dict()).to_json() == data
    with pytest.raises(cc.FormatError):
        cc.Message.from_dict({"role": "tool", "tool_call_id": "a"})
    with pytest.raises(TypeError, match="not int"):
        cc.Message.from_json(3)


@pytest.mark.parametrize("module", [cc, reference])
def test_signatures_are_real(module):
    parameters = inspect.signature(module.Message).parameters
    assert list(parameters)[:3] == ["role", "content", "extra"]
    assert {n for n, p in parameters.items() if p.kind is p.KEYWORD_ONLY} == set(KEYWORDS)
    for cls in CLASSES.values():
        signature = inspect.signature(getattr(module, cls.__name__))
        assert list(signature.parameters) == list(parameters)[1:]
    defaults = {name: p.default for name, p in parameters.items() if name != "role"}
    assert module.Message("user", **defaults) == module.UserMessage()


@pytest.mark.parametrize(
    ("cls", "start"),
    [(cc.Message, "role: str"), (cc.UserMessage, "content:"), (cc.Image, "data:")],
)
def test_help_shows_the_signature(cls, start):
    page = "".join(pydoc.plaintext.document(cls).replace("|", " ").split())
    assert f"{cls.__name__}({start.replace(' ', '')}" in page
