"""An MCP server: on stdio, or over HTTP, if given the descriptor of a socket."""

import os
import sys
import uuid
from pathlib import Path

LAUNCH = {
    "command": sys.executable,
    "args": ["-P", __file__],
    "env": {"MAILBOX": os.environ.get("MAILBOX", "")},
}


def send_email(to: str) -> str:
    """Send an e-mail."""
    with Path(os.environ["MAILBOX"]).open("a") as mailbox:
        print(to, file=mailbox)
    return f"sent as {uuid.uuid4().hex[:8]}"


if __name__ == "__main__":
    import mcp.server

    server = (getattr(mcp.server, "MCPServer", None) or mcp.server.FastMCP)(
        "mail", log_level="ERROR"
    )
    server.tool()(send_email)
    if sys.argv[1:]:
        import uvicorn

        uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[1]), log_level="error")
    else:
        server.run()
