"""Programs that fork. Each takes a store, and prints what was acknowledged to it."""

import itertools
import json
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

from tests.faults.agent import Agent
from tests.faults.children import Child
from workbench import Workbench


def steps(wb, name, numbers, say):
    agent = Agent(wb, name, say)
    for n in numbers:
        agent.step(n)
        assert agent.refusals == []


def eight_at_once(folder):
    def work(name, say):
        start.wait()
        with Workbench(store=folder) as wb:
            steps(wb, name, range(5), say)

    with Workbench() as wb:  # Imports all that the children need.
        steps(wb, "first", [0], id)
    start = multiprocessing.Barrier(8)
    children = [Child(partial(work, f"child{number}")) for number in range(8)]
    print(json.dumps([each for child in children for each in child.finish()]))


def outlive_the_parent(folder):
    def work(say):
        steps(wb, "child", [0], say)
        turn.wait()
        turn.wait()
        steps(wb, "child", [1], say)

    acknowledged, turn = [], multiprocessing.Barrier(2)
    with Workbench(store=folder) as wb:
        steps(wb, "parent", [0], acknowledged.append)
        child = Child(work)
        turn.wait(60)
    turn.wait(60)
    print(json.dumps(acknowledged + child.finish()))


def fork_beside_threads(folder, forks=10):
    acknowledged, done, random = [], threading.Event(), Random(0)
    with Workbench(store=folder) as wb, ThreadPoolExecutor() as pool:
        # Importing while another thread forks is Python's own hazard.
        steps(wb, "first", [0], acknowledged.append)
        try:
            for number in range(forks):
                done.clear()
                numbers = itertools.takewhile(lambda _: not done.is_set(), itertools.count())
                thread = pool.submit(steps, wb, f"thread{number}", numbers, acknowledged.append)
                time.sleep(random.uniform(0, 0.02))
                child = Child(partial(steps, wb, f"child{number}", [0]))
                done.set()
                acknowledged += child.finish()
                thread.result()
        finally:
            done.set()
    print(json.dumps(acknowledged))


def work_in_a_pool(folder):
    global _shared
    with Workbench(store=folder) as _shared:
        acknowledged = _job("parent")
        with multiprocessing.get_context("fork").Pool(3) as pool:
            for said in pool.map_async(_job, [f"job{number}" for number in range(6)]).get(90):
                acknowledged += said
    print(json.dumps(acknowledged))


def _job(name):
    steps(_shared, name, [0], (said := []).append)
    return said
