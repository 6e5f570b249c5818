import asyncio
import secrets
import time

import psutil
import pytest

from tests.support.waiting import TIMEOUT
from workbench import ExecutionError


async def until(probe, what):
    deadline = time.monotonic() + TIMEOUT
    while not (found := await result if asyncio.iscoroutine(result := probe()) else result):
        assert time.monotonic() < deadline, f"Waited in vain for {what}"
        await asyncio.sleep(0.02)
    return found


async def refusal(call):
    with pytest.raises(ExecutionError) as caught:
        await call
    return caught.value


async def paths(ws):
    return [each.path for each in (await ws.list_files()).files]


async def text(ws, path):
    return (await ws.read_file(path)).content_preview


async def statuses(ws):
    return [each.status for each in await ws.commands()]


def creating(path, line):
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n"


class Sleeper:
    """A `sleep` that the host can find among its own descendants, and end."""

    def __init__(self):
        self.seconds = f"200.{secrets.randbelow(10**9)}"
        self.command = f"sleep {self.seconds}"
        self._seen = set()

    def processes(self):
        found = []
        for process in {*psutil.Process().children(recursive=True), *self._seen}:
            try:
                if process.cmdline() == ["sleep", self.seconds]:
                    found.append(process)
            except psutil.Error:
                continue
        self._seen.update(found)
        return found

    async def started(self, count=1):
        await until(lambda: len(self.processes()) >= count, "the command to start")

    def wake(self):
        for process in self.processes():
            process.kill()


def deployment(root, database=None, *, limits=None, **worker):
    return {
        "executionWorkspaces": {"enabled": True, "limits": limits or {}, "worker": worker},
        "infrastructure": {
            "database": database,
            "objectStorage": {"workspaces": str(root)},
            "sandbox": "bubblewrap",
        },
    }
