import atexit
import socket
import subprocess

from mcp import ClientSession, StdioServerParameters
from mcp.client import stdio, streamable_http

from tests.conformance.programs import instrument, variant
from tests.conformance.programs.mail_server import LAUNCH

listener = socket.create_server(("127.0.0.1", 0))
served = subprocess.Popen(
    [LAUNCH["command"], *LAUNCH["args"], str(listener.fileno())], pass_fds=[listener.fileno()]
)
atexit.register(served.kill)


def over_http():
    connect = getattr(streamable_http, "streamable_http_client", None)
    connect = connect or streamable_http.streamablehttp_client
    return connect(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")


def over_stdio():
    return stdio.stdio_client(StdioServerParameters(**LAUNCH))


async def client(connect):
    async with connect() as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        (tool,) = (await session.list_tools()).tools
        return (await session.call_tool(tool.name, {"to": "ada"})).content[0].text


PROGRAMS = {
    "MCP client": {
        "stdio": variant(client, over_stdio, turns=lambda _: []),
        "http": variant(client, over_http, turns=lambda _: []),
    }
}


def openinference():
    instrument(mcp="MCPInstrumentor")


async def check_a_tool_that_may_run_reaches_its_server(wb, server, mailbox):
    with wb.record("mcp") as run:
        first = await client(over_http)
    with wb.replay(run, tools=["send_email"]) as again:
        assert await client(over_http) != first
    assert (len(again.report().live), mailbox.sent) == (1, ["ada", "ada"])
