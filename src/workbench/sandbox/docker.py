"""A container for each command."""

from __future__ import annotations

import os
import queue
import shlex
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from workbench.sandbox.child import environment, ulimit
from workbench.sandbox.command import WORKSPACE, Command, Ending, SandboxError, Stream
from workbench.sandbox.engine import connect, engine_errors, remove, require_image, unless_gone
from workbench.sandbox.provider import Provider
from workbench.sandbox.supervision import ResourceUsage, Running
from workbench.sandbox.system_view import PYTHON_BIN
from workbench.sandbox.unlinked import processes_beside

if TYPE_CHECKING:
    from docker import DockerClient
    from requests import Response

RUNNER_IMAGE = "agent-workbench/runner:latest"
_UNPRIVILEGED = 1000
_ORPHAN_SECONDS = 5
"""How long past its time a container outlives a host process that died."""


class DockerProvider(Provider):
    name = "docker"
    isolated = True

    def __init__(self, *, image: str = RUNNER_IMAGE, client: DockerClient | None = None) -> None:
        self.image = image
        self._client = client

    def check(self) -> None:
        self._client = connect(self._client)
        with engine_errors():
            require_image(self._client, self.image, "runner")

    @contextmanager
    def _start(self, command: Command, on_start: Callable[[], None]) -> Iterator[Running]:
        client = self._client = self._client or connect(None)
        api, name = client.api, f"workbench-command-{uuid4().hex}"
        with ExitStack() as stack:
            source = Path("/dev/null")
            if command.stdin:
                source = Path(stack.enter_context(tempfile.TemporaryDirectory()), "stdin")
                source.write_bytes(command.stdin)
                source.chmod(0o444)
                command = replace(command, readable=[*command.readable, source])
            user = _user_of(command.folder)
            # By name, and from now on: the answer to the request that creates it may get lost.
            removal = stack.enter_context(ExitStack())
            removal.callback(engine_errors()(remove), client, name)
            with engine_errors():
                api.create_container(
                    self.image,
                    _argv(command, source),
                    name=name,
                    user=user,
                    entrypoint=["/usr/bin/env", "-i"],
                    working_dir=str(PurePosixPath(WORKSPACE, command.cwd)),
                    labels={"agent-workbench": "command"},
                    host_config=api.create_host_config(**_host_options(command)),
                    use_config_proxy=False,
                )
                output: Any = api.attach(name, stream=True, demux=True)
                # It removes itself, so the wait must be in place before it starts. The engine
                # sends the headers once that is so; the SDK's own `wait` blocks for the body too.
                url = f"{api.base_url}/v{api.api_version}/containers/{name}/wait"
                end = api.post(url, params={"condition": "removed"}, stream=True)
                stack.enter_context(end).raise_for_status()
            container = _Container(client, name, output, end)
            # Before the wait is closed, which blocks for as long as a thread reads from it.
            stack.callback(removal.close)
            stack.callback(container.abandon)
            on_start()
            with engine_errors():
                api.start(name)
            yield container


def _user_of(folder: Path) -> str:
    """The caller, so that the files stay theirs. Root hands them to an ordinary user instead."""
    if os.getuid():
        return f"{os.getuid()}:{os.getgid()}"
    for path in chain([folder], folder.rglob("*")):
        if path.lstat().st_uid != _UNPRIVILEGED:
            os.lchown(path, _UNPRIVILEGED, _UNPRIVILEGED)
    return f"{_UNPRIVILEGED}:{_UNPRIVILEGED}"


def _argv(command: Command, stdin: Path) -> list[str]:
    env = environment(command, workspace=WORKSPACE, temp="/tmp", python_bin=PYTHON_BIN)
    wall = command.limits.wall_seconds
    # `timeout` also passes a SIGTERM on to the command's whole process group.
    script = (
        ulimit(command.limits, memory=False, processes=False)
        + f'exec timeout -s KILL {wall + _ORPHAN_SECONDS if wall else 0} "$@" '
        + f"<{shlex.quote(str(stdin))}"
    )
    variables = [f"{name}={value}" for name, value in env.items()]
    return [*variables, "/bin/bash", "-c", script, "sandbox", *command.argv]


def _host_options(command: Command) -> dict[str, Any]:
    limits = command.limits
    shown = [(command.folder, WORKSPACE, False), *((p, str(p), True) for p in command.readable)]
    return {
        "auto_remove": True,
        "init": True,
        "network_mode": "none",
        "ipc_mode": "private",
        "shm_size": limits.temp_bytes,
        "read_only": True,
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "nano_cpus": int(limits.cpus * 1e9),
        "mem_limit": limits.memory_bytes,
        "memswap_limit": limits.memory_bytes,
        "pids_limit": limits.processes,
        "tmpfs": dict.fromkeys(("/tmp", "/var/tmp"), f"rw,nosuid,nodev,size={limits.temp_bytes}"),
        # Or the engine would keep a copy of all the output.
        "log_config": {"Type": "none"},
        "mounts": [
            {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": read_only}
            for source, target, read_only in shown
        ],
    }


class _Container:
    def __init__(
        self,
        client: DockerClient,
        name: str,
        output: Iterable[tuple[bytes | None, bytes | None]],
        end: Response,
    ) -> None:
        self._client, self._name, self._end = client, name, end
        # Bounded, so that a flood of output waits in the container and not in our memory.
        self._chunks: queue.Queue[tuple[Stream, bytes] | None] = queue.Queue(64)
        self._abandoned = threading.Event()
        self._exit_code: int | None = None
        self._failure: object = None
        self._pid = 0
        threading.Thread(
            target=self._follow, args=(output,), name="workbench-container", daemon=True
        ).start()

    def _follow(self, output: Iterable[tuple[bytes | None, bytes | None]]) -> None:
        try:
            for stdout, stderr in output:
                self._put(("stdout", stdout) if stdout else ("stderr", stderr or b""))
            self._exit_code = self._end.json()["StatusCode"]
        except Exception as error:
            self._failure = error
        self._put(None)

    def _put(self, chunk: tuple[Stream, bytes] | None) -> None:
        while not self._abandoned.is_set():
            with suppress(queue.Full):
                return self._chunks.put(chunk, timeout=0.1)

    def abandon(self) -> None:
        self._abandoned.set()

    def read(self, timeout: float) -> list[tuple[Stream, bytes]] | None:
        try:
            chunk = self._chunks.get(timeout=timeout)
        except queue.Empty:
            return []
        return [chunk] if chunk else None

    def usage(self) -> ResourceUsage:
        """The container's control group holds it to its memory and processes."""
        return ResourceUsage()

    def processes(self) -> list[Path]:
        if not self._pid:
            with engine_errors(), unless_gone():
                self._pid = self._client.api.inspect_container(self._name)["State"].get("Pid", 0)
        return processes_beside(self._pid)

    def terminate(self) -> None:
        self._signal("SIGTERM")

    def kill(self) -> None:
        self._signal("SIGKILL")

    def _signal(self, name: str) -> None:
        with engine_errors(), unless_gone():
            self._client.api.kill(self._name, name)

    def result(self) -> tuple[Ending, int]:
        if self._exit_code is None:
            raise SandboxError(f"Docker did not say how the command ended: {self._failure}")
        return "exited", self._exit_code
