"""Jobs in other processes."""

import json
import subprocess
import sys
from textwrap import dedent, indent

import pytest

from workbench import Workbench

PROGRAM = """
import json, multiprocessing, os, subprocess, sys
from concurrent.futures import ProcessPoolExecutor
import cloudpickle, joblib
from workbench import BudgetExceeded, MemoryEntry, ReplayMiss, Workbench

wb = Workbench(store=sys.argv[1] or None)

@wb.trace
def traced(n):
    return n * n

@wb.effect
def effect(n):
    open(f"ran-{os.getpid()}-{n}", "w").close()
    return n * n

@wb.effect(kind="llm")
def ask(n):
    usage = {"gen_ai.usage.cost": 1.0, "gen_ai.usage.input_tokens": 1}
    with wb.span("model", kind="llm", attributes=usage):
        return n

def plain(n):
    with wb.span("plain"):
        wb.emit("worked", n=n)
        wb.score("fit", n)
        return n * n

def square(n):
    return n * n

def write(n):
    wb.workspace.write(f"{n}.txt", "x" * 50_000)

def own(n):
    with Workbench() as inner, inner.span("private"):
        return len(inner.run.spans())

def recorded(n):
    with wb.record(f"job {n}"):
        return traced(n)

renamed = wb.trace(square)

def pool(method):
    def run(job, items):
        with multiprocessing.get_context(method).Pool(2) as workers:
            return workers.map(job, items)
    return run

def executor(method):
    def run(job, items):
        with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as workers:
            return list(workers.map(job, items))
    return run

def loky(job, items):
    return joblib.Parallel(2)(joblib.delayed(job)(n) for n in items)

def pickled(job, items):
    code = "import pickle, sys; print(list(map(*pickle.load(sys.stdin.buffer))))"
    given = cloudpickle.dumps((job, items))
    return json.loads(subprocess.check_output([sys.executable, "-c", code], input=given))

if __name__ == "__main__":
"""
POOLS = ["pool('fork')", "pool('spawn')", "executor('fork')", "executor('forkserver')", "loky"]


def run(tmp_path, main, *, on_disk=True):
    (script := tmp_path / "program.py").write_text(PROGRAM + indent(dedent(main), "    "))
    # loky sometimes leaks a semaphore as it exits, and says so.
    command = [sys.executable, "-Wignore:resource_tracker", script, "store" if on_disk else ""]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize("on_disk", [True, False])
@pytest.mark.parametrize("pool", POOLS)
def test_a_workers_spans_are_under_their_parent_when_the_pool_returns(tmp_path, pool, on_disk):
    main = f"""
        with wb.record("run") as run:
            for job in (traced, effect, plain, renamed, wb.bind):
                with wb.span("parent") as parent:
                    job = job(traced) if job is wb.bind else job
                    assert {pool}(job, range(10)) == [n * n for n in range(10)]
                    spans = run.spans()
                    children = spans[spans.parent_span_id == parent.span_id]
                    assert len(children) == 10, job
                    assert set(children.trace_id) == {{parent.trace_id}}
                    assert set(children.status) == {{"ok"}}
        assert len(run.events()) == len(run.annotations()) == len(wb.effects(run)) == 10
        assert len(wb.runs()) == 1
    """
    run(tmp_path, main, on_disk=on_disk)


def test_a_pool_outside_any_span_or_recording_loses_nothing(tmp_path):
    run(tmp_path, "with multiprocessing.Pool() as p: p.map(traced, range(40))")
    with Workbench(store=tmp_path / "store") as wb:
        [stored] = wb.runs()
        assert (stored.status, len(stored.spans())) == ("finished", 40)


def test_a_pool_that_was_made_earlier_follows_each_job(tmp_path):
    main = """
        with multiprocessing.Pool(2) as workers:
            for name in "ab":
                with wb.record(name) as run, wb.span("parent"):
                    workers.apply(traced, [1])
                    workers.starmap(func=traced, iterable=[[1]])
                    list(workers.imap_unordered(traced, [1]))
                assert list(run.spans().parent_span_id.notna()) == [False] + [True] * 3
    """
    run(tmp_path, main)


def test_a_function_that_is_pickled_by_hand_records_under_the_span_that_did_so(tmp_path):
    main = """
        for job in (traced, effect):
            with wb.record("run") as run, wb.span("parent"):
                assert pickled(job, [1, 2]) == [1, 4]
            assert list(run.spans().parent_span_id.notna()) == [False, True, True]
    """
    run(tmp_path, main)


def test_once_the_parent_has_gone_it_records_a_run_of_its_own(tmp_path):
    run(tmp_path, "open('job', 'wb').write(cloudpickle.dumps(traced))")
    assert run(tmp_path, "print(cloudpickle.load(open('job', 'rb'))(3))") == "9\n"
    with Workbench(store=tmp_path / "store") as wb:
        assert list(wb.spans().name) == ["traced"]


@pytest.mark.parametrize("pool", ["pool('fork')", "pool('spawn')", "loky"])
def test_what_a_job_makes_itself_stays_its_own(tmp_path, pool):
    main = f"""
        assert {pool}(own, [1]) == [1]
        {pool}(recorded, [1, 2])
        print(json.dumps({{run.name: list(run.spans().name) for run in wb.runs()}}))
    """
    assert json.loads(run(tmp_path, main)) == {"job 1": ["traced"], "job 2": ["traced"]}


def test_a_workers_artifacts_are_in_the_run_or_refused_where_they_would_be_lost(tmp_path):
    main = """
        with wb.record("run") as run:
            try:
                loky(write, [1, 2])
            except Exception as error:
                print(error)
        print(sorted(run.at(run.last_seq).artifacts()))
    """
    assert run(tmp_path, main) == "['1.txt', '2.txt']\n"
    assert "wb.workspace stayed in the process" in run(tmp_path, main, on_disk=False)


@pytest.mark.parametrize("pool", ["pool('fork')", "pool('spawn')", "loky"])
def test_in_a_replay_a_workers_effect_is_served_or_missed_and_never_run(tmp_path, pool):
    main = f"""
        @wb.effect
        def fan_out():
            return {pool}(effect, [3])

        with wb.record("run"):
            {pool}(effect, [1, 2])
        with wb.record("nested"):
            fan_out()
        for name in [name for name in os.listdir() if name.startswith("ran-")]:
            os.remove(name)
        with wb.replay("nested") as replay:
            assert fan_out() == [9]
        assert replay.report().matched
        try:
            with wb.replay("run"):
                print({pool}(effect, [1, 2]))
        except ReplayMiss:
            print("miss")
    """
    assert run(tmp_path, main) == ("[1, 4]\n" if "fork" in pool else "miss\n")
    assert not list(tmp_path.glob("ran-*"))


@pytest.mark.parametrize("pool", ["pool('fork')", "loky"])
def test_a_budget_counts_what_workers_spend(tmp_path, pool):
    main = f"""
        try:
            with wb.record("run", max_cost_usd=1.5):
                for n in range(5):
                    {pool}(ask, [n])
        except BudgetExceeded:
            print(n)
    """
    assert run(tmp_path, main) == "2\n"
