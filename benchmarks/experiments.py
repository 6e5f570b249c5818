"""Many short trials, beside the same under plain asyncio, and the memory that long ones take."""

import argparse
import asyncio
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time

from workbench import Workbench


async def task(number):
    await asyncio.sleep(0.1)
    return number


def exact(output, expected):
    return output == expected


async def plain(cases, concurrency):
    async def one(case):
        async with slots:
            return exact(await task(case["input"]), case["expected"])

    slots = asyncio.Semaphore(concurrency)
    return await asyncio.gather(*map(one, cases))


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def speed(count, rounds):
    cases = [{"input": number, "expected": number} for number in range(count)]
    with tempfile.TemporaryDirectory() as store, Workbench(store=store) as wb:
        await wb.evaluate(task, cases[:1], [exact])
        pairs = [
            (
                await timed(wb.evaluate(task, cases, [exact], concurrency=50)),
                await timed(plain(cases, 50)),
            )
            for _ in range(rounds)
        ]
    ours, theirs = (statistics.median(each) for each in zip(*pairs, strict=True))
    print(f"{count:,} cases: {ours:.2f} s, plain asyncio {theirs:.2f} s, {ours / theirs:.2f}x")


async def memory(count):
    async def wordy(number):
        for _ in range(10):
            with wb.span("step", attributes={"output": os.urandom(5_000).hex()}):
                await asyncio.sleep(0.01)
        return number

    with tempfile.TemporaryDirectory() as store, Workbench(store=store) as wb:
        await wb.evaluate(wordy, [{"input": number} for number in range(count)], concurrency=50)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{count:,} cases with {count / 10:,.0f} MB of traces: at most {peak:.0f} MB of memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", type=int, metavar="CASES", help="measure only that")
    options = parser.parse_args()
    if options.memory:
        return asyncio.run(memory(options.memory))
    asyncio.run(speed(options.cases, options.rounds))
    for count in (options.cases // 5, options.cases * 2):
        subprocess.run([sys.executable, __file__, "--memory", str(count)], check=True)
    return None


if __name__ == "__main__":
    main()
