"""`python -m workbench.toolbox.runtime`: the server, as the runtime image starts it."""

import os
import sys
import tempfile
from pathlib import Path

from workbench.sandbox import SandboxError
from workbench.sandbox.local import LocalProvider
from workbench.toolbox.runtime.session import ToolSession
from workbench.toolbox.settings import Settings, listed


def main() -> None:
    env = os.environ
    with tempfile.TemporaryDirectory(dir=env.get("WORKBENCH_WORK_DIR")) as work:
        try:
            library = Path(env.get("WORKBENCH_TOOLS_DB", "/data/tools.db"))
            session = ToolSession(
                Settings.from_environment(env), LocalProvider(), library, Path(work)
            )
            port = int(env.get("WORKBENCH_PORT", "8000"))
        except (ValueError, SandboxError, OSError) as error:
            sys.exit(f"The tool server can't start: {error}")

        # Only now, so that a bad setting is reported without the wait for the MCP SDK.
        from workbench.toolbox.runtime.server import LOOPBACK_ORIGINS, ToolServer

        origins = listed(env.get("WORKBENCH_ALLOWED_ORIGINS", "")) or LOOPBACK_ORIGINS
        host = env.get("WORKBENCH_HOST", "127.0.0.1")
        ToolServer(session).over_http(origins, host=host, port=port).run()


if __name__ == "__main__":
    main()
