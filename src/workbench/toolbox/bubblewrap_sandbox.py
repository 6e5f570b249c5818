"""The tool sandbox without a daemon: the server on a thread, and each call in bubblewrap."""

import os
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from workbench.sandbox import choose_provider
from workbench.sandbox.serving import serve_on_thread
from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.sandbox import ToolSandbox
from workbench.util.extras import needs


class BubblewrapSandbox(ToolSandbox):
    """Takes `ToolSandbox`'s options. Each user's library is a file in `library_dir`."""

    _backend = "bubblewrap"

    def __init__(
        self, *, library_dir: str | os.PathLike[str] | None = None, **options: Any
    ) -> None:
        super().__init__(**options)
        self.library_dir = Path(library_dir or user_data_path("workbench") / "tools").absolute()

    def _start(self, cleanup: ExitStack) -> int:
        with needs("sandbox", "A tool sandbox"):
            from workbench.toolbox.runtime.server import ToolServer
            from workbench.toolbox.runtime.session import ToolSession

        provider = choose_provider("bubblewrap")
        try:
            work = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="workbench-tools-"))
            library = self.library_dir / f"{self.user_id}.db"
            session = ToolSession(self._settings, provider, library, Path(work))
            # It listens from now on, so a request that comes early just waits for the server.
            address = "127.0.0.1", self._host_port or 0
            listener = cleanup.enter_context(socket.create_server(address))
        except OSError as error:
            raise ToolSandboxError(f"The tool sandbox can't start: {error}") from error
        port: int = listener.getsockname()[1]
        cleanup.callback(serve_on_thread(ToolServer(session).over_http(), listener))
        return port
