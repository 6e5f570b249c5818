"""What a provider adds to a bare `bwrap` call: python -m benchmarks.sandbox

Each round runs `true` once in every way, so that all meet the same load. Medians are compared.
"""

import argparse
import asyncio
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from workbench import Workbench
from workbench.sandbox import Command, choose_provider

BARE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]


async def measure(rounds: int, empty: Path, full: Path) -> None:
    for number in range(1000):
        (full / f"{number}.txt").write_text("unchanged")
    provider = choose_provider("bubblewrap")

    async def bare() -> None:
        subprocess.run([*BARE, "/bin/bash", "-c", "true"], check=True)

    async def command(folder: Path) -> None:
        assert (await provider.arun(Command.bash("true", folder))).exit_code == 0

    async with Workbench() as wb, wb.with_sandbox(user_id="bench", session_id="bench") as sandbox:

        async def tool() -> None:
            assert (await sandbox.execute("return 1", args={}, allowed_imports=())).success

        ways = {
            "bare bwrap": bare,
            "a command": lambda: command(empty),
            "a command beside 1,000 files": lambda: command(full),
            "a generated tool": tool,
        }
        times: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(rounds):
            for name, way in ways.items():
                start = time.perf_counter()
                await way()
                times[name].append((time.perf_counter() - start) * 1000)
    peer = statistics.median(times["bare bwrap"])
    for name, taken in times.items():
        median = statistics.median(taken)
        print(f"{name:30} {median:6.1f} ms  {median / peer:5.2f} x bare")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryDirectory() as full:
        asyncio.run(measure(parser.parse_args().rounds, Path(empty), Path(full)))
