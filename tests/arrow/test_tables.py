import subprocess
import sys
from decimal import Decimal

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chatcodec as cc
from chatcodec.arrow import from_table, to_table


@pytest.fixture
def conversations():
    calls = [
        cc.ToolCall("c1", "weather", {"city": "Oslo", "n": 2**70}),
        cc.ToolCall(None, "weather", raw_arguments='{"city": "\ud83d'),
    ]
    usage = cc.Usage(21, 9, cache_read_tokens=5, cost="0.000000125")
    weather = [
        cc.UserMessage("Weather?", id="019b0000-0000-7000-8000-000000000000"),
        cc.AssistantMessage(None, tool_calls=calls, usage=usage, model="small"),
        cc.ToolMessage(cc.ToolResult("c1", "weather", {"celsius": 4})),
        cc.AssistantMessage("Cold.", usage=cc.Usage(40, 2), model="small"),
    ]
    return [
        cc.MessageList(weather, {"title": "Weather \udc00"}),
        cc.MessageList([], {"title": "Empty"}),
        cc.MessageList([cc.UserMessage(["a\0b \ud83d", cc.Image(b"\xff")], id="plain\ud800")]),
        cc.MessageList(),
    ]


def dumped(conversations):
    return [cc.dumps(conversation) for conversation in conversations]


def test_nothing_is_lost(conversations):
    assert dumped(from_table(to_table(iter(conversations)))) == dumped(conversations)


def test_names_come_back_as_a_dict(conversations):
    named = dict(zip("dcba", conversations, strict=True))
    back = from_table(to_table(named))
    assert list(back) == list(named)
    assert dumped(back.values()) == dumped(conversations)


def test_one_history_and_none(conversations):
    assert dumped(from_table(to_table(conversations[0]))) == dumped(conversations[:1])
    assert from_table(to_table(list(conversations[0]))) == conversations[:1]
    assert from_table(to_table([])) == []
    assert to_table([]).schema == to_table(conversations).schema


def test_typed_columns(conversations):
    rows = to_table(conversations).to_pylist()
    assert [row["conversation"] for row in rows] == [0, 0, 0, 0, 1, 2, 3]
    assert [row["position"] for row in rows] == [0, 1, 2, 3, None, 0, None]
    assert rows[0]["created_at"] == conversations[0][0].created_at
    assert (rows[0]["input_tokens"], rows[0]["tool_calls"]) == (None, [])
    assert (rows[1]["total_tokens"], rows[1]["cost"]) == (30, Decimal("0.000000125"))
    assert [tuple(call.values()) for call in rows[1]["tool_calls"]] == [
        ("c1", "weather", '{"city":"Oslo","n":1180591620717411303424}', True),
        (None, "weather", '{"city": "\ufffd', False),
    ]
    assert (rows[5]["text"], rows[5]["created_at"]) == ("a\0b \ufffd", None)
    assert rows[5]["stored"] == conversations[2][0].to_json()


def test_a_long_conversation_spans_batches():
    history = cc.MessageList([cc.UserMessage("x" * 300_000) for _ in range(20)], {"k": 1})
    table = to_table([history])
    assert len(table.to_batches()) > 1
    assert dumped(from_table(table)) == dumped([history])


def test_duckdb_queries_the_parquet_file(conversations, tmp_path):
    pq.write_table(to_table(conversations), tmp_path / "chats.parquet")
    with duckdb.connect() as database:
        database.read_parquet(str(tmp_path / "chats.parquet")).create_view("chats")
        tokens = "SELECT model, sum(input_tokens), sum(cost) FROM chats WHERE role = 'assistant'"
        assert database.sql(f"{tokens} GROUP BY 1").fetchall() == [
            ("small", 61, Decimal("0.000000125"))
        ]
        calls = "SELECT unnest(tool_calls, recursive := true) FROM chats"
        cities = f"SELECT name, arguments ->> 'city' FROM ({calls}) WHERE is_valid"
        assert database.sql(cities).fetchall() == [("weather", "Oslo")]
        shuffled = database.sql("SELECT * FROM chats ORDER BY text DESC")
        assert dumped(from_table(shuffled)) == dumped(conversations)


def test_polars_filters_and_hands_back(conversations):
    frame = polars.from_arrow(to_table(conversations))
    assert frame["output_tokens"].sum() == 11
    assert frame.schema["created_at"] == polars.Datetime("ms", "UTC")
    replies = frame.filter(polars.col("role") == "assistant").reverse()
    [back] = from_table(replies.select("stored", "position", "conversation"))
    assert [m.to_json() for m in back] == [m.to_json() for m in conversations[0][1::2]]


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"price": [1.5]}, "no column named conversation, position, stored"),
        ({"conversation": [0], "position": [0], "stored": [3]}, "bytes in the column stored"),
    ],
)
def test_a_foreign_table_is_refused(columns, reason):
    with pytest.raises(cc.FormatError, match=reason):
        from_table(pa.table(columns))


@pytest.mark.parametrize("stored", [b'{"role":"user","content":"secret', b'{"role":1}', None])
def test_a_damaged_row_is_named(stored):
    good = cc.UserMessage("fine").to_json()
    table = pa.table({"conversation": [0, 0], "position": [0, 1], "stored": [good, stored]})
    with pytest.raises(cc.DecodeError, match="in row 1") as caught:
        from_table(table)
    assert "secret" not in str(caught.value)


def test_two_tables_joined_do_not_mix_their_conversations(conversations):
    table = to_table(conversations)
    with pytest.raises(cc.DecodeError, match="found two"):
        from_table(pa.concat_tables([table, table]))


def test_what_is_no_conversation_is_refused():
    with pytest.raises(cc.EncodeError, match=r"\$\[1\]\[0\]"):
        to_table([[cc.UserMessage("fine")], [7]])
    with pytest.raises(cc.EncodeError, match="name"):
        to_table({1: []})
    with pytest.raises(TypeError, match="found str"):
        from_table("chats.parquet")


def test_a_missing_pyarrow_names_its_extra():
    script = (
        "import sys; sys.modules['pyarrow'] = None; import chatcodec.arrow as a; a.to_table([])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "chatcodec[arrow]" in done.stderr
