"""One contestant's turn, on an empty store."""

import json
import os
import socket
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from benchmarks.peers.contestants import QUIET, Contestant
from benchmarks.peers.tools import SPANS_PER_TRACE
from tests.support.waiting import wait_until

TOOLS = Path(__file__).with_name("tools.py")
PATIENCE = 300
WARM_UP_TURNS = 2


class Trial(ExitStack):
    def __init__(self, contestant: Contestant, python: str, folder: Path) -> None:
        super().__init__()
        self.contestant, self.python, self.folder = contestant, python, folder
        self.servers: list[psutil.Popen] = []

    def start(self, *arguments: object, **options: object) -> psutil.Popen:
        home = {"HOME": str(self.folder), "PHOENIX_WORKING_DIR": str(self.folder)}
        log = self.enter_context((self.folder / "log").open("a"))
        process = psutil.Popen(
            [self.python, *arguments],
            cwd=self.folder,
            env=os.environ | QUIET | home | self.contestant.settings,
            text=True,
            **({"stdout": log, "stderr": log} | options),
        )
        self.callback(stop, process)
        return process

    def client(self, tool: str | None = None) -> psutil.Popen:
        pipe = subprocess.PIPE
        return self.start(TOOLS, tool or self.contestant.tool, stdin=pipe, stdout=pipe)

    def tell(self, client: psutil.Popen, *order: object) -> float:
        print(json.dumps(order), file=client.stdin, flush=True)
        if not (answer := client.stdout.readline()):
            raise SystemExit((self.folder / "log").read_text())
        return json.loads(answer)

    def listening(self) -> bool:
        if self.servers[0].poll() is not None:
            raise SystemExit((self.folder / "log").read_text())
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", 6006)) == 0

    def settle(self) -> None:
        """Until a server has stored what it has accepted. Asking it would add to its CPU."""
        before = 0.0
        while (now := cpu(self.servers)) - before > 0.1:
            before = now
            time.sleep(1)

    def serve(self) -> None:
        if self.contestant.server:
            self.servers.append(self.start(*self.contestant.server))
            wait_until(self.listening, "the server", PATIENCE)

    def spans(self, burst: int) -> dict[str, float]:
        began = time.perf_counter()
        self.serve()
        agent = self.client()
        self.tell(agent, "traces", 1, 1)
        figures = {"cold start": time.perf_counter() - began}
        self.tell(agent, "flush")
        reader = self.client()
        figures["visible"] = self.delay(agent, reader)
        figures["killed"] = self.lost_on_kill(agent, reader)
        return figures | self.burst(reader, burst)

    def delay(self, agent: psutil.Popen, reader: psutil.Popen) -> float:
        wait_until(lambda: self.tell(reader, "count"), "the first span", PATIENCE)
        delays = []
        for count in range(2, 7):
            time.sleep(0.13 * count)  # Out of step with any timer.
            self.tell(agent, "traces", 1, 1)
            ended = time.perf_counter()
            while self.tell(reader, "count") < count:
                time.sleep(0.005)
            delays.append(time.perf_counter() - ended)
        return statistics.median(delays)

    def lost_on_kill(self, agent: psutil.Popen, reader: psutil.Popen) -> float:
        before = self.tell(reader, "count")
        for _ in range(30):
            time.sleep(0.1)
            self.tell(agent, "traces", 1)
        agent.kill()
        self.settle()
        return before + 30 * SPANS_PER_TRACE - self.tell(reader, "count")

    def burst(self, reader: psutil.Popen, spans: int) -> dict[str, float]:
        agent = self.client()
        self.tell(agent, "traces", 1)
        self.tell(agent, "flush")
        self.settle()
        before, working = self.tell(reader, "count"), [agent, *self.servers]
        spent = cpu(working)
        self.tell(agent, "traces", spans // SPANS_PER_TRACE)
        self.tell(agent, "flush")
        self.settle()
        spent, memory = cpu(working) - spent, sum(each.memory_info().rss for each in working)
        frame = self.tell(reader, "frame")
        stored = self.tell(reader, "count") - before
        return {"cpu": spent / stored, "burst": spans - stored, "memory": memory, "frame": frame}

    def conversations(self, turns: int) -> dict[str, float]:
        """The long one, and then a tenth of it with the image."""
        self.serve()
        agent, untraced = self.client(), self.client("Untraced")
        for each in (agent, untraced):
            self.converse(each, WARM_UP_TURNS, False)
        figures = {}
        for name, *which in (("long", turns, False), ("image", turns // 10, True)):
            before, bare = self.stored_bytes(), self.converse(untraced, *which)
            figures[f"{name} cpu"] = self.converse(agent, *which, self.servers) / bare
            figures[f"{name} store"] = self.stored_bytes() - before
        calls = WARM_UP_TURNS + turns + turns // 10
        return figures | {"lost": calls - self.tell(agent, "count")}

    def converse(
        self, agent: psutil.Popen, turns: int, has_image: bool, servers: Sequence[psutil.Popen] = ()
    ) -> float:
        spent = cpu([agent, *servers])
        self.tell(agent, "converse", turns, has_image)
        self.tell(agent, "flush")
        self.settle()
        return cpu([agent, *servers]) - spent

    def stored_bytes(self) -> int:
        for file in self.folder.rglob("*.db"):
            with closing(sqlite3.connect(file, timeout=PATIENCE)) as database:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        files = (file for file in self.folder.rglob("*") if file.is_file() and file.name != "log")
        return sum(file.stat().st_size for file in files)


def cpu(processes: list[psutil.Popen]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def stop(process: psutil.Popen) -> None:
    if process.poll() is None:
        process.kill()
    process.wait()
