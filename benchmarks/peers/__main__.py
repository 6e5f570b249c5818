"""Workbench beside the OpenTelemetry SDK, MLflow Tracing and Phoenix: `python -m benchmarks.peers`.

It needs `uv`, which gives each peer an environment of its own, and `bwrap`, which gives the
measuring a network of its own: Phoenix listens on every interface.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.peers.contestants import CONTESTANTS, Contestant
from benchmarks.peers.trial import Trial

PYTHON = sys.executable
COLUMNS = {
    "cpu": ("CPU per stored span", lambda seconds: f"{seconds * 1e6:,.0f} µs"),
    "burst": ("Lost in a burst", "{:,}".format),
    "killed": ("Lost on `kill -9`", "{:,}".format),
    "visible": ("Visible after", lambda seconds: f"{seconds * 1e3:,.0f} ms"),
    "frame": ("To a DataFrame", lambda seconds: f"{seconds * 1e3:,.0f} ms"),
    "cold start": ("Cold start", "{:.2f} s".format),
    "memory": ("Memory", lambda size: f"{size / 1e6:,.0f} MB"),
}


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


def measure(environments: Path, spans: int) -> None:
    print("|", *(f"| {title}" for title, _ in COLUMNS.values()), "|")
    print("| --- " * (len(COLUMNS) + 1) + "|")
    for each in CONTESTANTS:
        with (
            tempfile.TemporaryDirectory() as folder,
            Trial(each, python_of(each, environments), Path(folder)) as trial,
        ):
            figures = trial.run(spans)
        cells = (f"| {show(figures[key])}" for key, (_, show) in COLUMNS.items())
        print(f"| {each.title}", *cells, "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=5_000, help="in the burst")
    parser.add_argument("--keep", type=Path, help="a folder for the environments, for next time")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        measure(options.keep, options.spans)
        return
    with tempfile.TemporaryDirectory() as scratch:
        environments = (options.keep or Path(scratch)).resolve()
        install(environments)
        apart = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/"]
        again = ["-m", "benchmarks.peers", f"--spans={options.spans}", f"--keep={environments}"]
        sys.exit(subprocess.call([*apart, PYTHON, *again, "--inside"]))


if __name__ == "__main__":
    main()
