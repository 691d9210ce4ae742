"""Each limit holds exactly, and what is far past it is refused within a bounded memory."""

import gzip
import json

import pytest
import zstandard

import chatcodec as cc
from chatcodec import _pure, reference
from tests.backends.support import (
    BACKENDS,
    by_backend_name,
    holding,
    in_a_process,
    needs_rust,
    nested,
)

pytestmark = pytest.mark.one_backend

MIB = 2**20
ACCEPTED, REFUSED = "accepted", "LimitError"

# Each place for free JSON, as members of a message, with the levels that the place itself adds.
PLACES = {
    "metadata": (b'"metadata":{"v":%b}', 1),
    "extensions": (b'"extensions":{"v":%b}', 1),
    "annotations": (b'"annotations":[%b]', 1),
    "unknown key": (b'"content":"","later":%b', 0),
    "arguments": (b'"tools":[{"name":"f","arguments":{"v":%b}}]', 1),
    "value": (b'"content":[{"type":"tool_result","value":%b}]', 0),
    "raw in a result": (
        b'"content":[{"type":"tool_result","content":[{"type":"raw","provider":"p","data":%b}]}]',
        0,
    ),
}


def verdict(work, *arguments, **options):
    try:
        work(*arguments, **options)
    except cc.LimitError:
        return REFUSED
    return ACCEPTED


def brackets(depth):
    return b"[" * depth + b"]" * depth


def braces(depth):
    return b'{"k":' * depth + b"0" + b"}" * depth


def load_and_use(backend, data):
    """What was accepted must also be readable, comparable and writable."""
    loaded = backend.loads(data)
    again = backend.loads(backend.dumps(loaded))
    assert again == loaded
    assert [(m.parts, m.to_dict(), hash(m)) for m in again] == [
        (m.parts, m.to_dict(), hash(m)) for m in loaded
    ]


def with_metadata(value):
    history = cc.MessageList()
    history.metadata["v"] = value
    return history


def builders(backend):
    """Ways to store a value one level down in free JSON."""
    return {
        "metadata": lambda v: [backend.UserMessage(metadata={"v": v})],
        "annotations": lambda v: [backend.UserMessage(annotations=[v])],
        "arguments": lambda v: [backend.AssistantMessage(cc.ToolCall("c", "f", {"v": v}))],
        "value": lambda v: [backend.ToolMessage(cc.ToolResult("c", "f", [v]))],
        "raw in a result": lambda v: [
            backend.ToolMessage(cc.ToolResult("c", content=cc.Raw("p", [v])))
        ],
        "the list's metadata": lambda v: backend.dumps(with_metadata(v)),
    }


def build_verdict(backend, build, value):
    try:
        built = build(value)
    except cc.LimitError as error:
        return REFUSED if isinstance(error, cc.EncodeError) else "no EncodeError"
    load_and_use(backend, built if isinstance(built, bytes) else backend.dumps(built))
    return ACCEPTED


def depth_verdicts(name):
    backend, depths, found = BACKENDS[name], (256, 257, 200_000), {}
    documents = {
        place: (b'{"messages":[{"id":"m","role":"assistant",%b}]}' % members, used)
        for place, (members, used) in PLACES.items()
    }
    documents["the list's metadata"] = (b'{"messages":[],"metadata":{"v":%b}}', 1)
    for place, (document, used) in documents.items():
        for shape in (brackets, braces):
            found["load", place, shape.__name__] = [
                verdict(load_and_use, backend, document % shape(depth - used)) for depth in depths
            ]
    values = [nested(depth - 1) for depth in depths]
    for place, build in builders(backend).items():
        found["build", place] = [build_verdict(backend, build, value) for value in values]
    return found


@by_backend_name
def test_free_json_nests_256_deep(name):
    found = in_a_process(depth_verdicts, name, memory=512 * MIB)
    assert found == {case: [ACCEPTED, REFUSED, REFUSED] for case in found}


def digit_verdicts(name):
    backend, found = BACKENDS[name], {}
    for sign in (b"", b"-"):
        numbers = [sign + digits for digits in (b"9" * 4300, b"1" + b"0" * 4300, b"7" * MIB)]
        for place, (members, _) in PLACES.items():
            document = b'[{"id":"m","role":"assistant",%b}]' % members
            found["load", place, sign] = [
                verdict(load_and_use, backend, document % number) for number in numbers
            ]
    for sign in (1, -1):
        values = [sign * value for value in (10**4300 - 1, 10**4300, 1 << 8 * MIB)]
        for place, build in builders(backend).items():
            found["build", place, sign] = [build_verdict(backend, build, value) for value in values]
    return found


@by_backend_name
def test_an_integer_has_4300_digits(name):
    found = in_a_process(digit_verdicts, name, memory=512 * MIB)
    assert found == {case: [ACCEPTED, REFUSED, REFUSED] for case in found}


@by_backend_name
def test_argument_text_past_a_limit_stays_raw(name):
    for at_limit, past in [(brackets(255), brackets(256)), (b"9" * 4300, b"9" * 4301)]:
        texts = [f'{{"v":{value.decode()}}}' for value in (at_limit, past)]
        calls = [{"name": "f", "arguments": text} for text in texts]
        (message,) = BACKENDS[name].loads(json.dumps({"id": "m", "role": "ai", "tools": calls}))
        assert [call.raw_arguments for call in message.tool_calls] == [None, texts[1]]


@by_backend_name
def test_a_float_may_have_any_number_of_digits(name):
    (message,) = BACKENDS[name].loads(holding(b"1" + b"0" * 5000 + b"e-5000"))
    assert message.to_json() == holding(b"1.0")


def of_size(size, head=b'{"id":"m","role":"user","content":"'):
    return head.ljust(size - 2, b"a") + b'"}'


def size_verdicts():
    limit, without_id = 256 * MIB, b'{"role":"user","content":"'
    overhead = len(cc.UserMessage("").to_json())
    return [
        verdict(cc.loads, of_size(limit)),
        verdict(cc.loads, of_size(limit + 1)),
        # The id that it is given counts.
        verdict(cc.loads, of_size(limit + 1 - (overhead - len(without_id) - 2), without_id)),
        verdict(cc.UserMessage, "a" * (limit + 1 - overhead)),
    ]


@needs_rust
def test_a_message_has_256_mib():
    assert in_a_process(size_verdicts, memory=2048 * MIB) == [ACCEPTED, REFUSED, REFUSED, REFUSED]


def test_the_reference_has_the_same_limit_on_a_message(monkeypatch):
    assert _pure.document.MAX_MESSAGE_BYTES == 256 * MIB
    # At its full size this takes the reference many seconds.
    monkeypatch.setattr(_pure.document, "MAX_MESSAGE_BYTES", 1000)
    overhead = len(reference.UserMessage("").to_json())
    for size, expected in ((1000, ACCEPTED), (1001, REFUSED)):
        assert verdict(reference.Message.from_json, of_size(size)) == expected
        assert verdict(reference.UserMessage, "a" * (size - overhead)) == expected


def max_bytes_verdicts(name):
    loads = BACKENDS[name].loads
    data = '[{"role":"user","content":"é"}]'
    found = [
        verdict(loads, given, max_bytes=limit, recover=recover)
        for limit in (len(data) + 1, len(data))
        for given in (data, data.encode())
        for recover in (False, True)
    ]
    # Untouched zeros cost no memory, and the cap leaves no room for a copy of them.
    zeros = bytes(2048 * MIB + 1)
    return [*found, verdict(loads, zeros), verdict(loads, memoryview(zeros))]


@by_backend_name
def test_a_document_has_max_bytes_which_is_2_gib_unless_given(name):
    found = in_a_process(max_bytes_verdicts, name, memory=2560 * MIB)
    assert found == [ACCEPTED] * 4 + [REFUSED] * 6


def bomb_verdicts(path):
    readers = {
        "load": cc.load,
        "recover": lambda path, **options: cc.load(path, recover=True, **options),
        "tail": lambda path, **options: cc.tail(path, 1, **options),
        "iter_messages": lambda path, **options: list(cc.iter_messages(path, **options)),
        "iter_conversations": lambda path, **options: list(cc.iter_conversations(path, **options)),
    }
    return {name: verdict(read, path, max_bytes=16 * MIB) for name, read in readers.items()}


@pytest.mark.parametrize(
    ("name", "pack", "head"),
    [
        ("h.jsonl.gz", gzip.compress, b'{"role":"user","content":"'),
        ("h.json.zst", zstandard.compress, b'[{"role":"user","content":"'),
    ],
)
def test_a_small_file_that_expands_past_all_memory_is_refused(tmp_path, name, pack, head):
    path = tmp_path / name
    path.write_bytes(pack(head) + pack(b"a" * 16 * MIB) * 256)
    assert path.stat().st_size < 5 * MIB
    found = in_a_process(bomb_verdicts, path, memory=512 * MIB)
    assert found == dict.fromkeys(found, REFUSED)
