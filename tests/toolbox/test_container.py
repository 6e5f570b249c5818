"""The container's life, through the real SDK."""

import asyncio
import re
import subprocess
import sys
import threading

import pytest

from tests.support.needs import ROOT
from tests.support.waiting import TIMEOUT
from tests.toolbox.support import ids, run
from workbench import (
    DockerImageNotFoundError,
    DockerSandbox,
    DockerSandboxError,
    SandboxWarning,
    Workbench,
)
from workbench.toolbox import docker_sandbox

IDLE = ["/bin/sh", "-c", "echo warming up; exec sleep 600"]
# The server as the image has it, with only its requirements, on a kernel that can't confine.
BARE_SERVER = """
import sys
for name in ("pandas", "numpy", "msgspec", "IPython", "pydantic_ai", "platformdirs", "docker"):
    sys.modules[name] = None
from workbench.toolbox.runtime import __main__, confinement
confinement.can_confine_files = confinement.can_confine_network = lambda: False
__main__.main()
"""


async def test_a_container_is_locked_down_and_removed_and_its_volume_stays(engine):
    engine.runtime_argv = [sys.executable, "-c", BARE_SERVER]
    with Workbench() as wb:
        sandbox = wb.with_docker_sandbox(
            **ids(), docker_client=engine.client, promotion_policy="eager", allowed_packages=["a"]
        )
        assert (sandbox.container, sandbox.published_port, sandbox.mcp_url) == (None,) * 3
        with pytest.warns(SandboxWarning) as warned:
            await sandbox.__aenter__()
        assert [re.findall("secret|network", str(w.message)) for w in warned] == [
            ["secret"],
            ["network"],
        ]
        (container,) = engine.containers.values()
        assert sandbox.container.id == container.id
        assert sandbox.mcp_url == f"http://127.0.0.1:{container.port}/mcp"
        assert (await run(sandbox, "return 1", tool_name="one")).success

        container.process.kill()
        container.ended.wait(TIMEOUT)
        assert (await run(sandbox, "return 1")).error.startswith("Lost the sandbox: ")
        await sandbox.__aexit__()
        started, *_, ended = wb.recent_events

    assert (engine.containers, sandbox.container, sandbox.mcp_url) == ({}, None, None)
    assert b"return 1" in (engine.volumes["workbench-user-ada"] / "tools.db").read_bytes()
    who = {"user_id": "ada", "session_id": sandbox.session_id[:8], "backend": "docker"}
    who["container_id"] = container.id[:12]
    assert (ended.event_type, ended.data) == ("docker.session_ended", who)
    assert started.event_type == "docker.session_started"
    assert started.data == who | {"host_port": container.port}
    assert container.config["User"] == "1000:1000"
    assert {"WORKBENCH_USER_ID=ada", "WORKBENCH_ALLOWED_PACKAGES=a"} < {*container.config["Env"]}
    assert container.host == {
        "Init": True,
        "NetworkMode": "default",
        "ReadonlyRootfs": True,
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Memory": 2 << 30,
        "MemorySwap": 2 << 30,
        "NanoCpus": 2 * 10**9,
        "PidsLimit": 512,
        "Mounts": [{"Type": "volume", "Source": "workbench-user-ada", "Target": "/data"}],
        "PortBindings": {"8000/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}]},
        "Tmpfs": {
            "/work": "rw,exec,nosuid,nodev,size=2048m,uid=1000,gid=1000",
            "/tmp": "rw,nosuid,nodev,size=128m",
        },
    }


async def fails_to_enter(engine, error, match, **options):
    sandbox = DockerSandbox(**ids(), docker_client=engine.client, **options)
    with pytest.raises(error, match=match):
        await sandbox.__aenter__()
    assert (engine.containers, sandbox.container, sandbox.mcp_url) == ({}, None, None)


async def test_a_failed_entry_says_why_and_leaves_no_container(engine, monkeypatch):
    await fails_to_enter(engine, DockerImageNotFoundError, "docker build", image="other:1")
    engine.runtime_env["WORKBENCH_HMAC_SECRET"] = ""
    await fails_to_enter(engine, DockerSandboxError, "(?s)stopped.*HMAC_SECRET is not set")
    engine.runtime_argv = IDLE
    monkeypatch.setattr(docker_sandbox, "SERVER_SECONDS", 0.2)
    await fails_to_enter(engine, DockerSandboxError, "did not answer")
    engine.publishes_ports = False
    monkeypatch.setattr(docker_sandbox, "PORT_SECONDS", 0.2)
    await fails_to_enter(engine, DockerSandboxError, "published no port")
    for operation in ("start", "create", "create_volume", "ping"):
        engine.hooks[operation] = lambda operation=operation: f"No {operation} today"
        await fails_to_enter(engine, DockerSandboxError, f"No {operation} today")


@pytest.mark.parametrize("operation", ["create", "start"])
async def test_a_slow_engine_blocks_no_loop_and_a_cancelled_entry_leaves_nothing(engine, operation):
    engine.runtime_argv = IDLE
    loop, reached, go_on = asyncio.get_running_loop(), asyncio.Event(), threading.Event()

    def stall():
        loop.call_soon_threadsafe(reached.set)
        return None if go_on.wait(TIMEOUT) else "The loop was blocked"

    engine.hooks[operation] = stall
    entry = asyncio.create_task(DockerSandbox(**ids(), docker_client=engine.client).__aenter__())
    await reached.wait()
    entry.cancel()
    await asyncio.sleep(0)
    go_on.set()
    with pytest.raises(asyncio.CancelledError):
        await entry
    assert [name for name, _ in engine.requests][-1] == "remove"
    assert engine.containers == {}


async def test_without_the_sdk_the_entry_gives_the_install_command(engine, monkeypatch):
    monkeypatch.setitem(sys.modules, "docker", None)
    monkeypatch.delitem(sys.modules, "workbench.sandbox.engine", raising=False)
    await fails_to_enter(engine, ImportError, r"pip install '\.\[sandbox\]'")


def test_the_runtime_image_copies_what_exists_and_starts_the_server():
    recipe = (ROOT / "docker" / "runtime.Dockerfile").read_text()
    assert [(ROOT / path).exists() for path in re.findall(r"(?m)^COPY (\S+)", recipe)] == [True] * 2
    (module,) = re.findall(r'CMD \["python", "-m", "(.+)"\]', recipe)
    started = subprocess.run([sys.executable, "-m", module], env={}, capture_output=True, text=True)
    assert started.stderr == "The tool server can't start: WORKBENCH_HMAC_SECRET is not set\n"
