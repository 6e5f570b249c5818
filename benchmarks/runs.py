"""Many short runs, unthrottled, beside the OpenTelemetry SDK keeping as many traces in memory."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import psutil

STEPS = 4


def measure(one: Callable[[int], None], finish: Callable[[], int], count: int) -> str:
    process, started, sizes, descriptors = psutil.Process(), time.perf_counter(), [], 0
    for n in range(1, count + 1):
        one(n)
        if n % 100 == 0:
            descriptors = max(descriptors, process.num_fds())
        if n % (count // STEPS) == 0:
            sizes.append(f"{process.memory_info().rss / 2**20:.0f}")
    kept, seconds = finish(), time.perf_counter() - started
    return f"{kept:,} kept, {seconds:.1f} s, {descriptors} descriptors, MiB: {' '.join(sizes)}"


def workbench(count: int) -> str:
    from workbench import Workbench

    with tempfile.TemporaryDirectory() as folder, Workbench(store=folder) as wb:

        def one(n: int) -> None:
            with wb.record(f"run {n}"), wb.span("step", attributes={"n": n}):
                pass

        def finish() -> int:
            wb.flush()
            return sum(run.status == "finished" for run in wb.journal.store.runs())

        return measure(one, finish, count)


def sdk(count: int) -> str:
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("benchmark").start_as_current_span

    def one(n: int) -> None:
        with span(f"run {n}"), span("step", attributes={"n": n}):
            pass

    return measure(one, lambda: len(exporter.get_finished_spans()) // 2, count)


def main() -> None:
    contestants = {"workbench": workbench, "sdk": sdk}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    parser.add_argument("--only", choices=contestants)
    options = parser.parse_args()
    if options.only:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        print(f"{options.only:10}", contestants[options.only](options.runs))
        return
    for name in contestants:
        command = [sys.executable, __file__, "--runs", str(options.runs), "--only", name]
        subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
