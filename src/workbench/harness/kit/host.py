"""Starts agents, each in a process of its own, until its input closes.

It imports the server's libraries once and then forks, so four agents start as fast as one.
"""

import asyncio
import importlib
import json
import multiprocessing
import os
import runpy
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from workbench.harness.contract.documents import Json
from workbench.harness.errors import brief
from workbench.harness.kit.definition import Agent
from workbench.harness.kit.serving import agent_app
from workbench.harness.transport.listening import Listener

_LOAD_SECONDS = 60


def load_agent(target: str) -> Agent:
    place, _, name = target.rpartition(":")
    if place.endswith(".py"):
        sys.path.insert(0, str(Path(place).resolve().parent))
        found = runpy.run_path(place, run_name=Path(place).stem).get(name)
    else:
        sys.path.append(str(Path.cwd()))
        found = getattr(importlib.import_module(place), name, None)
    if not isinstance(found, Agent):
        raise LookupError(f"{place} has no function {name} under @agent")
    return found


def _line_of(error: Exception, target: str) -> str:
    """Where the agent's own file failed. Nobody sees the traceback."""
    place = target.rpartition(":")[0]
    name = Path(place).name if place.endswith(".py") else f"{place.rpartition('.')[2]}.py"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if Path(frame.filename).name == name]
    return f" ({name}, line {lines[-1]})" if lines else ""


def _end_with_the_host() -> None:
    if host := multiprocessing.parent_process():
        host.join()
        os._exit(0)


def _run_agent(target: str, token: str, report: Connection) -> None:
    threading.Thread(target=_end_with_the_host, daemon=True).start()
    try:
        listener = Listener()
        app = agent_app(load_agent(target), listener.url, token)
    except Exception as error:
        report.send({"error": brief(f"{type(error).__name__}: {error}") + _line_of(error, target)})
    else:
        report.send({"url": listener.url, "pid": os.getpid()})
        asyncio.run(listener.serve(app))


def _start(target: str, token: str) -> tuple[BaseProcess, Json]:
    # Elsewhere, forking is unsafe or impossible.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    reports, report = context.Pipe(duplex=False)
    process = context.Process(target=_run_agent, args=(target, token, report))  # type: ignore[attr-defined]
    process.start()
    report.close()
    with reports:
        try:
            if reports.poll(_LOAD_SECONDS):
                return process, reports.recv()
        except EOFError:
            return process, {"error": "it exited while it was being imported"}
    process.kill()
    return process, {"error": f"importing it took over {_LOAD_SECONDS} s"}


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    # What an agent prints must not be taken for an answer.
    os.dup2(2, 1)
    running: dict[str, BaseProcess] = {}
    try:
        for line in sys.stdin:
            key, target, token = json.loads(line)
            if key in running:
                running[key].kill()
            running[key], started = _start(target, token)
            print(json.dumps([token, started]), file=answers)
    finally:
        for process in running.values():
            process.kill()
        for process in running.values():
            process.join()
        # Nothing is left to tidy, and the harness waits for this.
        os._exit(0)


if __name__ == "__main__":
    main()
