import gzip
import json
import zlib

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import chatcodec as cc
from chatcodec.testing import histories
from tests.files.support import (
    ids,
    iterated,
    json_lines,
    lines_of,
    numbered,
    openai_turns,
    recovery_warnings,
    sample,
    stored,
)

DOCUMENTS = {
    "array": cc.dumps(sample()),
    "envelope": cc.dumps(sample({"title": "t", "tags": ["a"]})),
    "lines": lines_of(sample()),
}


def spans_in(data, history):
    return [(data.index(each), data.index(each) + len(each)) for each in stored(history)]


def whole_before(data, cut):
    spans = spans_in(data, sample())
    return [each for each, (_, end) in zip(stored(sample()), spans, strict=True) if end <= cut]


def outcome(read, data, **options):
    with recovery_warnings():
        try:
            return list(read(data, **options))
        except cc.DecodeError:
            return None


@pytest.mark.parametrize("read", [cc.loads, iterated])
@pytest.mark.parametrize("layout", ["array", "envelope"])
def test_a_document_cut_at_any_byte_is_refused_and_can_be_recovered(read, layout):
    data = DOCUMENTS[layout]
    for cut in range(len(data)):
        with pytest.raises(cc.DecodeError, match="recover=True"):
            read(data[:cut])
        with recovery_warnings() as warned:
            assert stored(read(data[:cut], recover=True)) == whole_before(data, cut)
        assert len(warned) == 1, cut


def test_lines_cut_at_any_byte_give_the_whole_ones_and_take_an_append(tmp_path):
    data, path, extra = DOCUMENTS["lines"], tmp_path / "h.jsonl", cc.UserMessage("next")
    for cut in range(len(data)):
        path.write_bytes(data[:cut])
        whole = whole_before(data, cut)
        torn = data[:cut][sum(len(line) + 1 for line in whole) :]
        with recovery_warnings() as warned:
            assert stored(cc.load(path)) == stored(cc.iter_messages(path)) == whole
            assert stored(cc.tail(path, 2)) == whole[-2:]
            cc.append(path, extra, sync=False)
        assert len(warned) == (4 if torn else 0)
        assert path.read_bytes() == b"".join(line + b"\n" for line in [*whole, extra.to_json()])
        if torn:
            assert (tmp_path / "h.jsonl.torn").read_bytes() == torn
            (tmp_path / "h.jsonl.torn").unlink()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("layout", ["array", "envelope"])
def test_a_cut_document_is_not_a_torn_line_under_the_wrong_name(tmp_path, layout):
    path = tmp_path / "h.jsonl"
    path.write_bytes(DOCUMENTS[layout][:200])
    for use in (cc.load, lambda p: list(cc.iter_messages(p)), lambda p: cc.tail(p, 1)):
        with pytest.raises(cc.DecodeError, match="recover=True"):
            use(path)


def test_without_the_name_a_line_is_torn_only_after_a_whole_one():
    first, second = stored(sample()[:2])
    with pytest.raises(cc.DecodeError, match="recover=True"):
        cc.loads(second[:30])
    with pytest.warns(cc.RecoveryWarning, match=r"torn.*line 2") as caught:
        assert stored(cc.loads(first + b"\n" + second[:30])) == [first]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("last", [b'{"role":"us\n', b'{"role":"user","content":"a"b"}', b"oops"])
def test_a_last_line_that_is_terminated_or_complete_is_damage(tmp_path, last):
    path = tmp_path / "h.jsonl"
    path.write_bytes(DOCUMENTS["lines"] + last)
    for use in (cc.load, lambda p: cc.tail(p, 1), lambda p: cc.append(p, sample())):
        with pytest.raises(cc.DecodeError, match="recover=True") as caught:
            use(path)
        assert caught.value.line == 6
    with pytest.warns(cc.RecoveryWarning, match="line 6"):
        assert stored(cc.tail(path, 9, recover=True)) == stored(sample())


@pytest.mark.parametrize("cut", [0, 1, 20])
def test_zeros_that_a_crash_left_at_the_end_are_a_torn_line(tmp_path, cut):
    data, path = DOCUMENTS["lines"], tmp_path / "h.jsonl"
    path.write_bytes(data[: len(data) - cut] + bytes(100))
    whole = whole_before(data, len(data) - cut)
    with pytest.warns(cc.RecoveryWarning, match="torn"):
        assert stored(cc.load(path)) == stored(cc.tail(path, 9)) == whole
    with pytest.warns(cc.RecoveryWarning, match="moved"):
        cc.append(path, sample()[0])
    assert stored(cc.load(path)) == [*whole, sample()[0].to_json()]


def test_utf16_cut_inside_a_character_is_a_torn_line():
    data = DOCUMENTS["lines"].decode().encode("utf-16")
    with pytest.warns(cc.RecoveryWarning, match="torn"):
        assert stored(cc.loads(data[:-21])) == stored(sample()[:-1])


@pytest.mark.parametrize("junk", [b"", b'"', b"}", b"[", b"\0"])
@pytest.mark.parametrize("layout", DOCUMENTS)
def test_one_damaged_byte_costs_no_other_message_and_invents_none(layout, junk):
    data = DOCUMENTS[layout]
    spans = dict(zip(ids(sample()), spans_in(data, sample()), strict=True))
    # A NUL in the first two bytes is how UTF-16 begins.
    for at in range(5 if junk == b"\0" else sum(junk) % 5, len(data), 5):
        with recovery_warnings():
            found = ids(cc.loads(data[:at] + junk + data[at + 1 :], recover=True))
        untouched = [name for name, (start, end) in spans.items() if not start <= at < end]
        assert [name for name in found if name in untouched] == untouched, at
        assert not any(name.startswith("decoy") for name in found), at


@pytest.mark.parametrize("read", [cc.loads, iterated])
@pytest.mark.parametrize("filler", [b"", b"\0"])
@pytest.mark.parametrize("layout", ["array", "envelope"])
def test_messages_after_a_lost_stretch_are_found(small_batches, read, layout, filler):
    history = cc.MessageList([*sample()[:2], *numbered(30)], {"a": 1} if layout != "array" else {})
    data = cc.dumps(history)
    start, end = data.index(b"example.com"), data.index(b'"x10"') + 2
    with recovery_warnings() as warned:
        found = read(data[:start] + filler * (end - start) + data[end:], recover=True)
    assert stored(found) == stored([history[0], *history[13:]])
    assert len(warned) == 1


def test_a_message_that_another_program_joined_to_a_torn_line_is_found():
    first, second, third = stored(sample()[:3])
    with pytest.warns(cc.RecoveryWarning, match="skipped 40 bytes"):
        found = cc.loads(first + b"\n" + second[:40] + third + b"\n", recover=True)
    assert stored(found) == [first, third]


def test_lines_added_to_an_array_are_found():
    with recovery_warnings() as warned:
        found = cc.loads(cc.dumps(sample()[:2]) + b"\n" + lines_of(sample()[2:]), recover=True)
    assert stored(found) == stored(sample())
    [warning] = warned
    assert warning.startswith("read on: expected the end of the input")


@pytest.mark.parametrize("read", [cc.loads, iterated])
def test_each_skip_and_change_has_its_own_warning(read):
    data = (
        b'{"id":"a","role":"user","metadata":{"k":[NaN,4.5,"NaN",-Infinity,1e400]}}\n'
        b'{"id":"b","role":"user","content":5}\n'
        b'{"id":"c","role":"user","metadata":' + b'{"a":' * 5000 + b"0" + b"}" * 5001 + b"\n"
        b'{"id":"d","role":"user","content":"x"}\n'
    )
    with recovery_warnings() as warned:
        found = read(data, recover=True)
    assert ids(found) == ["a", "d"]
    assert found[0].metadata == {"k": [None, 4.5, "NaN", None, None]}
    assert sorted(text.partition("(line ")[2][0] for text in warned) == list("11123")


def test_bad_metadata_costs_no_message():
    data = b'{"messages":%b,"metadata":{"a":[1,}}' % DOCUMENTS["array"]
    with recovery_warnings() as warned:
        assert stored(cc.loads(data, recover=True)) == stored(sample())
    [warning] = warned
    assert warning.startswith(f"skipped 10 bytes from byte {len(data) - 10}:")


def test_a_cut_off_request_keeps_its_other_keys():
    turns = list(openai_turns(2))
    data = json.dumps({"model": "m", "messages": turns}, indent=1)
    with pytest.warns(cc.RecoveryWarning):
        found = cc.loads(data[: data.rindex("result")], recover=True)
    assert found == cc.parse(turns[:-1])
    assert found.metadata == {"openai-chat": {"model": "m"}}


def test_an_invalid_message_in_another_format_is_named_and_skipped():
    turns = list(openai_turns(2))
    data = json_lines([*turns[:3], {"role": "user", "content": 5}, *turns[3:]])
    with pytest.raises(cc.DecodeError, match="recover=True") as caught:
        cc.loads(data)
    assert (caught.value.path, caught.value.line) == ("$[3].content", 4)
    with pytest.warns(cc.RecoveryWarning, match=r"\$\[3\]"):
        assert cc.loads(data, recover=True) == cc.parse(turns)


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress])
def test_compressed_data_cut_at_any_byte_is_refused(pack):
    data = pack(DOCUMENTS["lines"])
    for cut in range(4, len(data)):
        with pytest.raises(cc.DecodeError, match=r"end of the file.*recover=True"):
            iterated(data[:cut])


def test_recover_gives_all_that_a_cut_or_corrupt_gzip_file_holds(tmp_path):
    path, packed = tmp_path / "h.jsonl.gz", gzip.compress(DOCUMENTS["lines"])
    for data in (packed[:-30], packed[:-6] + bytes(6)):
        path.write_bytes(data)
        with pytest.raises(cc.DecodeError, match="gzip"):
            cc.load(path)
        readable = len(zlib.decompressobj(-15).decompress(data[10:]))
        with pytest.warns(cc.RecoveryWarning):
            assert stored(cc.load(path, recover=True)) == whole_before(DOCUMENTS["lines"], readable)


def test_the_reported_faults(shared, tmp_path):
    reports = shared / "samples" / "reports"
    with pytest.raises(cc.DecodeError, match=r"NaN at \$\[2\].*line 48.*recover=True"):
        cc.load(reports / "nan-in-tool-result.json")
    with recovery_warnings() as warned:
        assert len(cc.load(reports / "nan-in-tool-result.json", recover=True)) == 4
    assert len(warned) == 2

    path = tmp_path / "h.jsonl"
    path.write_bytes((reports / "torn-last-line.jsonl").read_bytes())
    with pytest.warns(cc.RecoveryWarning, match="line 4"):
        before = cc.load(path)
    with pytest.warns(cc.RecoveryWarning, match="moved"):
        cc.append(path, sample()[0])
    assert len(before) == 3
    assert cc.load(path) == [*before, sample()[0]]


@st.composite
def damaged_documents(draw):
    history = draw(histories(min_size=1, max_size=4))
    data = draw(st.sampled_from([cc.dumps(history), lines_of(history)]))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        end = draw(st.integers(start, start + 8) | st.just(len(data)))
        junk = draw(st.binary(max_size=3) | st.sampled_from([*map(str.encode, '"{}[],:\n\\/#')]))
        data = data[:start] + junk + data[end:]
    return data


@given(damaged_documents())
def test_the_readers_agree_on_damaged_documents_and_raise_only_decode_errors(small_batches, data):
    loaded = outcome(cc.loads, data)
    recovered = outcome(cc.loads, data, recover=True)
    assert outcome(iterated, data) == loaded
    if loaded is not None:
        assert recovered == loaded == outcome(iterated, data, recover=True)
    for messages in (recovered, outcome(iterated, data, recover=True)):
        assert stored(cc.loads(cc.dumps(messages or []))) == stored(messages or [])
