"""Writing version 1,000 of an artifact beside version 10, through to the journal on disk.

With `--runs`, how the journal grows with runs that each begin with all that the earlier ones left.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from contextlib import ExitStack

from workbench import MemoryEntry, Workbench

CHANGES = {
    "a new artifact": lambda wb, n: wb.workspace.write(f"note-{n}.md", f"Note {n}"),
    "a new version": lambda wb, n: wb.workspace.write("note.md", f"Note {n}"),
    "a new memory": lambda wb, n: asyncio.run(wb.memory.store(MemoryEntry(content=f"Note {n}"))),
}


def write(wb: Workbench, name: str, number: int, size: int) -> float:
    content = f"{name} {number}\n".ljust(size, "x")
    started = time.perf_counter()
    wb.workspace.write(name, content)
    wb.flush()
    return (time.perf_counter() - started) * 1000


def start_run(wb: Workbench) -> float:
    started = time.perf_counter()
    with wb.record("next"):
        wb.emit("begun")
    wb.flush()
    return (time.perf_counter() - started) * 1000


def growth(runs: int) -> None:
    for name, change in CHANGES.items():
        with tempfile.TemporaryDirectory() as folder, Workbench(store=folder) as wb:
            sizes = []
            for number in range(1, runs + 1):
                with wb.record("next"):
                    change(wb, number)
                if number in (runs // 10, runs):
                    wb.flush()
                    sizes.append(wb.journal.store.footprint().total / 1e6)
        print(
            f"{name:16} {runs // 10:,} runs {sizes[0]:.1f} MB   {runs:,} runs {sizes[1]:.1f} MB   "
            f"{sizes[1] / sizes[0]:.1f}x",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--versions", type=int, default=1000)
    parser.add_argument("--size", type=int, default=10_000, help="bytes in each version")
    parser.add_argument("--rounds", type=int, default=25)
    parser.add_argument("--runs", type=int, help="the size is also taken at a tenth of them")
    options = parser.parse_args()
    if options.runs:
        growth(options.runs)
        return
    with ExitStack() as stack:

        def filled(versions: int) -> Workbench:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            wb = stack.enter_context(Workbench(store=folder))
            for number in range(1, versions):
                write(wb, "report.md", number, options.size)
            return wb

        old, early, late = filled(options.versions), [], []
        # In turns, so that both meet the same disk and load. Each version 10 has a new store.
        for extra in range(options.rounds):
            young = filled(10)
            early.append(write(young, "report.md", 10, options.size))
            late.append(write(old, "report.md", options.versions + extra, options.size))
            young.close()
        first, last = statistics.median(early), statistics.median(late)
        print(
            f"version 10 {first:.2f} ms   version {options.versions:,} {last:.2f} ms   "
            f"{last / first:.2f}x"
        )
        starts = statistics.median(start_run(old) for _ in range(options.rounds))
        print(f"a run's start, with all those versions, {starts:.1f} ms")


if __name__ == "__main__":
    main()
