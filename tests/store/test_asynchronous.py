import asyncio
import inspect
import sqlite3
import sys
from contextlib import closing
from itertools import count

import psycopg
import psycopg_pool
import pytest

import chatcodec as cc
from chatcodec.store import (
    AsyncStore,
    ConflictError,
    Store,
    StoreError,
    open_async_store,
    open_store,
)

pytestmark = pytest.mark.one_backend


def run(location, use):
    async def main():
        async with asyncio.timeout(60), await open_async_store(location) as store:
            return await use(store)

    return asyncio.run(main())


def test_both_stores_have_the_same_methods():
    def methods(cls):
        return {name: inspect.signature(f) for name, f in vars(cls).items() if name[0] != "_"}

    assert methods(AsyncStore) == methods(Store)


def test_two_hundred_tasks_share_a_store(location):
    async def talk(store, number):
        turn = [cc.UserMessage(str(number)), cc.AssistantMessage(str(number))]
        await store.append("all", turn)
        await store.append(f"own/{number}", turn, expect_length=0)
        assert await store.load(f"own/{number}") == turn

    async def use(store):
        await asyncio.gather(*(talk(store, number) for number in range(200)))
        texts = [int(message.text) for message in await store.load("all")]
        assert texts[::2] == texts[1::2]
        assert sorted(texts[::2]) == list(range(200))
        popped = await asyncio.gather(*(store.pop("all") for _ in range(50)))
        assert len({message.id for message in popped}) == 50

    run(location, use)


def test_of_writers_that_expect_one_length_one_wins(location):
    async def use(store):
        async with await open_async_store(location) as other:
            for length in range(10):
                calls = [
                    each.append("chat", cc.UserMessage("mine"), expect_length=length)
                    for each in (store, other) * 2
                ]
                outcomes = await asyncio.gather(*calls, return_exceptions=True)
                assert outcomes.count(1) == 1
                assert sum(isinstance(each, ConflictError) for each in outcomes) == 3

    run(location, use)


def test_forks_onto_each_other_do_not_deadlock(location):
    async def use(store):
        for name in "ab":
            await store.append(name, cc.UserMessage(name))
        calls = [store.fork(*names) for names in ("ab", "ba") * 10]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        assert {type(each) for each in outcomes} == {ConflictError}

    run(location, use)


@pytest.mark.parametrize("times", [1, 5])
def test_a_call_that_is_cancelled_at_any_step_does_all_or_nothing(location, times):
    async def use(store):
        for steps in count():
            batch, name = [cc.UserMessage("a"), cc.UserMessage("b")], str(steps)
            call = asyncio.create_task(store.append(name, batch))
            for _ in range(steps):
                await asyncio.sleep(0 if location.startswith("postgresql") else 0.0002)
            for _ in range(times):
                call.cancel()
                await asyncio.sleep(0)
            await asyncio.wait([call])
            assert await store.load(name) in ([], batch)
            assert await store.append(name, batch, expect_length=0) in (0, 2)
            assert await store.load(name) == batch
            if not call.cancelled():
                return steps, call.result()

    steps, added = run(location, use)
    assert steps > 0
    assert added == 2


def test_calls_that_wait_for_a_lock_block_no_loop_and_can_be_given_up(location):
    async def use(store):
        if location.startswith("postgresql"):
            other, lock = psycopg.connect(location), "LOCK TABLE chatcodec_messages"
        else:
            other, lock = sqlite3.connect(location), "BEGIN IMMEDIATE"
        with closing(other):
            other.execute(lock)
            # More of them than there are connections.
            calls = [store.append(str(n), cc.UserMessage("given up")) for n in range(25)]
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*calls), 0.2)
        assert await store.append("chat", cc.UserMessage("hi")) == 1
        assert await store.conversations() == ["chat"]

    run(location, use)


@pytest.mark.parametrize("steps", range(3))
def test_a_call_cancelled_just_as_it_gets_a_connection_writes_nothing(postgres, monkeypatch, steps):
    client = psycopg_pool.pool_async.WaitingClient
    hand_over = client.set

    async def use(store):
        async def cancel_and_hand_over(waiting, connection):
            call.cancel()
            for _ in range(steps):
                await asyncio.sleep(0)
            return await hand_over(waiting, connection)

        with monkeypatch.context() as patch:
            patch.setattr(client, "set", cancel_and_hand_over)
            call = asyncio.create_task(store.append("given up", cc.UserMessage("hi")))
            await asyncio.wait([call])
        assert call.cancelled()
        assert await store.conversations() == []

    run(postgres.new_schema(), use)


def test_closing_lets_begun_calls_finish_and_refuses_more(location):
    async def use(store):
        calls = [asyncio.create_task(store.append("chat", cc.UserMessage("x"))) for _ in range(30)]
        await asyncio.sleep(0)
        await store.close()
        with open_store(location) as again:
            assert len(again.load("chat")) == sum(await asyncio.gather(*calls)) == 30
        with pytest.raises(StoreError, match="closed"):
            await store.load("chat")

    run(location, use)


def test_another_loop_can_use_and_close_it(location):
    store, message = asyncio.run(open_async_store(location)), cc.UserMessage("hi")
    assert asyncio.run(store.append("chat", message)) == 1
    assert asyncio.run(store.load("chat")) == [message]
    asyncio.run(store.close())


def test_a_server_that_goes_down_and_comes_back(postgres, monkeypatch):
    monkeypatch.setattr("chatcodec.store.pool.CONNECT_SECONDS", 1)

    async def use(store):
        await asyncio.gather(*(store.load("chat") for _ in range(30)))
        postgres.stop()
        postgres.start()
        assert await store.append("chat", cc.UserMessage("a")) == 1
        postgres.stop()
        try:
            with pytest.raises(StoreError, match="cannot connect"):
                await store.load("chat")
        finally:
            postgres.start()
        assert await store.append("chat", cc.UserMessage("b")) == 1

    run(postgres.new_schema(), use)


def test_a_missing_pool_names_its_extra(postgres, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg_pool", None)
    with pytest.raises(ImportError, match=r"chatcodec\[postgres\]"):
        asyncio.run(open_async_store(postgres.new_schema()))


def test_a_cancelled_write_that_waits_for_its_turn_does_not_hold_up_reads(tmp_path):
    async def use(store):
        await store.append("kim", cc.UserMessage("Hi."))
        with closing(sqlite3.connect(tmp_path / "chats.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            writing = asyncio.create_task(store.append("kim", cc.UserMessage("Late.")))
            while not store._blocking._database.lock.locked():
                await asyncio.sleep(0)
            writing.cancel()
            # The limit only ends a failing test before the write's own minute is over.
            assert (await asyncio.wait_for(store.load("kim"), 30)).text == "user: Hi."
        assert (await store.load("kim")).text == "user: Hi."

    run(tmp_path / "chats.db", use)


def test_it_takes_expect_last(location):
    async def use(store):
        first, second = cc.UserMessage("Hi."), cc.UserMessage("Well?")
        await store.append("kim", [first, second])
        with pytest.raises(ConflictError):
            await store.append("kim", cc.AssistantMessage("Hello."), expect_last=first.id)
        assert await store.append("kim", cc.AssistantMessage("So."), expect_last=second.id) == 1

    run(location, use)
