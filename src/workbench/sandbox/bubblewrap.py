"""Isolation by Linux namespaces, with no daemon and no privileges."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from workbench.sandbox.child import Child, environment, spawned, ulimit
from workbench.sandbox.command import WORKSPACE, Command, Ending, SandboxUnavailableError
from workbench.sandbox.provider import Provider
from workbench.sandbox.supervision import ResourceUsage, Running
from workbench.sandbox.system_view import PYTHON_BIN, system_arguments
from workbench.sandbox.unlinked import processes_beside

INSTALL = (
    "Install it with `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or "
    "`conda install -c conda-forge bubblewrap`."
)
OTHERS = 'The other sandboxes are "docker" and, with no isolation, "local".'
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--uid", "1000", "--gid", "1000", "--hostname", "sandbox"),
    *("--die-with-parent", "--new-session", "--as-pid-1"),
)
# Bash is the init process. When it ends, the kernel ends all the others before bwrap returns.
# Its own stderr is shut, or it would report a signal as if the command had printed that.
INIT = 'exec 3>&2 2>/dev/null; "$@" 2>&3 3>&-; exit'


class BubblewrapProvider(Provider):
    name = "bubblewrap"
    isolated = True

    def check(self) -> None:
        _try_out(_program())

    @contextmanager
    def _start(self, command: Command, on_start: Callable[[], None]) -> Iterator[Running]:
        program = _program()
        env = environment(command, workspace=WORKSPACE, temp="/tmp", python_bin=PYTHON_BIN)
        reader, writer = os.pipe()
        with os.fdopen(reader, "rb", 0) as status, os.fdopen(writer, "wb", 0) as status_end:
            argv = [program, "--json-status-fd", str(writer), *_arguments(command)]
            on_start()
            with spawned(argv, command.stdin, env=env, pass_fds=[writer]) as process:
                status_end.close()
                namespace = _Namespace(process, status)
                try:
                    yield namespace
                finally:
                    namespace.kill()


def _program() -> str:
    if sys.platform != "linux":
        raise SandboxUnavailableError(f"The bubblewrap sandbox runs only on Linux. {OTHERS}")
    if program := shutil.which("bwrap"):
        return program
    raise SandboxUnavailableError(f"The bubblewrap sandbox needs `bwrap`. {INSTALL} {OTHERS}")


@cache
def _try_out(program: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        argv = [program, *_arguments(Command(["true"], Path(folder)))]
        tried = subprocess.run(argv, env={}, capture_output=True, text=True, errors="replace")
    if tried.returncode:
        cause = f"bubblewrap can't start a sandbox here: {tried.stderr.strip()}."
        raise SandboxUnavailableError(f"{cause} {_cure(program)}")


def _cure(program: str) -> str:
    with suppress(OSError):
        if APPARMOR_SWITCH.read_bytes().strip() == b"1":
            attached = Path(program).resolve()
            profile = f'abi <abi/4.0>, profile bwrap "{attached}" flags=(unconfined) {{ userns, }}'
            return (
                "AppArmor restricts user namespaces, as it does from Ubuntu 24.04 on. "
                f"{OTHERS} To allow bubblewrap them, run:\n"
                f"echo {shlex.quote(profile)} | sudo tee /etc/apparmor.d/bwrap\n"
                "sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
            )
    return (
        "It must be version 0.8 or later, and be allowed to create user namespaces. "
        f"{INSTALL} {OTHERS}"
    )


def _arguments(command: Command) -> list[str]:
    arguments = [*ISOLATION, "--proc", "/proc", "--dev", "/dev"]
    for temp in ("/tmp", "/var/tmp", "/dev/shm"):
        arguments += ["--size", str(command.limits.temp_bytes), "--tmpfs", temp]
    arguments += system_arguments()
    for path in command.readable:
        arguments += ["--ro-bind", str(path), str(path)]
    limits = ulimit(command.limits, memory=True, processes=_counts_processes_per_namespace())
    return [
        *arguments,
        *("--bind", str(command.folder), WORKSPACE, "--chdir", str(Path(WORKSPACE, command.cwd))),
        *("--remount-ro", "/dev", "--remount-ro", "/"),
        *("/bin/bash", "-c", limits + INIT, "sandbox", *command.argv),
    ]


def _counts_processes_per_namespace() -> bool:
    return tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14)


class _Namespace(Child):
    def __init__(self, process: subprocess.Popen[bytes], status: BinaryIO) -> None:
        super().__init__(process)
        self._status = status
        first = status.readline()
        self._init: int | None = json.loads(first)["child-pid"] if first else None

    def usage(self) -> ResourceUsage:
        memory = threads = 0
        for process in self.processes():
            with suppress(OSError):
                status = (process / "status").read_bytes()
                threads += _total(rb"Threads", status)
                memory += 1024 * _total(rb"RssAnon|RssShmem|VmSwap", status)
        return ResourceUsage(memory, threads)

    def processes(self) -> list[Path]:
        return processes_beside(self._init)

    def terminate(self) -> None:
        if self._init and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self._init, signal.SIGTERM)

    def kill(self) -> None:
        if self._init and self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self._init, signal.SIGKILL)

    def result(self) -> tuple[Ending, int]:
        ending, code = super().result()
        # bwrap reports an exit code only for a sandbox that it finished setting up.
        started = b"exit-code" in self._status.read() or code > 128
        return ending if started else "spawn_failed", code


def _total(fields: bytes, status: bytes) -> int:
    return sum(map(int, re.findall(rb"\n(?:%b):\s+(\d+)" % fields, status)))
