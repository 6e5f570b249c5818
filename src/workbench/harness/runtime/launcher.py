"""Starts the agents that `agents.yaml` lists under `start`. `kit/host.py` is the other end."""

import asyncio
import json
import secrets
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

from workbench.harness.contract.documents import Json
from workbench.harness.errors import AgentError
from workbench.harness.site.loading import Site

_START_SECONDS = 120
_STOP_SECONDS = 10


@dataclass(frozen=True)
class AgentAddress:
    url: str
    token: str | None
    pid: int | None = None


class Launcher:
    """The agents end when this process does, however it ends: their host's input closes."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._host: subprocess.Popen[bytes] | None = None
        self._asked: dict[str, Future[Json]] = {}

    def warm_up(self) -> subprocess.Popen[bytes]:
        """The host takes a second to import its libraries, which it can do while we do ours."""
        if self._host is None or self._host.poll() is not None:
            # A missing extra is for this process to report, and not for the host.
            import_module("workbench.harness.contract.spec")
            self.close()
            settings = self._site.settings.items()
            private = {entry.token_env for entry in self._site.agents} | {"WORKBENCH_TOKEN"}
            self._asked = {}
            self._host = subprocess.Popen(
                [sys.executable, "-P", "-m", "workbench.harness.kit.host"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                cwd=self._site.agents_file.parent,
                env={k: v for k, v in settings if k not in private and "DD_PRINCIPAL" not in k},
                # Ctrl-C, or a notebook's stop button, is for this process to act on.
                start_new_session=True,
            )
            threading.Thread(target=_listen, args=(self._host, self._asked), daemon=True).start()
        return self._host

    async def start(self, key: str, target: str) -> AgentAddress:
        """Stops the agent that was started under this key before."""
        orders, token = self.warm_up().stdin, secrets.token_hex(24)
        assert orders is not None
        answer = self._asked[token] = Future()
        answer.set_running_or_notify_cancel()
        try:
            orders.write(json.dumps([key, target, token]).encode() + b"\n")
            orders.flush()
            started = await asyncio.wait_for(asyncio.wrap_future(answer), _START_SECONDS)
        except OSError as error:
            raise AgentError(f"it did not start: {str(error) or 'that took too long'}") from None
        if "error" in started:
            raise AgentError(f"it did not start: {started['error']}")
        return AgentAddress(started["url"], token, started["pid"])

    def close(self) -> None:
        host, self._host = self._host, None
        if host and host.stdin:
            with suppress(OSError):
                host.stdin.close()
            try:
                host.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                host.kill()
                host.wait()


def _listen(host: subprocess.Popen[bytes], asked: dict[str, Future[Json]]) -> None:
    assert host.stdout is not None
    with host.stdout as lines:
        for line in lines:
            token, started = json.loads(line)
            asked.pop(token).set_result(started)
    while asked:
        asked.popitem()[1].set_result({"error": "the process that starts agents has ended"})
