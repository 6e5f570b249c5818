"""Very many short runs, and few file descriptors."""

import pytest

from tests.faults.agent import problems
from tests.support.processes import run_python
from workbench import Workbench

PRELUDE = """
    import os, resource, sqlite3, sys, time
    from workbench import Workbench
    from workbench.journal.writer import BACKLOG_RUNS

    resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
    wb = Workbench(store=sys.argv[1])

    def runs(count):
        for n in range(count):
            with wb.record(f"run {n}"), wb.span("step"):
                pass
            open(os.devnull).close()
            assert len(wb.journal.writer.logs) <= 2 * BACKLOG_RUNS
"""


def assert_all_stored(folder, count):
    with Workbench(store=folder) as wb:
        runs = wb.journal.store.runs()
    assert sorted(run.name for run in runs) == sorted(f"run {n}" for n in range(count))
    assert {(run.status, run.last_seq) for run in runs} == {("finished", 2)}
    assert not list(folder.glob("spool/*"))
    assert problems(folder) == []


def test_thousands_of_quick_runs_are_all_stored(tmp_path):
    run_python(f"{PRELUDE}\n    runs(4000)", tmp_path)
    assert_all_stored(tmp_path, 4000)


@pytest.mark.parametrize("ending", ["lock.close(); wb.flush()", "time.sleep(1); os._exit(0)"])
def test_so_are_those_made_while_the_store_is_locked(tmp_path, ending):
    script = f"""{PRELUDE}
    lock = sqlite3.connect(sys.argv[1] + "/journal.db", isolation_level=None)
    lock.execute("BEGIN IMMEDIATE")
    runs(1200)
    assert len(wb.runs()) == 1200
    assert list(wb.get_run("run 0").spans().name) == ["step"]
    while any(log.bytes_in_ram() or log.queue for log in wb.journal.writer.logs.copy().values()):
        time.sleep(0.05)
    {ending}
    """
    run_python(script, tmp_path)
    assert_all_stored(tmp_path, 1200)


def test_the_writer_recovers_once_the_program_has_descriptors_again(tmp_path):
    script = f"""{PRELUDE}
    runs(1)
    wb.flush()
    hoard = []
    try:
        while True:
            hoard.append(open(os.devnull))
    except OSError:
        pass
    for n in range(1, 20):
        with wb.record(f"run {{n}}"), wb.span("step"):
            time.sleep(0.03)
    for file in hoard:
        file.close()
    wb.flush()
    assert wb.journal.problem is None
    """
    run_python(script, tmp_path)
    assert_all_stored(tmp_path, 20)
