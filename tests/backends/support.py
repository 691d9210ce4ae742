"""What the codec's tests share: both backends, small documents, and fresh processes."""

import os
import pickle
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec import reference

BACKENDS = {"chatcodec": cc, "reference": reference}
HAS_GIL = not sysconfig.get_config_var("Py_GIL_DISABLED")

on_both_backends = pytest.mark.parametrize("backend", BACKENDS.values(), ids=BACKENDS)
by_backend_name = pytest.mark.parametrize("name", BACKENDS)
needs_rust = pytest.mark.skipif(cc.BACKEND != "rust", reason="is about the Rust backend")

_CHILD = """
import importlib, pickle, sys
module, name, arguments, memory = pickle.load(sys.stdin.buffer)
function = getattr(importlib.import_module(module), name)
if memory and sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
pickle.dump(function(*arguments), sys.stdout.buffer)
"""


def run_python(*arguments, stdin=b"", **environment):
    """A finished interpreter. The timeout only turns a hang into a failure."""
    return subprocess.run(
        [sys.executable, "-X", "faulthandler", *arguments],
        input=stdin,
        capture_output=True,
        cwd=Path(__file__).parents[2],
        # A free-threaded CPython's allocator would take a gigabyte ahead, against any limit.
        env=os.environ | {"MIMALLOC_ARENA_RESERVE": "0"} | environment,
        timeout=300,
    )


def in_a_process(function, *arguments, memory=None, **environment):
    """What a test module's function returns in a new process, with at most `memory` bytes."""
    order = pickle.dumps((function.__module__, function.__name__, arguments, memory))
    child = run_python("-c", _CHILD, stdin=order, **environment)
    assert child.returncode == 0, child.stderr.decode(errors="replace")
    return pickle.loads(child.stdout)


def holding(value):
    """One stored message, with these bytes at `metadata.v`."""
    return b'{"id":"m","role":"user","content":null,"metadata":{"v":%b}}' % value


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def refusal(work, *arguments, **options):
    with pytest.raises(cc.ChatCodecError) as caught:
        work(*arguments, **options)
    return caught.value
