"""Inspect AI, in a process of its own.

In the caller's it would load any `.env` file above the working folder, take over logging and the
exception hook, patch a notebook's event loop, and allow only one evaluation at a time.
"""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Self

from workbench.harness.contract.documents import Json
from workbench.harness.errors import HarnessError
from workbench.util.extras import needs


class InspectProcess:
    """Entering starts it, so that it imports its libraries while the agents start."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __enter__(self) -> Self:
        with needs("harness", "Evaluation"):
            if find_spec("inspect_ai") is None:
                raise ModuleNotFoundError(name="inspect_ai")
        # Inspect's variables could name a model, a remote folder for logs, or a telemetry hook.
        kept = {key: value for key, value in os.environ.items() if not key.startswith("INSPECT_")}
        self._printed, self._scratch = TemporaryFile(), TemporaryDirectory()
        # Its traces would otherwise go to the user's home, and push out those of their own use.
        kept |= dict.fromkeys(("XDG_DATA_HOME", "XDG_CACHE_HOME"), self._scratch.name)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "workbench.harness.evaluation.inspect_offline"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._printed,
            cwd=self._folder,
            env=kept | {"PYTHON_DOTENV_DISABLED": "1"},
            # Ctrl-C, or a notebook's stop button, is for this process to act on.
            start_new_session=True,
        )
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        with suppress(OSError), self._scratch, self._printed, self._process:
            pass

    async def score(self, job: Json, run_case: Callable[[int], Awaitable[Json]]) -> list[Json]:
        """For each of the job's suites, its `log` and, by each case's key, the `marks`."""

        async def answer(key: int) -> None:
            await self._tell({"key": key, **await run_case(key)})

        self._writing = asyncio.Lock()
        try:
            await self._tell(job)
            async with asyncio.TaskGroup() as cases:
                while "run" in (message := await asyncio.to_thread(self._hear)):
                    cases.create_task(answer(message["run"]))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            # A thread may still be reading from it, and the loop can't close until that ends.
            self._process.kill()
        if "error" in message:
            raise HarnessError(f"Inspect AI stopped: {message['error']}")
        return list(message["scored"])

    async def _tell(self, message: Json) -> None:
        def write() -> None:
            assert self._process.stdin is not None
            with suppress(OSError):  # It has ended, and `_hear` says why.
                self._process.stdin.write(json.dumps(message).encode() + b"\n")
                self._process.stdin.flush()

        async with self._writing:
            await asyncio.to_thread(write)

    def _hear(self) -> Json:
        assert self._process.stdout is not None
        if (line := self._process.stdout.readline()).endswith(b"\n"):
            return dict(json.loads(line))
        status = self._process.wait()
        self._printed.seek(0)
        last = self._printed.read().decode(errors="replace").strip().rpartition("\n")[2]
        return {"error": f"its process ended with status {status}. {last}".strip()}
