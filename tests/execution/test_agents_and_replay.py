import asyncio
import json

import httpx2
import pytest
from IPython.lib.pretty import pretty
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from pydantic_ai import Agent, BinaryContent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.execution.helpers import Sleeper, creating, paths, refusal, statuses, text, until
from workbench import ReplayMiss, Workbench
from workbench.journal.commands import PendingCommand
from workbench.views.details import span_detail
from workbench.views.rows import RunRows

GIF = "printf 'GIF89a' > a.gif"
KEY = "sk-ant-api03-" + "a1B2" * 12


def detail(wb, run, position=-1, **options):
    rows = RunRows(wb.journal, run.id)
    rows.advance()
    spans = [span for span in rows.state.spans if span.name.startswith("$")]
    return span_detail(rows, spans[position].id, **options)


def printed(shown):
    return "".join(each.attributes["text"] for each in shown.moments)


async def test_a_pydantic_ai_agent_uses_the_tools_and_replays_without_them(wb):
    turns = [
        [
            ToolCallPart("workspace_apply_patch", {"patch": creating("go.sh", GIF)}),
            ToolCallPart("workspace_exec", {"command": "bash go.sh"}, tool_call_id="call-7"),
        ],
        [ToolCallPart("workspace_read_file", {"path": "../x"})],
        [ToolCallPart("workspace_read_file", {"path": "x"})],
        [ToolCallPart("workspace_preview_images", {"path": "a.gif"})],
        [ToolCallPart("workspace_promote_artifact", {"path": "a.gif"})],
        [TextPart("done")],
    ]
    model = FunctionModel(lambda messages, _: ModelResponse(parts=turns[len(messages) // 2]))
    ws = wb.execution("chat")
    agent = Agent(model, toolsets=[ws.toolset()])
    with wb.record("first") as run:
        parts = [part for m in (await agent.run("go")).all_messages() for part in m.parts]
    returned = [part for part in parts if part.part_kind == "tool-return"]
    assert returned[1].content["changedFiles"][0]["path"] == "a.gif"
    errors = [json.loads(part.content)["code"] for part in returned if part.outcome != "success"]
    assert errors == ["validation_failed", "handler_failed"]
    seen = [c for part in parts if part.part_kind == "user-prompt" for c in part.content]
    assert [each.data for each in seen if isinstance(each, BinaryContent)] == [b"GIF89a"]
    assert (await ws.audit())[0]["toolCallId"] == "call-7"

    await ws.delete()
    with wb.replay(run):
        assert (await agent.run("go")).output == "done"
        assert wb.workspace.read("chat/a.gif") == b"GIF89a"
    assert await ws.commands() == []


async def test_the_official_mcp_client_lists_and_calls_every_tool(wb, ws):
    upload = await ws.upload(b"x", filename="x.txt")
    calls = {
        "exec": {"command": GIF},
        "apply_patch": {"patch": creating("f", "hi")},
        "import_files": {"files": [{"fileId": upload.file_id}]},
        "list_files": {},
        "read_file": {"path": "f"},
        "preview_images": {"path": "a.gif"},
        "promote_artifact": {"path": "f"},
    }
    with wb.record("served") as run:
        async with ws.serve_mcp() as server, httpx2.AsyncClient(trust_env=False) as http:
            assert server.url.startswith("http://127.0.0.1:")
            for headers in ({}, {"Authorization": "Bearer wrong"}):
                assert (await http.post(server.url, headers=headers, json={})).status_code == 401
            http.headers.update(server.headers)
            http.timeout = 90
            async with Client(streamable_http_client(server.url, http_client=http)) as client:
                listed = (await client.list_tools()).tools
                got = {n: await client.call_tool(f"workspace.{n}", a) for n, a in calls.items()}
                bad = await client.call_tool("workspace.exec", {"command": "ls", "shell": "sh"})
                sleeper = Sleeper()
                left = client.call_tool("workspace.exec", {"command": sleeper.command})
                left = asyncio.create_task(left)
                await sleeper.started()
                left.cancel()
                await until(lambda: not sleeper.processes(), "the abandoned command's end")
    assert [tool.name for tool in listed] == [f"workspace.{name}" for name in calls]
    assert "timeoutSeconds" in listed[0].input_schema["properties"]
    assert not any(each.is_error for each in got.values())
    assert got["read_file"].structured_content["contentPreview"] == "hi\n"
    assert got["preview_images"].content[1].mime_type == "image/gif"
    assert (bad.is_error, bad.structured_content["code"]) == (True, "validation_failed")
    of_client = run.spans().name.str.startswith("execute_tool workspace.")
    assert (of_client.sum(), (~of_client).sum()) == (len(calls) + 2, len(calls) + 1)


async def test_a_span_shows_output_while_it_comes_and_a_view_can_cancel_it(wb, ws):
    sleeper = Sleeper()
    halves = f"printf {KEY[:20]}; sleep 0.2; echo {KEY[20:]} is the key"
    running = asyncio.create_task(ws.exec(f"{halves}; touch f; {sleeper.command}"))
    await sleeper.started()
    live = await until(lambda: "key" in printed(d := detail(wb, wb.run)) and d, "output")
    assert KEY[:20] not in printed(live)
    assert KEY[20:] not in printed(live)
    ticket = PendingCommand(wb.journal, wb.run.id, {"type": "command.cancel", "span": live.id})
    assert (await until(ticket.poll, "the answer")).result == "cancelling"
    assert (await running).stdout_preview == f"{KEY} is the key\n"
    outcome = detail(wb, wb.run).attributes["workbench.command.outcome"]
    assert (outcome["exit_code"], outcome["files"][0]["path"]) == (130, "f")


async def test_long_output_is_shown_from_its_end_and_whole_on_request(wb, ws):
    result = await ws.exec("seq 10000")
    brief, full = detail(wb, wb.run), detail(wb, wb.run, full=True)
    assert (brief.cut, printed(brief)[-6:], len(printed(brief)) <= 16_000) == (
        True,
        "10000\n",
        True,
    )
    assert (full.cut, printed(full)) == (False, result.stdout_preview)


async def test_a_replay_needs_no_sandbox_and_shows_the_same(wb, tmp_path, monkeypatch):
    async def program(wb):
        async with wb.execution("chat") as ws:
            await ws.import_files([await ws.upload(b"1\n", filename="n")])
            made = [{"path": "out", "promote": True}]
            first = await ws.exec("echo $RANDOM | tee out", expected_outputs=made)
            error = await refusal(ws.read_file("absent"))
            return first, await ws.exec("exit 2"), error.as_json(), wb.workspace.read("chat/out")

    with wb.record("first") as run:
        recorded = await program(wb)
    run.export(tmp_path / "first.wbrun")
    monkeypatch.setenv("PATH", str(tmp_path))
    with Workbench() as elsewhere:
        loaded = elsewhere.load(tmp_path / "first.wbrun")
        with elsewhere.replay(loaded) as replay:
            assert await program(elsewhere) == recorded
        assert list(replay.spans().status) == ["ok", "ok", "ok", "error", "error"]
        assert printed(detail(elsewhere, replay, 0)) == recorded[0].stdout_preview
        with pytest.raises(ReplayMiss), elsewhere.replay(loaded):
            await elsewhere.execution("chat").exec("something else")


async def test_a_fork_works_on_a_copy_of_the_files_as_they_then_were(wb, ws):
    await ws.exec("echo before > log")
    with wb.record("first") as run:
        for word in ("one", "two", "three"):
            await ws.exec(f"echo {word} >> log")
    first, second, _ = run.spans().span_id

    with wb.replay(run, fork_at=second):
        await ws.exec("echo one >> log")
        await ws.exec("echo other >> log; touch extra")
        assert (await text(ws, "log")).split() == ["before", "one", "other"]
        await ws.delete()
        assert await paths(ws) == []
    with wb.replay(run, fork_at=first):
        assert (await ws.exec("cat log")).stdout_preview == "before\n"
    assert (await text(ws, "log")).split() == ["before", "one", "two", "three"]
    assert (await paths(ws), len(await statuses(ws))) == (["log"], 4)

    await ws.delete()
    with wb.replay(run, fork_at=first):
        assert "not kept here" in (await refusal(ws.exec("cat log"))).message


async def test_a_call_takes_the_name_and_the_text_that_a_provider_sends(ws):
    assert (await ws.call("workspace_exec", '{"command": "echo a"}')).stdout_preview == "a\n"
    assert (await ws.call("workspace_list_files", "")).files == []
    for wrong in ('{"command": ', "[]"):
        assert "not a JSON object" in (await refusal(ws.call("exec", wrong))).message


async def test_a_notebook_uploads_a_widgets_file_and_shows_a_result_as_text(ws):
    await ws.import_files([await ws.upload(memoryview(b"a\nb\n"), filename="in.txt")])
    done = await ws.exec("cat inputs/in.txt; echo no >&2; touch {1..7}; exit 3")
    assert pretty(done).splitlines() == [
        *("a", "b", "no"),
        f"[failed in {done.duration_ms:,} ms: The command exited with code 3]",
        "[changed 1, 2, 3, 4, 5 and 2 more]",
    ]
