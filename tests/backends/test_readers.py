"""Rust's readers and detection give exactly what the providers' Python modules give."""

import copy
import io
import json
import re
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import _pure, reference
from chatcodec._backend import current_backend
from chatcodec.codec import loads as reading
from chatcodec.codec.values import read_value
from chatcodec.declarations import PROVIDERS
from chatcodec.formats.providers.bedrock.file_formats import MIME_TYPES
from chatcodec.formats.providers.gemini.reader import _CAMEL
from chatcodec.testing import histories
from tests.backends import documents as docs
from tests.formats.providers import test_declined as declined
from tests.golden.providers.inputs import INPUTS

pytestmark = pytest.mark.skipif(cc.BACKEND != "rust", reason="it compares Rust with Python")
each_provider = pytest.mark.parametrize("format", PROVIDERS)

SEEDS = {
    format: [
        *map(
            json.loads,
            (Path(__file__).parents[2] / f"rust/fuzz/seeds/{format}.jsonl")
            .read_bytes()
            .splitlines(),
        )
    ]
    for format in PROVIDERS
}
WRONG = [
    None,
    True,
    False,
    0,
    -1,
    2.0,
    1.5,
    "",
    " ",
    "x",
    "\ud83d",
    [],
    [None],
    ["x"],
    [[]],
    {},
    [{}],
]
# The keys and strings that readers and detection rules look for.
WORDS = sorted(
    {
        word
        for path in (Path(cc.__file__).parent / "formats").rglob("*.*")
        if path.suffix in (".py", ".toml")
        for word in re.findall(r'(?<=["|=])[\w$.-]+(?=["|])', path.read_text("utf-8"))
    }
)


def without_rusts_readers():
    return mock.patch.object(current_backend, "read_provider", _pure.read_provider)


def seen(messages):
    """Everything but the random part of a new id, and its time if that is the present."""
    now, shown = cc.uuid7()[:4], []
    for message in messages:
        id = message.id
        if re.fullmatch("[0-9a-f-]{14}7[0-9a-f-]{21}", id):
            id = "" if id.startswith(now) else id[:13]
        stored = message.to_json().replace(message.id.encode(), b"", 1)
        shown.append((id, type(message), stored, message.text, message.parts))
    return repr(messages.metadata), shown


def outcome(work):
    try:
        return work()
    except (cc.ChatCodecError, cc.RecoveryWarning) as error:
        return type(error), str(error)


def assert_same_both_ways(work):
    quick = outcome(work)
    with without_rusts_readers():
        assert quick == outcome(work)
    return quick


def assert_same_reading(data, *formats):
    for format in formats:
        result = assert_same_both_ways(lambda: seen(reading.loads(data, format=format)))  # noqa: B023
        # The built-in function has its own way to Rust's readers.
        assert outcome(lambda: seen(cc.loads(data, format=format))) == result  # noqa: B023


def assert_same_judgement(value, format):
    """The format's name and `is_reply` agree as well, whenever Rust answers."""
    data = json.dumps(value).encode()
    assert_same_reading(data, format, "auto")
    for asked in (format, "auto"):
        if found := current_backend.read_provider(data, cc.MessageList, asked):
            with without_rusts_readers():
                _, name, is_reply = read_value(value, asked)
            # Plain text reads alike in these two.
            assert found[1:3] == ("openai-chat" if name == "chatcodec" else name, is_reply)


def assert_rust_reads(value, format):
    assert current_backend.read_provider(json.dumps(value).encode(), cc.MessageList, format)
    assert_same_judgement(value, format)


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


def changed(value, donors, rng):
    """The value with some members dropped, spoiled, added, or taken from another document."""
    value = copy.deepcopy(value)
    for _ in range(rng.randint(1, 3)):
        place = rng.choice([*containers(value)])
        keys = [*(place if isinstance(place, dict) else range(len(place)))]
        donor = rng.choice([*containers(rng.choice(donors))])
        new = copy.deepcopy(rng.choice([rng.choice(WRONG), rng.choice(WORDS), donor]))
        match rng.randrange(5):
            case 0 if keys:
                del place[rng.choice(keys)]
            case 1 | 2 if keys:
                place[rng.choice(keys)] = new
            case 3 if isinstance(place, dict) and isinstance(donor, dict):
                place.update(copy.deepcopy(rng.sample([*donor.items()], min(len(donor), 2))))
            case _ if isinstance(place, dict):
                place[rng.choice(WORDS)] = new
            case _:
                place.insert(rng.randint(0, len(place)), new)
    return value


@each_provider
def test_every_kind_of_block_and_reply_is_read_in_rust(format):
    for value in SEEDS[format]:
        assert_rust_reads(value, format)
        assert_same_reading(json.dumps(value).encode(), *PROVIDERS)


@each_provider
def test_the_goldens_inputs_are_read_in_rust_unless_they_are_invalid(format):
    for value in INPUTS[format].values():
        assert_same_judgement(value, format)
        if isinstance(outcome(lambda: cc.parse(value, format)), list):  # noqa: B023
            assert_rust_reads(value, format)


@each_provider
def test_recorded_requests_are_read_and_detected_in_rust(shared, format):
    with open(shared / "samples" / "providers" / f"{format}.jsonl", encoding="utf-8") as lines:
        cases = [*map(json.loads, lines)]
    detected = 0
    for case in cases:
        assert_rust_reads(case["request"], format)
        data = json.dumps(case["request"]).encode()
        detected += bool(current_backend.read_provider(data, cc.MessageList, "auto"))
        for value in (case.get("response"), *case.get("events", ())[-2:]):
            assert_same_judgement(value, format)
        if "response" in case:
            assert_rust_reads(case["response"], format)
    assert detected == len(cases)


@each_provider
@given(rng=st.randoms(use_true_random=True))
def test_changed_documents_are_judged_alike(format, rng):
    for value in SEEDS[format]:
        donors = SEEDS[format if rng.random() < 0.8 else rng.choice(PROVIDERS)]
        assert_same_judgement(changed(value, donors, rng), format)


@pytest.mark.parametrize("word", ["key", "message key", "part key", "type", "part type"])
def test_every_word_that_a_format_knows_tells_both_the_same(word):
    for name in WORDS:
        message, beside = {"role": "user", "content": "a"}, {"model": "m"}
        match word:
            case "key":
                beside[name] = "a"
            case "message key":
                message[name] = "a"
            case "part key":
                message["content"] = [{name: "a"}]
            case "type":
                message["type"] = name
            case "part type":
                message["content"] = [{"type": name}]
        assert_same_judgement(beside | {"messages": [message]}, "openai-chat")


@given(histories(), st.sampled_from(PROVIDERS))
def test_whatever_is_written_is_read_in_rust(history, format):
    request = cc.render(history, format, on_loss="ignore")
    try:
        reference.loads(json.dumps(request), format=format)
    except cc.FormatError:
        # What a raw block holds is its maker's affair.
        assert b'"type":"raw"' in cc.dumps(history)
    else:
        assert_rust_reads(request, format)


@given(st.data(), st.sampled_from(PROVIDERS))
def test_any_form_and_damage_are_judged_alike(data, format):
    lists = [value for value in SEEDS[format] if isinstance(value, list)]
    documents = docs.serialized(st.sampled_from([item for listed in lists for item in listed]))
    assert_same_reading(data.draw(documents | docs.damaged(documents)), format, "auto")


@each_provider
def test_python_data_and_iterators_read_alike(format):
    for value in SEEDS[format]:
        lines = "".join(
            json.dumps(item) + "\n" for item in (value if isinstance(value, list) else [value] * 2)
        ).encode()
        for asked in (format, "auto"):
            for work in (
                lambda: [(seen(read := cc.parse(value, asked)), read[-1].response)],  # noqa: B023
                lambda: seen(reading.loads(lines, format=asked)),  # noqa: B023
                lambda: seen(cc.MessageList(cc.iter_messages(io.BytesIO(lines), format=asked))),  # noqa: B023
                lambda: [*map(seen, cc.iter_conversations(io.BytesIO(lines), format=asked))],  # noqa: B023
            ):
                assert_same_both_ways(work)


@given(st.datetimes(), st.sampled_from(["", "Z", "+05:30", "-23:59"]), st.floats(0, 3e14))
def test_times_become_the_same_ids(moment, zone, number):
    for time in (moment.isoformat() + zone, number, int(number), number / 1e5):
        assert_rust_reads([{"role": "user", "content": "a", "created_at": time}], "ollama")


@given(st.floats(-1, 1e10) | st.integers(0, 10**4).map(lambda halves: halves / 2e9))
def test_costs_are_rounded_alike(cost):
    assert_rust_reads(
        {"type": "message", "role": "assistant", "usage": {"cost": cost}}, "anthropic"
    )


def test_the_tables_that_both_have_are_equal():
    assert_rust_reads(
        [
            {"parts": [{"text": "a", key: 1}]}
            for key in _CAMEL
            if "_" in key and not re.match("func|inline|file_d", key)
        ],
        "gemini",
    )
    blocks = [
        {kind: {"format": name, "source": {"bytes": "QQ=="}}}
        for kind in MIME_TYPES
        for names in MIME_TYPES.values()
        for name in names
    ]
    assert_rust_reads([{"role": "user", "content": blocks}], "bedrock")


def python_calls(work):
    calls = []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(calls)


@each_provider
def test_python_does_no_work_for_each_message(format):
    listed = next(value for value in SEEDS[format] if isinstance(value, list))
    request = cc.render(cc.parse(SEEDS[format][-1], format), format, on_loss="ignore")
    key = next(key for key in ("messages", "contents", "input") if key in request)

    def counts(size):
        value = request | {"model": "m", key: request[key] * size}
        data, lines = json.dumps(value), "\n".join(map(json.dumps, listed * size))
        return [
            python_calls(lambda: cc.loads(data)),
            python_calls(lambda: cc.loads(data, format=format)),
            python_calls(lambda: cc.loads(lines, format=format)),
            python_calls(lambda: cc.load(io.BytesIO(data.encode()))),
        ]

    counts(1)
    assert counts(50) == counts(100)


@pytest.mark.parametrize("format", ["auto", "anthropic"])
def test_an_error_document_is_the_same_error_as_text_and_as_data(format):
    value = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    for work in (
        lambda: cc.parse(value, format),
        lambda: cc.loads(json.dumps(value), format=format),
    ):
        with pytest.raises(cc.StreamError, match="Busy") as caught:
            work()
        assert caught.value.details == value["error"]


@pytest.mark.parametrize("answered", ["served", "declined"])
def test_a_handover_between_models_is_read_in_rust(answered):
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": answered}]}
    for value in (declined.REPLY, {"messages": [declined.ASKED, declined.MESSAGE, result]}):
        assert_rust_reads(value, "anthropic")
        assert_same_reading(json.dumps(value).encode(), "anthropic")
