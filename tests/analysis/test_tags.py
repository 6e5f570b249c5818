import json
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pandas as pd
import pytest
from opentelemetry import trace

from tests.support.needs import missing
from workbench import Workbench

SESSION = uuid.UUID("6f1d3c52-9a0b-4e77-8c21-5d4e3f2a1b09")
KEY = "sk-ant-api03-" + "a1B2c3D4" * 8


def names(runs):
    return [run.name for run in runs]


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def test_spans_have_the_context_around_them_and_their_runs_tags(wb):
    wb.instrument()
    with wb.context(user=7, plan="free"), wb.record("chat", tags={"prompt": "v2"}) as run:
        with wb.context(session=SESSION, plan="pro"), wb.span("ours"):
            with ThreadPoolExecutor() as pool:
                pool.submit(wb.trace("in a thread")(dict)).result()
            trace.get_tracer("theirs").start_span("theirs").end()
        with wb.span("after"):
            pass
    spans = run.spans().set_index("name")
    assert list(spans.user) == ["7"] * 4
    assert list(spans.session.fillna("")) == [str(SESSION)] * 3 + [""]
    assert spans.tags["theirs"] == {"plan": "pro", "prompt": "v2"}
    assert list(wb.spans(tags={"plan": "free"}).name) == ["after"]
    assert len(wb.spans(session=SESSION, user=7)) == 3
    assert wb.runs(session=SESSION) == wb.runs(tags={"prompt": "v2"}, user="7") == [run]
    assert wb.runs(session="other") == wb.runs(tags={"prompt": "v1"}) == []


def test_the_spans_of_a_run_without_a_block_take_its_tags_to_an_export(wb, tmp_path):
    wb.instrument()
    recording = wb.record("chat", tags={"prompt": "v2", "plan": "free"})
    run = recording.open()
    with wb.context(plan="pro"), wb.span("ours"):
        pass
    trace.get_tracer("theirs").start_span("theirs").end()
    recording.close()
    with wb.span("later"):
        pass
    copy = Workbench().load(run.export(tmp_path / "run.otlp.json"))
    assert list(copy.spans().tags) == [{"prompt": "v2", "plan": plan} for plan in ("pro", "free")]
    assert list(wb.spans(tags={"prompt": "v2"}).name) == ["ours", "theirs"]


@pytest.mark.parametrize(
    "attributes",
    [
        {"session.id": "s", "user.id": "u", "metadata": '{"plan": "pro"}', "tag.tags": ["beta"]},
        {"langfuse.session.id": "s", "langfuse.user.id": "u", "langfuse.trace.tags": '["beta"]'}
        | {"langfuse.trace.metadata.plan": "pro"},
        {"langsmith.metadata.session_id": "s", "langsmith.metadata.user_id": "u"}
        | {"langsmith.metadata.plan": "pro", "langsmith.span.tags": "alpha, beta"},
        {"gen_ai.conversation.id": "s", "enduser.id": "u"}
        | {"traceloop.association.properties.plan": "pro", "ai.telemetry.metadata.beta": True},
    ],
)
def test_other_conventions_tell_the_same(wb, attributes):
    with wb.record("theirs") as run, wb.span("outer", attributes=attributes), wb.span("inner"):
        pass
    where = {"session": "s", "user": "u", "tags": {"plan": "pro", "beta": True}}
    assert list(wb.spans(**where).name) == ["outer", "inner"]
    assert wb.runs(**where) == [run]
    assert list(wb.runs().to_frame().user) == ["u"]


def test_a_run_has_failed_if_its_block_raised_or_its_last_outermost_span_did(wb):
    fail = wb.trace("fail")(lambda: 1 / 0)
    with pytest.raises(KeyError), wb.record("raised"):
        raise KeyError(KEY)
    with wb.record("gave up"), pytest.raises(ZeroDivisionError):
        fail()
    with wb.record("recovered"):
        with pytest.raises(ZeroDivisionError):
            fail()
        wb.trace("retry")(dict)()
    assert names(wb.runs(failed=False)) == ["recovered"]
    errors = ["ZeroDivisionError: division by zero", "KeyError: '[REDACTED]'"]
    assert list(wb.runs(failed=True).to_frame().error) == errors
    assert all("1 / 0" in text for text in wb.spans(failed=True).traceback)
    assert list(wb.spans(failed=False).name) == ["retry"]


def test_runs_and_spans_are_found_by_score_and_time(wb):
    for name, value in (("low", 0.2), ("high", 0.9)):
        with wb.record(name), wb.span("answer"):
            wb.score("good", value > 0.5)
        wb.get_run(name).score("accuracy", value)
    assert names(wb.runs(score={"accuracy": lambda x: x < 0.5})) == ["low"]
    assert list(wb.spans(score={"good": True}).run_name) == ["high"]
    assert names(wb.runs(since=wb.get_run("low").started_at + timedelta(microseconds=2))) == [
        "high"
    ]
    assert wb.runs(until=timedelta(days=1)) == []
    assert list(wb.runs().to_frame().score_accuracy) == [0.9, 0.2]
    assert wb.runs(user="nobody").to_frame().empty


@pytest.mark.parametrize("where", [{"tag": 1}, {"tags": ["a"]}, {"failed": "no"}, {"score": "a"}])
def test_a_wrong_filter_is_named(wb, where):
    for query in (wb.runs, wb.spans):
        with pytest.raises(TypeError, match=next(iter(where))):
            query(**where)


def test_a_span_has_the_cost_of_its_descendants_whichever_are_listed(wb):
    usage = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 1000}
    with wb.record("nested") as run:
        with wb.span("agent", attributes=usage | {"gen_ai.usage.input_tokens": 2000}):
            for _ in range(2):
                with wb.span("step"), wb.span("chat", kind="llm", attributes=usage):
                    pass
        with wb.span("free"):
            pass
    one = run.summary().cost_usd / 2
    assert list(run.spans().total_cost_usd.fillna(-1)) == pytest.approx([2 * one, *[one] * 4, -1])
    assert list(run.spans(name="agent").total_cost_usd) == pytest.approx([2 * one])


def test_tags_are_redacted_and_go_with_an_export(wb, tmp_path):
    with (
        wb.context(user="ada"),
        wb.record("tagged", tags={"key": KEY, "n": 1}) as run,
        wb.span("step", attributes={"input": {"city": "Oslo"}}),
        wb.span("inner"),
    ):
        wb.emit("done")
    tags = {"key": "[REDACTED]", "n": 1}
    other = Workbench()
    other.load(run.export(tmp_path / "run.wbrun"))
    assert list(other.runs(user="ada").to_frame().tags) == [tags]
    table = pd.read_parquet(run.export(tmp_path / "run.parquet"))
    assert (list(table.name), list(table.user)) == (["step", "inner"], ["ada"] * 2)
    assert [json.loads(table[name][0]) for name in ("tags", "input")] == [tags, {"city": "Oslo"}]


def test_a_run_notes_the_commit_of_its_working_directory(wb, tmp_path, monkeypatch):
    if not shutil.which("git"):
        missing("git")

    def git(*arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def noted():
        with wb.record("now"):
            pass
        return wb.runs().to_frame().git_commit.fillna("none")[0]

    monkeypatch.chdir(tmp_path)
    git("init")
    assert noted() == "none"
    for step in ("commit --allow-empty -m one", "pack-refs --all", "checkout --detach"):
        git(*step.split())
        assert noted() == git("rev-parse", "HEAD")
    git("worktree", "add", "-b", "side", "side")
    monkeypatch.chdir(tmp_path / "side")
    git("commit", "--allow-empty", "-m", "two")
    assert noted() == git("rev-parse", "HEAD")


def test_a_long_tag_hides_no_other_in_a_query_or_in_otlp(wb, tmp_path):
    tags = {"v": "2", "prompt": "be nice " * 2000}
    with (
        wb.context(tags={"v": "1", "a.b": 1}),
        wb.record("long", tags=tags) as run,
        wb.span("step"),
    ):
        pass
    assert list(wb.spans(tags={"v": "2"}).tags) == [tags | {"a.b": 1}]
    copy = wb.load(run.export(tmp_path / "run.otlp.json"))
    assert set(wb.runs(tags={"v": "2", "a.b": 1})) == {run, copy}


def test_a_replay_for_another_user_is_that_users_and_no_different(wb):
    ask = wb.effect("ask")(wb.trace("inner")(lambda: 1))
    with wb.context(user="ada"), wb.record("first") as run:
        ask()
    with wb.context(user="ci"), wb.replay(run) as again:
        ask()
    assert (wb.runs(user="ada"), wb.runs(user="ci")) == ([run], [again])
    assert run.diff(again).same


def test_sessions_and_users_are_asked_for_one_or_several_at_a_time(wb):
    for session, user in enumerate(("ada", "bo", "cy")):
        with wb.context(session=session, user=user), wb.record(user), wb.span(user):
            pass
    for where in ({"user": ["ada", "bo"]}, {"session": pd.Series([0, 1])}):
        assert sorted(names(wb.runs(**where))) == sorted(wb.spans(**where).name) == ["ada", "bo"]
    for nobody in ("", []):
        assert (wb.runs(user=nobody), len(wb.spans(user=nobody))) == ([], 0)


def test_a_context_is_no_decorator(wb):
    with pytest.raises(TypeError):
        wb.context(user="ada")(lambda: None)


def test_a_tag_that_is_named_like_a_user_asks_for_no_user():
    wb = Workbench()
    with wb.context(user="alice", user_id="u1"), wb.span("answer"):
        pass
    assert list(wb.spans(tags={"user_id": "u1"}).user) == ["alice"]
