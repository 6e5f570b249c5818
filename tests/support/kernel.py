"""A real IPython kernel, without a server or a browser."""

import queue
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from textwrap import dedent
from typing import Any, Self

from jupyter_client.manager import KernelManager

from tests.support.environment import isolated_environment
from tests.support.outputs import Outputs, as_json, from_json
from tests.support.waiting import TIMEOUT

OUTPUT_TYPES = {"stream", "display_data", "execute_result", "error"}


class Execution(Outputs):
    """One cell sent to the kernel. Its outputs go on growing whenever the kernel is waited on."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[dict[str, Any]] = []
        self.reply: dict[str, Any] = {}
        self.idle = False

    @property
    def done(self) -> bool:
        return self.idle and bool(self.reply)

    @property
    def status(self) -> str:
        """Either "ok", "error" or "aborted"."""
        return self.reply["status"]

    @property
    def execution_count(self) -> int:
        return self.reply["execution_count"]


class Kernel:
    """Use as `with Kernel(folder) as kernel: kernel.run("1 + 1").result`."""

    def __init__(
        self, folder: Path, *, env: Mapping[str, str] | None = None, python: str = sys.executable
    ) -> None:
        self.folder = folder
        self._home = tempfile.TemporaryDirectory(prefix="kernel-")
        self._executions: defaultdict[str, Execution] = defaultdict(Execution)
        # Another process could take a port between its choice and the kernel's start.
        self._manager = KernelManager(transport="ipc", ip=f"{self._home.name}/socket")
        self._manager.kernel_spec.argv = [
            *(python, "-m", "ipykernel_launcher"),
            *("-f", "{connection_file}"),
        ]
        self._manager.start_kernel(
            cwd=str(folder), env=isolated_environment(Path(self._home.name)) | dict(env or {})
        )
        self.client = self._manager.blocking_client()
        self.client.start_channels()
        try:
            self.client.wait_for_ready(TIMEOUT)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, *, gracefully: bool = False) -> None:
        """Kill the kernel, or let it run its exit handlers."""
        self.client.stop_channels()
        if self._manager.has_kernel:
            self._manager.shutdown_kernel(now=not gracefully)
        self._home.cleanup()

    def submit(self, source: str, *, cell_id: str | None = None, **options: Any) -> Execution:
        """Queue a cell, and don't wait for it."""
        content = {
            "code": dedent(source).strip("\n"),
            "silent": False,
            "store_history": True,
            "allow_stdin": False,
            "stop_on_error": False,
        }
        message = self.client.session.msg(
            "execute_request", content | options, metadata={"cellId": cell_id} if cell_id else {}
        )
        self.client.shell_channel.send(message)
        return self._executions[message["header"]["msg_id"]]

    def run(self, source: str, *, check: bool = True, cell_id: str | None = None) -> Execution:
        """Run a cell to its end. With `check`, it must not fail."""
        return self.finish(self.submit(source, cell_id=cell_id), check=check)

    def run_all(self, *sources: str, check: bool = True) -> list[Execution]:
        """Queue all the cells at once, as Run All does. Their ids are "cell-0", "cell-1", …"""
        queued = [
            self.submit(source, cell_id=f"cell-{index}", stop_on_error=True)
            for index, source in enumerate(sources)
        ]
        return [self.finish(execution, check=check) for execution in queued]

    def finish(self, execution: Execution, *, check: bool = True) -> Execution:
        self.wait_until(lambda: execution.done, "the cell to end")
        assert not check or execution.status == "ok", execution.text
        return execution

    def evaluate(self, expression: str) -> Any:
        """An expression's value, by way of JSON. It does not count as a cell."""
        request = self.submit(
            "", silent=True, store_history=False, user_expressions=as_json(expression)
        )
        return from_json(self.finish(request).reply)

    def interrupt(self) -> None:
        self._manager.interrupt_kernel()

    def wait_until(self, probe: Callable[[], object], what: str, timeout: float = TIMEOUT) -> None:
        """Take in the kernel's messages until `probe` holds."""
        deadline = time.monotonic() + timeout
        while not probe():
            if time.monotonic() > deadline:
                raise TimeoutError(f"Waited {timeout:g} s for {what}")
            while self.client.shell_channel.msg_ready():
                reply = self.client.get_shell_msg()
                self._execution_of(reply).reply = reply["content"]
            try:
                self._take(self.client.get_iopub_msg(timeout=0.02))
            except queue.Empty:
                assert self._manager.is_alive(), "The kernel died"

    def _execution_of(self, message: dict[str, Any]) -> Execution:
        return self._executions[message["parent_header"].get("msg_id", "")]

    def _take(self, message: dict[str, Any]) -> None:
        execution, kind = self._execution_of(message), message["msg_type"]
        execution.messages.append(message)
        if kind in OUTPUT_TYPES:
            execution.items.append({"output_type": kind, **message["content"]})
        elif kind == "update_display_data":
            update = message["content"]
            for item in (item for each in self._executions.values() for item in each.items):
                if item.get("transient") == update["transient"]:
                    item["data"] = update["data"]
        elif kind == "status":
            execution.idle = message["content"]["execution_state"] == "idle"
