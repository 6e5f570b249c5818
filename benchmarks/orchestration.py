"""What orchestration costs: a step beside a bare span, and `Parallel` beside `asyncio.gather`."""

import argparse
import asyncio
import gc
import tempfile
import time
from collections.abc import Awaitable, Callable

from workbench import Parallel, Pipeline, Workbench

STEPS_PER_PIPELINE = 10
NAP_SECONDS = 0.1

Work = Callable[[Workbench], Awaitable[None]]


async def add_one(number: int) -> int:
    return number + 1


async def nap(number: int) -> int:
    await asyncio.sleep(NAP_SECONDS)
    return number


async def measure(work: Work, clock: Callable[[], float], *, until_stored: bool) -> float:
    with tempfile.TemporaryDirectory() as folder, Workbench(store=folder) as wb:
        with wb.span("warm up"):
            wb.flush()
        gc.collect()
        began = clock()
        await work(wb)
        if until_stored:
            wb.flush()
        return clock() - began


async def compare(
    ours: Work, peer: Work, clock: Callable[[], float], rounds: int, *, until_stored: bool
) -> tuple[float, float]:
    """Of rounds that take turns, the one with the median ratio: a machine's speed drifts."""
    pairs = [
        [await measure(work, clock, until_stored=until_stored) for work in (ours, peer)]
        for _ in range(rounds)
    ]
    middle = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
    return middle[0], middle[1]


async def step_cost(count: int, rounds: int) -> None:
    """CPU of all threads until all is on disk. A pipeline's own span counts against its steps."""
    pipeline = Pipeline([add_one] * STEPS_PER_PIPELINE)

    async def orchestrated(wb: Workbench) -> None:
        for _ in range(count // STEPS_PER_PIPELINE):
            assert await pipeline.run(0) == STEPS_PER_PIPELINE

    async def bare(wb: Workbench) -> None:
        for number in range(count):
            with wb.span("add_one"):
                await add_one(number)

    step, span = await compare(orchestrated, bare, time.process_time, rounds, until_stored=True)
    micro = 1e6 / count
    print(f"step {step * micro:.1f} µs   bare span {span * micro:.1f} µs   {step / span:.2f}x")


async def fan_out(count: int, rounds: int) -> None:
    async def orchestrated(wb: Workbench) -> None:
        assert (await Parallel([nap] * count).run(1)).merged == [1] * count

    async def plain(wb: Workbench) -> None:
        await asyncio.gather(*(nap(1) for _ in range(count)))

    ours, peer = await compare(orchestrated, plain, time.perf_counter, rounds, until_stored=False)
    print(
        f"{count:,} parallel steps {ours * 1e3:.0f} ms   asyncio.gather {peer * 1e3:.0f} ms   "
        f"{ours / peer:.2f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5_000)
    parser.add_argument("--branches", type=int, default=1_000)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    asyncio.run(step_cost(options.steps, options.rounds))
    asyncio.run(fan_out(options.branches, options.rounds))


if __name__ == "__main__":
    main()
