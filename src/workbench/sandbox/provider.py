"""The interface of all providers."""

import asyncio
import contextvars
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from workbench.sandbox.command import Command, Outcome
from workbench.sandbox.supervision import OnOutput, Running, supervise


class Provider(ABC):
    """Holds no state per command, so any number of threads and tasks can share one."""

    name: ClassVar[str]
    isolated: ClassVar[bool]
    """Whether commands are kept from the host's files and network."""

    @abstractmethod
    def check(self) -> None:
        """Raise `SandboxUnavailableError` unless commands can run here."""

    @abstractmethod
    def _start(
        self, command: Command, on_start: Callable[[], None]
    ) -> AbstractContextManager[Running]:
        """Leaving the context ends every process of the command."""

    def run(
        self,
        command: Command,
        *,
        on_output: OnOutput | None = None,
        on_start: Callable[[], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Outcome:
        """Block until the command has ended.

        `on_start` is called just before the process starts; if it raises, nothing runs.
        `on_output(stream, chunk)` gets all the output as it comes, also past `output_bytes`.
        Setting `cancel`, from any thread, stops the command.
        """
        cancel = cancel or threading.Event()
        if cancel.is_set():
            return Outcome(ending="cancelled", exit_code=130)
        folder = Path(command.folder).resolve()
        cwd = (folder / command.cwd).resolve()
        if not (cwd.is_relative_to(folder) and cwd.is_dir()):
            reason = f"{command.cwd!r} is not a directory of the workspace\n"
            return Outcome(ending="spawn_failed", exit_code=127, stderr=reason.encode())
        command = replace(command, folder=folder, cwd=cwd.relative_to(folder).as_posix())
        return supervise(self._start(command, on_start or _nothing), command, on_output, cancel)

    async def arun(
        self,
        command: Command,
        *,
        on_output: OnOutput | None = None,
        on_start: Callable[[], None] | None = None,
        cancel: threading.Event | None = None,
    ) -> Outcome:
        """`run` on a thread of its own, which also calls the callbacks, in this task's context.

        Cancelling the task stops the command, and waits until it is gone.
        """
        cancel = cancel or threading.Event()
        work = partial(self.run, command, on_output=on_output, on_start=on_start, cancel=cancel)
        # Not the loop's pool: long commands would starve everything else that uses it.
        thread = ThreadPoolExecutor(1, "workbench-sandbox")
        outcome = asyncio.wrap_future(thread.submit(contextvars.copy_context().run, work))
        thread.shutdown(wait=False)
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            cancel.set()
            with suppress(Exception):
                await asyncio.shield(outcome)
            raise


def _nothing() -> None:
    pass
