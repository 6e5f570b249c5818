"""A warm `exec("true")`, beside a bare `bwrap` call, and with unchanged files in the workspace."""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
import time

from workbench import Workbench

# The least that isolates a shell: far fewer mounts than the real sandbox has.
BARE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]


async def bare() -> None:
    subprocess.run([*BARE, "/bin/bash", "-c", "true"], check=True)


async def measure(wb: Workbench, rounds: int, files: int) -> list[float]:
    """Median milliseconds. The three take turns, so that a busy spell hits them alike."""
    async with wb.execution("empty") as empty, wb.execution("full") as full:
        made = await full.exec(
            f"mkdir d{{0..9}}; for n in $(seq {files}); do seq $n > d$((n % 10))/$n.txt; done",
            timeout_seconds=300,
        )
        assert len(made.changed_files) == files, made.error
        calls = [bare, lambda: empty.exec("true"), lambda: full.exec("true")]
        times: list[list[float]] = [[] for _ in calls]
        for _ in range(rounds + 3):
            for call, taken in zip(calls, times, strict=True):
                start = time.perf_counter()
                result = await call()
                taken.append((time.perf_counter() - start) * 1000)
                assert result is None or result.status == "completed", result.error
    return [statistics.median(taken[3:]) for taken in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--files", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as store, Workbench(store=store) as wb:
        bwrap, warm, full = asyncio.run(measure(wb, options.rounds, options.files))
    bound = 3 * bwrap + 20
    print(f"bare bwrap {bwrap:.1f} ms   3x that + 20 ms = {bound:.1f} ms")
    print(f"warm exec  {warm:.1f} ms   {warm / bwrap:.2f}x bwrap   {warm / bound:.2f}x the bound")
    print(f"with {options.files:,} files {full:.1f} ms   {full / warm:.2f}x a warm exec")


if __name__ == "__main__":
    main()
