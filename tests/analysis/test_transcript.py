import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import long_chat
from tests.support.long_chat import Model, ask, use
from workbench import Usage, Workbench
from workbench.analysis.state import RunState
from workbench.analysis.transcript.fold import Transcript
from workbench.analysis.transcript.lines import lines_of
from workbench.analysis.transcript.reading import read_transcript
from workbench.journal import histories
from workbench.views.feed import Feed


@pytest.fixture
def wb():
    with Workbench() as wb:
        yield wb


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def rows(run, *columns, **options):
    frame = run.transcript(**options)[list(columns)]
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_each_message_is_one_row_and_a_result_follows_its_call(wb):
    with wb.record("chat") as run:
        long_chat.converse(wb, 8)
    assert rows(run, "turn", "role", "tool", "sub_agent")[:15] == [
        [1, "system", None, None],
        [1, "user", None, None],
        [1, "assistant", None, None],
        [2, "user", None, None],
        [2, "assistant", None, None],
        [2, "tool", "sales", None],
        [3, "assistant", None, None],
        [4, "user", None, None],
        [4, "assistant", None, None],
        [4, "tool", "forecast", None],
        [5, "assistant", None, None],
        [6, "user", None, None],
        [6, "assistant", None, None],
        [6, "tool", "research", None],
        [7, "user", None, "research"],
    ]
    frame, summary = run.transcript(), run.summary()
    assert frame.error.dropna().tolist() == ["KeyError: 'no model for Nairobi'"]
    assert frame.tool_calls[4] == [{"name": "sales", "arguments": {"city": "Quito"}, "id": "c4"}]
    assert frame.input_tokens.sum() == summary.input_tokens
    assert frame.cost_usd.sum() == pytest.approx(summary.cost_usd)


def test_a_search_passes_over_the_base64_of_an_image(wb):
    with wb.record("chat") as run:
        long_chat.converse(wb, 25)
    assert (len(run.spans(text="xyz")), len(run.spans(text="2*3*4"))) == (0, 1)


def test_it_is_the_same_when_it_grows_record_by_record(wb):
    with wb.record("chat") as run:
        long_chat.converse(wb, 10)
    state, live = RunState(), Transcript(wb.journal)
    for record in wb.journal.read(run.id):
        before = state.seq
        state.apply(record)
        live.update(run.id, state.spans.changed_since(before))

    def told(transcript):
        return [(each.turn.number, each.speaker, each.summary) for each in lines_of(transcript)]

    assert told(live) == told(read_transcript(wb.journal, run.id))


def test_conversations_side_by_side_and_shared_examples_keep_their_own_questions(wb):
    examples = [{"role": "system", "content": "Classify."}, user("Great"), said("good")]
    with wb.record("both") as run:
        a, b = [user("A1")], [user("B1")]
        for history, answer in ((a, "a1"), (b, "b1"), (a, "a2"), (b, "b2")):
            ask(history, said(answer))
            history.append(user("more"))
        for question in ("Awful", "Fine"):
            ask([*examples, user(question)], said("label"))
    assert run.transcript().text.tolist() == [
        *("A1", "a1", "B1", "b1", "more", "a2", "more", "b2"),
        *("Classify.", "Great", "good", "Awful", "label", "Fine", "label"),
    ]
    assert not run.transcript().rewritten.any()


@pytest.mark.parametrize("inherits", [False, True])
def test_an_agent_goes_on_after_a_sub_agent_that_began_alike(wb, inherits):
    context = user("You are in /project")
    history = [context, user("Fix it")]

    def delegate():
        ask([*(history if inherits else [context]), user("Find it")], said("In a.py"))
        return "a.py"

    with wb.record("nested") as run, wb.span("lead", kind="agent"):
        use(history, "look", {}, lambda: "two files")
        use(history, "delegate", {}, delegate)
        ask(history, said("Fixed"))
    frame = run.transcript()
    lead = frame[frame.sub_agent.isna()].text.tolist()
    assert lead == ["You are in /project", "Fix it", "", "two files", "", "a.py", "Fixed"]
    assert frame.text.tolist().count("Find it") == 1
    assert not frame.rewritten.any()
    turns = read_transcript(run.reader, run.id).turns.values()
    *_, second, last = (turn for turn in turns if not turn.folds)
    assert (last.previous, last.change.dropped) == (second, [])


def test_an_answer_that_comes_back_without_its_reasoning_is_not_shown_twice(wb):
    with wb.record("chat") as run:
        Model("m", {"messages": [user("Why?")]}).run(lambda: said("So.") | {"reasoning": "Hm."})
        ask([user("Why?"), said("So."), user("And?")], {"role": "assistant", "refusal": "No."})
    assert rows(run, "text", "reasoning") == [
        ["Why?", None],
        ["So.", "Hm."],
        ["And?", None],
        ["No.", None],
    ]


def test_a_result_that_no_model_got_and_a_call_without_an_answer_are_there(wb):
    with wb.record("chat") as run:
        use([user("Go")], "look", {}, lambda: "seen")
        with pytest.raises(KeyError):
            Model("m", {"messages": [user("Other")]}).run(lambda: {}["down"])
    assert rows(run, "role", "text", "error")[2:] == [
        ["tool", "seen", None],
        ["user", "Other", None],
        ["assistant", "", "KeyError: 'down'"],
    ]


def test_a_session_goes_on_across_runs(wb):
    history = []
    for session, question in (("s", "One"), ("other", "Aside"), ("s", "Two")):
        with wb.context(session=session), wb.record(question) as run:
            own = history if session == "s" else []
            own.append(user(question))
            ask(own, said(question.lower()))
    first = wb.get_run("One")
    assert rows(first, "text", "run_id", whole_session=True) == [
        *(["One", first.id], ["one", first.id], ["Two", run.id], ["two", run.id])
    ]


def test_what_changed_in_the_context_is_told_and_a_spoiled_cache_is_found(wb):
    class Counted(Model):
        def usage(self, result):
            return Usage(5_000, 10, cache_read_tokens=4_800 * result.get("cached", 0))

    def call(now, history, **answer):
        messages = [{"role": "system", "content": f"It is {now}."}, *history]
        Counted("gpt-4o", {"messages": messages}).run(lambda: said("ok") | answer)

    talk = [each for n in range(5) for each in (user(f"Question {n}"), said("ok"))]
    with wb.record("chat") as run:
        call("noon", talk[:1])
        call("noon", talk[:3], cached=1)
        call("one", talk[:5])
        call("one", talk[2:7])
        call("two", talk[2:9], cached=1)
    transcript = read_transcript(wb.journal, run.id)
    changes = [turn.change for turn in transcript.turns.values()]
    assert [(len(c.added), len(c.dropped), len(c.rewritten)) for c in changes[1:]] == [
        *((2, 0, 0), (2, 0, 1), (2, 2, 0), (2, 0, 1))
    ]
    found = [each for each in run.findings() if each.kind == "spoiled_cache"]
    assert [each.title for each in found] == [
        "The instructions changed, which spoiled the prompt cache for a call",
        "An early message was dropped, which spoiled the prompt cache for a call",
    ]
    assert "“It is noon.” became “It is one.”" in found[0].detail


SHAPES = {
    "request": lambda history: {"input": {"tools": [{"name": "a"}], "messages": history, "n": 1}},
    "batch": lambda history: {"input": {"messages": [history]}},
    "text": lambda history: {"gen_ai.input.messages": json.dumps(history)},
    "indented": lambda history: {
        "input.value": json.dumps({"messages": history}, indent=1),
        "llm.model_name": "m",
    },
    "numbered": lambda history: {
        f"llm.input_messages.{at}.message.{field}": value
        for at, message in enumerate(history)
        for field, value in message.items()
    },
    "instructed": lambda history: {"input": {"system": "Be brief.", "messages": history}},
}
EDITS = st.lists(st.sampled_from(["add", "add", "add", "drop", "pop", "edit", "huge"]), max_size=14)


@settings(max_examples=40)
@given(st.sampled_from(sorted(SHAPES)), EDITS)
def test_a_prompt_that_is_read_in_part_is_what_was_sent(shape, edits):
    chosen = random.Random(len(edits))

    def message():
        return user(chosen.choice(['é"},{"role":\\', "same", chosen.randbytes(700).hex()]) * 2)

    history = [user("x" * 9_000), *(message() for _ in range(5))]
    with Workbench() as wb:
        with wb.record("chat") as run:
            for edit in ["add", "add", *edits]:
                at = chosen.randrange(len(history))
                history = {
                    "add": [*history, message(), message()],
                    "drop": history[1:] or history,
                    "pop": history[:-2] or history,
                    "edit": [*history[:at], message(), *history[at + 1 :]],
                    "huge": [user("y" * 70_000), *history[1:]],
                }[edit]
                with wb.span("chat", kind="llm", attributes=SHAPES[shape](history)):
                    pass
        transcript = read_transcript(wb.journal, run.id)
        assert len(transcript.turns) == len(edits) + 2
        for span, turn in transcript.turns.items():
            sent = span.exchange(wb.journal.resolve).input_messages
            assert [transcript.messages[each] for each in turn.prompt()] == sent


@pytest.mark.parametrize("shape", SHAPES)
def test_reading_searching_and_exporting_decode_each_message_only_a_few_times(
    wb, shape, monkeypatch, tmp_path
):
    history = []
    with wb.record("chat") as run:
        for number in range(60):
            history = [*history, user(random.Random(number).randbytes(1500).hex())]
            with wb.span("chat", kind="llm", attributes=SHAPES[shape](history)):
                pass
    decoded, real = [], histories.decode
    monkeypatch.setattr(histories, "decode", lambda data: decoded.append(len(data)) or real(data))
    for work, expected in (
        (lambda: len(Feed(wb.journal, run.id).poll().turns), 60),
        (lambda: len(run.spans(text=history[-2]["content"][:30])), 2),
        (lambda: run.export(tmp_path / "run.wbrun").exists(), True),
    ):
        decoded.clear()
        assert work() == expected
        assert 0 < sum(decoded) < 9 * len(json.dumps(history))
    assert (
        Workbench().load(tmp_path / "run.wbrun").transcript().text.tolist()
        == run.transcript().text.tolist()
    )
