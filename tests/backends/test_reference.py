"""`chatcodec.reference` never calls Rust, or the backends' tests would compare Rust with itself."""

import sys
import threading
import warnings
from contextlib import contextmanager

import pytest

import chatcodec as cc
from chatcodec import reference
from chatcodec.declarations import WRITTEN
from tests.golden.providers.histories import HISTORIES

pytestmark = pytest.mark.skipif(cc.BACKEND != "rust", reason="needs the Rust extension")


@contextmanager
def calls_into_rust():
    calls = []

    def note(frame, event, function):
        owner = getattr(function, "__self__", None) if event == "c_call" else None
        if owner is sys.modules["chatcodec._native"] or isinstance(owner, cc.Message):
            calls.append(f"{function.__name__} in {frame.f_code.co_qualname}")

    sys.setprofile(note)
    try:
        yield calls
    finally:
        sys.setprofile(None)


def test_a_call_into_rust_is_seen():
    with calls_into_rust() as calls:
        cc.render([cc.UserMessage("Hello")], "anthropic")
    assert calls


@pytest.mark.parametrize("format", WRITTEN)
def test_every_format_is_read_and_written_without_rust(format):
    for history in HISTORIES.values():
        stored = cc.dumps(history)
        with calls_into_rust() as calls, warnings.catch_warnings(action="ignore"):
            data = reference.dumps(reference.loads(stored), format=format, indent=1)
            loaded = reference.loads(data, format=format)
            reference.loads(data.decode().encode("utf-16"))
            reference.loads(b"// Saved.\n" + data, recover=True)
        assert calls == []
        assert all(isinstance(message, reference.Message) for message in loaded)
        assert loaded == cc.loads(data, format=format)


def test_other_threads_and_later_calls_stay_on_rust():
    seen = []

    def load(loss=None):
        seen.extend(cc.loads('[{"role":"user","parts":[{"text":"Hello"}]}]'))

    def load_in_a_thread(loss):
        thread = threading.Thread(target=load)
        thread.start()
        thread.join()

    lossy = [cc.UserMessage(cc.Raw("acme", {}))]
    reference.dumps(lossy, format="gemini", on_loss=load_in_a_thread)
    with pytest.raises(cc.LossError):
        reference.dumps(lossy, format="gemini", on_loss="raise")
    load()
    assert [type(message) for message in seen] == [cc.UserMessage] * 2
