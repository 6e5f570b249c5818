"""A loopback stand-in for a Docker engine, held to the Engine API's specification.

A container of the runner image is its command in bubblewrap, with the mounts that it asked for.
One of the runtime image is the real server, as a plain process. No resource limit is applied.

The specification is Docker's own `swagger.yaml`, for version 1.41. It is checked for every request:
its route and method, and the names, types, patterns and enumerations in its query and body. An
unknown field fails the test, though an engine would ignore it. It is also checked for the status
and fields of JSON answers, except that of `wait`; they may leave fields out. Streams are not
checked, nor is what it says only in prose, such as the options of a tmpfs.

Debian ships that file. Unpack the package, rather than install it with its 260 dependencies:

    apt-get download golang-github-docker-docker-dev
    dpkg -x golang-github-docker-docker-dev_*.deb /tmp/spec
    export WORKBENCH_TEST_DOCKER_SPEC=$(find /tmp/spec -path '*/docker/api/swagger.yaml')

To run the suites on a real engine that has both images:

    export WORKBENCH_TEST_DOCKER_HOST=unix:///var/run/docker.sock
    pytest tests/sandbox tests/toolbox -k real-docker
"""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from uuid import uuid4

import docker
import psutil

from tests.support import engine_api
from tests.support.waiting import TIMEOUT
from workbench.sandbox.system_view import system_arguments

RUNNER, RUNTIME = "agent-workbench/runner:latest", "agent-workbench/runtime:latest"
SERVED = {
    "SystemPing": "ping",
    "SystemVersion": "version",
    "ImageInspect": "inspect_image",
    "VolumeCreate": "create_volume",
    "ContainerCreate": "create",
    "ContainerInspect": "inspect",
    "ContainerStart": "start",
    "ContainerAttach": "attach",
    "ContainerWait": "wait",
    "ContainerKill": "kill",
    "ContainerLogs": "logs",
    "ContainerDelete": "remove",
}


def frame(stream, data):
    return struct.pack(">BxxxL", stream, len(data)) + data


class Container:
    def __init__(self, engine, name, config):
        self.engine, self.name, self.config = engine, name, config
        self.id = uuid4().hex * 2
        self.host = config["HostConfig"]
        self.process = self.port = None
        self.attached, self.log = [], []
        self.exit_code = 0
        self.ended = threading.Event()
        self._writing = threading.Lock()

    @property
    def status(self):
        return "exited" if self.ended.is_set() else "running" if self.process else "created"

    def start(self):
        argv, env = self._runner() if self.config["Image"] == RUNNER else self._runtime()
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            argv, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
        threading.Thread(target=self._follow, daemon=True).start()

    def _runner(self):
        user, group = self.config["User"].split(":")
        argv = ["bwrap", "--unshare-pid"]
        # Root really becomes that user, as under an engine, so that the files' owners matter.
        become = ["setpriv", "--reuid", user, "--regid", group, "--clear-groups"]
        if os.getuid():
            argv, become = [*argv, "--unshare-user", "--uid", user, "--gid", group], []
        argv += ["--unshare-net"] * (self.host["NetworkMode"] == "none")
        argv += ["--proc", "/proc", "--dev", "/dev"]
        if self.host["IpcMode"] == "none":
            argv += ["--tmpfs", "/dev/shm", "--remount-ro", "/dev/shm"]
        else:
            argv += ["--perms", "1777", "--size", str(self.host["ShmSize"]), "--tmpfs", "/dev/shm"]
        for target, options in self.host["Tmpfs"].items():
            argv += ["--perms", "1777", "--size", options.rpartition("size=")[2], "--tmpfs", target]
        # bwrap would close the folders above a mount to other users.
        paths = [*system_arguments(), *(mount["Target"] for mount in self.host["Mounts"])]
        for parent in sorted({p for path in paths if path[0] == "/" for p in Path(path).parents}):
            argv += ["--dir", str(parent)]
        argv += system_arguments()
        for mount in self.host["Mounts"]:
            argv += ["--ro-bind" if mount["ReadOnly"] else "--bind"]
            argv += [mount["Source"], mount["Target"]]
        argv += ["--remount-ro", "/"] * self.host["ReadonlyRootfs"]
        argv += ["--chdir", self.config["WorkingDir"], "--as-pid-1"]
        init = ["/bin/bash", "-c", 'exec 3>&2 2>/dev/null; "$@" 2>&3 3>&-; exit', "init"]
        command = [*self.config["Entrypoint"], *self.config["Cmd"]]
        return [*argv, *init, *become, *command], {"FROM_IMAGE": "1"}

    def _runtime(self):
        (binding,) = self.host["PortBindings"]["8000/tcp"]
        with socket.create_server(("127.0.0.1", int(binding["HostPort"] or 0))) as free:
            self.port = free.getsockname()[1]
        (mount,) = self.host["Mounts"]
        env = dict(entry.split("=", 1) for entry in self.config["Env"]) | {
            "WORKBENCH_PORT": str(self.port),
            "WORKBENCH_TOOLS_DB": str(self.engine.volumes[mount["Source"]] / "tools.db"),
            "WORKBENCH_WORK_DIR": str(self.engine.folder),
        }
        return self.engine.runtime_argv, env | self.engine.runtime_env

    def _follow(self):
        pumps = [
            threading.Thread(target=self._pump, args=pair, daemon=True)
            for pair in ((1, self.process.stdout), (2, self.process.stderr))
        ]
        for pump in pumps:
            pump.start()
        code = self.process.wait()
        for pump in pumps:
            pump.join()
        self.exit_code = 128 - code if code < 0 else code
        if self.host.get("AutoRemove"):
            self.engine.containers.pop(self.name, None)
        self.ended.set()

    def _pump(self, stream, pipe):
        with pipe:
            while data := pipe.read1():
                with self._writing, suppress(OSError):
                    if self.host.get("LogConfig", {}).get("Type") != "none":
                        self.log.append(frame(stream, data))
                    for reader in self.attached:
                        reader.write(frame(stream, data))

    @property
    def pid(self):
        with suppress(psutil.Error, IndexError, AttributeError):
            return psutil.Process(self.process.pid).children()[0].pid
        return 0

    def send(self, number):
        """Init passes a signal on to the container's main process, and dies of SIGKILL."""
        with suppress(psutil.Error, IndexError):
            target = psutil.Process(self.process.pid)
            if self.config["Image"] == RUNNER:
                target = target.children()[0]
                target = target if number == signal.SIGKILL else target.children()[0]
            target.send_signal(number)

    def remove(self):
        while self.status == "running":
            self.send(signal.SIGKILL)
            self.ended.wait(0.05)
        self.engine.containers.pop(self.name, None)
        self.ended.set()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def dispatch(self):
        try:
            self.serve(self.server.engine, urlsplit(self.path))
        except ValueError as error:
            self.server.engine.violations.append(str(error))
            self.operation = None
            self.refuse(400, str(error))

    def serve(self, engine, url):
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.query, self.body = dict(parse_qsl(url.query)), json.loads(raw) if raw else None
        path = unquote(url.path)
        self.operation, parts = engine_api.check(self.command, path, self.query, self.body)
        if (name := SERVED.get(self.operation.id)) is None:
            raise ValueError(f"The stand-in does not serve {self.operation.id}")
        engine.requests.append((name, self.body))
        if message := engine.hooks.get(name, lambda: None)():
            return self.refuse(500, message)
        if "/containers/" in url.path and parts:
            found = [c for c in list(engine.containers.values()) if parts[0] in (c.id, c.name)]
            if not found:
                return self.refuse(404, f"No such container: {parts[0]}")
            parts = found
        getattr(self, f"on_{name}")(engine, *parts)

    do_GET = do_POST = do_DELETE = dispatch

    def begin(self, status, content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def reply(self, status, body=None):
        if self.operation:
            self.operation.check_answer(status, body)
        self.begin(status)
        if body is not None:
            self.wfile.write(json.dumps(body).encode())

    def refuse(self, status, message):
        self.reply(status, {"message": message})

    def on_ping(self, engine):
        self.begin(200, "text/plain")
        self.wfile.write(b"OK")

    def on_version(self, engine):
        self.reply(200, {"ApiVersion": engine_api.version()})

    def on_inspect_image(self, engine, image):
        if image not in (RUNNER, RUNTIME):
            return self.refuse(404, f"No such image: {image}")
        self.reply(200, {"Id": "sha256:" + "0" * 64})

    def on_create_volume(self, engine):
        name = self.body["Name"]
        engine.volumes.setdefault(name, engine.folder / name).mkdir(exist_ok=True)
        self.reply(201, {"Name": name, "Driver": "local"})

    def on_create(self, engine):
        name = self.query["name"]
        if name in engine.containers:
            return self.refuse(409, f"The name {name} is in use")
        container = engine.containers[name] = Container(engine, name, self.body)
        self.reply(201, {"Id": container.id, "Warnings": []})

    def on_inspect(self, engine, container):
        binding = {"HostIp": "127.0.0.1", "HostPort": str(container.port)}
        published = container.status == "running" and engine.publishes_ports
        description = {
            "Id": container.id,
            "Name": f"/{container.name}",
            "Config": {"Tty": container.config["Tty"]},
            "State": {
                "Status": container.status,
                "ExitCode": container.exit_code,
                "Pid": container.pid,
            },
            "NetworkSettings": {"Ports": {"8000/tcp": [binding]} if published else {}},
        }
        self.reply(200, description)

    def on_start(self, engine, container):
        container.start()
        self.reply(204)

    def on_attach(self, engine, container):
        container.attached.append(self.wfile)
        self.begin(101, "application/vnd.docker.multiplexed-stream")
        container.ended.wait()

    def on_wait(self, engine, container):
        # The specification names these only in prose.
        if self.query.get("condition") not in (None, "not-running", "next-exit", "removed"):
            raise ValueError(f"ContainerWait has no condition {self.query['condition']}")
        self.begin(200)
        container.ended.wait()
        with suppress(OSError):
            self.wfile.write(json.dumps({"StatusCode": container.exit_code}).encode())

    def on_kill(self, engine, container):
        if container.status != "running":
            return self.refuse(409, "The container is not running")
        container.send(signal.Signals[self.query.get("signal", "SIGKILL")])
        self.reply(204)

    def on_logs(self, engine, container):
        self.begin(200, "application/vnd.docker.multiplexed-stream")
        self.wfile.write(b"".join(container.log))

    def on_remove(self, engine, container):
        if container.status == "running" and self.query.get("force") != "True":
            return self.refuse(409, "The container is running")
        container.remove()
        self.reply(204)


class DockerEngine:
    """`hooks[operation]` is called before a request is served, and fails it by giving a message."""

    def __init__(self, folder):
        version = engine_api.version()
        self.folder = folder
        self.containers, self.volumes, self.hooks = {}, {}, {}
        self.requests, self.violations = [], []
        self.publishes_ports = True
        self.runtime_argv = [sys.executable, "-m", "workbench.toolbox.runtime"]
        self.runtime_env = {k: v for k, v in os.environ.items() if k.startswith("PIP_")}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.engine = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.address = f"tcp://127.0.0.1:{self._server.server_port}"
        self.client = docker.DockerClient(self.address, version, timeout=TIMEOUT)
        self.client.api.trust_env = False

    def bodies(self, operation):
        return [body for name, body in self.requests if name == operation]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for container in list(self.containers.values()):
            container.remove()
        self.client.close()
        self._server.shutdown()
        self._server.server_close()
        assert self.violations == []
