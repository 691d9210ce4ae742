"""Other processes: writing at once, killed at random moments, and out of space."""

import os
import random
import subprocess
import sys
import threading
import time

import pytest

import chatcodec as cc
from chatcodec.files.locking import locked
from tests.files.support import lines_of, numbered, recovery_warnings, sample, stored

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and renames")


def start(script, *arguments):
    preamble = "import sys, warnings, chatcodec as cc; warnings.simplefilter('ignore')\n"
    command = [sys.executable, "-c", preamble + script, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def killed_at_random(script, *arguments, seed):
    """What the script printed. It is killed a little after its first line."""
    with start(script, *arguments) as writer:
        first = writer.stdout.readline()
        time.sleep(random.Random(seed).uniform(0, 0.03))
        writer.kill()
        return (first + writer.stdout.read()).decode().split("\n")[:-1]


def test_appends_from_processes_and_threads_never_interleave(tmp_path):
    path = tmp_path / "h.jsonl"
    script = """
for n in range(15):
    pair = [cc.UserMessage("x" * 30_000, id=f"{sys.argv[2]} {n} {half}") for half in "ab"]
    cc.append(sys.argv[1], pair, sync=False)
"""

    def append_here(name):
        for n in range(15):
            cc.append(path, [cc.UserMessage("y", id=f"{name} {n} {half}") for half in "ab"])

    path.touch()
    processes = [start(script, path, f"p{n}") for n in range(3)]
    threads = [threading.Thread(target=append_here, args=(f"t{n}",)) for n in range(2)]
    for thread in threads:
        thread.start()
    while any(process.poll() is None for process in processes):
        # A reader sees each append whole or not at all, and so never warns.
        assert all(message.id.endswith("b") for message in cc.tail(path, 1))
    for thread in threads:
        thread.join()
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0] * 3

    found = [message.id for message in cc.load(path)]
    assert [name[:-1] + "b" for name in found[::2]] == found[1::2]
    for writer in ("p0", "p1", "p2", "t0", "t1"):
        own = [name for name in found[::2] if name.startswith(writer)]
        assert own == [f"{writer} {n} a" for n in range(15)]


def test_a_killed_appender_loses_nothing_that_it_had_finished(tmp_path):
    path, finished = tmp_path / "h.jsonl", []
    script = """
while True:
    message = cc.UserMessage("x" * 200_000)
    cc.append(sys.argv[1], message, sync=False)
    print(message.id, flush=True)
"""
    for seed in range(6):
        finished += killed_at_random(script, path, seed=seed)
    with recovery_warnings():
        found = [message.id for message in cc.iter_messages(path)]
    assert [name for name in found if name in finished] == finished
    assert len(found) <= len(finished) + 6


def test_a_killed_save_leaves_the_old_history_or_the_new(tmp_path):
    path = tmp_path / "h.json"
    script = """
versions = [[cc.UserMessage(letter * 100_000, id="m")] * 10 for letter in "ab"]
while True:
    for version in versions:
        cc.save(sys.argv[1], version)
        print(flush=True)
"""
    versions = [cc.dumps([cc.UserMessage(letter * 100_000, id="m")] * 10) for letter in "ab"]
    for seed in range(6):
        killed_at_random(script, path, seed=seed)
        assert path.read_bytes() in versions


@posix_only
@pytest.mark.parametrize("function", ["save", "append"])
def test_running_out_of_space_is_an_error_that_loses_nothing(tmp_path, function):
    path = tmp_path / "h.jsonl"
    cc.save(path, sample())
    script = """
import errno, resource
write = getattr(cc, sys.argv[2])
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
try:
    write(sys.argv[1], [cc.UserMessage("x" * 1000)] * 10)
except OSError as error:
    print(errno.errorcode[error.errno])
"""
    assert start(script, path, function).communicate()[0] == b"EFBIG\n"
    assert path.read_bytes() == lines_of(sample())
    assert os.listdir(tmp_path) == ["h.jsonl"]


@posix_only
def test_an_append_that_waited_goes_to_the_file_that_replaced_the_old(tmp_path):
    path, later = tmp_path / "h.jsonl", numbered(1)
    cc.save(path, numbered(2))
    with open(path, "rb") as old, locked(old.fileno()):
        waiting = threading.Thread(target=cc.append, args=(path, later))
        waiting.start()
        waiting.join(0.2)
        assert waiting.is_alive()
        cc.save(path, sample())
    waiting.join()
    assert stored(cc.load(path)) == stored(sample() + later)
