"""`python -m tests.faults.kills`: kills agents at seeded random points, and checks their store.

It makes 200 kills, and takes `--kills N` and `--seed N`; `pytest tests/faults` makes 16.

An agent writes spans, events, memories, artifacts and scores, and reports each acknowledgement
through a pipe. It gets SIGKILL after a random time, or after a random number of calls into C; some
agents are spooling. Four in turn use each store. After each kill the store must pass the check and
hold all that was acknowledged. The seed fixes the choices, but not how threads interleave, so a
store that fails is kept.
"""

import argparse
import itertools
import os
import shutil
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

from tests.faults.agent import Agent, assert_nothing_lost, problems
from tests.faults.children import Child
from workbench import Workbench

KILLS_PER_STORE = 4
CALLS_PER_STEP = 2500
ACKNOWLEDGEMENTS_PER_STEP = 4


def work(folder, name, at_call, spooling, say):
    if at_call:
        die_at(at_call)
    wb = Workbench(store=folder)
    agent = Agent(wb, name, say)
    for n in itertools.count():
        if spooling and n == 1:
            with closing(sqlite3.connect(folder / "journal.db", timeout=60)) as db:
                db.execute("BEGIN IMMEDIATE")
                agent.think(n)
                while not any(folder.glob(f"spool/{wb.run.id}*")):
                    time.sleep(0.005)
        else:
            agent.step(n)
        assert agent.refusals == []


def die_at(call):
    """Between two calls, on any thread: this finds the gaps that are too brief to hit by time."""
    calls = itertools.count()

    def profile(frame, event, _):
        if event == "c_return" and next(calls) >= call:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.setprofile(profile)
    sys.setprofile(profile)


def kill_one(folder, name, random):
    """Returns what was acknowledged."""
    steps = random.choice([0.1, 1, 4, 4]) * random.random()
    at_call = random.choice([None, 1 + int(steps * CALLS_PER_STEP)])
    child = Child(partial(work, folder, name, at_call, random.random() < 0.3))
    said = []
    if at_call is None:
        # By time, which also lands inside SQLite's commits.
        said += itertools.islice(child, int(steps * ACKNOWLEDGEMENTS_PER_STEP))
        time.sleep(random.uniform(0, 0.02))
        os.kill(child.pid, signal.SIGKILL)
    return said + child.finish(-signal.SIGKILL)


def verify(folder, acknowledged):
    """On a copy, so that the next agent meets the store as the last one left it."""
    if not (folder / "journal.db").exists():
        assert acknowledged == []
        return
    assert problems(folder) == []
    copy = shutil.copytree(folder, folder.with_name("copy"))
    assert_nothing_lost(copy, acknowledged)
    shutil.rmtree(copy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random, total = Random(options.seed), 0
    root = Path(tempfile.mkdtemp(prefix="kills-"))
    with Workbench() as wb:  # Imports all that the children need.
        Agent(wb, "first", id).step(0)
    for kill in range(options.kills):
        if kill % KILLS_PER_STORE == 0:
            folder, acknowledged = root / str(kill), []
        said = kill_one(folder, f"agent{kill}", random)
        acknowledged += said
        total += len(said)
        try:
            verify(folder, acknowledged)
        except Exception as error:
            error.add_note(f"After kill {kill + 1} of seed {options.seed}. The store is {folder}.")
            raise
    shutil.rmtree(root)
    print(f"{options.kills} kills, {total} acknowledged writes, none lost")


if __name__ == "__main__":
    main()
