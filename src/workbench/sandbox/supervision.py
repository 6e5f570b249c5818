"""Watching a started command: its output, its limits and its end. Shared by all providers."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from workbench.sandbox.command import Command, Ending, Limits, Outcome, Stream
from workbench.sandbox.unlinked import unlinked_bytes

OnOutput = Callable[[Stream, bytes], object]

TICK_SECONDS = 0.02
GRACE_SECONDS = 0.5
EXIT_CODES: dict[Ending, int] = {
    "timeout": 124,
    "idle_timeout": 124,
    "spawn_failed": 127,
    "cancelled": 130,
    "memory": 137,
    "processes": 137,
    "disk": 137,
}


class ResourceUsage(NamedTuple):
    memory_bytes: int = 0
    processes: int = 0


class Running(Protocol):
    """A provider's handle on a started command."""

    def read(self, timeout: float) -> list[tuple[Stream, bytes]] | None:
        """The output that comes within the time, or None once the command is over."""

    def usage(self) -> ResourceUsage: ...

    def processes(self) -> list[Path]:
        """Their folders in /proc, as far as this machine shows them."""

    def terminate(self) -> None: ...

    def kill(self) -> None: ...

    def result(self) -> tuple[Ending, int]: ...


def supervise(
    start: AbstractContextManager[Running],
    command: Command,
    on_output: OnOutput | None,
    cancel: threading.Event,
) -> Outcome:
    limits = command.limits
    kept: dict[Stream, bytearray] = {"stdout": bytearray(), "stderr": bytearray()}
    stopped_for: Ending | None = None
    kill_at = float("inf")
    with start as running:
        watch = _Watch(command, running)
        while (chunks := running.read(TICK_SECONDS)) is not None:
            for stream, chunk in chunks:
                # One byte more than the limit tells that the stream was cut.
                kept[stream] += chunk[: limits.output_bytes + 1 - len(kept[stream])]
                if on_output:
                    on_output(stream, chunk)
                watch.heard = time.monotonic()
            if stopped_for is None:
                stopped_for = "cancelled" if cancel.is_set() else watch.overrun()
                if stopped_for in ("cancelled", "timeout", "idle_timeout"):
                    running.terminate()
                    kill_at = time.monotonic() + GRACE_SECONDS
                elif stopped_for:
                    kill_at = 0
            elif watch.greed():
                kill_at = 0
            if time.monotonic() >= kill_at:
                running.kill()
        ending, exit_code = running.result()
        duration_ms = (time.monotonic() - watch.started) * 1000
    # The kernel's cap on one file can end a command between two samples.
    if not stopped_for and exit_code and _over_disk(command.folder, limits):
        stopped_for = "disk"
    ending = stopped_for or ending
    return Outcome(
        ending=ending,
        exit_code=EXIT_CODES.get(ending, exit_code),
        stdout=bytes(kept["stdout"][: limits.output_bytes]),
        stderr=bytes(kept["stderr"][: limits.output_bytes]),
        stdout_truncated=len(kept["stdout"]) > limits.output_bytes,
        stderr_truncated=len(kept["stderr"]) > limits.output_bytes,
        duration_ms=duration_ms,
    )


class _Pace:
    """Spaces a measurement out, so that it takes at most a twentieth of a core."""

    def __init__(self, first_after: float) -> None:
        self._due = time.monotonic() + first_after

    def finds(self, measure: Callable[[], Ending | None]) -> Ending | None:
        if time.monotonic() < self._due:
            return None
        before = time.thread_time()
        found = measure()
        self._due = time.monotonic() + max(TICK_SECONDS, 20 * (time.thread_time() - before))
        return found


class _Watch:
    def __init__(self, command: Command, running: Running) -> None:
        self._folder, self._limits, self._running = command.folder, command.limits, running
        self.started = self.heard = time.monotonic()
        # A short command is over before the first sample, and pays for none.
        self._usage_pace = _Pace(TICK_SECONDS)
        self._disk_pace = _Pace(5 * TICK_SECONDS)
        self._unlinked = 0

    def overrun(self) -> Ending | None:
        now, limits = time.monotonic(), self._limits
        if limits.wall_seconds and now - self.started >= limits.wall_seconds:
            return "timeout"
        if limits.idle_seconds and now - self.heard >= limits.idle_seconds:
            return "idle_timeout"
        return self.greed()

    def greed(self) -> Ending | None:
        return self._usage_pace.finds(self._usage) or self._disk_pace.finds(self._disk)

    def _usage(self) -> Ending | None:
        usage, limits = self._running.usage(), self._limits
        if limits.processes and usage.processes > limits.processes:
            return "processes"
        if limits.memory_bytes and usage.memory_bytes > limits.memory_bytes:
            return "memory"
        if limits.disk_bytes:
            self._unlinked = unlinked_bytes(self._running.processes(), self._folder.stat().st_dev)
            return "disk" if self._unlinked > limits.disk_bytes else None
        return None

    def _disk(self) -> Ending | None:
        return "disk" if _over_disk(self._folder, self._limits, self._unlinked) else None


def _over_disk(folder: Path, limits: Limits, unlinked: int = 0) -> bool:
    if limits.disk_bytes is None:
        return False
    total, pending = unlinked, [str(folder)]
    while pending and total <= limits.disk_bytes:
        # The command changes the folder meanwhile, so any entry may be gone.
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    else:
                        total += entry.stat(follow_symlinks=False).st_size
    return total > limits.disk_bytes
