"""`convert` on threads: the same outcome as on one, and nothing left behind."""

import io
import json
import os
import signal
import subprocess
import sys
import threading
from multiprocessing import get_context

import pytest

import chatcodec as cc
from chatcodec.conversion.threads import default_jobs, in_order
from tests.conversion.data import ANTHROPIC_ONLY, chat, conversation, names_in, write_lines

# Rust leaves LangChain's messages to Python.
FOR_PYTHON = {"messages": [{"type": "human", "data": {"content": "Hi", "id": cc.uuid7()}}]}
INVALID = '{"messages":[7]}'
PEAK = """
import sys, chatcodec
done = chatcodec.convert(*sys.argv[1:3], to="huggingface", jobs=2)
print(done.conversations, *(line.split()[1] for line in open("/proc/self/status") if "HWM" in line))
"""


@pytest.fixture
def source(tmp_path):
    """Rows that are plain, that lose a part, and that only Python reads."""
    rows = []
    for number in range(60):
        lossy = [cc.UserMessage([str(number), ANTHROPIC_ONLY])]
        rows += [cc.dumps(conversation(number)).decode(), cc.dumps(lossy).decode(), FOR_PYTHON]
    return write_lines(tmp_path / "in.jsonl", *rows)


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("chatcodec")]


@pytest.mark.parametrize(
    ("name", "to"),
    [
        ("out.jsonl", "sharegpt"),
        ("out.json", "anthropic"),
        ("out.jsonl.gz", "chatcodec"),
        ("out.jsonl.zst", "gemini"),
        ("out.parquet", "chatcodec"),
        ("out.parquet", "huggingface"),
    ],
)
def test_any_number_of_threads_gives_the_same_bytes_and_losses(source, name, to):
    def outcome(jobs):
        output, losses = source.with_name(name), []
        done = cc.convert(source, output, to=to, jobs=jobs, shard_bytes=2000, on_loss=losses.append)
        return output.read_bytes(), done, list(map(str, losses))

    _, done, losses = alone = outcome(1)
    assert (done.conversations, len(losses)) == (180, 0 if to in ("chatcodec", "anthropic") else 60)
    assert outcome(2) == outcome(7) == outcome(None) == alone


@pytest.mark.parametrize("jobs", [1, 2, None])
def test_threads_run_unless_there_is_one_job_and_end_with_the_call(source, jobs):
    counts = []
    options = {"shard_bytes": 2000, "progress": lambda *_: counts.append(len(our_threads()))}
    cc.convert(source, io.BytesIO(), jobs=jobs, **options)
    most = jobs or default_jobs()
    assert max(counts) == 0 if most == 1 else 1 <= max(counts) <= most
    assert not our_threads()


@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("jobs", [1, 4])
def test_a_failed_run_names_the_first_bad_row_and_keeps_the_output(tmp_path, name, jobs):
    good = [chat("a")] * 50
    source = write_lines(tmp_path / "in.jsonl", *good, INVALID, *good[:3], INVALID, "{cut")
    (output := tmp_path / name).write_bytes(b"earlier")
    with pytest.raises(cc.DecodeError) as caught:
        cc.convert(source, output, jobs=jobs, shard_bytes=500)
    assert caught.value.line == 51
    assert (output.read_bytes(), names_in(tmp_path)) == (b"earlier", ["in.jsonl", name])
    assert not our_threads()


def test_results_keep_their_order_when_a_later_task_ends_first():
    second_has_ended = threading.Event()

    def work(task, stop):
        assert task == 1 or second_has_ended.wait(60)
        second_has_ended.set()
        return task

    assert list(in_order(work, range(20), lambda task: 1, jobs=2)) == list(range(20))


@pytest.mark.parametrize(("size", "most_ahead"), [(1, 6), (20 * 1024**2, 2), (10**9, 1)])
def test_only_a_few_tasks_are_taken_ahead(size, most_ahead):
    taken = []
    tasks = (taken.append(number) or number for number in range(50))
    results = in_order(lambda task, stop: task, tasks, lambda task: size, jobs=2)
    assert max(len(taken) - number for number in results) == most_ahead


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("row", [chat("word " * 50), FOR_PYTHON], ids=["rust", "python"])
def test_ctrl_c_stops_an_endless_run_and_keeps_the_output(tmp_path, row):
    (output := tmp_path / "out.jsonl").write_bytes(b"earlier")
    line = json.dumps(row).encode() + b"\n"
    megabyte = line * (1024**2 // len(line))
    command = [sys.executable, "-m", "chatcodec", "convert", "-", "-o", output, "--jobs", "2"]
    with subprocess.Popen(
        command,
        bufsize=0,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A job in a shell's background inherits SIGINT as ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # More than is read to find the layout, so the threads are at work.
        process.stdin.writelines([megabyte] * 10)
        process.send_signal(signal.SIGINT)
        with pytest.raises(BrokenPipeError):
            process.stdin.writelines([megabyte] * 200)
        assert (process.wait(60), process.stderr.read()) == (130, b"")
    assert (output.read_bytes(), names_in(tmp_path)) == (b"earlier", ["out.jsonl"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_a_fork_afterwards_converts_on_threads_too(source, suffix):
    first, second = source.with_name(f"first{suffix}"), source.with_name(f"second{suffix}")
    options = {"jobs": 2, "shard_bytes": 2000}
    cc.convert(source, first, **options)
    child = get_context("fork").Process(target=cc.convert, args=(source, second), kwargs=options)
    child.start()
    child.join(60)
    child.kill()
    assert (child.exitcode, second.read_bytes()) == (0, first.read_bytes())


@pytest.mark.one_backend
@pytest.mark.skipif(sys.platform != "linux" or cc.BACKEND != "rust", reason="reads /proc")
@pytest.mark.parametrize("name", ["out.jsonl", "out.parquet"])
def test_resident_memory_does_not_grow_with_the_input(tmp_path, name):
    """`tracemalloc` sees neither Rust's memory nor Arrow's."""
    peaks = []
    for count in (40_000, 160_000):
        source = write_lines(tmp_path / "in.jsonl", *[json.dumps(chat("word " * 200))] * count)
        printed = subprocess.check_output([sys.executable, "-c", PEAK, source, tmp_path / name])
        converted, peak = map(int, printed.split())
        assert converted == count
        peaks.append(peak)
    for path in tmp_path.iterdir():
        path.unlink()
    # The larger file has 120 MB more text.
    assert peaks[1] - peaks[0] < 40_000


@pytest.mark.parametrize("jobs", [0, -1])
def test_jobs_must_be_positive(source, jobs):
    with pytest.raises(ValueError, match="jobs must be positive"):
        cc.convert(source, io.BytesIO(), jobs=jobs)
