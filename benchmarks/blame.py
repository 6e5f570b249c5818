"""How often `wb.blame` is right, and in how many real forks, on seeded agents of 30 calls."""

import argparse
import asyncio
import random
from collections.abc import Callable
from functools import partial
from statistics import median

from workbench import Workbench

CALLS = 30
RATES = [(1.0, 0.0), (0.9, 0.1), (0.8, 0.1), (0.7, 0.1), (0.5, 0.0)]

Model = Callable[[int, int, bool], int]
"""From the step, the faults so far and whether it is the recorded run, to the faults after it."""
Agent = tuple[Model, Callable[[int], bool], int | None]
"""A model, the check of its last answer, and the call to blame."""


def planted(before: float, after: float, trial: int, rng: random.Random) -> Agent:
    """Forks up to the bad call pass at the rate `before`. The last call repairs it at `after`."""
    bad, last = trial % CALLS, CALLS - 1
    avoids = before if bad == last else (before - after) / (1 - after)

    def model(step: int, faults: int, recorded: bool) -> int:
        if step == bad:
            return int(recorded or rng.random() >= avoids)
        return 0 if step == last and not recorded and rng.random() < after else faults

    return model, lambda faults: not faults, bad


def hopeless(trial: int, rng: random.Random) -> Agent:
    return lambda *_: 1, lambda faults: not faults, None


def lucky(trial: int, rng: random.Random) -> Agent:
    return lambda *_: 0, lambda _: rng.random() < 0.3, None


def drifting(trial: int, rng: random.Random) -> Agent:
    def check(faults: int) -> bool:
        return rng.random() < 0.9 * (1 - faults / CALLS)

    return lambda step, faults, recorded: faults + recorded, check, None


async def attempt(agent: Agent) -> tuple[bool, bool, int]:
    """Whether it was right, whether it blamed a wrong call, and its forks."""
    model, check, bad = agent
    with Workbench() as wb:
        recorded = True
        ask = wb.effect("ask", kind="llm")(lambda step, faults: model(step, faults, recorded))

        def task() -> int:
            faults = 0
            for step in range(CALLS):
                faults = ask(step, faults)
            return faults

        with wb.record("job") as run:
            task()
        recorded = False
        found = await wb.blame(run, task, passed=check)
        expected = None if bad is None else wb.effects(run).span_id[bad]
        return found.span_id == expected, found.span_id not in (expected, None), len(found.forks)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--only", default="", help="text in the names of the agents to try")
    options = parser.parse_args()
    trials = options.trials
    agents = {f"planted, {a:.0%} and {b:.0%}": partial(planted, a, b) for a, b in RATES}
    agents |= {
        "none, never passes": hopeless,
        "none, 30% by luck": lucky,
        "none, a slope": drifting,
    }
    for name, make in agents.items():
        if options.only not in name:
            continue
        results = [await attempt(make(n, random.Random(f"{name} {n}"))) for n in range(trials)]
        right, wrong, forks = zip(*results, strict=True)
        print(
            f"{name:22} right {sum(right):3} of {trials}   wrong call {sum(wrong):2}   "
            f"median {median(forks):4.1f} forks",
            flush=True,
        )


if __name__ == "__main__":
    asyncio.run(main())
