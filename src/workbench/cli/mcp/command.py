"""`workbench mcp`."""

import asyncio
from contextlib import closing

from workbench.cli.redact_option import RedactOption, redactor_for
from workbench.cli.store_option import StoreOption


def mcp(store: StoreOption = None, redact: RedactOption = None) -> None:
    """Let a coding assistant read the runs: a read-only MCP server on standard input and output."""
    from workbench.cli.mcp.redacted_store import RedactedStore
    from workbench.cli.mcp.server import serve

    with closing(RedactedStore(store, redactor_for(redact))) as opened:
        asyncio.run(serve(opened))
