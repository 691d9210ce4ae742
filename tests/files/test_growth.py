"""Recovery's work and memory grow no faster than its input.

Work is counted, not timed. A count cannot see inside one call of native code, such as a regular
expression's search, so `benches/test_growth.py` times the same inputs.
"""

import io
import sys
import warnings
from collections import Counter, deque

import pytest

import chatcodec as cc
from tests.backends.support import run_python
from tests.files.support import recovery_warnings

WHOLE = b'{"id":"a","role":"user","content":"hi"}'
DAMAGE = {
    "unclosed comments": WHOLE + b",/* x\n",
    "unclosed comments in messages": b'{"role":"user",/* "a":1}\n',
    "unclosed lists": b'{"role":"user","content":[\n',
    "invalid messages": WHOLE + b'\n{"role":5}\n',
    "cut messages": WHOLE[:-4] + b"\n",
}
LAYOUTS = {
    "array": b"[" + WHOLE + b",%b]",
    "lines": WHOLE + b"\n%b",
    "envelope": b'{"messages":[' + WHOLE + b",%b]}",
    "beside the list": b'{"messages":[' + WHOLE + b"],%b",
}
READERS = {
    "loads": lambda data: cc.loads(data, recover=True),
    "iter_messages": lambda data: deque(cc.iter_messages(io.BytesIO(data), recover=True), 0),
}


def work(read, data):
    """How many `calls` the read makes, and how many `bytes` its Python functions return."""
    counts = Counter()

    def count(frame, event, value):
        if event in ("call", "c_call"):
            counts["calls"] += 1
        elif event == "return" and isinstance(value, bytes):
            counts["bytes"] += len(value)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        read(data)  # Lazy imports are not to be counted.
        profiler = sys.getprofile()
        sys.setprofile(count)
        try:
            read(data)
        finally:
            sys.setprofile(profiler)
    return counts


@pytest.mark.one_backend
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("damage", DAMAGE)
def test_much_damage_costs_no_more_for_each_piece(damage, layout):
    small, large = (LAYOUTS[layout] % (DAMAGE[damage] * count) for count in (100, 400))
    read = READERS["iter_messages" if layout == "envelope" else "loads"]
    # Four times the input. Quadratic work would take sixteen times the calls.
    assert work(read, large)["calls"] < 5 * work(read, small)["calls"]


@pytest.mark.one_backend
def test_what_stands_beside_the_list_is_not_read_again_for_each_invalid_message():
    def document(count):
        items = b",".join([WHOLE, b'{"role":5}'] * count)
        return b'{"messages":[%b],"metadata":{"a":"%b"}}' % (items, b"x" * 2000 * count)

    read = READERS["loads"]
    assert work(read, document(200))["bytes"] < 5 * work(read, document(50))["bytes"]
    with recovery_warnings() as warned:
        loaded = read(document(50))
    assert (len(loaded), len(warned), len(loaded.metadata["a"])) == (50, 50, 100_000)


def test_every_message_among_unclosed_comments_is_kept():
    with recovery_warnings() as warned:
        loaded = cc.loads((WHOLE + b"\n/* x\n") * 50, recover=True)
    assert len(loaded) == len(warned) == 50


def test_a_comment_may_hold_an_opening():
    with recovery_warnings() as warned:
        loaded = cc.loads(b'[{"role":"user", /* a/*.py, b/*/ "content":"hi"}]', recover=True)
    assert (loaded.text, len(warned)) == ("user: hi", 1)


@pytest.mark.parametrize(("openings", "skips"), [(8, True), (9, False)])
def test_a_comment_holds_at_most_eight_openings(openings, skips):
    """Without a limit, each unclosed comment would be searched to the end of the input."""
    data = b'[%b,{"role":"user", /* %b*/ "content":"hi"}]' % (WHOLE, b"/* x " * openings)
    with recovery_warnings():
        assert len(cc.loads(data, recover=True)) == (2 if skips else 1)


STREAMED = """
import gc, io, resource, sys, warnings
import chatcodec as cc

resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
shown = 0

def show(*_):
    global shown
    shown += 1

warnings.showwarning = show
data = b'{"id":"a","role":"user","content":"hi"}\\nx\\n' * 3000
list(cc.iter_messages(io.BytesIO(data[:420]), recover=True))
before = sys.getallocatedblocks()
for _ in cc.iter_messages(io.BytesIO(data), recover=True):
    pass
gc.collect()
print(shown, sys.getallocatedblocks() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps its memory as Linux does")
def test_each_warning_is_shown_and_none_is_kept():
    done = run_python("-c", STREAMED)
    shown, blocks = map(int, done.stdout.split())
    assert shown == 3010
    assert blocks < 2500


def test_a_warning_shows_control_characters_as_escapes():
    data = b'[%b,{"role":"user","content":"a","metadata":{"\\u009b\\u202e":%b}}]'
    with recovery_warnings() as warned:
        cc.loads(data % (WHOLE, b"[" * 257 + b"]" * 257), recover=True)
    [warning] = warned
    assert warning.startswith("skipped an invalid message")
    assert not set(warning) & set("\x9b\u202e")
