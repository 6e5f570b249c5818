import pytest

from tests.interop.reading import (
    answered,
    as_lines,
    asked,
    calls_of,
    counts_of,
    outline,
    spans_of,
)
from workbench import TraceFileError, Workbench
from workbench.analysis.summary import summarize
from workbench.calls.messages import MediaPart

CHAT = "chat claude-haiku-4-5"


class Session:
    """Writes lines, each a second after the last and below it."""

    def __init__(self, prefix="u", second=0, **common):
        self.lines, self._prefix, self._second, self._common = [], prefix, second, common

    def add(self, kind, **fields):
        self._second += 1
        line = {
            "type": kind,
            "uuid": f"{self._prefix}{len(self.lines)}",
            "parentUuid": self.lines[-1]["uuid"] if self.lines else None,
            "sessionId": "s1",
            "timestamp": f"2026-01-01T10:00:{self._second:02}.000Z",
        }
        self.lines.append(line | self._common | fields)
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def answer(self, block, key=None, out=5, model="claude-haiku-4-5", **fields):
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        usage = {"input_tokens": 10, "cache_read_input_tokens": 4, "output_tokens": out}
        key = key or f"{self._prefix}m{len(self.lines)}"
        message = {"id": key, "model": model, "content": [block], "usage": usage}
        return self.add("assistant", message=message, **fields)

    def call(self, call_id, name, key=None, out=5, **given):
        return self.answer(
            {"type": "tool_use", "id": call_id, "name": name, "input": given}, key, out
        )

    def result(self, call_id, content, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
        return self.user([block | {"is_error": is_error}], **fields)


def test_an_answer_on_several_lines_with_a_result_among_them(imported):
    session = Session().user("go").call("a", "Read", "m", 1).result("a", "gone", is_error=True)
    session.call("b", "Bash", "m", 9).result("b", "ok").answer("done").user("thanks")
    run = imported(as_lines([{"type": "mode", "sessionId": "s1"}, *session.lines, {"type": "new"}]))
    assert outline(run) == ["claude-code", f" {CHAT}", " Read (error)", " Bash", f" {CHAT}"]
    root, *_, bash, last = spans_of(run)
    assert counts_of(run)[-2:] == (28, 14)
    assert asked(run, last) == ["user: go", "assistant: Read | Bash", "tool: gone", "tool: ok"]
    assert answered(run, root) == ["assistant: done", "user: thanks"]
    assert (bash.duration_ms(0), bash.attributes["gen_ai.tool.call.id"]) == (1000, "b")
    assert root.attributes["session.id"] == "s1"


def test_the_system_prompt_the_tools_and_the_reminders_are_read_where_they_are_written(imported):
    shape = {"system": [{"type": "text", "text": "Be brief"}], "tools": [{"name": "Bash"}]}
    request = [
        {"type": "api-request-shape", "sessionId": "s1", "shapeHash": "h", "shape": shape},
        {"type": "api-request", "sessionId": "s1", "shapeHash": "h", "id": "r"},
    ]
    session = Session().user("go")
    session.add("attachment", attachment={"type": "date"}, rendered=[{"content": "It is May"}])
    *before, answer = session.answer("done", requestRef="r").lines
    run = imported(as_lines([*before, *request, answer]))
    root, call = spans_of(run)
    assert asked(run, call) == ["system: Be brief", "user: go", "system: It is May"]
    assert asked(run, root) == ["user: go"]
    assert call.attributes["gen_ai.tool.definitions"] == [{"name": "Bash"}]


def test_images_are_kept_and_text_that_looks_like_blocks_stays_text(imported):
    image = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": "QQ=="},
    }
    text = '[{"type": "text", "text": "x"}]'
    run = imported(as_lines(Session().user([image]).user(text).answer("a cat").lines))
    first, second = calls_of(run)[0].exchange(run[0].resolve).input_messages
    assert (first.parts, second.parts[0].text) == ([MediaPart("image/png", base64="QQ==")], text)


def test_a_compaction_leaves_the_summary_and_the_preserved_segment(imported):
    session = Session().user("q1").answer("a1").user("q2").answer("a2")
    kept = {"preservedSegment": {"headUuid": "u2", "tailUuid": "u3"}}
    session.add("system", subtype="compact_boundary", parentUuid=None, compactMetadata=kept)
    session.user("summary", isCompactSummary=True).user("q3").answer("a3")
    run = imported(as_lines(session.lines + session.lines[:2]))
    assert len(calls_of(run)) == 3
    assert asked(run, calls_of(run)[2]) == [
        "user: summary",
        "user: q2",
        "assistant: a2",
        "user: q3",
    ]
    assert [event.name for event in spans_of(run)[0].events] == ["compaction"]


def test_an_edited_prompt_drops_its_branch_and_loses_nothing(imported):
    session = Session().user("q1").answer("a1").user("q2").answer("a2").user("never answered")
    run = imported(as_lines(session.user("q2 again", parentUuid="u1").answer("a3").lines))
    assert asked(run, calls_of(run)[2]) == ["user: q1", "assistant: a1", "user: q2 again"]
    assert "user: never answered" in answered(run, spans_of(run)[0])


@pytest.mark.parametrize("where", ["inline", "progress", "folder", "beside", "all"])
def test_a_subagent_is_below_its_call_wherever_its_lines_are(imported, tmp_path, where):
    named = {} if where == "inline" else {"agentId": "a1"}
    side = Session("s", 2, isSidechain=True, **named).user("look").answer("found").lines
    main = Session().user("go").call("t", "Task", prompt="look", subagent_type="Explore")
    for line in side if where in ("progress", "all") else ():
        inner = {key: line[key] for key in ("type", "message", "uuid", "timestamp")}
        data = {"type": "agent_progress", "agentId": "a1", "message": inner}
        main.add("progress", data=data, parentToolUseID="t")
    main.result("t", "found", toolUseResult=named).answer("done")
    if where in ("folder", "beside", "all"):
        folder = tmp_path if where == "beside" else tmp_path / "trace" / "subagents"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "agent-a1.jsonl").write_text(as_lines(side))
    run = imported(as_lines(main.lines[:2] + side * (where == "inline") + main.lines[2:]))
    assert outline(run) == [
        "claude-code",
        f" {CHAT}",
        " Task",
        "  Explore",
        f"   {CHAT}",
        f" {CHAT}",
    ]
    assert counts_of(run)[-1] == 15


def test_a_subagents_file_that_is_cut_off_is_named(imported, tmp_path):
    (tmp_path / "agent-a1.jsonl").write_text('{"type": "us')
    main = Session().user("go").call("t", "Task").result("t", "", toolUseResult={"agentId": "a1"})
    with pytest.raises(TraceFileError, match=r"in agent-a1\.jsonl, it is cut off at line 1"):
        imported(as_lines(main.lines))


def test_an_api_error_is_no_answer_and_fails_the_session_if_it_is_the_end(imported):
    session = Session().user("go").answer("Overloaded", model="<synthetic>", isApiErrorMessage=True)
    assert outline(imported(as_lines(session.lines))) == [
        "claude-code (error)",
        " API error (error)",
    ]
    session.user("again").call("a", "Bash")
    expected = ["claude-code", " API error (error)", f" {CHAT}", " Bash (interrupted)"]
    assert outline(imported(as_lines(session.lines))) == expected


@pytest.mark.parametrize("before", [[], ["hi", "yo"]])
def test_an_api_error_is_in_the_transcript_with_its_prompt(tmp_path, before):
    session = Session().user("hi").answer("yo") if before else Session()
    session.user("go").answer("Too long", model="<synthetic>", isApiErrorMessage=True).user("why")
    (path := tmp_path / "s.jsonl").write_text(as_lines(session.lines))
    with Workbench() as wb:
        frame = wb.load(path).transcript()
    assert list(frame.error.fillna(frame.text)) == [*before, "go", "Error: Too long", "why"]


def test_what_stream_json_prints(imported):
    def line(kind, content, parent=None):
        message = {"content": content}
        return {"type": kind, "message": message, "session_id": "s", "parent_tool_use_id": parent}

    lines = [
        {"type": "system", "subtype": "init", "session_id": "s"},
        line("assistant", [{"type": "tool_use", "id": "t", "name": "Task", "input": {}}]),
        line("assistant", "inner", "t"),
        line("user", [{"type": "tool_result", "tool_use_id": "t", "content": "inner"}]),
        {"type": "result", "subtype": "error_max_turns", "is_error": True, "session_id": "s"},
    ]
    expected = ["claude-code (error)", " chat", " Task", "  sub-agent", "   chat"]
    assert outline(imported(as_lines(lines))) == expected


def printed(kind, **fields):
    return {"type": kind, "session_id": "s", "parent_tool_use_id": None, **fields}


def total(output, running, cost, sent=100):
    models = {"claude-haiku-4-5": {"inputTokens": sent, "outputTokens": running}}
    own = {"input_tokens": 100, "output_tokens": output}
    return printed("result", usage=own, modelUsage=models, total_cost_usd=cost)


BEGUN = {"id": "m", "model": "claude-haiku-4-5", "usage": {"input_tokens": 100, "output_tokens": 1}}
SAID = printed("assistant", message=BEGUN | {"content": "long"})
ASKED_OF_A_SUB_AGENT = printed("user", message={"content": "look"}, parent_tool_use_id="t")
COMPACTED = printed("system", subtype="compact_boundary", uuid="c")
START = printed("stream_event", event={"type": "message_start", "message": BEGUN})
DELTA = printed("stream_event", event={"type": "message_delta", "usage": {"output_tokens": 400}})


@pytest.mark.parametrize(
    ("lines", "output_tokens", "cost_usd"),
    [
        ([START, SAID, DELTA], 400, 0.0021),
        ([START, DELTA, SAID], 400, 0.0021),
        ([SAID, total(400, 450, 0.5)], 450, 0.5),
        ([SAID, total(400, 400, 0.5), total(500, 900, 0.7)], 900, 0.7),
        ([SAID, total(400, 400, 0.5), total(500, 500, 0.7)], 900, 1.2),
        # A resumed session's totals have what an earlier file told, but so do a sub-agent's.
        ([SAID, total(400, 9000, 5, sent=800)], 400, 0.0021),
        ([SAID, ASKED_OF_A_SUB_AGENT, total(400, 9000, 5, sent=800)], 9000, 5),
        ([SAID, COMPACTED, total(400, 9000, 5, sent=800)], 9000, 5),
        ([SAID], None, None),
    ],
)
def test_stream_json_counts_only_final_tokens(imported, lines, output_tokens, cost_usd):
    summary = summarize(*imported(as_lines(lines)))
    assert (summary.output_tokens, summary.cost_usd) == (output_tokens, pytest.approx(cost_usd))


def test_a_bad_line_is_named(imported):
    with pytest.raises(TraceFileError, match=r"line 2 is not valid as Claude Code.*'many'"):
        imported(as_lines(Session().user("go").answer("a", out="many").lines))
