import gzip
import os
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context

import pytest

import chatcodec as cc
from chatcodec.cli import main
from tests.conversion.data import (
    ANTHROPIC_ONLY,
    chat,
    conversation,
    dumped,
    names_in,
    write_data_set,
    write_lines,
)
from tests.formats.logs.building import write_folder


class Inline(Executor):
    """Runs each shard at once, and breaks down after `limit` of them."""

    def __init__(self, limit=None, before_each=lambda: None):
        self.limit, self.before_each, self.count = limit, before_each, 0

    def submit(self, function, /, *arguments):
        future = Future()
        try:
            if self.count == self.limit:
                raise ConnectionError("the cluster is gone")
            self.count += 1
            self.before_each()
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future


@pytest.fixture(scope="module", params=["threads", "processes"])
def pool(request):
    if request.param == "threads":
        executor = ThreadPoolExecutor(3)
    else:
        executor = ProcessPoolExecutor(2, get_context("spawn"))
    with executor:
        yield executor


@pytest.fixture
def interrupted(tmp_path):
    """Five of a run's eight shards are finished."""
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    write_data_set(source, 8)
    with pytest.raises(ConnectionError):
        cc.convert(source, output, executor=Inline(limit=5), shard_bytes=1)
    assert not output.exists()
    return source, output


@pytest.mark.parametrize("suffix", [".json", ".jsonl.gz", ".parquet"])
def test_an_executor_gives_the_same_output(tmp_path, pool, suffix):
    plain = write_data_set(tmp_path / "a.jsonl", 40)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress((tmp_path / "a.jsonl").read_bytes()))
    cc.convert(tmp_path / "a.jsonl", tmp_path / "c.parquet")
    cc.save(tmp_path / "d.json", history := conversation(99))
    inputs = names_in(tmp_path)
    output = tmp_path / f"out{suffix}"
    result = cc.convert([tmp_path / n for n in inputs], output, executor=pool, shard_bytes=4000)
    assert (result.conversations, result.shards_reused) == (121, 0)
    assert names_in(tmp_path) == [*inputs, output.name]
    with open(tmp_path / "back.jsonl", "wb") as stream:
        cc.convert(output, stream, executor=pool, shard_bytes=4000)
    assert dumped(cc.iter_conversations(tmp_path / "back.jsonl")) == dumped([*plain * 3, history])


def test_errors_and_warnings_reach_the_caller(tmp_path, pool):
    source = write_lines(tmp_path / "in.jsonl", chat("a"), '{"messages":[7]}', chat("b"))
    with pytest.raises(cc.DecodeError) as caught:
        cc.convert(source, tmp_path / "out.jsonl", executor=pool)
    assert (caught.value.line, caught.value.filename) == (2, str(source))
    assert names_in(tmp_path) == ["in.jsonl"]
    torn = tmp_path / "torn.jsonl"
    torn.write_text('{"role":"user","content":"a"}\n{"role":"us')
    with pytest.warns(cc.RecoveryWarning) as warned:
        result = cc.convert([source, torn], tmp_path / "out.jsonl", executor=pool, recover=True)
    assert (len(warned), result.conversations) == (2, 3)


def test_a_rerun_skips_finished_shards(interrupted, tmp_path):
    source, output = interrupted
    executor = Inline()
    result = cc.convert(source, output, executor=executor, shard_bytes=1)
    assert (executor.count, result.shards_reused, result.conversations) == (3, 5, 8)
    assert output.read_bytes() == source.read_bytes()
    assert names_in(tmp_path) == ["in.jsonl", "out.jsonl"]


def test_an_edit_that_keeps_size_and_date_is_noticed(interrupted):
    source, output = interrupted
    status = source.stat()
    source.write_bytes(source.read_bytes().replace(b"day 1?", b"day X?"))
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert cc.convert(source, output, executor=Inline(), shard_bytes=1).shards_reused == 4
    assert output.read_bytes() == source.read_bytes()


@pytest.mark.parametrize("options", [{"to": "gemini"}, {"repair": True}, {"format": "chatcodec"}])
def test_other_options_reuse_nothing(interrupted, options):
    assert cc.convert(*interrupted, executor=Inline(), shard_bytes=1, **options).shards_reused == 0


def test_a_damaged_shard_is_done_again(interrupted, tmp_path):
    source, output = interrupted
    cut, emptied, *_ = tmp_path.glob(".*.shards/*")
    cut.write_bytes(cut.read_bytes()[:-5])
    emptied.write_bytes(b"")
    assert cc.convert(source, output, executor=Inline(), shard_bytes=1).shards_reused == 3
    assert output.read_bytes() == source.read_bytes()


def test_a_reused_shard_still_reports_its_losses(tmp_path):
    lossy = cc.dumps([cc.UserMessage(["a", ANTHROPIC_ONLY])]).decode()
    source, output = write_lines(tmp_path / "in.jsonl", lossy, chat("b")), tmp_path / "out.jsonl"
    options = {"to": "gemini", "shard_bytes": 1}
    with pytest.raises(ConnectionError):
        cc.convert(source, output, executor=Inline(limit=1), on_loss="ignore", **options)
    with pytest.raises(cc.LossError, match="line 1"):
        cc.convert(source, output, executor=Inline(limit=0), on_loss="raise", **options)


def test_a_worker_that_sees_other_bytes_or_none_says_so(tmp_path):
    source = write_lines(tmp_path / "in.jsonl", chat("a"), chat("b"))
    rewriting = Inline(before_each=lambda: write_lines(source, chat("c"), chat("d")))
    with pytest.raises(OSError, match="changed while"):
        cc.convert(source, tmp_path / "out.jsonl", executor=rewriting)
    with pytest.raises(FileNotFoundError, match="shared storage"):
        cc.convert(source, tmp_path / "out.jsonl", executor=Inline(before_each=source.unlink))


def test_dask_finishes_when_one_of_two_workers_is_killed(tmp_path, capsys):
    from distributed import Client, LocalCluster

    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    write_data_set(source, 300)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(n_workers=0, processes=False, **local))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--nthreads=1", "--no-dashboard", "--host=127.0.0.1"]
        command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
        workers = {}
        for _ in range(2):
            worker = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(worker.kill)
            workers[worker.pid] = worker
        client.wait_for_workers(2, timeout=120)
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker(done, total):
            busy = [] if killed else [name for name, tasks in client.processing().items() if tasks]
            if busy:
                killed.append(pids[busy[0]])
                workers[killed[0]].kill()

        executor = client.get_executor(pure=False)
        cc.convert(source, output, executor=executor, shard_bytes=1000, progress=kill_a_busy_worker)
        assert (len(killed), len(client.nthreads())) == (1, 1)
        assert output.read_bytes() == source.read_bytes()

        output.unlink()
        arguments = ["convert", str(source), "-o", str(output), "--dask", cluster.scheduler_address]
        assert main(arguments) == 0
        assert output.read_bytes() == source.read_bytes()
        write_lines(source, chat("a"), '{"messages":[7]}')
        assert main(arguments) == 2
        assert "line 2" in capsys.readouterr().err

        write_folder(tmp_path / "logs")
        arguments[1] = str(tmp_path / "logs")
        assert main(arguments) == 0
        assert cc.convert(tmp_path / "logs", source).conversations == 3
        assert output.read_bytes() == source.read_bytes()
