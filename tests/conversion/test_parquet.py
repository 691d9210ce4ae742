import io

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import chatcodec as cc
from chatcodec.arrow import from_table, to_table
from chatcodec.conversion import parquet as conversion_parquet
from tests.conversion.data import conversation, dumped, names_in, write_data_set


@pytest.fixture
def conversations(tmp_path, monkeypatch):
    monkeypatch.setattr(conversion_parquet, "_ROW_GROUP_BYTES", 20_000)
    written = write_data_set(tmp_path / "in.jsonl", 120)
    cc.convert(tmp_path / "in.jsonl", tmp_path / "chats.parquet", shard_bytes=5000)
    return written


def test_the_file_holds_the_table_in_row_groups(conversations, tmp_path):
    assert pq.ParquetFile(tmp_path / "chats.parquet").num_row_groups > 2
    assert pq.read_table(tmp_path / "chats.parquet").equals(to_table(conversations))


def test_what_duckdb_and_polars_select_converts_back(conversations, tmp_path):
    source = str(tmp_path / "chats.parquet")
    with duckdb.connect() as database:
        selected = database.read_parquet(source).filter("conversation % 50 = 0")
        selected.write_parquet(str(tmp_path / "duckdb.parquet"))
    frame = polars.scan_parquet(source).filter(polars.col("conversation") % 50 == 0).collect()
    frame.write_parquet(tmp_path / "polars.parquet")
    for name in ("duckdb", "polars"):
        cc.convert(tmp_path / f"{name}.parquet", tmp_path / "back.jsonl")
        assert dumped(cc.iter_conversations(tmp_path / "back.jsonl")) == dumped(conversations[::50])


def test_conversations_are_numbered_across_inputs(conversations, tmp_path):
    cc.convert([tmp_path / "chats.parquet", tmp_path / "in.jsonl"], tmp_path / "both.parquet")
    assert dumped(from_table(pq.read_table(tmp_path / "both.parquet"))) == dumped(conversations * 2)


def test_streams(conversations, tmp_path):
    middle, back = io.BytesIO(), io.BytesIO()
    cc.convert(tmp_path / "in.jsonl", middle, to="parquet")
    cc.convert(io.BytesIO(middle.getvalue()), back)
    assert back.getvalue() == (tmp_path / "in.jsonl").read_bytes()


def test_names_are_a_reported_loss(tmp_path):
    pq.write_table(to_table({"kim": conversation(0)}), tmp_path / "named.parquet")
    with pytest.warns(cc.LossWarning, match="conversation's name"):
        assert cc.convert(tmp_path / "named.parquet", tmp_path / "out.jsonl").messages == 3


def test_scattered_rows_are_refused_not_split(conversations, tmp_path):
    pq.write_table(to_table(conversations).sort_by("role"), tmp_path / "by-role.parquet")
    with pytest.raises(cc.FormatError, match="sorted by conversation"):
        cc.convert(tmp_path / "by-role.parquet", tmp_path / "out.jsonl")


def test_a_foreign_file_is_refused(tmp_path):
    pq.write_table(pa.table({"price": [1.5]}), tmp_path / "shop.parquet")
    with pytest.raises(cc.FormatError, match="no column named conversation"):
        cc.convert(tmp_path / "shop.parquet", tmp_path / "out.jsonl")
    assert names_in(tmp_path) == ["shop.parquet"]


@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_file_is_refused(conversations, tmp_path, damage):
    path = tmp_path / "chats.parquet"
    data = bytearray(path.read_bytes())
    columns = pq.ParquetFile(path).metadata.row_group(1)
    inside_stored = columns.column(columns.num_columns - 2).data_page_offset + 100
    data[inside_stored] ^= 1
    path.write_bytes(data[:-100] if damage == "cut" else data)
    with pytest.raises(cc.DecodeError, match="damaged or cut-off"):
        cc.convert(path, tmp_path / "out.parquet")
    assert names_in(tmp_path) == ["chats.parquet", "in.jsonl"]


@pytest.mark.parametrize("column", ["conversation", "conversation_metadata"])
@pytest.mark.parametrize("mark", [{}, {b"chatcodec.holds": b"history"}])
def test_a_string_that_is_not_utf8_names_its_column_and_row(tmp_path, column, mark):
    table = to_table({name: [cc.UserMessage("hi")] for name in "ab"})
    if column != "conversation":
        table = to_table([[cc.UserMessage("hi"), cc.UserMessage("ho")]])
    strings = pa.array([b"{}", b"\xff"]).view(pa.string())
    table = table.set_column(table.schema.get_field_index(column), column, strings)
    pq.write_table(table.replace_schema_metadata(mark), tmp_path / "in.parquet")
    with pytest.raises(cc.DecodeError, match=f"UTF-8 in the column {column}, .* row 1"):
        from_table(table)
    with pytest.raises(cc.DecodeError, match=f"UTF-8 in the column {column}, .* row 1"):
        cc.convert(tmp_path / "in.parquet", tmp_path / "out.jsonl")
