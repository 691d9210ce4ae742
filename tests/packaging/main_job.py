"""Uses an installed chatcodec, with nothing else: `python main_job.py rust` or `python`."""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib.metadata import version
from pathlib import Path

import chatcodec as cc
from chatcodec import reference
from chatcodec.store import open_store


def check_installation(backend):
    assert backend == cc.BACKEND
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        assert not sys._is_gil_enabled()
    assert cc.__version__ == version("chatcodec")
    package = Path(cc.__file__).resolve().parent
    assert package.parent == Path(sysconfig.get_path("platlib")).resolve()
    assert (package / "py.typed").is_file()
    assert (package / "_native.pyi").is_file()


def make_history():
    call = cc.ToolCall("c1", "weather", {"city": "Tromsø"})
    return cc.MessageList(
        [
            cc.SystemMessage("Be brief."),
            # Long enough for the vector code, with every width of character and some escapes.
            cc.UserMessage('Vær i "Tromsø"? 天気 🌧\n' * 40),
            cc.AssistantMessage(None, tool_calls=[call], usage=cc.Usage(21, 9)),
            cc.ToolMessage(cc.ToolResult("c1", "weather", {"celsius": 4.5, "id": 2**70})),
        ]
    )


def check_round_trip(history):
    stored = cc.dumps(history)
    for data in (stored, json.dumps(json.loads(stored))):
        loaded = cc.loads(data)
        assert loaded == history
        assert [(m.id, m.text) for m in loaded] == [(m.id, m.text) for m in history]
        assert cc.dumps(loaded) == stored
    assert reference.dumps(reference.loads(stored)) == stored
    for format in ("openai-chat", "anthropic"):
        assert cc.loads(cc.dumps(history, format=format))[2].tool_calls == history[2].tool_calls


def check_files(history, folder):
    for name in ("chat.json", "chat.jsonl", "chat.json.gz"):
        cc.save(folder / name, history)
        assert cc.dumps(cc.load(folder / name)) == cc.dumps(history)
    cc.append(folder / "chat.jsonl", [cc.AssistantMessage("Four degrees.")])
    assert cc.tail(folder / "chat.jsonl", 1)[0].text == "Four degrees."
    with open_store(folder / "chats.db") as store:
        store.append("first", history)
        assert store.load("first") == history


def check_command(history, folder):
    program = shutil.which("chatcodec", path=sysconfig.get_path("scripts"))

    def output(*command):
        return subprocess.check_output(command, cwd=folder)

    cc.save(folder / "in.json", history)
    assert b"Be brief." in output(program, "show", "in.json")
    output(program, "convert", "in.json", "-o", "out.jsonl", "--quiet")
    assert cc.load(folder / "out.jsonl") == history
    assert cc.__version__.encode() in output(sys.executable, "-m", "chatcodec", "--version")


if __name__ == "__main__":
    check_installation(sys.argv[1])
    history = make_history()
    check_round_trip(history)
    with tempfile.TemporaryDirectory() as folder:
        check_files(history, Path(folder))
        check_command(history, Path(folder))
    print("ok")
