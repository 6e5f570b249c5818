"""The tool sandbox in a container, with the user's library on a volume."""

from __future__ import annotations

import asyncio
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from workbench.toolbox.errors import DockerImageNotFoundError, DockerSandboxError, ToolSandboxError
from workbench.toolbox.models import UNENFORCED_URI
from workbench.toolbox.sandbox import ToolSandbox

if TYPE_CHECKING:
    from docker import DockerClient
    from docker.models.containers import Container

    from workbench.toolbox.client import RuntimeClient

RUNTIME_IMAGE = "agent-workbench/runtime:latest"
PORT_SECONDS = 4.0
SERVER_SECONDS = 30.0
_PORT = "8000/tcp"
_POLL_SECONDS = 0.1


class DockerSandbox(ToolSandbox):
    """Takes `ToolSandbox`'s options. Without `docker_client`, the environment names the engine."""

    _backend = "docker"

    def __init__(
        self,
        *,
        image: str = RUNTIME_IMAGE,
        docker_client: DockerClient | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._image, self._docker = image, docker_client
        self._container: Container | None = None

    @property
    def image(self) -> str:
        return self._image

    @property
    def container(self) -> Container | None:
        return self._container if self._stop else None

    def _identity(self) -> dict[str, str]:
        container_id = self._container.id if self._container else None
        return {**super()._identity(), "container_id": (container_id or "")[:12]}

    def _start(self, cleanup: ExitStack) -> int:
        from workbench.sandbox.engine import connect, engine_errors, remove, require_image

        self._container = None
        client = connect(self._docker, DockerSandboxError)
        if self._docker is None:
            cleanup.callback(client.close)
        name, volume = f"workbench-tools-{uuid4().hex}", f"workbench-user-{self.user_id}"
        with engine_errors(DockerSandboxError):
            require_image(client, self._image, "runtime", DockerImageNotFoundError)
            # The engine answers with the volume that exists, if one does.
            client.volumes.create(volume, labels={"agent-workbench": "tools"})
            cleanup.callback(engine_errors(DockerSandboxError)(remove), client, name)
            container = client.containers.create(self._image, name=name, **self._options(volume))
            self._container = container
            container.start()
            deadline = time.monotonic() + PORT_SECONDS
            while True:
                self._check_alive()
                if bindings := container.ports.get(_PORT):
                    return int(bindings[0]["HostPort"])
                if time.monotonic() > deadline:
                    raise self._failed(f"published no port within {PORT_SECONDS:g} s")
                time.sleep(_POLL_SECONDS)

    def _options(self, volume: str) -> dict[str, Any]:
        settings = self._settings
        return {
            "detach": True,
            "init": True,
            "user": "1000:1000",
            "read_only": True,
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": f"{settings.memory_mb}m",
            "memswap_limit": f"{settings.memory_mb}m",
            "nano_cpus": int(self._cpus * 1e9),
            "pids_limit": settings.pids_limit,
            "mounts": [{"Type": "volume", "Source": volume, "Target": "/data"}],
            "tmpfs": {
                # Installed packages load native code from here, so it needs `exec`.
                "/work": f"rw,exec,nosuid,nodev,size={settings.memory_mb}m,uid=1000,gid=1000",
                "/tmp": "rw,nosuid,nodev,size=128m",
            },
            "ports": {_PORT: ("127.0.0.1", self._host_port)},
            "environment": {**settings.to_environment(), "WORKBENCH_WORK_DIR": "/work"},
            "labels": {"agent-workbench": "tools"},
        }

    async def _greet(self, client: RuntimeClient) -> list[str]:
        deadline = time.monotonic() + SERVER_SECONDS
        while True:
            try:
                return list(await client.read(UNENFORCED_URI, timeout_s=5))
            except ToolSandboxError as error:
                await asyncio.to_thread(self._check_alive)
                if time.monotonic() > deadline:
                    what = f"did not answer within {SERVER_SECONDS:g} s ({error})"
                    raise await asyncio.to_thread(self._failed, what) from error
            await asyncio.sleep(_POLL_SECONDS)

    def _check_alive(self) -> None:
        from workbench.sandbox.engine import engine_errors

        assert self._container
        with engine_errors(DockerSandboxError):
            self._container.reload()
        if self._container.status in ("exited", "dead"):
            raise self._failed("stopped while it started")

    def _failed(self, what: str) -> DockerSandboxError:
        from workbench.sandbox.engine import engine_errors

        assert self._container
        with engine_errors(DockerSandboxError):
            log = self._container.logs(tail=40).decode(errors="replace").strip()
        return DockerSandboxError(f"The container {what}. The end of its log:\n{log or '(empty)'}")
