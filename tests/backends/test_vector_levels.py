"""Every version of the vector code gives what the reference gives."""

import json

import pytest

import chatcodec as cc
from tests.backends.support import BACKENDS, in_a_process, needs_rust

pytestmark = [pytest.mark.one_backend, needs_rust]

LEVELS = ["scalar", "portable", "avx2", "avx512"]
# Around each edge of a vector of 8, 16, 32 or 64 bytes.
LENGTHS = [n for n in range(132) if n < 10 or n % 32 in (0, 1, 15, 16, 29, 30, 31)]
ODD_TEXT = ['"', "\\", "\\" * 3 + '"', "\n", "\0", "\x1f\x7f", "é", "я", "語", "😀", "\ud83d"]
ODD_BYTES = [
    *(b'"', b"\n", b"\x1f", b"\\", b"\\x", b"\\u12", b"\\/", b"\\u00e9", b"\\ud83d\\ude00"),
    *(b"\x80", b"\xc3", b"\xc0\xaf", b"\xe0\x9f\xbf", b"\xe8\xaa", b"\xed\xa0\x80"),
    *(b"\xf0\x8f\xbf\xbf", b"\xf0\x9f\x98", b"\xf4\x90\x80\x80", b"\xff"),
]
# Python holds a string in one, two or four bytes a character, and each has its own code.
FILLERS = ["a", "é", "я", "語", "😀"]


def written(backend, text):
    message = backend.UserMessage(text)
    # Past the new id.
    return message.to_json()[44:], message.text, backend.Message.from_json(message.to_json()).text


def read(backend, data):
    try:
        message = backend.Message.from_json(data)
    except cc.DecodeError as error:
        return type(error).__name__, str(error)
    return message.to_json(), message.text


def through_chat(backend, texts):
    calls = [
        {
            "id": f"c{index}",
            "type": "function",
            "function": {"name": "f", "arguments": json.dumps({"v": text}, ensure_ascii=False)},
        }
        for index, text in enumerate(texts)
    ]
    turn = {"role": "assistant", "content": "".join(texts), "tool_calls": calls}
    loaded = backend.loads(json.dumps([turn], ensure_ascii=False))
    arguments = [call.arguments for call in loaded[0].tool_calls]
    return loaded[0].to_json()[44:], arguments, backend.dumps(loaded, format="openai-chat")


def outcomes(name):
    backend, found = BACKENDS[name], {}
    for length in LENGTHS:
        for filler in FILLERS:
            texts = [filler * length + odd + filler * (length % 3 * 35) for odd in ODD_TEXT]
            for odd, text in zip(ODD_TEXT, texts, strict=True):
                found["text", length, filler, odd] = written(backend, text)
        found["chat", length] = through_chat(backend, ["a" * length + odd for odd in ODD_TEXT[:-1]])
        for head in (b"a" * length, "я".encode() + b"a" * length):
            for odd in ODD_BYTES:
                for tail in (b"", b'"}', b"a" * 70 + b'"}'):
                    data = b'{"id":"m","role":"user","content":"' + head + odd + tail
                    found["bytes", head, odd, tail] = read(backend, data)
    return found


def level():
    return cc.Message._backend.vector_level()


def level_and_outcomes():
    return level(), outcomes("chatcodec")


@pytest.fixture(scope="module")
def expected():
    return outcomes("reference")


@pytest.fixture(scope="module")
def best():
    return in_a_process(level, CHATCODEC_VECTOR="")


@pytest.mark.parametrize("wanted", LEVELS)
def test_a_level_gives_the_same_bytes_views_and_errors(wanted, best, expected):
    if LEVELS.index(wanted) > LEVELS.index(best):
        pytest.skip(f"this CPU has no {wanted}")
    used, found = in_a_process(level_and_outcomes, CHATCODEC_VECTOR=wanted)
    assert used == wanted
    for case, outcome in expected.items():
        assert found[case] == outcome, case


def test_an_unknown_level_gives_the_best(best):
    assert in_a_process(level, CHATCODEC_VECTOR="avx9000") == best != "scalar"
