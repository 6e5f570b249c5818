"""A killed process loses no finished trial, and doubles none."""

import os
import signal
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from distributed import Client, LocalCluster

from workbench import BudgetExceeded, ChatCall, ExperimentError, Usage, Workbench

CASES = [{"id": f"n{n}", "input": n, "expected": n * n} for n in range(12)]
SCRIPT = """
import asyncio, os, signal, sys
from workbench import Workbench

wb = Workbench(store="store")

def square(n):
    with open("calls", "a") as calls:
        print(n, file=calls)
    return (n, n * n)

def exact(output, expected):
    if output[0] == 5 and len(sys.argv) > 1:  # Between a trial's end and its score.
        wb.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    return output == (output[0], expected)

cases = [{"input": n, "expected": n * n} for n in range(12)]
asyncio.run(wb.evaluate(square, cases, [exact], concurrency=1))
"""


def exact(output, expected):
    return output == expected


def test_a_killed_experiment_goes_on_where_it_was(tmp_path):
    command = [sys.executable, "-c", SCRIPT]
    assert subprocess.run([*command, "die"], cwd=tmp_path).returncode == -signal.SIGKILL
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Resuming 'square': 5 of 12" in again.stderr
    assert (tmp_path / "calls").read_text().split() == [str(n) for n in range(12)]
    with Workbench(store=tmp_path / "store") as wb:
        (done,) = wb.experiments()
        assert done.results().exact.tolist() == [True] * 12


async def test_a_dask_cluster_with_a_team_store_outlives_a_worker(postgres_url, tmp_path):
    def square(n):
        with (tmp_path / "calls").open("a") as calls:
            print(n, os.getpid(), file=calls)
        if n == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return n * n

    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        Workbench(store=postgres_url) as wb,
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster) as client,
    ):
        done = await wb.evaluate(square, CASES, [exact], executor=client.get_executor())
        assert done.results().exact.tolist() == [True] * 12
        assert [run.spans().output[0] for run in done.runs()] == [n * n for n in range(12)]
    calls = [line.split() for line in (tmp_path / "calls").read_text().splitlines()]
    assert Counter(int(n) for n, _ in calls) == Counter([*range(12), 5])
    assert len({pid for _, pid in calls} - {str(os.getpid())}) > 1


async def test_other_processes_need_a_store():
    with (
        Workbench() as wb,
        ProcessPoolExecutor(1) as pool,
        pytest.raises(ExperimentError, match="needs a store"),
    ):
        await wb.evaluate(abs, CASES, executor=pool)


class Priced(ChatCall):
    def usage(self, result):
        return Usage(input_tokens=1_000_000)


def costly(n):
    return Priced("gpt-4o-mini", {"messages": []}).run(lambda: n)


@pytest.mark.parametrize("kind", [ThreadPoolExecutor, ProcessPoolExecutor])
async def test_a_budget_counts_what_an_executors_workers_pay(wb, kind):
    with kind(1) as pool, pytest.raises(BudgetExceeded, match="2 of 12 trials"):
        await wb.evaluate(costly, CASES, executor=pool, concurrency=1, max_cost_usd=0.2)
    assert [run.summary().cost_usd for run in wb.get_experiment("costly").runs()] == [0.15] * 2


async def test_workers_share_a_budget_and_do_not_each_get_the_whole(wb):
    def endless(n):
        while True:
            made.append(costly(n))

    made = []
    with ThreadPoolExecutor(4) as pool, pytest.raises(BudgetExceeded, match="its share"):
        await wb.evaluate(endless, CASES, executor=pool, concurrency=4, max_cost_usd=1.1)
    assert len(made) == 8  # At $0.15 each.


async def test_an_output_that_was_stored_redacted_is_not_scored_so(wb):
    def leaks(output):
        if not stopped:
            stopped.append(True)
            raise BudgetExceeded("Stop")
        return "sk-ant" in output

    stopped, leaky = [], lambda _: "sk-ant-api03-" + "a1B2" * 20
    with pytest.raises(BudgetExceeded):
        await wb.evaluate(leaky, CASES[:1], [leaks])
    assert (await wb.evaluate(leaky, CASES[:1], [leaks], resume=True)).results().leaks[0]
