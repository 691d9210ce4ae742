import gzip
import os
import pty
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

import chatcodec as cc
from chatcodec.cli import main
from tests.conversion.data import chat, conversation, names_in, write_data_set, write_lines

COMMAND = [sys.executable, "-m", "chatcodec"]
# Without the site directory, no third-party package can be imported.
BARE = [sys.executable, "-S", "-m", "chatcodec"]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(cc.__file__).parents[1]),
    "TERM": "xterm",
    "PAGER": "",
}
READING = ["show", "stats", "check", "bench", "diff fine.json", "convert -o out.json"]


def on_a_terminal(command, folder):
    controller, terminal = pty.openpty()
    environment = {name: value for name, value in ENVIRONMENT.items() if "COLOR" not in name}
    with subprocess.Popen(
        command, stdout=terminal, stderr=terminal, cwd=folder, env=environment
    ) as child:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # How Linux reports that the other end has closed.
            while chunk := os.read(controller, 4096):
                shown += chunk
    os.close(controller)
    assert child.returncode == 0, shown
    return shown.decode()


@pytest.mark.parametrize(
    "command", ["", "convert", "check", "show", "grep", "stats", "diff", "bench"]
)
def test_help_has_examples(run, command):
    status, out, _ = run(*command.split(), "--help")
    assert (status, f"examples:\n  chatcodec {command}" in out) == (0, True)


@pytest.mark.parametrize(
    "arguments", ["", "show", "show x -n -1", "convert x -o y --to z", "diff - -"]
)
def test_wrong_usage_is_one_line(run, arguments):
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1)


@pytest.mark.parametrize("command", READING)
@pytest.mark.parametrize(
    "content",
    [
        None,
        b"secret prose",
        bytes(range(256)),
        b"[{'role': 'user', 'content': 'secret'}]",
        b'{"price": "secret"}',
        b'[{"price": "secret"}]',
        b'{"price": [1]}\n{"price": [2]}\n',
        b"PAR1secret",
        b"42",
    ],
)
def test_bad_input_is_one_line_that_names_the_file(run, tmp_path, command, content):
    cc.save("fine.json", conversation(0))
    if content is not None:
        (tmp_path / "bad.json").write_bytes(content)
    status, out, err = run(*command.split(), "bad.json")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("chatcodec: bad.json: ")
    assert "secret" not in err
    assert "out.json" not in "".join(names_in(tmp_path))


@pytest.mark.parametrize("command", READING)
@pytest.mark.parametrize(
    "content", [b"", b"[" * 5000, b'[{"role":"user"},\n{"ro', gzip.compress(b"[]", mtime=0)[:-4]]
)
def test_damage_is_a_finding_of_check_and_bad_input_to_the_rest(run, tmp_path, command, content):
    cc.save("fine.json", conversation(0))
    (tmp_path / "bad.json").write_bytes(content)
    status, out, err = run(*command.split(), "bad.json")
    if command == "check":
        assert (status, "damage" in out, err) == (1, True, "")
    else:
        assert (status, err.count("\n"), err.startswith("chatcodec: bad.json: ")) == (2, 1, True)


def test_an_output_that_cannot_be_written(run):
    cc.save("chat.json", conversation(0))
    for output in ("missing/out.json", ".", "chat.json"):
        status, _, err = run("convert", "chat.json", "-o", output)
        assert (status, err.count("\n"), err.startswith(f"chatcodec: {output}: ")) == (2, 1, True)


@pytest.mark.parametrize("arguments", ["show", "convert -o -", "convert -o - --to parquet"])
def test_a_closed_pipe_ends_quietly(tmp_path, arguments):
    source = write_lines(tmp_path / "in.jsonl", *(chat(os.urandom(9000).hex()) for _ in range(50)))
    command = [*COMMAND, *arguments.split(), source]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.read(1)
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 141)


@pytest.mark.parametrize(
    ("stop", "options"), [(signal.SIGINT, []), (signal.SIGINT, ["-j2"]), (signal.SIGTERM, [])]
)
def test_a_signal_ends_quietly_and_leaves_no_output(tmp_path, stop, options):
    line = cc.dumps([cc.UserMessage("x" * 100_000)]) + b"\n"
    with subprocess.Popen(
        [*COMMAND, "convert", "-", "-o", "out.jsonl", *options],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        # This returns only when the command is well into its input.
        child.stdin.write(line * 120)
        child.stdin.flush()
        os.killpg(child.pid, stop)
        child.stdin.close()  # Ctrl-C ends the other programs of a pipeline too.
        assert (child.stderr.read(), child.wait()) == (b"", 128 + stop)
    assert [name for name in names_in(tmp_path) if not name.endswith(".shards")] == []


def test_a_terminal_gets_colour_and_a_progress_bar(tmp_path):
    write_data_set(tmp_path / "in.jsonl", 3)
    assert "\x1b[1;32muser" in on_a_terminal([*COMMAND, "show", "in.jsonl"], tmp_path)
    assert "converting" in on_a_terminal(
        [*COMMAND, "convert", "in.jsonl", "-o", "o.json"], tmp_path
    )


def test_a_bare_install_works_plainly(tmp_path):
    reply = cc.AssistantMessage("hi", model="gpt-4o", usage=cc.Usage(5, 1))
    cc.save(tmp_path / "chat.json", [reply])
    shown = ""
    for arguments in ("show", "stats", "check", "diff chat.json", "convert -o out.jsonl.gz"):
        shown += on_a_terminal([*BARE, *arguments.split(), "chat.json"], tmp_path)
    assert "\x1b" not in shown
    assert all(text in shown for text in ("[0] assistant", "chatcodec[prices]", ": ok", "100%"))
    for options, extra in (
        ("-o o.parquet", "arrow"),
        ("-o o.json --dask tcp://127.0.0.1:0", "dask"),
    ):
        command = [*BARE, "convert", "chat.json", *options.split()]
        done = subprocess.run(
            command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert f"chatcodec[{extra}]" in done.stderr


def test_a_dask_scheduler_that_is_down(run):
    # `distributed` must set its defaults first, or leaving `config.set` would remove them.
    import dask
    import distributed  # noqa: F401

    cc.save("chat.json", conversation(0))
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, _, err = run("convert", "chat.json", "-o", "out.json", "--dask", address)
    assert (status, err.count("\n"), "cannot reach a Dask scheduler" in err) == (2, 1, True)


@pytest.mark.parametrize(
    ("stream", "file", "status"),
    [("stdin", "-", 2), ("stdout", "chat.json", 0), ("stderr", "missing.json", 2)],
)
def test_a_standard_stream_that_is_closed(monkeypatch, tmp_path, stream, file, status):
    monkeypatch.chdir(tmp_path)
    cc.save("chat.json", conversation(0))
    monkeypatch.setattr(sys, stream, None)
    assert main(["show", file]) == status
    getattr(sys, stream).close()


def test_an_ascii_terminal_gets_escapes(tmp_path):
    cc.save(tmp_path / "chat.json", conversation(0))
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output([*COMMAND, "show", tmp_path / "chat.json"], env=environment)
    assert rb"\u5929\u6c17" in shown
