import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatcodec import _pure
from chatcodec._backend import backend, call_on
from chatcodec.formats.logs.shared.ids import stable_ids

PATHS = ("", "a", "a.b", "a.*", "a.*.b", "b.*.*", "a", "é")
keys = st.sampled_from(["a", "b", "*", "é"])
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3)
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=9
)


def test_columns_hold_json_in_the_canonical_form():
    data = b'{"a": [{"b": "\\u00e9"}, {"b": null}, {"b": 1E2}]}\r\n \n{"a": 1, "a": {"b": [ ]}}'
    assert backend.split_columns(data, ("a.*.b", "a.b", "c")) == [
        [['"é"'.encode(), b"100.0"], None],
        [None, b"[]"],
        [None, None],
    ]


@pytest.mark.parametrize("line", [b"[]", b"1", b'{"x":"\xff"}', b'{"x":tru}', b"{}{}", b"\x0c"])
def test_a_line_that_is_no_object_gives_no_columns(line):
    assert backend.split_columns(b"{}\n" + line, ("a",)) is None


@given(st.lists(st.dictionaries(keys, values), max_size=4), st.booleans())
def test_the_backends_agree(lines, is_ascii):
    data = "\n".join(json.dumps(line, ensure_ascii=is_ascii) for line in lines).encode()
    assert backend.split_columns(data, PATHS) == _pure.split_columns(data, PATHS)


times = st.datetimes().map(lambda moment: f"{moment.isoformat()}Z") | st.floats(0, 1e13) | st.none()


@given(st.lists(st.tuples(times, st.binary(max_size=50)), max_size=3))
def test_the_backends_make_the_same_ids(pairs):
    timestamps = json.dumps([time for time, _ in pairs]).encode()
    names = [name for _, name in pairs]
    assert stable_ids(timestamps, names) == call_on(_pure, stable_ids, timestamps, names)


def test_names_that_hardly_differ_give_ids_that_do_in_every_group():
    names = [b"msg_%d" % number for number in range(2000)]
    ids = stable_ids(json.dumps([1_800_000_000] * len(names)).encode(), names)
    assert len({id[:24] for id in ids}) > 1990
    assert len({id[24:] for id in ids}) == 2000
