"""A text that a Parquet file holds once is not copied for hundreds of rows at a time."""

import pytest

import chatcodec as cc
from chatcodec.files.batch_sizes import rows_per_batch

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

LONG = "word " * 120_000


def batch_size(path, table):
    pq.write_table(table, path)
    with path.open("rb") as stream:
        return rows_per_batch(pq.ParquetFile(stream), stream, 0, table.schema.names)


@pytest.mark.parametrize("short_rows", [0, 300])
@pytest.mark.parametrize(
    "row",
    [
        lambda text: {"instruction": "Sum it up.", "context": text, "response": "Words."},
        lambda text: {"messages": [{"role": "user", "content": text}]},
    ],
)
def test_rows_that_share_a_long_text_come_a_few_at_a_time(tmp_path, row, short_rows):
    table = pa.Table.from_pylist([row("Hi.")] * short_rows + [row(LONG)] * 40)
    assert batch_size(tmp_path / "a.parquet", table) == 13
    assert sum(1 for _ in cc.iter_conversations(tmp_path / "a.parquet")) == short_rows + 40


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary(), pa.json_()])
def test_short_rows_come_in_full_batches(tmp_path, kind):
    texts = pa.array([f'"Is it {number}?"' for number in range(5000)]).cast(kind)
    assert batch_size(tmp_path / "a.parquet", pa.table({"prompt": texts})) == 256
