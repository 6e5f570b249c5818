import json

import pytest

from tests.interop.reading import as_lines, asked, calls_of, counts_of, outline, spans_of


def item(kind, **fields):
    return "response_item", {"type": kind, **fields}


def event(kind, **fields):
    return "event_msg", {"type": kind, **fields}


def said(role, text):
    return item("message", role=role, content=[{"type": "input_text", "text": text}])


def tokens(last, total):
    counts = [{"input_tokens": n, "output_tokens": n // 10} for n in (last, total)]
    return event(
        "token_count", info={"last_token_usage": counts[0], "total_token_usage": counts[1]}
    )


def rollout(*entries, **meta):
    head = {"id": "t1", "base_instructions": {"text": "rules"}} | meta
    entries = [("session_meta", head), ("turn_context", {"model": "gpt-5"}), *entries]
    return as_lines(
        {"timestamp": f"2026-01-01T10:00:{at:02}.000Z", "type": kind, "payload": payload}
        for at, (kind, payload) in enumerate(entries)
    )


CALL = item("function_call", name="shell", arguments='{"command": ["ls"]}', call_id="c")
OUTPUT = item("function_call_output", call_id="c", output="ok")
FIRST, SECOND, DONE = tokens(100, 100), tokens(200, 300), said("assistant", "done")


@pytest.mark.parametrize(
    "entries",
    [
        (CALL, FIRST, OUTPUT, FIRST, DONE, SECOND),
        (event("token_count", info=None), CALL, OUTPUT, FIRST, DONE, SECOND, SECOND),
        (FIRST, CALL, OUTPUT, SECOND, DONE),
    ],
)
def test_each_answer_gets_its_tokens_wherever_the_release_writes_them(imported, entries):
    run = imported(rollout(said("user", "go"), *entries))
    assert [call.counted_usage.input_tokens for call in calls_of(run)] == [100, 200]
    assert asked(run, calls_of(run)[1]) == [
        "system: rules",
        "user: go",
        "assistant: shell",
        "tool: ok",
    ]


def test_a_forks_inherited_totals_are_no_call(imported):
    run = imported(rollout(said("user", "go"), tokens(50, 900), DONE, tokens(100, 1000)))
    assert (len(calls_of(run)), counts_of(run)[-2]) == (1, 100)


@pytest.mark.parametrize(
    ("output", "after", "status"),
    [
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nno", (), "error"),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), (), "error"),
        ("Process exited with code 0\nOutput:\nExit code: 1", (), "ok"),
        ("running", [event("exec_command_end", call_id="c", exit_code=3)], "error"),
        ("no", [event("mcp_tool_call_end", call_id="c", result={"Err": "down"})], "error"),
        ("no", [event("item_completed", item={"id": "c", "status": "failed"})], "error"),
    ],
)
def test_what_marks_a_failure(imported, output, after, status):
    run = imported(rollout(CALL, item("function_call_output", call_id="c", output=output), *after))
    assert calls_of(run, "tool")[0].status() == status


def test_rollback_and_compaction_change_the_history(imported):
    turns = [[said("user", f"q{n}"), said("assistant", f"a{n}")] for n in range(4)]
    undo = event("thread_rolled_back", num_turns=1)
    compacted = "compacted", {"message": "", "replacement_history": [said("user", "summary")[1]]}
    run = imported(rollout(*turns[0], *turns[1], undo, *turns[2], compacted, *turns[3]))
    assert asked(run, calls_of(run)[2])[1:] == ["user: q0", "assistant: a0", "user: q2"]
    assert asked(run, calls_of(run)[3]) == ["system: rules", "user: summary", "user: q3"]


def test_a_subagents_rollout_is_read_from_the_same_folder(imported, tmp_path):
    spawn = {"parent_thread_id": "t1", "agent_nickname": "Ada"}
    child = rollout(
        said("user", "look"), DONE, id="t2", source={"subagent": {"thread_spawn": spawn}}
    )
    (tmp_path / "rollout-2026-01-01T10-00-00-t2.jsonl").write_text(child)
    call = item("function_call", name="spawn_agent", arguments="{}", call_id="c")
    run = imported(
        rollout(call, item("function_call_output", call_id="c", output='{"agent_id":"t2"}'))
    )
    assert outline(run) == ["codex", " chat gpt-5", " spawn_agent", "  Ada", "   chat gpt-5"]
    assert {span.attributes["session.id"] for span in calls_of(run, "agent")} == {"t1"}


def test_a_rollout_of_the_first_releases(imported):
    search = item("web_search_call", status="completed", action={"query": "x"})
    header = {"id": "t", "timestamp": "2025-06-01T09:00:00Z", "instructions": None}
    items = [entry[1] for entry in (said("user", "go"), search, CALL, OUTPUT, DONE)]
    run = imported(as_lines([header, {"record_type": "state"}, *items]))
    assert outline(run) == ["codex", " chat", " web_search", " shell", " chat"]
    assert {span.duration_ms(0) for span in spans_of(run)} == {None}
