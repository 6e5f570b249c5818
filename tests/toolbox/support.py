from contextlib import asynccontextmanager
from uuid import uuid4

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.waiting import TIMEOUT
from workbench import GeneratedToolSpec

SECRET = b"\0\xff not text, and long enough for any library\n"
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


def ids(user="ada"):
    return {"user_id": user, "session_id": str(uuid4())}


def spec(name="double", implementation="return args['n'] * 2", **fields):
    fields = {"description": "Doubles n.", "parameters": SCHEMA, "timeout_s": 60, **fields}
    return GeneratedToolSpec(name=name, implementation=implementation, **fields)


async def run(sandbox, code, *imports, **options):
    options = {"args": {}, "timeout_s": 60, **options}
    return await sandbox.execute(code, allowed_imports=set(imports), **options)


def types_of(events):
    return [event.event_type for event in events]


@asynccontextmanager
async def mcp_client(sandbox, token, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx2.AsyncClient(
        headers=headers, trust_env=False, verify=False, timeout=TIMEOUT
    ) as http:
        transport = streamable_http_client(sandbox.mcp_url, http_client=http)
        async with Client(transport, **options) as client:
            yield client
