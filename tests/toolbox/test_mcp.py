"""The server, as the official MCP client sees it."""

import asyncio
import time

import httpx2
import jwt
import pytest
from mcp import MCPError, types

from tests.support.waiting import TIMEOUT
from tests.toolbox.support import SCHEMA, SECRET, mcp_client, spec

ERAS = pytest.mark.parametrize("mode", ["auto", "legacy"])


async def listed(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


@ERAS
async def test_a_client_lists_calls_promotes_and_forgets(sandbox, mode):
    async with mcp_client(sandbox, sandbox.mint_operator_token(), mode=mode) as client:
        call = {"code": "return args['a']", "args": {"a": 1}, "agent_id": "a", "timeout_s": 60}
        ran = (await client.call_tool("execute_python", call)).structured_content
        assert (ran["success"], ran["output"], ran["error"]) == (True, 1, None)

        saved = await client.call_tool("promote_tool", spec().model_dump(mode="json"))
        assert saved.structured_content["version"] == 1
        assert saved.structured_content["implementation_hash"] == spec().implementation_hash
        tool = (await listed(client))["double"]
        assert (tool.description, tool.input_schema) == ("Doubles n.", SCHEMA)
        assert (await client.call_tool("double", {"n": 21})).content[0].text == "42"
        (row,) = (await client.call_tool("list_persisted_tools")).structured_content["tools"]
        assert (row["invocation_count"], "implementation" in row) == (1, False)

        gone = await client.call_tool("forget_tool", {"name": "double"})
        assert gone.structured_content == {"deleted": 1, "name": "double"}
        assert "double" not in await listed(client)
        assert (await client.call_tool("double", {"n": 1})).is_error


async def test_clients_of_both_eras_hear_that_the_list_changed(sandbox):
    heard = asyncio.Event()

    async def on_message(message):
        if isinstance(message, types.ToolListChangedNotification):
            heard.set()

    token = sandbox.mint_agent_token()
    async with (
        asyncio.timeout(TIMEOUT),
        mcp_client(sandbox, token, mode="legacy", message_handler=on_message) as older,
        mcp_client(sandbox, token) as newer,
        newer.listen(tools_list_changed=True) as changes,
    ):
        assert older.server_capabilities.tools.list_changed
        await older.list_tools()
        # The older client opens its stream in the background, and may miss the first.
        while not heard.is_set():
            await sandbox.promote_tool(spec("announced"))
            await anext(aiter(changes))
            await sandbox.forget_tool("announced")


async def test_promotion_is_for_operators_and_is_checked(sandbox):
    tool = spec().model_dump(mode="json")
    async with mcp_client(sandbox, sandbox.mint_agent_token()) as agent:
        assert list(await listed(agent)) == ["execute_python", "list_persisted_tools"]
        for name, arguments in (("promote_tool", tool), ("forget_tool", {"name": "double"})):
            assert "Forbidden" in (await agent.call_tool(name, arguments)).content[0].text
        with pytest.raises(MCPError, match="Forbidden"):
            await agent.read_resource("workbench://pending")
    async with mcp_client(sandbox, sandbox.mint_operator_token()) as operator:
        for bad, why in (
            ({"implementation": "eval('1')"}, "'eval' is not allowed"),
            ({"name": "execute_python"}, "built-in"),
            ({"dependencies": ["other"]}, "allowed_packages"),
            ({"parameters": {"type": "string"}}, "parameters"),
        ):
            result = await operator.call_tool("promote_tool", tool | bad)
            assert (result.is_error, why in result.content[0].text) == (True, True)
    assert await sandbox.list_tools() == []


@pytest.mark.filterwarnings("ignore:The HMAC key")
async def test_only_a_valid_token_of_this_session_lists_and_calls(sandbox):
    good = {"sub": sandbox.user_id, "sid": sandbox.session_id, "exp": int(time.time()) + 600}
    async with mcp_client(sandbox, jwt.encode(good, SECRET)) as client:
        assert "promote_tool" not in await listed(client)
    claims = jwt.decode(sandbox.mint_operator_token(), SECRET, ["HS256"])
    assert (claims["sub"], claims["scope"]) == (sandbox.user_id, "operator")
    for token in (
        None,
        "not-a-token",
        jwt.encode(good, SECRET + b"x"),
        jwt.encode(good, SECRET, "HS512"),
        jwt.encode(good, None, "none"),
        jwt.encode(good | {"exp": 1}, SECRET),
        jwt.encode({"sub": good["sub"], "sid": good["sid"]}, SECRET),
        jwt.encode(good | {"sub": "other"}, SECRET),
        jwt.encode(good | {"sid": "other"}, SECRET),
        jwt.encode(good | {"scope": "root"}, SECRET),
    ):
        # Entering is the handshake, which needs no token.
        async with mcp_client(sandbox, token, mode="legacy") as client:
            with pytest.raises(MCPError, match="Unauthorized"):
                await client.list_tools()
            with pytest.raises(MCPError, match="Unauthorized"):
                await client.call_tool("list_persisted_tools")


async def test_only_loopback_origins_are_served(sandbox):
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    body = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
    async with httpx2.AsyncClient(trust_env=False, verify=False) as http:
        for origin, status in (("http://localhost:8888", 200), ("http://localhost.test", 403)):
            reply = await http.post(sandbox.mcp_url, json=body, headers={"Origin": origin})
            assert reply.status_code == status
