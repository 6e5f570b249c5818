import asyncio
import gc
import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import TIMEOUT, wait_until
from workbench import LocalMemoryStore, MemoryEntry
from workbench.util.awaiting import run_sync

PRELUDE = """
import asyncio, os, sys
from workbench import LocalMemoryStore, MemoryEntry
store = LocalMemoryStore(sys.argv[1])
tool = lambda: MemoryEntry(content="x", memory_type="tool", structured_content={"name": "fetch"})
"""


def start(script, path):
    return subprocess.Popen(
        [sys.executable, "-c", PRELUDE + script, str(path)], stderr=subprocess.PIPE
    )


def finish(process):
    _, errors = process.communicate(timeout=TIMEOUT)
    return process.returncode, errors.decode()


def tool():
    return MemoryEntry(content="x", memory_type="tool", structured_content={"name": "fetch"})


async def versions(store):
    return sorted(
        entry.structured_content["version"] for entry in await store.list_recent(limit=500)
    )


async def test_concurrent_first_calls_share_one_connection(store, monkeypatch):
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append(a) or connect(*a, **k))
    await asyncio.gather(*(store.store(tool()) for _ in range(20)))
    assert len(opened) == 1
    assert await versions(store) == list(range(1, 21))


async def test_threads_with_their_own_loops_lose_nothing(store):
    def work(_):
        for _ in range(10):
            asyncio.run(store.store(tool()))
            asyncio.run(store.close())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert await versions(store) == list(range(1, 41))


@pytest.mark.parametrize("place", ["path", "postgres_url"])
def test_processes_that_share_a_new_memory_lose_nothing(request, place):
    path = request.getfixturevalue(place)
    script = "for _ in range(20): asyncio.run(store.store(tool()))"
    processes = [start(script, path) for _ in range(3)]
    assert [finish(process) for process in processes] == [(0, "")] * 3
    assert run_sync(versions(LocalMemoryStore(path))) == list(range(1, 61))


async def test_an_entry_survives_a_kill_right_after_the_call(path):
    finish(start("asyncio.run(store.store(tool())); os.kill(os.getpid(), 9)", path))
    assert await LocalMemoryStore(path).count() == 1


@pytest.mark.parametrize("where", [":memory:", "memory.db"])
def test_an_unclosed_store_lets_the_interpreter_exit_quietly(where, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert finish(start("asyncio.run(store.store(tool()))", where)) == (0, "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
async def test_a_forked_child_can_use_an_open_store(path):
    script = """
asyncio.run(store.store(tool()))
if (child := os.fork()) == 0:
    asyncio.run(store.store(tool()))
    os._exit(0)
os.waitpid(child, 0)
asyncio.run(store.store(tool()))
"""
    assert finish(start(script, path))[0] == 0
    assert await versions(LocalMemoryStore(path)) == [1, 2, 3]


async def test_a_cancelled_call_whose_loop_then_closes_is_all_or_nothing(store):
    async def abandon():
        call = asyncio.create_task(store.store(tool()))
        await asyncio.sleep(0)
        call.cancel()

    for _ in range(10):
        await asyncio.to_thread(asyncio.run, abandon())
    await store.store(tool())
    assert await versions(store) == list(range(1, 12))


async def test_construction_starts_no_thread_and_an_abandoned_store_ends_its_own():
    await LocalMemoryStore(":memory:").count()  # Starts the one thread that all stores share.
    before = set(threading.enumerate())
    stores = [LocalMemoryStore(":memory:") for _ in range(5)]
    assert set(threading.enumerate()) <= before
    await asyncio.gather(*(store.count() for store in stores))
    assert len(set(threading.enumerate()) - before) == 5
    del stores
    await asyncio.sleep(0)  # Lets go of the finished tasks.

    def threads_ended():
        gc.collect()
        return set(threading.enumerate()) <= before

    wait_until(threads_ended, "the stores' threads to end")
