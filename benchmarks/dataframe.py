"""Stored spans to a DataFrame, against MLflow's `search_traces`.

    python benchmarks/dataframe.py [--spans 10000] [--mlflow-python PATH] [--keep FOLDER]

MLflow runs in an environment of its own, which is made with `uv` unless `--mlflow-python` names
one. Its telemetry is off. `--keep` holds that environment and MLflow's filled store for next time.

Both record the same traces, of ten spans with inputs, outputs and tokens, through their own API
into a local SQLite store. Each is then timed in a fresh process, on the store as recording left it,
in the disk cache. Neither keeps anything that it has read. Both give all that the spans hold.
Workbench also prices each call and makes a row per span. MLflow makes a row per trace, with its
spans inside, and is not charged for taking them apart. They take turns, and each figure is the
best of the rounds:

    whole     importing the library and pandas, opening the store, and the first call
    first     the first call alone, which for Workbench imports genai-prices and its price list
    loaded    the first call in a process that has imported those and the query's modules already
    later     the second call
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

SPANS_PER_TRACE = 10
MODEL = "gpt-4o-mini"

Call = tuple[str, dict[str, Any], dict[str, Any], tuple[int, int] | None]


def calls(trace: int) -> Iterator[Call]:
    """The name, input, output and tokens of each span under a trace's root."""
    for step in range(SPANS_PER_TRACE - 1):
        words = f"Question {trace}.{step}: " + "which orders were late, and why? " * 6
        if step % 2:
            yield "search", {"query": words}, {"hits": [words] * 2}, None
        else:
            asked = {"messages": [{"role": "user", "content": words}]}
            yield "chat", asked, {"role": "assistant", "content": words}, (200 + trace, 30 + step)


def fill_workbench(folder: Path, traces: int) -> None:
    from workbench import Workbench

    with Workbench(store=folder) as wb:
        for trace in range(traces):
            with wb.span("agent", kind="agent", attributes={"input": {"task": trace}}):
                for name, given, returned, tokens in calls(trace):
                    kind = "llm" if tokens else "tool"
                    with wb.span(name, kind=kind, attributes={"input": given}) as span:
                        span.set_attribute("output", returned)
                        if tokens:
                            span.set_attribute("gen_ai.request.model", MODEL)
                            span.set_attribute("gen_ai.usage.input_tokens", tokens[0])
                            span.set_attribute("gen_ai.usage.output_tokens", tokens[1])


def read_workbench(folder: Path) -> Callable[[], Any]:
    import pandas  # noqa: F401 (as MLflow's import loads it)

    from workbench import Workbench

    wb = Workbench(store=folder)
    return wb.spans


def load_workbench(folder: Path) -> Callable[[], Any]:
    import genai_prices.data  # noqa: F401

    import workbench.analysis.query  # noqa: F401

    return read_workbench(folder)


def open_mlflow(folder: Path) -> Any:
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{folder / 'mlflow.db'}")
    mlflow.set_experiment("benchmark")
    return mlflow


def fill_mlflow(folder: Path, traces: int) -> None:
    mlflow = open_mlflow(folder)
    for trace in range(traces):
        with mlflow.start_span("agent", span_type="AGENT") as root:
            root.set_inputs({"task": trace})
            for name, given, returned, tokens in calls(trace):
                with mlflow.start_span(name, span_type="LLM" if tokens else "TOOL") as span:
                    span.set_inputs(given)
                    span.set_outputs(returned)
                    if tokens:
                        usage = dict(zip(("input_tokens", "output_tokens"), tokens, strict=True))
                        span.set_attribute("mlflow.llm.model", MODEL)
                        span.set_attribute("mlflow.chat.tokenUsage", usage)
        # Its queue drops traces when it is full.
        if trace % 20 == 19:
            mlflow.flush_trace_async_logging()
    mlflow.flush_trace_async_logging()


def read_mlflow(folder: Path) -> Callable[[], Any]:
    import pandas  # noqa: F401

    mlflow = open_mlflow(folder)
    return lambda: mlflow.search_traces(return_type="pandas")


def work(task: str, folder: Path, count: int) -> None:
    """In a child process. `count` is of traces to fill in, or of rounds to time."""
    if task.startswith("fill"):
        globals()[task](folder, count)
        return
    began = time.perf_counter(), time.process_time()
    read = globals()[task](folder)
    rounds = [(time.perf_counter() - began[0], time.process_time() - began[1], 0)]
    for _ in range(count):
        wall, cpu = time.perf_counter(), time.process_time()
        frame = read()
        took = time.perf_counter() - wall, time.process_time() - cpu
        rounds.append((*took, sum(map(len, frame["spans"])) if "spans" in frame else len(frame)))
        del frame
    print(json.dumps(rounds))


def child(python: str, task: str, folder: Path, count: int) -> str:
    offline = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        # Only to fill its store sooner: ten threads would wait for each other's lock on it.
        "MLFLOW_ASYNC_TRACE_LOGGING_MAX_WORKERS": "1",
        "MLFLOW_ASYNC_TRACE_LOGGING_MAX_SPAN_BATCH_SIZE": "200",
        "WORKBENCH_PRICES": str(folder / "prices.jsonl"),
    }
    command = [python, str(Path(__file__).resolve()), "--work", task, str(folder), str(count)]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | offline, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{task} failed:\n{done.stderr}")
    return done.stdout


def install_mlflow(folder: Path) -> str:
    python = str(folder / "bin" / "python")
    if not folder.exists():
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, folder], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", python, "mlflow"], check=True)
    return python


def fill(python: str, name: str, folder: Path, traces: int) -> None:
    done = folder / "filled"
    if not done.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        child(python, f"fill_{name}", folder, traces)
        done.touch()


def measure(python: str, name: str, folder: Path, spans: int) -> list[list[float]]:
    """The four columns, in seconds on the clock and of CPU."""
    said = child(python, f"read_{name}", folder, 2)
    opening, first, later = json.loads(said.splitlines()[-1])
    loaded = first
    if name == "workbench":
        _, loaded = json.loads(child(python, "load_workbench", folder, 1))
    fewest = min(count for _, _, count in (first, loaded, later))
    # MLflow's background export may lose a trace, which only leaves it less to read.
    if fewest < spans * (0.95 if name == "mlflow" else 1):
        raise SystemExit(f"{name} gave {fewest} spans")
    return [[opening[n] + first[n], first[n], loaded[n], later[n]] for n in (0, 1)]


def main(spans: int, rounds: int, mlflow_python: str | None, keep: Path | None) -> None:
    import numpy  # Not at the top, so that the timed processes pay for their own import.

    traces = spans // SPANS_PER_TRACE
    spans = traces * SPANS_PER_TRACE
    with tempfile.TemporaryDirectory() as scratch:
        kept = (keep or Path(scratch)).resolve()
        peer = mlflow_python or install_mlflow(kept / "environment")
        ask = "from importlib.metadata import version; print(version('mlflow'))"
        version = subprocess.check_output([peer, "-c", ask], text=True).strip()
        print("MLflow", version)
        pythons = {"workbench": sys.executable, "mlflow": peer}
        folders = {
            "workbench": Path(scratch, "workbench"),
            "mlflow": kept / f"mlflow-{version}-{traces}",
        }
        for name, python in pythons.items():
            fill(python, name, folders[name], traces)
        turns = [
            [measure(pythons[n], n, folders[n], spans) for n in pythons] for _ in range(rounds)
        ]
    ours, theirs = numpy.min(turns, axis=0)
    for unit, a, b in zip(("seconds", "CPU seconds"), ours, theirs, strict=True):
        print(f"{f'{spans:,} spans, {unit}':<28}   whole   first  loaded   later")
        ratios = [peer / own for own, peer in zip(a, b, strict=True)]
        for name, row in (("Workbench", a), ("MLflow", b), ("times faster", ratios)):
            print(f"  {name:<26}" + "".join(f"{figure:8.2f}" for figure in row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mlflow-python")
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--work", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.work:
        work(arguments.work[0], Path(arguments.work[1]), int(arguments.work[2]))
    else:
        main(arguments.spans, arguments.rounds, arguments.mlflow_python, arguments.keep)
