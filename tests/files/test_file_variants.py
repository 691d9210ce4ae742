"""Files as people save them load the same as clean ones, or the error names the cause."""

import gzip
import json
import pickle

import pytest

import chatcodec as cc
from tests.files.support import (
    iterated,
    json_lines,
    lines_of,
    openai_turns,
    recovery_warnings,
    sample,
    stored,
)

DICTS = [message.to_dict() for message in sample()]
LAYOUTS = {
    "array": json.dumps(DICTS, ensure_ascii=False),
    "indented": json.dumps(DICTS, indent="\t"),
    "envelope": json.dumps({"metadata": {"title": "é"}, "messages": DICTS}, indent=2),
    "lines": lines_of(sample()).decode(),
    "blank lines": "\n \n" + lines_of(sample()).decode().replace("\n", " \n\n"),
    "unterminated": lines_of(sample()).decode()[:-1],
    "indented values": "\n".join(json.dumps(each, indent=2) for each in DICTS),
    "key order": json_lines(dict(reversed(each.items())) for each in DICTS).decode(),
    "role case": json_lines(each | {"role": each["role"].upper()} for each in DICTS).decode(),
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_form_reads_the_same_under_either_extension(tmp_path, small_batches, layout, encoding):
    for name, ending in (("h.json", "\n"), ("h.jsonl", "\r\n")):
        path = tmp_path / name
        path.write_bytes(LAYOUTS[layout].replace("\n", ending).encode(encoding))
        expected = stored(sample())
        assert stored(cc.loads(path.read_bytes())) == stored(cc.load(path)) == expected
        assert stored(cc.iter_messages(path)) == expected
        assert stored(cc.iter_messages(path, recover=True)) == expected
        assert stored(cc.tail(path, 2)) == expected[-2:]
        assert list(map(stored, cc.iter_conversations(path))) == [expected]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_another_format_reads_in_these_forms_too(encoding):
    turns = list(openai_turns(2))
    data = json_lines(turns).decode().replace("\n", "\r\n\r\n").encode(encoding)
    assert cc.loads(data) == iterated(data) == cc.parse(turns)


def test_numeric_ids_become_their_digits():
    assert cc.loads(b'{"id":7,"role":"user"}\n{"id":8,"role":"user"}')[1].id == "8"


def test_a_lone_half_in_utf16_is_kept():
    data = '[{"role":"user","content":"a\ud83d"}]'.encode("utf-16", "surrogatepass")
    assert cc.loads(data)[0].text == iterated(data)[0].text == "a\ud83d"


SECRET = {"role": "user", "content": "secret café"}
TEXT = json.dumps(SECRET, ensure_ascii=False)
RECOVERABLE = {
    "legacy encoding": f"[{TEXT}]".encode("cp1252"),
    "a comment": f"// saved today\n[{TEXT}] /* end */".encode(),
    "trailing comma": f"[{TEXT},]".encode(),
    "Markdown code fence": f"```json\n[{TEXT}]\n```\n".encode(),
    "carriage return alone": f"{TEXT}\r{TEXT}\r".encode(),
    "expected a new line": f"{TEXT}{TEXT}\n".encode(),
    "NaN": json.dumps([SECRET | {"metadata": {"n": float("nan")}}]).encode(),
}
# One for each thing that is skipped or changed. Telling lines apart does neither.
WARNINGS = {
    "legacy encoding": 1,
    "a comment": 2,
    "trailing comma": 1,
    "Markdown code fence": 2,
    "carriage return alone": 0,
    "expected a new line": 0,
    "NaN": 1,
}
HOPELESS = {
    "Python repr": repr([SECRET]).encode(),
    "encoded twice": json.dumps(f"[{TEXT}]").encode(),
    "curly quotes": f"[{TEXT}]".replace('"', "\u201c").encode(),
    "key without quotes": b'[{role: "user", content: "secret"}]',
    "a pickle": pickle.dumps([SECRET], 4),
}


@pytest.mark.parametrize("read", [cc.loads, iterated])
@pytest.mark.parametrize("cause", [*RECOVERABLE, *HOPELESS])
def test_what_is_ambiguous_gets_an_error_that_names_the_cause(read, cause):
    with pytest.raises(cc.DecodeError, match=cause) as caught:
        read((RECOVERABLE | HOPELESS)[cause])
    assert caught.value.line == 1
    assert "secret" not in str(caught.value)
    assert ("recover=True" in str(caught.value)) == (cause in RECOVERABLE)


@pytest.mark.parametrize("read", [cc.loads, iterated])
@pytest.mark.parametrize("cause", RECOVERABLE)
def test_recover_does_what_the_error_promises(read, cause):
    with recovery_warnings() as warned:
        messages = read(RECOVERABLE[cause], recover=True)
    assert {message.text[:10] for message in messages} == {"secret caf"}
    assert len(messages) == RECOVERABLE[cause].count(b"secret")
    assert len(warned) == WARNINGS[cause]
    assert "secret" not in "".join(warned)


@pytest.mark.parametrize("read", [cc.loads, iterated])
@pytest.mark.parametrize("data", [*HOPELESS.values(), b"role,content\nuser,hello\n", b"[1, 2]"])
def test_recover_does_not_pass_off_other_data_as_an_empty_history(read, data):
    with recovery_warnings(), pytest.raises(cc.DecodeError):
        read(data, recover=True)


def test_loads_sends_compressed_bytes_to_load():
    with pytest.raises(cc.DecodeError, match=r"gzip.*chatcodec\.load\(\)"):
        cc.loads(gzip.compress(b"[]"))
