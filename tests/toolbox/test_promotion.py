"""The library and the three policies, through the public API."""

import asyncio
import socket
import sqlite3
import time
from contextlib import closing

import pytest

from tests.toolbox.support import SCHEMA, ids, run, spec, types_of
from workbench import DynamicToolFactory, ToolSandboxError, ValidationError, Workbench


def promoted(wb):
    return [event.data for event in wb.recent_events if event.event_type == "tool.promoted"]


async def test_three_successes_put_a_tool_in_that_users_next_session(wb, tmp_path):
    made = spec(memory_mb=77, allowed_imports={"math"})
    with Workbench(store=tmp_path) as first:
        async with first.with_sandbox(**ids()) as sandbox:
            tool = await DynamicToolFactory(sandbox).spawn(made, agent_id="maker")
            await tool(n=1), await tool(), await tool(n=2)
            assert await sandbox.list_tools() == []
            await tool(n=3)
            assert promoted(first) == [
                {"tool_name": "double", "implementation_hash": made.implementation_hash}
                | {"version": 1}
            ]
    with Workbench(store=tmp_path) as second:
        async with second.with_sandbox(**ids()) as again, second.with_sandbox(**ids("bo")) as other:
            assert (await again.call_tool("double", {"n": 5})).output == 10
            (kept,) = await again.list_tools()
            assert await other.list_tools() == []
            assert "no tool named" in (await other.call_tool("double", {"n": 5})).error
    assert (kept.description, kept.parameters) == ("Doubles n.", SCHEMA)
    assert (kept.timeout_s, kept.memory_mb, kept.allowed_imports) == (60, 77, {"math"})
    assert (kept.promoted_from_agent, kept.invocation_count) == ("maker", 4)


async def test_concurrent_calls_promote_once_even_from_two_sessions(wb):
    async with wb.with_sandbox(**ids()) as one, wb.with_sandbox(**ids()) as two:
        tools = [await DynamicToolFactory(sandbox).spawn(spec()) for sandbox in (one, two)]
        results = await asyncio.gather(*(tools[n % 2](n=n) for n in range(8)))
        assert results == [2 * n for n in range(8)]
        (kept,) = await one.list_tools()
    assert (kept.version, len(promoted(wb))) == (1, 1)


async def test_eager_saves_each_new_code_once_and_forgetting_is_immediate(wb):
    async with wb.with_sandbox(**ids(), promotion_policy="eager") as sandbox:
        for code in ("return 1", "return 2", "return 1"):
            await run(sandbox, code, tool_name="number")
        await run(sandbox, "return 'nameless'")
        assert [data["version"] for data in promoted(wb)] == [1, 2]
        assert (await sandbox.promote_tool(spec("number", "return 2"))).version == 2
        assert (await sandbox.call_tool("number")).output == 2
        assert await sandbox.forget_tool("number", 2) == 1
        assert (await sandbox.call_tool("number")).output == 1
        assert [await sandbox.forget_tool("number") for _ in range(2)] == [1, 0]
        assert await sandbox.list_tools() == []
        assert not (await sandbox.call_tool("number")).success
        assert not (await sandbox.call_tool("list_persisted_tools")).success
        with pytest.raises(ValidationError, match="built-in"):
            await sandbox.promote_tool(spec("promote_tool"))


async def test_under_operator_approval_a_tool_waits_until_it_is_approved(wb):
    options = {"promotion_policy": "operator_approval", "promotion_threshold": 1}
    async with wb.with_sandbox(**ids(), **options) as sandbox:
        for code in ("return 1", "return 1", "return 2"):
            await run(sandbox, code, tool_name="number", description="A number.", agent_id="maker")
        assert types_of(wb.recent_events).count("tool.promotion_pending") == 3
        assert await sandbox.list_tools() == []
        first, second = await sandbox.pending_tools()
        assert (first.spec.implementation, first.successes) == ("return 1", 2)
        with pytest.raises(ToolSandboxError, match="Several versions"):
            await sandbox.approve_tool("number")
        await sandbox.decline_tool("number", second.spec.implementation_hash)
        kept = await sandbox.approve_tool("number")
        assert (kept.description, kept.promoted_from_agent) == ("A number.", "maker")
        assert (await run(sandbox, "return 1", tool_name="number")).success
        assert await sandbox.pending_tools() == []
        with pytest.raises(ToolSandboxError, match="No such version"):
            await sandbox.approve_tool("number")


async def test_a_session_outlives_its_tokens(wb, monkeypatch):
    async with wb.with_sandbox(**ids(), jwt_ttl_s=1) as sandbox:
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + 7200)
        assert (await run(sandbox, "return 1")).success


async def test_an_install_has_a_timeout(wb, monkeypatch, wheels):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheels))
    options = {"allowed_packages": ["tiny-units"], "install_timeout_s": 0.01}
    async with wb.with_sandbox(**ids(), **options) as sandbox:
        result = await run(sandbox, "return 1", dependencies=["tiny-units"])
    assert result.error == "Installing tiny-units timed out after 0.01 s"


async def test_a_library_that_fails_loses_no_result_and_says_so(wb, tmp_path, caplog):
    async with wb.with_sandbox(**ids(), library_dir=tmp_path, promotion_policy="eager") as sandbox:
        (tmp_path / "ada.db").write_text("This is no database. " * 100)
        assert (await run(sandbox, "return 1", tool_name="one")).output == 1
    assert "tool.save_failed" in types_of(wb.recent_events)
    assert "one could not be saved" in caplog.text


async def test_a_newer_library_or_a_taken_port_stops_the_entry(wb, tmp_path):
    with closing(sqlite3.connect(tmp_path / "ada.db")) as db:
        db.execute("PRAGMA user_version = 2")
    before = (tmp_path / "ada.db").read_bytes()
    with pytest.raises(ToolSandboxError, match="Upgrade Workbench"):
        await wb.with_sandbox(**ids(), library_dir=tmp_path).__aenter__()
    assert (tmp_path / "ada.db").read_bytes() == before
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(ToolSandboxError, match="in use"),
    ):
        await wb.with_sandbox(**ids(), host_port=taken.getsockname()[1]).__aenter__()


async def test_a_library_of_format_1_opens(wb, tmp_path):
    with closing(sqlite3.connect(tmp_path / "ada.db")) as db:
        db.executescript("""
            PRAGMA user_version = 1;
            CREATE TABLE tools (name, version, spec, implementation_hash, promoted_at,
                promoted_from_agent, invocation_count, PRIMARY KEY (name, version));
            INSERT INTO tools VALUES ('pi', 3, '{"name": "pi", "description": "Pi.",
                "parameters": {}, "allowed_imports": ["math"], "dependencies": [],
                "timeout_s": 60.0, "memory_mb": 128, "implementation": "return int(math.pi)"}',
                'abc', '2026-01-02T03:04:05+00:00', NULL, 9);
        """)
    async with wb.with_sandbox(**ids(), library_dir=tmp_path) as sandbox:
        (kept,) = await sandbox.list_tools()
        assert (kept.version, kept.invocation_count, kept.promoted_at.day) == (3, 9, 2)
        assert (await sandbox.call_tool("pi")).output == 3
