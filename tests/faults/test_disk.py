"""A disk that is full or read-only. The full one is a small tmpfs that only the test can see."""

import subprocess
import sys
from textwrap import dedent

from tests.faults.agent import Agent
from tests.support.needs import ROOT
from tests.support.processes import run_python
from tests.support.sandboxes import bubblewrap
from workbench import Workbench


def run_with_mount(mount, source, *arguments):
    bubblewrap()
    sandbox = ["bwrap", "--unshare-user", "--die-with-parent", "--dev-bind", "/", "/", *mount]
    command = map(str, [*sandbox, sys.executable, "-c", dedent(source), *arguments])
    done = subprocess.run(list(command), capture_output=True, text=True, timeout=240, cwd=ROOT)
    assert done.returncode == 0, done.stderr


FILLING_UP = """
    import shutil, sys
    from contextlib import suppress
    from pathlib import Path
    from tests.faults.agent import Agent, assert_nothing_lost
    from workbench import StoreError, Workbench
    from workbench.util.awaiting import run_sync

    disk = Path(sys.argv[1])
    assert shutil.disk_usage(disk).total < 10**7

    def fill(but=0):
        with (disk / "filler").open("ab") as filler:
            filler.write(bytes(max(shutil.disk_usage(disk).free - but, 0)))

    refused = set()
    for room in (0, 8_192, 40_960, 122_880):
        store, acknowledged = disk / "store", []
        with Workbench(store=store) as wb:
            agent = Agent(wb, "agent", acknowledged.append)
            agent.step(0)
            fill(but=room)
            for n in range(1, 4):
                agent.step(n)
            fill()
            assert "agent-0" in [entry.id for entry in run_sync(wb.memory.recall("agent"))]
            assert wb.workspace.read("notes/shared.txt").startswith("agent")
            assert len(wb.run.events()) == 4
            for what, message in agent.refusals:
                assert "disk is full" in message or "No space left" in message, message
                refused.add(what)
            (disk / "filler").unlink()
            agent.refusals.clear()
            agent.step(4)
            assert agent.refusals == []
        assert_nothing_lost(store, acknowledged)
        shutil.rmtree(store)
    assert refused >= {"memory", "artifact", "flush"}, refused

    for room in (0, 4_096, 40_960, 122_880):
        fill(but=room)
        with suppress(StoreError):
            Workbench(store=store).close()
        (disk / "filler").unlink()
        with Workbench(store=store) as wb:
            Agent(wb, "agent", (acknowledged := []).append).step(0)
        assert_nothing_lost(store, acknowledged)
        assert (store / ".gitignore").read_text() == "*\\n"
        shutil.rmtree(store)
"""


def test_as_a_disk_fills_up_writes_are_refused_whole_and_reads_go_on(tmp_path):
    run_with_mount(["--size", 8_000_000, "--tmpfs", tmp_path], FILLING_UP, tmp_path)


READ_ONLY = """
    import sys
    from workbench import StoreError, Workbench
    from workbench.journal.store_check import check_store

    try:
        Workbench(store=sys.argv[1])
    except StoreError as error:
        assert "not writable" in str(error)
    else:
        raise AssertionError("It was opened for writing")
    for store in sys.argv[1:]:
        parts = check_store(store)
        assert not any(part.problems or part.notes for part in parts.values()), parts
        assert parts["journal"].counts["runs"] == parts["memory"].counts["memories"] == 1
        assert parts["workspace"].counts["versions"] == 1
"""


def test_a_read_only_store_is_refused_for_writing_and_can_be_checked(tmp_path):
    with Workbench(store=tmp_path / "closed") as wb:
        Agent(wb, "agent", id).step(0)
    with Workbench(store=tmp_path / "open") as wb:
        Agent(wb, "agent", id).step(0)
        stores = tmp_path / "closed", tmp_path / "open"
        run_with_mount(["--ro-bind", tmp_path, tmp_path], READ_ONLY, *stores)


NO_GROWTH = """
    import logging, resource, signal, sys
    from workbench import StoreError, Workbench
    from workbench.journal import writer
    from workbench.journal.reader import Reader

    def flush():
        try:
            wb.flush()
        except StoreError as error:
            return str(error)

    writer.BACKLOG_BYTES = int(sys.argv[2])
    warnings = []
    logging.getLogger("workbench").addHandler(handler := logging.Handler())
    handler.emit = warnings.append
    wb = Workbench(store=sys.argv[1])
    wb.emit("tick")
    wb.flush()
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limit[1]))
    for n in range(5):
        wb.emit("tick")
        assert "Can't write to the store" in flush()
    assert "Can't write to the store" in wb.journal.problem
    assert len(warnings) == 1
    resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    print(flush(), len(list(Reader(wb.journal.store).read(wb.run.id, 0))))
"""


def test_on_a_full_disk_the_agent_goes_on_and_nothing_is_lost_once_there_is_room(tmp_path):
    assert run_python(NO_GROWTH, tmp_path, 10**6).strip() == "None 6"


def test_records_given_up_for_want_of_ram_are_counted(tmp_path):
    report, _, stored = run_python(NO_GROWTH, tmp_path, 1).rpartition(" ")
    lost = int(report.split()[0])
    assert "records were lost" in report
    assert lost > 0
    assert lost + int(stored) == 6
