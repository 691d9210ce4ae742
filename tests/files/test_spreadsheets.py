import csv
import gzip
import io
import json

import pytest

import chatcodec as cc

ROWS = [["Why, then?", 'He said "no".\nTwice; or | more.'], ["=1+1", "Zwölf\t12"], ["007", "1,5"]]
WANTED = [[cc.UserMessage(asked), cc.AssistantMessage(answer)] for asked, answer in ROWS]


def table(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def read(data, **options):
    data = data if isinstance(data, bytes) else data.encode()
    return list(cc.iter_conversations(io.BytesIO(data), **options))


PLAIN = table([["prompt", "completion"], *ROWS])
VARIANTS = {
    "plain": PLAIN,
    **{it: table([["prompt", "response"], *ROWS], delimiter=it) for it in ";\t|"},
    "headers": table([[" Question ", "ANSWER"], *ROWS], quoting=csv.QUOTE_ALL),
    "alpaca": table([["Instruction", "Input", "Output"], *([q, "", a] for q, a in ROWS)]),
    "a title and gaps": table([["Our chats"], [], ["user", "assistant"], ["", ""], *ROWS, [" "]]),
    "an index": table([["", "input", "output", ""], *([n, *it, ""] for n, it in enumerate(ROWS))]),
    "sep=": "sep=;\r\n" + table([["prompt", "completion"], *ROWS], delimiter=";"),
    "old Mac": table([["prompt", "completion"], *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "a header again": table(
        [["prompt", "completion"], ROWS[0], ["prompt", "completion"], *ROWS[1:]]
    ),
    "JSON": table([["Messages"], *([json.dumps(cc.MessageList(it).to_dicts())] for it in WANTED)]),
    "typed": "".join(
        ", ".join(table([[it]])[:-2] for it in row) + "\n"
        for row in [["prompt", "completion"], *ROWS]
    ),
    "BOM": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "gzip": gzip.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_however_it_is_saved(variant):
    assert read(VARIANTS[variant]) == WANTED


def test_other_columns_and_long_cells_arrive(tmp_path):
    path, long = tmp_path / "a.csv", "x" * 400_000
    path.write_text(table([["System", "Prompt", "Completion", "Label"], ["S", long, "A", "TRUE"]]))
    cc.convert(path, out := tmp_path / "out.jsonl", to="openai-chat", on_loss="raise")
    row = json.loads(out.read_bytes())
    assert ([it["content"] for it in row["messages"]], row["label"]) == (["S", long, "A"], True)
    with pytest.raises(cc.FormatError, match=r"CSV.*iter_conversations"):
        cc.load(path)


def test_key_chooses_an_answer():
    [row] = read("Prompt,Chosen,Rejected\nQ,Good,Bad\n", key="rejected")
    assert row.text == "user: Q\nassistant: Bad"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"Q,", "text in the column Answer, found an empty cell"),
        (b"Q,A, and more", "expected 2 cells, found 3"),
        (b'Q,"A', "unclosed quote"),
        (b"Q,Zw\xf6lf", "expected UTF-8"),
    ],
)
def test_a_bad_row_is_named(row, cause):
    data = b'Question,Answer\nQ,"A\nB"\n' + row + b"\nQ,A\n"
    with pytest.raises(cc.DecodeError, match=rf"{cause}.* at \$\[1\] \(line 4\)"):
        read(data)
    if "cell" in cause:
        with pytest.warns(cc.RecoveryWarning, match=cause):
            assert len(read(data, recover=True)) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [("city,rain\nBergen,2\n", "no such header"), ("role,content\n", "one message")],
)
def test_another_table_is_refused(text, cause, tmp_path):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(cc.FormatError, match=f"{cause}.*name the columns"):
        list(cc.iter_conversations(path))


def test_a_table_in_a_folders_notes_is_no_data_set(tmp_path):
    (tmp_path / "a.md").write_text("| Input | Output |\n| --- | --- |\n| 1 | 2 |\n")
    (tmp_path / "b.txt").write_text("def run(\n    self, input, output\n): pass\n")
    (tmp_path / "c.txt").write_bytes(VARIANTS["\t"].encode("utf-16"))
    with pytest.warns(cc.RecoveryWarning, match="a.md|b.txt") as caught:
        assert list(cc.iter_conversations(tmp_path)) == WANTED
    assert len(caught) == 2
