"""Other people's Parquet: a conversation in each row."""

import datetime
import decimal
import gzip
import io
import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chatcodec as cc
from chatcodec.cli import main
from tests.files.support import Pipe
from tests.formats.frameworks.support import PNG

ASK = {"role": "user", "content": "Weather in Oslo?"}
REPLY = {"role": "assistant", "content": "Cold."}
TALK = cc.parse([ASK, REPLY])


@pytest.fixture
def saved(tmp_path):
    def save(table, **options):
        table = table if isinstance(table, pa.Table) else pa.table(table)
        pq.write_table(table, tmp_path / "set.parquet", **options)
        return tmp_path / "set.parquet"

    return save


def calling(name, **arguments):
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    result = {"role": "tool", "name": name, "content": "done"}
    return [ASK, {"role": "assistant", "tool_calls": [call]}, result, REPLY]


def test_what_a_struct_pads_is_absent(saved):
    rows = [calling("weather", city="Oslo", units={"wind": "ms"}), calling("add", a=0), [ASK]]
    path = saved({"messages": rows, "source": ["a", None, "c"]})
    read = list(cc.iter_conversations(path))
    assert read == [cc.parse(row) for row in rows]
    assert read[1][1].tool_calls[0].arguments == {"a": 0}
    assert [history.metadata for history in read[:2]] == [{"ollama": {"source": "a"}}, {}]


@pytest.mark.parametrize(
    "format", ["chatcodec", "openai-chat", "gemini", "bedrock", "loom", "vercel-ai", "otel"]
)
@pytest.mark.parametrize("as_text", [False, True])
def test_a_column_of_any_name_in_any_format(saved, format, as_text):
    written = cc.render(TALK, format)
    listed = written if isinstance(written, list) else next(iter(written.values()))
    path = saved({"n": [1, 2], "dialog": [json.dumps(listed) if as_text else listed] * 2})
    assert list(cc.iter_conversations(path)) == [cc.parse(listed)] * 2


def message_type(text):
    return pa.struct([("role", pa.dictionary(pa.int32(), pa.string())), ("content", text)])


@pytest.mark.parametrize(
    "column",
    [
        pa.array([[ASK, REPLY]], pa.large_list(message_type(pa.large_string()))),
        pa.array([[ASK, REPLY]], pa.list_(message_type(pa.binary()), 2)),
        pa.array([[ASK, REPLY]], pa.list_(pa.map_(pa.string(), pa.string()))),
        pa.array([json.dumps([ASK, REPLY])], pa.json_()),
        pa.array([json.dumps([ASK, REPLY]).encode()], pa.large_binary()),
        pa.array([json.dumps([ASK, REPLY])]).dictionary_encode(),
        pa.array([[json.dumps(ASK), json.dumps(REPLY)]]).cast(pa.list_(pa.json_())),
    ],
    ids=lambda column: str(column.type)[:30],
)
def test_the_types_that_messages_come_in(saved, column):
    assert list(cc.iter_conversations(saved({"chat": column}))) == [TALK]


def test_the_types_of_other_columns(saved):
    timed = pa.struct(
        [
            ("role", pa.string()),
            ("content", pa.string()),
            ("timestamp", pa.timestamp("ns", "Europe/Oslo")),
        ]
    )
    columns = {
        "messages": pa.array([[ASK | {"timestamp": 1_700_000_000_123_456_789}]], pa.list_(timed)),
        "day": [datetime.date(2024, 2, 29)],
        "naive": [datetime.datetime(2024, 2, 29, 12)],
        "took": [datetime.timedelta(milliseconds=1500)],
        "price": [decimal.Decimal("0.10")],
        "hash": [b"\xff\x00"],
        "scores": pa.array([[(1, 0.5)]], pa.map_(pa.int8(), pa.float32())),
        "missing": [float("nan")],
        "big": pa.array([2**64 - 1], pa.uint64()),
    }
    [history] = cc.iter_conversations(saved(columns))
    assert history[0].created_at.isoformat() == "2023-11-14T22:13:20.123000+00:00"
    assert history.metadata["openai-chat"] == {
        **{"day": "2024-02-29", "naive": "2024-02-29T12:00:00", "took": 1.5, "price": "0.10"},
        **{"hash": "/wA=", "scores": {"1": 0.5}, "big": 2**64 - 1},
    }


@pytest.mark.parametrize("name", ["messages", "chat"])
def test_an_image_column_fills_the_places_kept_for_it(saved, name):
    content = [{"type": "image", "text": None}, {"type": "text", "text": "What is it?"}]
    images = [{"bytes": PNG, "path": "dot.png"}]
    path = saved({name: [[{"role": "user", "content": content}]], "images": [images]})
    [[message]] = cc.iter_conversations(path)
    [image] = message.files
    assert (image.data, image.mime_type, image.filename) == (PNG, "image/png", "dot.png")


def test_preferences_and_alpaca(saved):
    path = saved({"prompt": [ASK["content"]], "chosen": [[ASK, REPLY]], "rejected": [[ASK, ASK]]})
    assert list(cc.iter_conversations(path, key="chosen")) == [TALK]
    with pytest.raises(cc.FormatError, match="key="):
        list(cc.iter_conversations(path))
    path = saved({"instruction": [ASK["content"]], "input": [None], "output": ["Cold."]})
    assert list(cc.iter_conversations(path)) == [TALK]


def test_an_empty_list_is_an_empty_conversation(saved):
    assert list(cc.iter_conversations(saved({"dialog": [[ASK, REPLY], []]}))) == [TALK, []]


def test_a_wrong_column_is_named_even_with_recover(saved):
    path = saved({"id": [1], "dialog": [[ASK]]})
    with pytest.raises(cc.FormatError, match=r"column \$.chat, found \$.id, \$.dialog"):
        list(cc.iter_conversations(path, key="chat", recover=True))
    with pytest.raises(cc.FormatError, match=r"found a whole number at \$\[0\].id"):
        list(cc.iter_conversations(path, key="id"))
    with pytest.raises(cc.FormatError, match="found a message"):
        list(cc.iter_conversations(saved(pa.Table.from_pylist([ASK, REPLY]))))
    with pytest.raises(cc.FormatError, match=r"no text in \$.id, \$.size"):
        list(cc.iter_conversations(saved({"id": [1], "size": [2]}), recover=True))


GOOD = [[ASK, REPLY]] * 3
NOT_UTF8 = pa.array([b"a", b"\xff", b"c"]).view(pa.string())


@pytest.mark.parametrize(
    ("columns", "path"),
    [
        ({"messages": [GOOD[0], None, GOOD[0]]}, "$[1].messages"),
        ({"messages": [GOOD[0], [ASK, {"content": "x"}], GOOD[0]]}, "$[1].messages[1].role"),
        ({"messages": GOOD, "note": NOT_UTF8}, "$[1].note"),
        ({"messages": GOOD, "note": pa.array(["1", "{", "3"], pa.json_())}, "$[1].note"),
    ],
)
def test_a_bad_row_is_named_or_skipped(saved, tmp_path, columns, path):
    file = saved(columns, row_group_size=2)
    for read in (
        lambda **options: len(list(cc.iter_conversations(file, **options))),
        lambda **options: cc.convert(file, tmp_path / "out.jsonl", **options).conversations,
    ):
        with pytest.raises(cc.DecodeError) as caught:
            read()
        assert (caught.value.path, caught.value.offset) == (path, None)
        with pytest.warns(cc.RecoveryWarning, match=r"\$\[1\]"):
            assert read(recover=True) == 2


def test_infinity_is_refused_or_read_as_null(saved):
    path = saved({"messages": GOOD, "score": [1.0, float("-inf"), 3.0]})
    with pytest.raises(cc.DecodeError, match=r"\$\[1\].score"):
        list(cc.iter_conversations(path))
    with pytest.warns(cc.RecoveryWarning, match=r"null.*\$\[1\].score"):
        assert list(cc.iter_conversations(path, recover=True)) == [TALK] * 3


def test_a_damaged_row_group_is_named_or_skipped(saved):
    path = saved({"messages": GOOD * 2}, row_group_size=2, write_page_checksum=True)
    column = pq.read_metadata(path).row_group(1).column(1)
    data = bytearray(path.read_bytes())
    data[column.data_page_offset - 2] ^= 0xFF
    path.write_bytes(data)
    with pytest.raises(cc.DecodeError, match=r"damaged.*\$\[2\]"):
        list(cc.iter_conversations(path))
    with pytest.warns(cc.RecoveryWarning, match="skipped 2 rows"):
        assert len(list(cc.iter_conversations(path, recover=True))) == 4


def test_a_pipe_a_compressed_file_and_a_limit(saved):
    data = saved({"messages": GOOD * 100}).read_bytes()
    for file in (Pipe(data), io.BytesIO(data), io.BytesIO(gzip.compress(data))):
        assert list(cc.iter_conversations(file)) == [TALK] * 300
    with pytest.raises(cc.LimitError):
        list(cc.iter_conversations(io.BytesIO(data), max_bytes=len(data) + 100))
    with pytest.raises(cc.DecodeError, match="iter_conversations"):
        cc.load(io.BytesIO(data))


def test_our_own_layout_is_iterated_too(saved, tmp_path):
    path = saved({"messages": GOOD, "id": [1, 2, 3]})
    cc.convert(path, tmp_path / "ours.parquet")
    read = list(cc.iter_conversations(tmp_path / "ours.parquet"))
    assert read == [TALK] * 3
    assert read[2].metadata == {"openai-chat": {"id": 3}}


@pytest.mark.one_backend
def test_workers_give_what_one_process_does(saved, tmp_path):
    path = saved({"chat": [calling("add", a=n) for n in range(60)]}, row_group_size=7)
    cc.convert(path, tmp_path / "one.jsonl", to="huggingface")
    with ProcessPoolExecutor(2) as pool:
        cc.convert(path, tmp_path / "two.jsonl", to="huggingface", executor=pool, shard_bytes=2000)
    assert (tmp_path / "one.jsonl").read_bytes() == (tmp_path / "two.jsonl").read_bytes()


def test_every_command_reads_it(saved, tmp_path, capsys):
    path, out = str(saved({"chat": [calling("add", a=1), GOOD[0]]})), str(tmp_path / "out.jsonl")
    for command in (["show", path], ["check", path], ["stats", path], ["convert", path, "-o", out]):
        assert main(command) == 0
    assert main(["diff", path, out]) == 0
    assert "Weather in Oslo?" in capsys.readouterr().out
    assert main(["check", str(saved({"chat": [GOOD[0], calling("add", a=1)[:2]]}))]) == 1
    assert "$[1][1]: unanswered_call" in capsys.readouterr().out


PEAK = """
import sys, chatcodec
count = sum(1 for _ in chatcodec.iter_conversations(sys.argv[1]))
print(count, *(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


@pytest.mark.one_backend
@pytest.mark.skipif(sys.platform != "linux" or cc.BACKEND != "rust", reason="reads /proc")
def test_memory_does_not_grow_with_one_row_group(saved):
    peaks = []
    for count in (3000, 12000):
        rows = [[ASK | {"content": f"{n:08}" * 1000}] for n in range(count)]
        path = saved({"messages": rows}, row_group_size=count, compression="none")
        printed = subprocess.check_output([sys.executable, "-c", PEAK, path]).split()
        assert int(printed[0]) == count
        peaks.append(int(printed[1]))
    # The larger file has 72 MB more text.
    assert peaks[1] - peaks[0] < 25_000
