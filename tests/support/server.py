"""A real Jupyter server on loopback, serving both JupyterLab and Notebook 7."""

import json
import secrets
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from typing import Any, Self

import nbformat

from tests.support.environment import isolated_environment
from tests.support.waiting import TIMEOUT, wait_until

# The server is on this machine, whatever proxy the environment names.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class JupyterServer:
    """Serves `home/root`, and keeps its settings, workspaces and log in `home`.

    `command` is any that ends up starting a Jupyter server; it is run in `root`.
    """

    def __init__(
        self,
        home: Path,
        *,
        base_url: str = "/",
        command: Sequence[str] = (sys.executable, "-m", "jupyterlab"),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.home = home
        self.root = home / "root"
        self.root.mkdir(parents=True, exist_ok=True)
        self.token = secrets.token_hex(16)
        self.url = ""
        """Ends with `base_url`, and so with a slash."""
        self._configure(base_url)
        with (home / "server.log").open("wb") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.root,
                env=isolated_environment(home) | dict(env or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        try:
            wait_until(self._answers, "the Jupyter server to start")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.url:
            with suppress(OSError):
                self.shut_down_kernels()
        self._process.terminate()
        try:
            self._process.wait(3)
        except subprocess.TimeoutExpired:  # It can hang on a request whose page has gone.
            self._process.kill()
            self._process.wait()

    @property
    def log(self) -> str:
        return (self.home / "server.log").read_text(errors="replace")

    def api(self, path: str, method: str = "GET") -> Any:
        request = urllib.request.Request(
            f"{self.url}api/{path}", method=method, headers={"Authorization": f"token {self.token}"}
        )
        with DIRECT.open(request, timeout=TIMEOUT) as response:
            return json.loads(response.read() or "null")

    def shut_down_kernels(self) -> None:
        def are_gone() -> bool:
            with suppress(urllib.error.HTTPError):  # While a killed kernel is being restarted.
                for kind in ("sessions", "kernels"):
                    for each in self.api(kind):
                        self.api(f"{kind}/{each['id']}", "DELETE")
                return True
            return False

        wait_until(are_gone, "the kernels to shut down")

    def write_notebook(self, sources: Sequence[str], name: str = "test.ipynb") -> Path:
        """A notebook in a fresh folder, with the cell ids "cell-0", "cell-1", …"""
        cells = [
            nbformat.v4.new_code_cell(dedent(source).strip("\n"), id=f"cell-{index}")
            for index, source in enumerate(sources)
        ]
        kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        path = Path(tempfile.mkdtemp(prefix="case-", dir=self.root), name)
        nbformat.write(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec}), path
        )
        return path

    def set_setting(self, plugin: str, values: Mapping[str, Any]) -> None:
        """Write a user setting, which pages opened from now on will see."""
        package, name = plugin.split(":")
        write_json(self.home / "settings" / package / f"{name}.jupyterlab-settings", values)

    def _configure(self, base_url: str) -> None:
        config = {
            "ServerApp": {
                "ip": "127.0.0.1",
                "port": 0,
                "base_url": base_url,
                "allow_root": True,
                "open_browser": False,
                "tornado_settings": {"page_config_data": {"buildCheck": False}},
                "jpserver_extensions": {"jupyter_lsp": False},
            },
            # After half of this, a kernel is terminated without its exit handlers.
            "KernelManager": {"shutdown_wait_time": 12},
            "IdentityProvider": {"token": self.token},
            "LabApp": {
                "open_browser": False,
                "expose_app_in_browser": True,
                "news_url": None,
                "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
                "extension_manager": "readonly",
            },
            "JupyterNotebookApp": {"expose_app_in_browser": True},
        }
        write_json(self.home / "config" / "jupyter_config.json", config)
        self.set_setting(
            "@jupyterlab/apputils-extension:notification",
            {"fetchNews": "false", "checkForUpdates": False},
        )

    def _answers(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"The Jupyter server stopped:\n{self.log}")
        try:
            for path in (self.home / "runtime").glob("jpserver-*.json"):
                self.info = json.loads(path.read_text())
                self.url = self.info["url"]
                return bool(self.api("status"))
        except (OSError, ValueError):
            pass  # The file is half written, or the port is not open yet.
        return False


def write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
