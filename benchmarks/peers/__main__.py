"""Workbench beside the OpenTelemetry SDK, MLflow Tracing and Phoenix: `python -m benchmarks.peers`.

It needs `uv`, which gives each peer an environment of its own, and `bwrap`, which gives the
measuring a network of its own: Phoenix listens on every interface.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

from benchmarks.conversations import Model
from benchmarks.peers.contestants import CONTESTANTS, WHOLE, Contestant
from benchmarks.peers.trial import Trial

PYTHON = sys.executable
SPANS = {
    "cpu": ("CPU per stored span", lambda seconds: f"{seconds * 1e6:,.0f} µs"),
    "burst": ("Lost in a burst", "{:,}".format),
    "killed": ("Lost on `kill -9`", "{:,}".format),
    "visible": ("Visible after", lambda seconds: f"{seconds * 1e3:,.0f} ms"),
    "frame": ("To a DataFrame", lambda seconds: f"{seconds * 1e3:,.0f} ms"),
    "cold start": ("Cold start", "{:.2f} s".format),
    "memory": ("Memory", lambda size: f"{size / 1e6:,.0f} MB"),
}
CONVERSATIONS = {
    "long store": ("Conversation: store", lambda size: f"{size / 1e6:,.1f} MB"),
    "long cpu": ("CPU", "{:.1f}\N{MULTIPLICATION SIGN}".format),
    "image store": ("Image: store", lambda size: f"{size / 1e6:,.1f} MB"),
    "image cpu": ("CPU", "{:.1f}\N{MULTIPLICATION SIGN}".format),
    "lost": ("Calls lost", "{:,}".format),
}
WORKLOADS = {"spans": SPANS, "conversations": CONVERSATIONS}


def python_of(contestant: Contestant, environments: Path) -> str:
    return str(environments / contestant.tool / "bin/python") if contestant.packages else PYTHON


def install(environments: Path) -> None:
    for each in {c.tool: c for c in CONTESTANTS if c.packages}.values():
        python = python_of(each, environments)
        if not Path(python).exists():
            subprocess.run(["uv", "venv", "-q", "-p", PYTHON, environments / each.tool], check=True)
        options = ["-q", "--compile-bytecode", "-p", python]
        subprocess.run(["uv", "pip", "install", *options, *each.packages], check=True)
        shown = subprocess.check_output(["uv", "pip", "show", "-p", python, each.packages[0]])
        print(*shown.decode().splitlines()[:2], flush=True)


def serve_model() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["OPENAI_BASE_URL"] = f"http://127.0.0.1:{server.server_port}/v1"
    os.environ["OPENAI_API_KEY"] = "for-the-loopback-server"


def measure(environments: Path, workload: str, size: int) -> None:
    columns = WORKLOADS[workload]
    print()
    print("|", *(f"| {title}" for title, _ in columns.values()), "|")
    print("| --- " * (len(columns) + 1) + "|")
    for each in CONTESTANTS:
        with (
            tempfile.TemporaryDirectory() as folder,
            Trial(each, python_of(each, environments), Path(folder)) as trial,
        ):
            figures = getattr(trial, workload)(size)
        cells = (f"| {show(figures[key])}" for key, (_, show) in columns.items())
        print(f"| {each.title}", *cells, "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000, help="in the burst")
    parser.add_argument("--turns", type=int, default=200, help="a tenth as many with the image")
    parser.add_argument("--only", choices=WORKLOADS)
    parser.add_argument("--keep", type=Path, help="a folder for the environments, for next time")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        serve_model()
        os.environ.update(WHOLE)
        for workload, size in (("spans", options.spans), ("conversations", options.turns)):
            if options.only in (None, workload):
                measure(options.keep, workload, size)
        return
    with tempfile.TemporaryDirectory() as scratch:
        environments = (options.keep or Path(scratch)).resolve()
        install(environments)
        apart = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
        again = ["-m", "benchmarks.peers", *sys.argv[1:], f"--keep={environments}"]
        sys.exit(subprocess.call([*apart, PYTHON, *again, "--inside"]))


if __name__ == "__main__":
    main()
