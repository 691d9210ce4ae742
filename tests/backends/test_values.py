"""The stored format's rules for values, and awkward ones that must come back unchanged."""

import json
import sys
from datetime import datetime

import pytest

import chatcodec as cc
from tests.backends.support import holding, nested, on_both_backends, refusal

pytestmark = [pytest.mark.one_backend, on_both_backends]

TEXTS = {
    "empty": ("", b'""'),
    "short escapes": ('"\\/\b\f\n\r\t', rb'"\"\\/\b\f\n\r\t"'),
    "controls": ("\0\x0b\x1f\x7f\x80", b'"\\u0000\\u000b\\u001f\x7f\xc2\x80"'),
    "no escape": ("\\u0041\\ud83d\\", rb'"\\u0041\\ud83d\\"'),
    "high half": ("a\ud83d", rb'"a\ud83d"'),
    "low half": ("\ude00é", b'"\\ude00\xc3\xa9"'),
    "halves reversed": ("\ude00\ud83d", rb'"\ude00\ud83d"'),
    "half before a pair": ("\ud83d😀", b'"\\ud83d\xf0\x9f\x98\x80"'),
    "half after a backslash": ("\\\udc80", rb'"\\\udc80"'),
    "separators": ("\x85\u2028\u2029", b'"\xc2\x85\xe2\x80\xa8\xe2\x80\xa9"'),
    "marks": ("\ufeff\u202e\u200d", b'"\xef\xbb\xbf\xe2\x80\xae\xe2\x80\x8d"'),
    "noncharacters": ("\uffff\U0010ffff", b'"\xef\xbf\xbf\xf4\x8f\xbf\xbf"'),
    "not normalised": ("e\u0301\xe9\u212b", b'"e\xcc\x81\xc3\xa9\xe2\x84\xab"'),
    "like a message": ('"},{"id":"x"}]', rb'"\"},{\"id\":\"x\"}]"'),
    "longer than a block": ("я\n" * 17_000, b'"%b"' % (b"\xd1\x8f\\n" * 17_000)),
}
VALUES = {
    **TEXTS,
    "literals": ([None, True, False, 0, 1, 1.0], b"[null,true,false,0,1,1.0]"),
    "past a float": (2**53 + 1, b"9007199254740993"),
    "past 64 bits": ([2**64, -(2**63) - 1], b"[18446744073709551616,-9223372036854775809]"),
    "huge": (1 - 10**4300, b"-" + b"9" * 4300),
    "negative zero": (-0.0, b"-0.0"),
    "largest": ([1e308, sys.float_info.max], b"[1e+308,1.7976931348623157e+308]"),
    "smallest": ([5e-324, sys.float_info.min], b"[5e-324,2.2250738585072014e-308]"),
    "notation": ([1e15, 1e16, 1e-4, 1e-5], b"[1000000000000000.0,1e+16,0.0001,1e-05]"),
    "shortest": ([0.1 + 0.2, 1e23], b"[0.30000000000000004,1e+23]"),
    "empties": ([[], {}, [{}]], b"[[],{},[{}]]"),
    "keys": ({"z": 1, "": 2, "\0": 3, "\ud83d": 4}, rb'{"z":1,"":2,"\u0000":3,"\ud83d":4}'),
    "our keys": ({"role": None, "type": "text"}, b'{"role":null,"type":"text"}'),
    "their keys": ({"tool_calls": [], "messages": []}, b'{"tool_calls":[],"messages":[]}'),
    "deep": (nested(255), b"[" * 255 + b"]" * 255),
}


def assert_round_trips(backend, history):
    data = backend.dumps(history)
    spellings = [
        data,
        data.decode(),
        json.dumps(json.loads(data)),
        backend.dumps(history, indent=1),
    ]
    for spelling in spellings:
        loaded = backend.loads(spelling)
        assert backend.dumps(loaded) == data
        assert [message.id for message in loaded] == [message.id for message in history]
        assert loaded == history
    return loaded


@pytest.mark.parametrize(("value", "spelling"), VALUES.values(), ids=VALUES)
def test_a_value_has_one_form(backend, value, spelling):
    assert backend.UserMessage(id="m", metadata={"v": value}).to_json() == holding(spelling)
    (message,) = backend.loads(holding(spelling))
    assert message.to_json() == holding(spelling)
    # `repr` tells 1 from 1.0 and True, and 0.0 from -0.0.
    assert repr(message.metadata["v"]) == repr(value)


@pytest.mark.parametrize("value", [value for value, _ in VALUES.values()], ids=VALUES)
def test_an_awkward_value_round_trips_in_every_place(backend, value):
    free = {"v": value}
    call = cc.ToolCall("c", "f", free)
    messages = [
        backend.UserMessage(cc.Text("a", extensions=free), metadata=free, extensions=free),
        backend.AssistantMessage([cc.Raw("p", free), call], annotations=[value]),
        backend.ToolMessage(cc.ToolResult("c", "f", free)),
    ]
    user, reply, result = loaded = assert_round_trips(backend, cc.MessageList(messages, free))
    found = [
        *(user.parts[0].extensions, user.metadata, user.extensions, loaded.metadata),
        *(reply.parts[0].data, reply.tool_calls[0].arguments, result.tool_results[0].value),
    ]
    assert {repr(each["v"]) for each in found} == {repr(reply.annotations[0])} == {repr(value)}


@pytest.mark.parametrize(("text", "spelling"), TEXTS.values(), ids=TEXTS)
def test_awkward_text_round_trips_in_every_place(backend, text, spelling):
    plain = backend.UserMessage(text)
    assert plain.to_json().endswith(b'","role":"user","content":%b}' % spelling)
    call = cc.ToolCall(text, text, raw_arguments=f"!{text}")
    history = [
        plain,
        backend.Message(f"r{text}", [text, cc.Image(url=text)], id=f"m{text}", name=text),
        backend.AssistantMessage(text, reasoning_content=text, tool_calls=[call], model=text),
        backend.ToolMessage(cc.ToolResult(text, content=text)),
    ]
    _, other, reply, _ = loaded = assert_round_trips(backend, history)
    assert [message.text for message in loaded] == [text] * 4
    assert (other.id, other.role, other.name) == (f"m{text}", f"r{text}", text)
    (read,) = reply.tool_calls
    assert (read.id, read.name, read.raw_arguments) == (text, text, f"!{text}")
    assert (reply.reasoning_content, reply.model) == (text, text)


def test_every_character_is_serialized_as_json_dumps_does(backend):
    text = "".join(map(chr, [*range(0xD800), *range(0xE000, 0x110000, 7)]))
    message = backend.UserMessage(text)
    expected = [{"id": message.id, "role": "user", "content": text}]
    data = json.dumps(expected, ensure_ascii=False, separators=(",", ":")).encode()
    assert backend.dumps([message]) == backend.dumps(backend.loads(json.dumps(expected))) == data
    assert backend.loads(data)[0].text == text


@pytest.mark.parametrize(
    ("given", "spelling"),
    [
        (rb'"\u00E9\u000A\u001F\/\u0022"', b'"\xc3\xa9\\n\\u001f/\\""'),
        (rb'"\uD83D\uDE00"', b'"\xf0\x9f\x98\x80"'),
        (rb'"\uD83D\u0041"', rb'"\ud83dA"'),
        (b"[1E2,1.50,1e-7,1e+016,0.00001]", b"[100.0,1.5,1e-07,1e+16,1e-05]"),
        (b"[-0,-0e0,1e-400]", b"[0,-0.0,0.0]"),
        (b"0.1000000000000000055511151231257827", b"0.1"),
        (b"9007199254740993.0", b"9007199254740992.0"),
        (b"9007199254740993.00000000000000000001", b"9007199254740994.0"),
        (b" [ 1 ,\r\n\t{ } ] ", b"[1,{}]"),
        (b'{"a":1,"b":2,"a":3}', b'{"a":3,"b":2}'),
        (rb'{"a":{"x":1},"\u0061":{"y":2}}', b'{"a":{"y":2}}'),
        (
            b"{%b}" % b",".join(b'"%d":%d' % (n % 99, n) for n in range(100)),
            b'{"0":99,%b}' % b",".join(b'"%d":%d' % (n, n) for n in range(1, 99)),
        ),
    ],
    ids=lambda given: repr(given[:30]),
)
def test_a_value_is_normalized_on_load(backend, given, spelling):
    assert backend.loads(holding(given))[0].to_json() == holding(spelling)


def test_the_last_of_a_repeated_key_wins_at_every_level(backend):
    given = (
        b'{"messages":[{"role":"user"}],"metadata":{"a":1},"metadata":{"b":2},"messages":['
        b'{"id":"x","role":"user","content":3,"name":"n","id":"m","role":"assistant","name":null,'
        b'"content":[{"type":"image","type":"text","text":"a","text":"b"}],'
        b'"tools":[{"name":"f","name":"g"}],"usage":{"total_tokens":1,"total_tokens":2}}]}'
    )
    assert backend.dumps(backend.loads(given)) == (
        b'{"messages":[{"id":"m","role":"assistant","content":"b",'
        b'"tools":[{"name":"g","arguments":{}}],"usage":{"total_tokens":2}}],"metadata":{"b":2}}'
    )


def test_two_adjacent_halves_become_one_character(backend):
    halves = "\ud83d\ude00"
    assert backend.UserMessage(halves).to_json().endswith('"content":"😀"}'.encode())
    built = backend.UserMessage(id="m", metadata={"v": {"😀": 1, halves: halves}})
    assert built.to_json() == holding('{"😀":"😀"}'.encode())
    assert backend.loads(f'{{"role":"user","content":"{halves}"}}')[0].text == "😀"


@pytest.mark.parametrize(
    "format", ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama", "bedrock"]
)
def test_providers_get_a_replacement_for_a_lone_half(backend, format):
    data = backend.dumps([backend.UserMessage("a\ud83db\0😀")], format=format)
    assert '"a\ufffdb\\u0000😀"'.encode() in data


@pytest.mark.parametrize("number", [b"NaN", b"Infinity", b"-Infinity", b"1e400", b"-1.8e308"])
def test_what_is_not_finite_is_refused_or_recovered_as_null(backend, number):
    data = b"[%b]" % holding(b'["NaN",%b]' % number)
    error = refusal(backend.loads, data)
    assert (type(error), error.path, error.offset) == (cc.DecodeError, "$[0].metadata.v[1]", 63)
    with pytest.warns(cc.RecoveryWarning):
        assert backend.dumps(backend.loads(data, recover=True)) == b"[%b]" % holding(
            b'["NaN",null]'
        )


def cycle():
    members = {}
    members["again"] = members
    return members


@pytest.mark.parametrize(
    ("value", "below"),
    [
        *((value, "") for value in (b"secret", {"secret"}, datetime.min, object())),
        *((float(name), "") for name in ("nan", "inf", "-inf")),
        *(({key: "secret"}, "") for key in (1, None, True, b"secret")),
        (cycle(), ".again"),
    ],
)
def test_what_is_not_json_is_refused_when_built(backend, value, below):
    free = {"a b": [0, value]}
    message = backend.UserMessage("secret")
    for path, build in [
        ("$.metadata", lambda: backend.UserMessage(metadata=free)),
        ("$.metadata", lambda: message.replace(metadata=free)),
        ("$.metadata", lambda: message.with_metadata(**free)),
        ("$.extensions", lambda: backend.UserMessage(extensions=free)),
        ("$.annotations[0]", lambda: backend.UserMessage(annotations=[free])),
        ("$.later", lambda: backend.Message.from_dict({"id": "m", "role": "user", "later": free})),
        ("$.arguments", lambda: cc.ToolCall("c", "f", free)),
        ("$.value", lambda: cc.ToolResult("c", "f", free)),
        ("$.data", lambda: cc.Raw("p", free)),
        ("$.metadata", lambda: backend.dumps(cc.MessageList([], free))),
    ]:
        error = refusal(build)
        assert (type(error), error.path) == (cc.EncodeError, f'{path}["a b"][1]{below}')
        assert "secret" not in str(error)


def test_a_value_met_twice_is_no_cycle(backend):
    shared = [1]
    built = backend.UserMessage(id="m", metadata={"v": [shared, (shared,)]})
    assert built.to_json() == holding(b"[[1],[[1]]]")


def test_a_backslash_before_a_lone_surrogate_is_no_escape(backend):
    text = '{"role":"user","content":"\\\ud83d"}'
    for data in (text, text.encode("utf-16", "surrogatepass")):
        with pytest.raises(cc.DecodeError, match="valid escape"):
            backend.loads(data)
    assert backend.loads(text.replace("\\", "\\\\"))[0].text == "\\\ud83d"
    call = {"name": "f", "arguments": text}
    [message] = backend.loads(json.dumps({"role": "assistant", "tools": [call]}))
    assert message.tool_calls[0].raw_arguments == cc.ToolCall(None, **call).raw_arguments == text


def test_list_metadata_too_deep_to_copy_names_the_limit(backend):
    value = []
    for _ in range(2000):
        value = [value]
    with pytest.raises(cc.LimitError, match=r"\$\.metadata\.v"):
        backend.dumps(cc.MessageList([], {"v": value}))
