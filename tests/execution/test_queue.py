"""Leases, recovery, audit and clean-up, on SQLite and on PostgreSQL."""

import asyncio
import io
import json
import logging
import os
import shutil
import tempfile
from contextlib import ExitStack, closing

import pytest
from procrastinate.schema import SchemaManager

from tests.execution.helpers import (
    Sleeper,
    creating,
    deployment,
    paths,
    refusal,
    statuses,
    text,
    until,
)
from workbench import ExecutionConfigError
from workbench.execution import cleanup, copies, waiting
from workbench.execution.backend import DEPLOYED, ExecutionBackend
from workbench.execution.config import WorkerSettings, load_deployment
from workbench.execution.worker import Worker
from workbench.sandbox import choose_provider

HOUR_MS = 3_600_000


class Team:
    """A deployment whose workers are threads, each with connections of its own."""

    def __init__(self, wb, root, database, stack):
        self.wb, self.root, self.database, self._stack = wb, root, database, stack
        self.backend = self.connect()
        self.commands = self.backend.commands

    def connect(self):
        backend = ExecutionBackend.of(load_deployment(deployment(self.root, self.database)))
        self._stack.callback(backend.close)
        return backend

    def workspace(self, name="chat", **limits):
        limits = {"noWorkerTimeoutSeconds": 200, **limits}
        return self.wb.execution(name, config=deployment(self.root, self.database, limits=limits))

    def worker(self, backend=None, **settings):
        providers = {DEPLOYED: choose_provider()}
        worker = Worker(backend or self.connect(), providers, WorkerSettings(**settings))
        self._stack.callback(worker.stop)
        return worker

    def sql(self, query):
        with self.backend.database.write() as tx:
            return tx.rows(query)

    async def claim_and_die(self):
        return await until(lambda: self.commands.claim("dead", [DEPLOYED], -1), "a command")

    def objects(self):
        return list(self.root.glob("areas/*/*"))


@pytest.fixture(params=["sqlite", "postgres"])
def team(request, wb, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    with ExitStack() as stack:
        yield Team(wb, tmp_path / "root", url, stack)


async def test_stale_commands_are_requeued_only_if_they_never_started(team):
    ws, settings = team.workspace(), WorkerSettings(max_attempts=2)
    names = ["started", "cancelling", "unlucky", "requeued", "next"]
    calls = [asyncio.create_task(ws.exec(f"echo {name} >> log")) for name in names]

    team.commands.renew(await team.claim_and_die(), -1, starting=True)
    assert team.commands.claim("other", [DEPLOYED], 60) is None
    assert team.commands.recover(settings) == 1
    await ws.cancel((await team.claim_and_die()).id)
    assert team.commands.recover(settings) == 1
    for _ in range(3):
        await team.claim_and_die()
        assert team.commands.recover(settings) == 1
    team.worker()

    ends = [(r.status, r.error and r.error.category) for r in await asyncio.gather(*calls)]
    stale, done = ("failed", "stale_lease"), ("completed", None)
    assert ends == [stale, ("cancelled", "cancelled"), stale, done, done]
    assert await text(ws, "log") == "requeued\nnext\n"
    assert [each.attempts for each in await ws.commands()] == [1, 1, 2, 2, 1]
    events = [each["event"] for each in await ws.audit()]
    assert events.count("workspace_command.recovered_stale") == 5


async def test_a_worker_that_lost_its_lease_writes_nothing(team, caplog):
    ws, sleeper = team.workspace(), Sleeper()
    team.worker(heartbeat_interval_ms=HOUR_MS // 10, cancellation_poll_interval_ms=HOUR_MS)
    outputs = [{"path": "late", "promote": True}]
    call = asyncio.create_task(ws.exec(f"{sleeper.command}; echo > late", expected_outputs=outputs))
    await sleeper.started()
    team.sql("UPDATE commands SET lease_until = 0")
    assert team.commands.recover(WorkerSettings()) == 1
    sleeper.wake()
    assert (await call).error.code == "WORKSPACE_COMMAND_STALE"
    await until(lambda: "is lost" in caplog.text, "the worker to notice")
    assert (await ws.exec("ls late")).exit_code == 2
    assert (await paths(ws), team.objects(), team.wb.workspace.list()) == ([], [], [])
    assert await statuses(ws) == ["failed", "failed"]


async def test_files_and_status_commit_together_after_failed_heartbeats_and_commits(team, caplog):
    ws, sleeper, backend = team.workspace(), Sleeper(), team.connect()
    team.worker(backend, heartbeat_interval_ms=50)
    call = asyncio.create_task(ws.exec(f"{sleeper.command}; touch a b"))
    await sleeper.started()

    def down(*_, **__):
        raise ConnectionError

    backend.commands.renew = backend.commands.end = down
    await until(lambda: "A heartbeat" in caplog.text, "a failed heartbeat")
    del backend.commands.renew
    assert sleeper.processes()
    sleeper.wake()
    await until(lambda: "can't be saved" in caplog.text, "a failed commit")
    assert (await paths(ws), await statuses(ws)) == ([], ["running"])
    del backend.commands.end
    assert ((await call).status, await paths(ws)) == ("completed", ["a", "b"])


async def test_without_a_worker_exec_fails_and_its_command_never_runs(team):
    ws = team.workspace(noWorkerTimeoutSeconds=0.1)
    error = await refusal(ws.exec("touch late"))
    assert (error.code, error.details["reason"]) == ("handler_failed", "no_worker")
    assert "workbench worker --config" in error.message
    team.worker()
    assert (await ws.exec("ls late")).exit_code == 2
    assert await statuses(ws) == ["cancelled", "failed"]


async def test_everyone_wakes_by_notification(team, monkeypatch):
    monkeypatch.setattr(waiting, "POLL_SECONDS", 3600)
    team.worker(
        poll_interval_ms=HOUR_MS,
        cancellation_poll_interval_ms=HOUR_MS,
        heartbeat_interval_ms=HOUR_MS // 10,
    )
    ws, sleeper = team.workspace(), Sleeper()
    async with asyncio.timeout(25):
        await ws.exec("true")
        calls = asyncio.gather(ws.exec(sleeper.command), ws.exec("true"))
        await sleeper.started()
        await ws.cancel((await ws.commands())[1].command_id)
        assert [each.status for each in await calls] == ["cancelled", "completed"]


async def test_audit_and_telemetry_hold_no_text_and_their_failures_harm_no_command(team, caplog):
    caplog.set_level(logging.DEBUG)
    team.worker()
    ws = team.workspace()
    await ws.exec("echo pri''vate | tee private.txt; exit 1")

    def telemetry():
        return [r.telemetry for r in caplog.records if hasattr(r, "telemetry")]

    await until(lambda: "workspace_command.failed" in str(telemetry()), "telemetry")
    trail = await ws.audit()
    assert [each["event"].split(".")[1] for each in trail] == ["queued", "running", "failed"]
    assert (trail[2]["exitCode"], trail[2]["changedFileCount"]) == (1, 1)
    assert trail[2]["runId"] == team.wb.run.id
    assert set(telemetry()[0]["activeCounts"]) == {"queued", "running", "cancelling", "total"}
    for secret in ("vate", "echo", team.objects()[0].name):
        assert secret not in json.dumps(trail) + caplog.text

    team.sql("ALTER TABLE audit RENAME TO elsewhere")
    broken = logging.Handler()  # Its `emit` raises.
    logging.getLogger("workbench.execution.telemetry").addHandler(broken)
    try:
        assert (await ws.exec("touch saved")).changed_files
    finally:
        logging.getLogger("workbench.execution.telemetry").removeHandler(broken)
    await until(lambda: "workspace_command.completed could not be" in caplog.text, "the report")


async def test_the_sweep_removes_what_expired_or_was_left_and_nothing_else(team, monkeypatch):
    kept, expiring = team.workspace("kept"), team.workspace("old", expireAfterSeconds=0.001)
    await kept.apply_patch(creating("f", "1"))
    await kept.promote_artifact("f")
    for number in (1, 2):
        await kept.apply_patch(f"--- f\n+++ f\n@@ -1 +1 @@\n-{number}\n+{number + 1}\n")
    await expiring.apply_patch(creating("f", "expired"))
    stuck = team.workspace("stuck")
    await stuck.apply_patch(creating("f", "stuck"))
    with monkeypatch.context() as patch:
        patch.setattr("workbench.execution.objects.Objects.discard_area", lambda *_: 1 / 0)
        assert "sweep will try again" in (await refusal(stuck.delete())).message
    assert (await stuck.audit())[-1]["event"] == "execution_workspace.cleanup_failed"
    (team.root / "areas/of-another-database").mkdir()
    (team.root / "areas/of-another-database/1-a").write_text("foreign\n")

    def contents():
        return sorted(each.read_text().strip() for each in team.objects())

    cleanup.sweep(team.backend, 3600)
    assert contents() == ["1", "2", "3", "foreign"]
    assert (await expiring.audit())[-1]["reason"] == "expired"
    monkeypatch.setattr(cleanup, "GRACE_SECONDS", -5)
    cleanup.sweep(team.backend, -5)
    assert contents() == ["1", "3", "foreign"]


def test_a_newer_format_is_refused(team):
    newer = (
        "INSERT INTO migrations VALUES (99, '')" if team.database else "PRAGMA user_version = 99"
    )
    team.sql(newer)
    with pytest.raises(ExecutionConfigError, match="format 99"):
        team.connect()


def test_idle_copies_and_those_of_dead_workers_are_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    alive, cold, own = copies.WarmCopies(3600), copies.WarmCopies(0), copies.WarmCopies(3600)
    (tmp_path / f"{copies.PREFIX}dead/deep").mkdir(parents=True)
    for folder in tmp_path.iterdir():
        os.utime(folder, (0, 0))
    assert own.remove_abandoned() == 1
    assert len(list(tmp_path.iterdir())) == 3

    cold.give_back("w", gone := cold.take("w", "local"))
    own.give_back("w", warm := own.take("w", "local"))
    assert (gone.folder.exists(), own.evict(lambda _: True)) == (False, 0)
    warm.last_used -= 3601
    assert (own.evict(lambda _: True), warm.folder.exists()) == (1, False)
    for each in (alive, cold, own):
        each.close()
    assert list(tmp_path.iterdir()) == []


def test_a_later_release_of_procrastinate_gets_its_migrations_once(
    postgres_url, tmp_path, monkeypatch
):
    with ExitStack() as stack:
        team = Team(None, tmp_path / "root", postgres_url, stack)
        later = shutil.copytree(SchemaManager.get_migrations_path(), tmp_path / "migrations")
        (later / "99.00.00_01_pre.sql").write_text("ALTER TABLE procrastinate_jobs ADD later text")
        monkeypatch.setattr(SchemaManager, "get_migrations_path", lambda: later)
        team.connect(), team.connect()
        assert team.sql("SELECT later FROM procrastinate_jobs") == []


async def test_a_broken_database_is_a_tools_error(team):
    team.sql("ALTER TABLE files RENAME TO elsewhere")
    error = await refusal(team.workspace().list_files())
    assert (error.code, "storage failed" in error.message) == ("handler_failed", True)


def test_the_embedded_queue_syncs_its_commits_its_bytes_and_their_names(tmp_path, monkeypatch):
    synced = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    with (
        closing(ExecutionBackend.in_folder(tmp_path / "root")) as backend,
        backend.database.read() as tx,
    ):
        assert tx.row("PRAGMA synchronous")[0] == 2  # FULL
        file = tmp_path / "root/areas/a" / backend.objects.put("a", io.BytesIO(b"x")).key
    assert synced == {each.stat().st_ino for each in (file, *file.parents[:4])}


@pytest.mark.parametrize("protocol", ["memory", "file"])
async def test_a_root_at_an_fsspec_url(wb, postgres_url, tmp_path, protocol):
    with ExitStack() as stack:
        team = Team(wb, f"{protocol}://{tmp_path}/root", postgres_url, stack)
        team.backend.objects.check()
        team.worker(hydrated_workspace_idle_ttl_ms=0)
        ws = team.workspace()
        await ws.apply_patch(creating("a", "1"))
        area = (await ws.exec("cat a a > b")).workspace_id
        assert (await ws.exec("cat b")).stdout_preview == await text(ws, "b") == "1\n1\n"
        assert len(team.backend.objects.keys(area)) == 2
        await ws.delete()
        assert team.backend.objects.keys(area) == []
