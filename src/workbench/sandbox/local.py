"""No isolation: the command runs as the user, in the folder itself. For development."""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from workbench.sandbox.child import Child, environment, spawned, ulimit
from workbench.sandbox.command import Command, SandboxUnavailableError
from workbench.sandbox.provider import Provider
from workbench.sandbox.supervision import GRACE_SECONDS, ResourceUsage, Running


class LocalProvider(Provider):
    name = "local"
    isolated = False

    def check(self) -> None:
        if not Path("/bin/bash").exists():
            raise SandboxUnavailableError("The local sandbox needs /bin/bash. On Windows, use WSL.")

    @contextmanager
    def _start(self, command: Command, on_start: Callable[[], None]) -> Iterator[Running]:
        # The kernel would count all of the user's processes, not just this command's.
        limits = ulimit(command.limits, memory=sys.platform == "linux", processes=False)
        argv = ["/bin/bash", "-c", limits + 'exec "$@"', "sandbox", *command.argv]
        with tempfile.TemporaryDirectory(prefix="workbench-", ignore_cleanup_errors=True) as temp:
            env = environment(
                command,
                workspace=str(command.folder),
                temp=temp,
                python_bin=str(Path(sys.executable).parent),
            )
            on_start()
            with spawned(argv, command.stdin, env=env, cwd=command.folder / command.cwd) as process:
                session = _Session(process)
                try:
                    yield session
                finally:
                    session.kill()


class _Session(Child):
    """The command leads a session, which its descendants stay in unless they call `setsid`."""

    def _members(self) -> list[psutil.Process]:
        members = []
        for pid in psutil.pids():
            with suppress(OSError, psutil.Error):
                if pid and os.getsid(pid) == self.process.pid:
                    member = psutil.Process(pid)
                    if member.status() != psutil.STATUS_ZOMBIE:
                        members.append(member)
        return members

    def usage(self) -> ResourceUsage:
        memory = threads = 0
        for member in self._members():
            with suppress(psutil.Error):
                memory += member.memory_info().rss
                threads += member.num_threads()
        return ResourceUsage(memory, threads)

    def processes(self) -> list[Path]:
        return [Path(f"/proc/{member.pid}") for member in self._members()]

    def _signal(self, number: int) -> bool:
        members = self._members()
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(number)
        return bool(members)

    def terminate(self) -> None:
        self._signal(signal.SIGTERM)

    def kill(self) -> None:
        deadline = time.monotonic() + 10 * GRACE_SECONDS
        while self._signal(signal.SIGKILL) and time.monotonic() < deadline:
            time.sleep(0.001)
