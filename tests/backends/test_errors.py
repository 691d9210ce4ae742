"""An error says what was wanted, what came and where, and never quotes a message."""

import pickle
import traceback
import warnings

import pytest

import chatcodec as cc
from tests.backends.support import on_both_backends, refusal

pytestmark = pytest.mark.one_backend

GOOD = '{"id":"m","role":"user","content":"é secret 😀"}'.encode()

# The members of a bad message, in which `^` marks the offset; its path; and words of the reason.
FAULTS = [
    (b'"content":^7', ".content", "expected a string, an array or null, found a number"),
    (b'"content":["secret",^true]', ".content[1]", "expected a string or a part, found a boolean"),
    (
        b'"content":["a","b",{"type":"text","text":^["secret"]}]',
        ".content[2].text",
        "expected a string, found an array",
    ),
    (b'"content":[^{"type":"text"}]', ".content[0].text", "expected a string, found nothing"),
    (b'"content":[{"type":"image","data":^"secret"}]', ".content[0].data", "padded base64"),
    (b'"content":[{"type":"image","data":^"-_8="}]', ".content[0].data", "padded base64"),
    (b'"content":[^{"type":"image","url":"secret","path":"b"}]', ".content[0]", "exactly one"),
    (b'"content":null,"tools":[{"name":^{}}]', ".tools[0].name", "a string, found an object"),
    (b'"content":null,"compaction":^"secret"', ".compaction", "a boolean, found a string"),
    (b'"content":null,"usage":{"input_tokens":^-1}', ".usage.input_tokens", "a whole number"),
    (b'"content":null,"metadata":^"secret"', ".metadata", "expected an object, found a string"),
    (b'"content":^secret', ".content", "expected a JSON value, found other text"),
    (b'"content":"secret^\\x secret"', ".content", "expected a valid escape"),
    (b'"content":"secret^\tsecret"', ".content", "a raw control character"),
    (b'"content":"secret^\xffsecret"', ".content", "expected UTF-8"),
    (b'"content":"secret^\xed\xa0\x80"', ".content", "expected UTF-8"),
    (b'"content":"secret^\xc0\xaf"', ".content", "expected UTF-8"),
    (b'"content":"a"^"secret"', "", "expected ',' or '}', found a string"),
    (b'"content":["secret",^]', ".content", "a trailing comma"),
    (b'"metadata":{"a.b":{"":[^NaN]}}', '.metadata["a.b"][""][0]', "found NaN"),
]
LAYOUTS = {
    "array": (b"[%b,%b]", "$[1]", 1),
    "spaced array": (b"[\r\n %b,\r\n %b\r\n]", "$[1]", 3),
    "envelope": (b'{"messages":[%b,\n%b],"metadata":{"k":1}}', "$.messages[1]", 2),
    "lines": (b"%b\n\n%b\n", "$[1]", 3),
}


def everything_said(error):
    return repr(error) + repr(vars(error)) + "".join(traceback.format_exception(error, limit=0))


def test_the_classes_derive_as_documented():
    for child, parents in {
        cc.DecodeError: (cc.ChatCodecError, ValueError),
        cc.EncodeError: (cc.ChatCodecError, ValueError),
        cc.LimitError: (cc.DecodeError,),
        cc.FormatError: (cc.DecodeError,),
        cc.LossError: (cc.EncodeError,),
        cc.RecoveryWarning: (Warning,),
        cc.LossWarning: (Warning,),
    }.items():
        assert set(parents) <= set(child.__mro__)


@on_both_backends
@pytest.mark.parametrize(("members", "path", "reason"), FAULTS)
def test_an_error_has_its_reason_and_its_place(backend, members, path, reason):
    bad = b'{"id":"m","role":"assistant",%b}' % members
    cases = [
        (backend.loads, layout % (GOOD, bad), root, line) for layout, root, line in LAYOUTS.values()
    ]
    for read, marked, root, line in [*cases, (backend.Message.from_json, bad, "$", 1)]:
        error = refusal(read, marked.replace(b"^", b""))
        place = (root + path, marked.index(b"^"), line)
        assert (type(error), error.path, error.offset, error.line) == (cc.DecodeError, *place)
        assert reason in str(error)
        assert f" at {place[0]} (line {line}, byte {place[1]})" in str(error)
        assert "secret" not in everything_said(error)


@on_both_backends
def test_no_earlier_error_carries_the_text_along(backend):
    for members, _, _ in FAULTS:
        data = b'{"id":"m","role":"assistant",%b}' % members.replace(b"^", b"")
        assert refusal(backend.Message.from_json, data).__context__ is None


@on_both_backends
def test_the_place_is_right_far_into_a_document_and_counts_bytes(backend):
    head = b"[%b" % ((GOOD + b",\n") * 1041) + b'{"id":"m","role":"user","name":'
    for data in (head + b"7}]", (head + b"7}]").decode()):
        error = refusal(backend.loads, data)
        assert type(error) is cc.DecodeError
        assert (error.path, error.offset, error.line) == ("$[1041].name", len(head), 1042)


@on_both_backends
def test_another_formats_key_is_a_format_error_when_ours_was_named(backend):
    head = b'[%b,{"role":"assistant","tool_calls":' % GOOD
    error = refusal(backend.loads, head + b'["secret"]}]', format="chatcodec")
    assert (type(error), error.path, error.offset) == (cc.FormatError, "$[1].tool_calls", len(head))


@on_both_backends
def test_an_error_keeps_its_place_in_a_pickle(backend):
    error = refusal(backend.loads, b'[{"id":"m","role":7}]')
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), copy.path, copy.offset, copy.line) == (cc.DecodeError, "$[0].role", 18, 1)
    assert str(copy) == str(error)


@on_both_backends
def test_no_damage_makes_an_error_or_a_warning_quote_text(backend):
    # No one byte can turn this text into a key, which a path would rightly name.
    data = (
        b'[{"id":"m","role":"assistant","content":"zzzzzzzz","reasoning_content":"zzzzzzzz",'
        b'"tools":[{"name":"f","arguments":{"k":"zzzzzzzz"}}]}]'
    )
    said = []
    for index in range(len(data)):
        for rest in (b"", *(byte + data[index + 1 :] for byte in (b"", b'"', b"\\", b"\xff"))):
            for recover in (False, True):
                with warnings.catch_warnings(record=True) as caught:
                    warnings.simplefilter("always")
                    try:
                        backend.loads(data[:index] + rest, recover=recover)
                    except cc.DecodeError as error:
                        said.append(everything_said(error))
                said += [str(warning.message) for warning in caught]
    assert len(said) > 6 * len(data)
    assert [text for text in said if "zzz" in text] == []


@on_both_backends
def test_a_loss_is_an_encode_error_with_a_place(backend):
    history = [
        backend.UserMessage("secret"),
        backend.UserMessage(["secret", cc.Video(url="secret")]),
    ]
    error = refusal(backend.dumps, history, format="openai-chat", on_loss="raise")
    assert type(error) is cc.LossError
    assert error.path.startswith("$[1]")
    assert "secret" not in everything_said(error)


def test_an_error_shows_a_files_control_characters_as_escapes():
    for data in (
        '[{"id":"a","role":"user","content":"a","metadata":{"\\u001b[2J\\u009b\\u202e":NaN}}]',
        '{"error":{"message":"\\u001b[2J\\u009b\\u202e"}}',
    ):
        with pytest.raises(cc.DecodeError, match="2J") as caught:
            cc.loads(data)
        assert str(caught.value).isprintable()


def test_the_collector_is_the_applications_to_switch(monkeypatch):
    switched = []
    monkeypatch.setattr("gc.disable", lambda: switched.append(True))
    cc.loads(cc.dumps([cc.UserMessage("word " * 20_000)], format="gemini"))
    assert switched == []
