"""What the run list, the picker and the header know of failures, and the search across runs."""

import json
from base64 import b64decode
from contextlib import suppress

import pytest

from tests.cli.stores import add_run, printed
from tests.support.many_runs import SAID, add_tickets
from workbench import MemoryEntry, Workbench
from workbench.analysis.findings.errors import is_told_in
from workbench.core import projections
from workbench.journal.reader import Reader
from workbench.journal.records import Failure
from workbench.server.run_follower import RunFollower
from workbench.server.target import Target
from workbench.values.redaction import Redactor
from workbench.views import pages, run_search, run_totals
from workbench.views.failure_cause import cause_of
from workbench.views.feed import Feed
from workbench.views.protocol.requests import ExportRequest, Request, RunsRequest
from workbench.views.run_list import RunLister
from workbench.views.run_scores import RunScores
from workbench.views.run_search import RunSearch


@pytest.fixture
def wb(tmp_path, monkeypatch):
    monkeypatch.setattr(run_totals, "_RECORDS_PER_PART", 2)
    monkeypatch.setattr(run_search, "_RECORDS_PER_STEP", 2)
    with Workbench(store=tmp_path) as wb:
        yield wb


def rows(wb):
    wb.flush()
    return {row.name: row for row in RunLister(wb.journal.store).rows()}


def test_a_failure_is_shown_as_one_wherever_runs_are_listed(wb, tmp_path):
    with suppress(KeyError), wb.record("raised") as raised:
        with wb.span("fine"):
            pass
        raise KeyError("city")
    with wb.record("caught"), wb.span("agent"), suppress(OSError), wb.span("tool"):
        raise OSError("down")
    feed = Feed(wb.journal, raised.id)
    head = feed.poll().head
    assert head.failure == "KeyError: 'city'"
    for offered in (head.runs, feed.answer(Request("", RunsRequest())).answer.runs):
        assert {row.name: row.failed for row in offered} == {"raised": True, "caught": False}
    listed = rows(wb)
    assert [listed[name].outcome for name in ("raised", "caught")] == ["failed", "finished"]
    assert [run.name for run in RunLister(wb.journal.store).runs("FAILED")] == ["raised"]
    assert ">failed<" in wb.runs()._repr_html_()
    assert repr(raised.show().freeze()).startswith("Run 'raised': failed")
    assert "raised  failed" in printed(tmp_path, "runs", "failed")


def test_a_run_that_is_shown_in_pages_has_its_failure_on_each(wb, monkeypatch):
    monkeypatch.setattr(pages, "MOST_RECORDS", 20)
    monkeypatch.setattr(pages, "PAGE_RECORDS", 10)
    with suppress(KeyError), wb.record("large") as run:
        for number in range(20):
            with wb.context(user=number), wb.span("step"):
                pass
        with wb.span("last"):
            raise KeyError("city")
    wb.flush()
    feed = Feed(wb.journal, run.id, gradual=True)
    list(iter(feed.poll, None))
    assert (feed.head.page.first, feed.head.failure) == (1, "KeyError: 'city'")
    row = rows(wb)["large"]
    assert (row.cause, len(row.users), row.error_seq) == ("KeyError: 'city'", 20, 42)


def test_a_cause_is_the_error_that_spread_and_not_its_wrapper_or_one_that_was_caught(wb):
    def agent(error):
        with wb.span("agent"):
            try:
                with wb.span("step"), wb.span("fetch") as fetch:
                    origins.append(fetch.span_id)
                    raise error
            except OSError as cause:
                with suppress(ValueError), wb.span("clean up"):
                    raise ValueError("nothing to" + " clean") from None
                raise RuntimeError("The agent gave up") from cause

    origins = []
    errors = {"a": TimeoutError("after 31 s"), "b": TimeoutError("after 7.5 s"), "c": OSError()}
    for name, error in errors.items():
        with suppress(RuntimeError), wb.record(name):
            agent(error)
    a, b, c = map(rows(wb).get, errors)
    assert {a.error, c.error} == {"RuntimeError: The agent gave up"}
    assert [a.cause, b.cause, c.cause] == [*["TimeoutError: after … s"] * 2, "OSError in fetch"]
    assert [a.error_span, b.error_span, c.error_span] == origins


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Try again in 1.2s (req_8aF3k)", "Try again in 640ms (req_Zq91x)", True),
        ("429 ms is too slow", "531 ms is too slow", True),
        ("No user ada@example.org", "No user bo.b@example.com", True),
        ("at 2030-01-31T10:00:05 id='a b'", "at 2031-12-01T23:59:59 id='c'", True),
        ("3f2b8c1e-aaaa-4bbb-8ccc-0123456789ab", "abcdefab-1111-4222-8333-abcdefabcdef", True),
        ("GET https://a.org/users/ada?x=y failed", "GET https://a.org/users/bo failed", True),
        ("GET https://a.org/users failed", "GET https://b.org/users failed", False),
        ("Error code: 429 - busy", "Error code: 500 - busy", False),
        ("status_code: 401, body: no", "status_code: 403, body: no", False),
        ("404 Client Error", "410 Client Error", False),
        ("'city'", "'country'", False),
    ],
)
def test_numbers_ids_and_addresses_make_no_cause_of_their_own(one, other, alike):
    causes = {cause_of(Failure("Error", message), None) for message in (one, other)}
    assert (len(causes) == 1) == alike, causes


@pytest.mark.parametrize(
    ("traceback", "is_told"),
    [
        ("requests.HTTPError: 400 Client Error for url: /", True),
        ("botocore.ValidationException: An error occurred: Input is too long.", True),
        ('  File "a.py", line 400, in ask\n    ask(most=400)\nKeyError: 4000', False),
    ],
)
def test_a_refusal_is_known_by_its_status_or_its_reason(traceback, is_told):
    refusal = Failure("Error", 'HTTP 400: {"message": "Input is too long."}')
    assert is_told_in(refusal, traceback) == is_told


def test_a_run_has_the_users_and_tags_of_its_contexts_and_its_own_newest_scores(wb):
    scores = RunScores(wb.journal)
    tags = {"prompt": "v2", "k": 3, "nightly": True}
    with (
        wb.record("tagged", tags=tags) as run,
        wb.span("agent"),
        wb.context(user="ada", session=7),
        wb.span("turn", attributes={"metadata": {"n": 1}}),
    ):
        wb.score("of a span", 1)
    row = rows(wb)["tagged"]
    assert (row.users, row.sessions, row.tags) == (
        ("ada",),
        ("7",),
        ("prompt=v2", "k=3", "nightly"),
    )
    run.score("quality", 0.2)
    run.score("quality", 0.9)
    assert scores.changed() == {run.id: {"quality": 0.9}}
    assert scores.changed() == {}


async def test_a_purged_text_leaves_the_errors_of_an_open_list_and_of_the_cache(wb):
    entry = MemoryEntry(content="Ada lives at Elm Street")
    await wb.memory.store(entry)
    with suppress(ValueError), wb.record("failed"):
        raise ValueError(entry.content)
    wb.flush()
    lister = RunLister(wb.journal.store)
    assert "Elm Street" in str(lister.rows())
    await wb.memory.purge(entry.id)
    assert "Elm Street" not in str([lister.rows(), wb.journal.store.summaries()])


def test_a_search_finds_the_span_that_said_it_and_goes_past_a_damaged_run(wb, tmp_path):
    with wb.record("long") as run, wb.span("agent") as agent:
        for number in range(5):
            with wb.span(f"turn {number}") as turn:
                turn.set_attribute("output", "word " * 20_000 + f"Reply {number}: 2*3 (maybe)")
        agent.set_attribute("output", "Reply 4: 2*3 (maybe)")
    wb.flush()
    add_run(tmp_path, "broken", data=b"{oops")
    add_run(tmp_path, "silent")
    search = RunSearch(wb.journal, "reply 4: 2*3 (", ["broken", "deleted", "silent", run.id])
    results, steps = {}, 0
    while not search.ended:
        results, steps = results | search.advance(0), steps + 1
    match = results.pop(run.id)
    assert (match.span, match.span_name) == (turn.span_id, "turn 4")
    assert match.excerpt.endswith("word Reply 4: 2*3 (maybe)")
    assert results == dict.fromkeys(["broken", "deleted", "silent"])
    assert "damaged record" in search.problem
    run.note("A <wrong> turn", span=turn.span_id)
    [noted] = RunSearch(wb.journal, "<WRONG", [run.id]).advance(60).values()
    assert (noted.span_name, noted.excerpt) == ("turn 4", "A <wrong> turn")
    assert steps > 6, "It can be dropped inside a run"


def test_a_search_pauses_at_its_limit(wb, tmp_path, monkeypatch):
    monkeypatch.setattr(run_search, "MOST_MATCHES", 3)
    add_tickets(tmp_path, 50)
    reader, ids = Reader(wb.journal.store), [f"{number:032x}" for number in range(50)]
    common, rare = RunSearch(reader, "parcel", ids), RunSearch(reader, SAID, ids)
    assert (list(common.advance(60)), common.paused) == (ids[:3], True)
    assert ([id for id, match in rare.advance(60).items() if match], rare.paused) == (
        [ids[42]],
        False,
    )


def test_an_export_from_a_view_has_the_servers_redaction_and_a_limit(wb, tmp_path, monkeypatch):
    with wb.record("shop") as run, wb.span("order", attributes={"customer": "ACME-1234"}):
        pass
    wb.flush()
    redactor = Redactor.from_option([r"ACME-\d+"])
    follower = RunFollower(Target.of_store(tmp_path), run.id, may_command=False, redactor=redactor)
    list(follower.poll())
    ask = {"type": "export", "run": run.id, "suffix": ".otlp.json"}
    [reply] = follower.answer(json.dumps({"id": "1", "ask": ask}))
    follower.close()
    text = b64decode(json.loads(reply)["answer"]["data"]).decode()
    assert ("customer" in text, "ACME-1234" in text) == (True, False)

    monkeypatch.setattr(projections, "SAVED_BYTES", 100)
    for suffix in (".wbrun", ".html", ".otlp.json"):
        refusal = projections.exported(wb.journal, ExportRequest(run.id, suffix))
        assert f"workbench export {run.id[:8]} run{suffix}" in refusal.message
