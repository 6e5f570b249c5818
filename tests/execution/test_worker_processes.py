"""`workbench worker` as real processes, on a real PostgreSQL."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from glob import glob
from pathlib import Path

import psutil
import psycopg
import pytest

from tests.execution.helpers import Sleeper, deployment, paths, text, until
from workbench.execution import waiting


class Workers:
    def __init__(self, folder, config):
        self.folder, self.config, self.started = folder, folder / "workers.json", []
        self.config.write_text(json.dumps(config))

    def start(self):
        log = self.folder / f"{len(self.started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "workbench", "worker", "--config", self.config],
                env=os.environ | {"TMPDIR": str(self.folder)},
                stdout=file,
                stderr=file,
            )
        process.log = log
        self.started.append(process)
        return process


@pytest.fixture
def workers(tmp_path, postgres_url):
    limits = {"noWorkerTimeoutSeconds": 200}
    timing = {"leaseDurationMs": 3000, "heartbeatIntervalMs": 500, "staleRecoveryIntervalMs": 500}
    config = deployment(tmp_path / "root", postgres_url, limits=limits, concurrency=2, **timing)
    workers = Workers(tmp_path, config)
    yield workers
    for process in workers.started:
        process.kill()
        process.wait()


async def test_300_commands_end_once_and_in_order_while_workers_are_killed(
    wb, workers, postgres_url, monkeypatch
):
    monkeypatch.setattr(waiting, "POLL_SECONDS", 30)  # Or 300 waiters' polls take most of the time.
    alive = [workers.start() for _ in range(3)]
    spaces = [wb.execution(f"chat-{n}", config=workers.config) for n in range(10)]
    sleepers = {(n, at): Sleeper() for n, at in enumerate((4, 10, 16, 22))}

    def script(space, n):
        # Each run writes a new word, so a second one shows beside what a killed worker had written.
        pause = sleepers[space, n].command if (space, n) in sleepers else ":"
        return f"echo {space}-{n}:$SRANDOM | tee file-{n}; echo {n} >> log; {pause}"

    words, caught = set(), set()

    def kill(victim):
        # First, because a worker that starts clears away a dead one's copies.
        # Unlike `Path.glob`, this passes over a folder that a live worker removes meanwhile.
        written = glob(f"{workers.folder}/workbench-warm-*/*/workspace/file-*")  # noqa: PTH207
        assert written
        for path in written:
            with suppress(FileNotFoundError):
                words.update(Path(path).read_text().split())
        victim.kill()
        alive[alive.index(victim)] = workers.start()

    calls = [
        [asyncio.create_task(ws.exec(script(space, n))) for n in range(30)]
        for space, ws in enumerate(spaces)
    ]

    # Each kill hits one command for certain, and whatever else that worker is in the middle of.
    def kill_under_sleepers():
        for (space, n), sleeper in sleepers.items():
            if calls[space][n - 1].done() and not calls[space][n].done():
                with suppress(psutil.NoSuchProcess):
                    above = {up.pid for each in sleeper.processes() for up in each.parents()}
                    for victim in [process for process in alive if process.pid in above]:
                        caught.add(f"{space}-{n}")
                        kill(victim)
        return all(calls[space][n].done() for space, n in sleepers)

    while not kill_under_sleepers():
        await asyncio.sleep(0.2)
    assert len(workers.started) > 3

    lost = 0
    for ws, group in zip(spaces, calls, strict=True):
        results = await asyncio.gather(*group)
        done = [n for n, result in enumerate(results) if result.status == "completed"]
        stale = [result for result in results if result.status != "completed"]
        lost += len(stale)
        assert {result.error.code for result in stale} <= {"WORKSPACE_COMMAND_STALE"}
        words.update(word for result in results for word in result.stdout_preview.split())
        assert (await text(ws, "log")).split() == [str(n) for n in done]
        assert await paths(ws) == sorted(["log", *(f"file-{n}" for n in done)])
        for n in done:
            assert await text(ws, f"file-{n}") == results[n].stdout_preview != ""

        steps = [each for each in await ws.audit() if each["event"] != "workspace_command.queued"]
        order = [result.command_id for result in results]
        assert [order.index(each["commandId"]) for each in steps] == sorted(
            order.index(each["commandId"]) for each in steps
        )
        ends = Counter(e["commandId"] for e in steps if e["status"] in ("completed", "failed"))
        assert ends == dict.fromkeys(order, 1)
    assert len(sleepers) <= lost < 60
    runs = Counter(word.partition(":")[0] for word in words)
    assert set(runs.values()) == {1}
    # A sleeper that another's kill hit as it began may not have written its word.
    assert caught <= runs.keys()
    for space, n in sleepers:
        assert (await spaces[space].commands())[n].error.details == {"started": True}
    with psycopg.connect(postgres_url) as connection:
        query = "SELECT count(*) FROM workbench_execution.procrastinate_jobs"
        assert connection.execute(query).fetchone() == (0,)


async def test_a_worker_outlives_a_database_restart_and_sigterm_cancels_its_command(
    wb, workers, postgres
):
    config = json.loads(workers.config.read_text())
    config["executionWorkspaces"]["worker"]["leaseDurationMs"] = 200_000
    workers.config.write_text(json.dumps(config))
    worker, sleeper = workers.start(), Sleeper()
    ws = wb.execution("chat", config=workers.config, owner="ada")
    call = asyncio.create_task(ws.exec(f"{sleeper.command}; touch private-name"))
    await sleeper.started()
    postgres.stop()
    sleeper.wake()
    meanwhile = asyncio.create_task(ws.exec("ls private-name"))
    await until(lambda: "(claim) failed" in worker.log.read_text(), "the worker to notice")
    await asyncio.to_thread(postgres.start)
    assert ((await call).status, await paths(ws)) == ("completed", ["private-name"])
    assert (await meanwhile).exit_code == 0

    call = asyncio.create_task(ws.exec(sleeper.command))
    await sleeper.started()
    worker.send_signal(signal.SIGTERM)
    assert ((await call).status, await asyncio.to_thread(worker.wait)) == ("cancelled", 0)
    log = worker.log.read_text()
    last = [json.loads(line) for line in log.splitlines() if line.startswith("{")][-1]
    assert (last["event"], last["ownerId"]) == ("workspace_command.cancelled", "ada")
    assert log.count("(claim) failed") == log.count("(claim) works again") > 0
    assert not any(secret in log for secret in ("private-name", "sleep", postgres.password))
    assert not list(workers.folder.glob("workbench-warm-*"))
