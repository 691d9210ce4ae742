"""Rust splits, reads and converts a data set's rows exactly as Python does one by one."""

import gzip
import io
import json
import re
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec import _pure
from chatcodec._backend import current_backend
from chatcodec.codec.loads import loads
from chatcodec.declarations import PROVIDERS
from chatcodec.history.tool_counts import count_tools
from chatcodec.testing import histories
from tests.backends import documents as docs
from tests.backends import test_readers, test_writers
from tests.backends.support import needs_rust
from tests.backends.test_readers import changed, seen
from tests.formats.providers.generating import TANGLED

pytestmark = needs_rust

TRAINING = ("sharegpt", "huggingface")
TARGETS = (*TRAINING, *PROVIDERS, "chatcodec")
FAST_PATHS = ("split_rows", "read_rows", "convert_rows", "read_provider", "write_request")
SEEDS = {
    format: [*map(json.loads, path.read_bytes().splitlines())]
    for format in TRAINING
    for path in [Path(__file__).parents[2] / f"rust/fuzz/seeds/{format}.jsonl"]
}
ROWS = [row for rows in (SEEDS | test_readers.SEEDS).values() for row in rows]
FIRST_ROW = {"messages": [{"role": "user", "content": "Hi"}]}
UUID7 = re.compile(rb"([0-9a-f]{8}-[0-9a-f]{4})-7[0-9a-f-]{21}")

any_history = histories() | histories(paired=True) | TANGLED
each_target = pytest.mark.parametrize("to", TARGETS)


def outcome(work):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            result = work()
        except cc.ChatCodecError as error:
            result = type(error), str(error)
    return result, [str(warning.message) for warning in warned]


def assert_same_without_rust(work):
    quick = outcome(work)
    with ExitStack() as stack:
        for name in (*FAST_PATHS, "count_tools"):
            stack.enter_context(mock.patch.object(current_backend, name, getattr(_pure, name)))
        assert quick == outcome(work)
    return quick[0]


def named(data, name):
    stream = io.BytesIO(data)
    stream.name = name
    return stream


def as_lines(rows, **options):
    return b"".join(json.dumps(row, **options).encode() + b"\n" for row in rows)


def converted(data, to, source="in.jsonl", target="out.jsonl", **options):
    output, losses = named(b"", target), []
    options = {"on_loss": losses.append} | options
    result = cc.convert(named(data, source), output, to=to, jobs=1, **options)
    written, now = output.getvalue(), cc.uuid7()[:4]
    if target.endswith(".parquet"):
        table = pytest.importorskip("pyarrow.parquet").read_table(io.BytesIO(written))
        table.validate(full=True)
        rows = table.to_pylist()
        for row in (row for row in rows if (row.get("id") or "").startswith(now)):
            made = int(row["id"][:13].replace("-", ""), 16)
            assert round(row.pop("created_at").timestamp() * 1000) == made
        written = repr(rows).encode()
    # A new id has random bits, and a time that only counts if the input gave it.
    written = UUID7.sub(lambda id: b"" if id[1].startswith(now.encode()) else id[1], written)
    return written, result, [(str(loss), loss.line) for loss in losses]


def assert_converted_alike(data, to, **options):
    return assert_same_without_rust(lambda: converted(data, to, **options))


def python_calls(work):
    events = []
    work()
    sys.setprofile(lambda *event: events.append(event[1]))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(events)


@each_target
@pytest.mark.parametrize("repair", [False, True])
def test_every_kind_of_row(to, repair):
    for row in ROWS:
        assert_converted_alike(as_lines([FIRST_ROW, row]), to, repair=repair)
    for on_loss in ("warn", "raise"):
        assert_converted_alike(as_lines(ROWS * 2), to, on_loss=on_loss, recover=True)


@each_target
def test_the_sample_data_sets_and_recorded_requests(shared, recorded, to):
    for path in sorted((shared / "samples" / "datasets").iterdir()):
        _, result, _ = assert_converted_alike(path.read_bytes(), to, source=path.name)
        assert result.conversations
    for format in PROVIDERS:
        data = as_lines(case["request"] for case in recorded(format))
        assert assert_converted_alike(data, to, repair=True)[1].conversations == len(
            recorded(format)
        )


@pytest.mark.parametrize("name", ["chat", "agent", "multilingual"])
@pytest.mark.parametrize("to", TRAINING)
def test_the_corpus_there_and_back(shared, name, to):
    with gzip.open(shared / "corpus" / f"{name}.jsonl.gz") as lines:
        data = b"".join(list(lines)[::3])
    written, _, _ = assert_converted_alike(data, to)
    assert assert_converted_alike(written, "openai-chat")[1].conversations == data.count(b"\n")


@pytest.mark.parametrize("to", ["chatcodec", "huggingface"])
def test_parquet_has_the_same_cells(shared, recorded, to):
    requests = [case["request"] for format in PROVIDERS for case in recorded(format)]
    replies = [case.get("response") for format in PROVIDERS for case in recorded(format)]
    stored = b"".join(cc.dumps(history) + b"\n" for history in test_writers.GOLDEN)
    for data in (as_lines([FIRST_ROW, *ROWS, *requests, *filter(None, replies)]), stored):
        _, result, _ = assert_converted_alike(data, to, target="out.parquet", recover=True)
        assert result.conversations > 50


@given(st.lists(any_history, min_size=1, max_size=3), st.sampled_from(["chatcodec", "huggingface"]))
def test_any_histories_give_the_same_cells(some, to):
    data = as_lines([FIRST_ROW]) + b"".join(cc.dumps(history) + b"\n" for history in some)
    assert_converted_alike(data, to, target="out.parquet")


@given(any_history, st.sampled_from(TARGETS), st.sampled_from(TARGETS), st.booleans())
def test_any_history_as_a_row(history, source, to, repair):
    row = cc.dumps(history, format=source, on_loss="ignore")
    assert_converted_alike(as_lines([FIRST_ROW]) + row + b"\n", to, repair=repair)


@given(st.randoms(use_true_random=True), st.sampled_from(TARGETS), st.booleans())
def test_changed_rows(rng, to, repair):
    for format, seeds in SEEDS.items():
        for seed in seeds:
            row = changed(seed, seeds if rng.random() < 0.7 else ROWS, rng)
            asked = rng.choice(["auto", format])
            data = as_lines([seeds[0], row])
            assert_converted_alike(data, to, format=asked, repair=repair)
            assert_same_without_rust(lambda: seen(loads(json.dumps(row), format=asked)))  # noqa: B023


@pytest.mark.parametrize("format", TRAINING)
def test_the_seeds_are_read_in_rust(format):
    for row in SEEDS[format]:
        assert current_backend.read_provider(json.dumps(row).encode(), cc.MessageList, format)
        assert_same_without_rust(lambda: seen(loads(json.dumps(row), format=format)))  # noqa: B023


def assert_written_alike(history):
    for format in TRAINING:

        def written(format=format):
            losses, lines = [], named(b"", "history.jsonl")
            cc.save(lines, history, format=format, on_loss=losses.append)
            data = cc.dumps(history, format=format, on_loss=losses.append)
            rendered = repr(cc.render(history, format, on_loss=losses.append))
            return data, lines.getvalue(), rendered, list(map(str, losses))

        assert_same_without_rust(written)


def test_the_golden_histories_are_written_alike():
    for history in test_writers.GOLDEN:
        assert_written_alike(history)
        assert_written_alike(history.repair())


@given(any_history | st.lists(test_writers.shuffled_messages(), max_size=6))
def test_any_history_is_written_alike(history):
    assert_written_alike(history)


@given(st.lists(test_writers.dialogues(), max_size=3), any_history, st.integers(0, 5))
def test_plain_dialogue_amid_anything_is_written_alike(dialogues, others, at):
    assert_written_alike([*others[:at], *(it for each in dialogues for it in each), *others[at:]])


@st.composite
def files(draw):
    """Rows as lines, an array or an envelope's messages, in any spacing, and the file's name."""
    rows = draw(st.lists(st.sampled_from([*SEEDS["sharegpt"], *SEEDS["huggingface"]]), max_size=6))
    options = {
        "indent": draw(st.sampled_from([None, None, 1])),
        "ensure_ascii": draw(st.booleans()),
    }
    if draw(st.booleans()):
        data, name = json.dumps(rows, **options).encode(), "in.json"
    else:
        data, name = as_lines(rows, **options), "in.jsonl"
    data = data.replace(b"\n", draw(st.sampled_from([b"\n", b"\r\n", b"\n\n", b" \n"])))
    return draw(st.just(data) | docs.damaged(st.just(data))), name


@given(files(), st.sampled_from([1, 700, 10**6]))
def test_any_layout_and_damage(file, shard_bytes):
    data, name = file
    assert_converted_alike(data, "openai-chat", source=name, target=name, shard_bytes=shard_bytes)

    def iterated():
        found = []
        return outcome(lambda: found.extend(map(seen, cc.iter_conversations(named(*file))))), found

    assert_same_without_rust(iterated)


@settings(max_examples=10)
@given(
    st.data(), st.sampled_from([b"", b',"metadata":{"a":1}', b',"model":"m"', b',"system":"Hi"'])
)
def test_a_long_envelope_is_iterated_alike(data, ending):
    long = cc.dumps([cc.UserMessage("word " * 2**15) for _ in range(20)])[1:-1]
    item = docs.message_dicts().map(lambda message: json.dumps(message).encode())
    document = b'{"messages":[%b,%b,%b]%b}' % (
        long,
        data.draw(item | docs.damaged(item)),
        long,
        ending,
    )
    assert_same_without_rust(
        lambda: [it.replace(id="m") for it in cc.iter_messages(io.BytesIO(document))]
    )


@given(any_history, st.integers(0, 6))
def test_tools_are_counted_alike(history, cut):
    def counted():
        open_calls = {}
        return [count_tools(run, open_calls) for run in (history[:cut], history[cut:])], open_calls

    assert_same_without_rust(counted)


@pytest.mark.parametrize("to", [*TARGETS, "parquet"])
def test_python_does_no_more_for_more_rows(to):
    if to == "parquet":
        pytest.importorskip("pyarrow")
    rows = [SEEDS["sharegpt"][0], SEEDS["sharegpt"][3], SEEDS["huggingface"][0], FIRST_ROW]
    declined = {"messages": [{"type": "human", "data": {"content": "LangChain's"}}]}

    def calls(count):
        data = as_lines([*rows * count, declined, *rows * count])
        return python_calls(
            lambda: cc.convert(io.BytesIO(data), io.BytesIO(), to=to, on_loss="ignore", jobs=1)
        )

    assert calls(250) - calls(50) < 200 * len(rows)  # One for every two rows more.
