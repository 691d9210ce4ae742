"""The codec as a guest in a process: its exit, its memory and its other interpreters."""

import sys

import pytest

import chatcodec as cc
from tests.backends.support import HAS_GIL, needs_rust, on_both_backends, run_python

pytestmark = pytest.mark.one_backend

# Each runs Python code from inside a call of the extension, where the exit may find its thread.
DAEMONS = """
import gc, threading, time, types
import chatcodec as cc

class Slow(dict):
    def items(self):
        time.sleep(0)
        return super().items()

class Garbage:
    def __init__(self):
        self.cycle = self
    def __del__(self):
        time.sleep(0)

def refused():
    try:
        cc.Message.from_json(b"{")
    except cc.DecodeError:
        pass

message = cc.AssistantMessage(["a", cc.Thinking("b"), cc.ToolCall("c", "f", {"a": [1]})])
large = cc.dumps([message] * 3000)
gc.set_threshold(5)

def forever(work):
    while True:
        work()

for work in (
    lambda: cc.UserMessage("a", {"k": 1}),
    lambda: cc.Usage(1, 2, cost="0.1"),
    lambda: message.replace(response=Garbage()),
    lambda: message.with_metadata(k=Slow(a=1)),
    lambda: message == {"role": "user"},
    lambda: (Garbage(), message.to_dict(), message.parts),
    lambda: cc.dumps([message], format="anthropic", on_loss=lambda loss: time.sleep(0)),
    lambda: cc.dumps(cc.loads(large)),
    refused,
):
    threading.Thread(target=forever, args=(work,), daemon=True).start()
time.sleep(0.1)
"""


@needs_rust
@pytest.mark.skipif(not HAS_GIL, reason="CPython 3.14t can deadlock at such an exit by itself")
def test_daemon_threads_that_use_messages_do_not_abort_the_exit():
    assert [run_python("-c", DAEMONS).returncode for _ in range(6)] == [0] * 6


OUT_OF_MEMORY = """
import json, resource
import chatcodec as cc

text = "wörd \\\\n" * 100_000
call = cc.ToolCall("c", "f", {"text": text, "list": [1.5, 2000, {}] * 20_000})
reply = cc.AssistantMessage([cc.Thinking(text), text], tool_calls=[call])
many = cc.MessageList([cc.Message.with_tools([cc.ToolCall("c", "f")]), cc.UserMessage("a")] * 5000)
stored, lone, small = cc.dumps(many), reply.to_json(), many[0].to_json()
spaced = json.dumps(json.loads(stored), sort_keys=True).encode()
chat = cc.dumps([cc.UserMessage(text)] * 3, format="openai-chat")
works = {
    "load": lambda: cc.loads(stored),
    "respell": lambda: cc.loads(spaced),
    "load one": lambda: cc.Message.from_json(lone),
    "load a small one": lambda: cc.Message.from_json(small),
    "chat in": lambda: cc.loads(chat),
    "save": lambda: cc.dumps([reply] * 3),
    "chat out": lambda: cc.dumps([cc.UserMessage(text)], format="openai-chat"),
    "build text": lambda: cc.UserMessage(text),
    "build": lambda: cc.AssistantMessage(tool_calls=[call], metadata={"k": text}),
    "part": lambda: cc.ToolResult("c", "f", [text]),
    "edit": lambda: reply.with_metadata(k=1),
    "views": lambda: (reply.text, reply.parts, reply.to_json()),
    "data": lambda: reply.to_dict(),
    "hash": lambda: (hash(reply), bytes(500_000)),
    "check": many.check,
    "repair": many.repair,
    "trim": lambda: many.trim(max_tokens=10**9),
}
for name, work in works.items():
    work()
    kept = [None] * 1_000_000
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 8_000_000, resource.RLIM_INFINITY))
    try:
        for place in range(len(kept)):
            kept[place] = work()
    except MemoryError:
        kept.clear()
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
    assert not kept, name
    work()
print(len(works))
"""


@needs_rust
@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_running_out_of_memory_raises_memory_error_and_harms_nothing():
    child = run_python("-c", OUT_OF_MEMORY)
    assert (child.stderr, child.stdout.strip()) == (b"", b"17")


SUBINTERPRETER = """
try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

SHARING = dict(isolated=False)
USE = '''
import chatcodec as cc
history = cc.loads(cc.dumps([cc.AssistantMessage("a", tool_calls=[cc.ToolCall("c1", "f")])]))
is_own = type(history) is cc.MessageList and type(history[0].tool_calls[0]) is cc.ToolCall
print(cc.BACKEND, is_own, flush=True)
'''
for place in {order}:
    if place == "main":
        exec(USE)
    else:
        has_configs = hasattr(interpreters, "new_config")
        other = interpreters.create(*["legacy"] * has_configs, **{{}} if has_configs else SHARING)
        interpreters.run_string(other, USE)
        interpreters.destroy(other)
"""


@needs_rust
@pytest.mark.parametrize("order", [["main", "other", "main"], ["other", "main"]])
def test_a_subinterpreter_runs_on_python_and_leaves_the_main_one_working(order):
    child = run_python("-c", SUBINTERPRETER.format(order=order), CHATCODEC_BACKEND="")
    expected = ["rust True" if place == "main" else "python True" for place in order]
    assert child.stdout.decode().splitlines() == expected, child.stderr
    assert b"not the main interpreter" in child.stderr


@on_both_backends
def test_nothing_can_change_its_class(backend):
    for value, other in [
        (backend.UserMessage("a"), backend.AssistantMessage),
        (cc.Text("a"), cc.Thinking),
        (cc.Image(url="a"), cc.Video),
    ]:
        before = type(value)
        for assign in (setattr, object.__setattr__):
            with pytest.raises(AttributeError):
                assign(value, "__class__", other)
        assert type(value) is value.__class__ is before
