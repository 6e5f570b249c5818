import sqlite3
from contextlib import closing

import numpy as np
import pytest

from tests.support.processes import run_python
from workbench import AnnotationError, NewerFormatError, StoreError, Workbench
from workbench.views.feed import Feed
from workbench.views.protocol.replies import Done, Refusal
from workbench.views.protocol.requests import AnnotateRequest, Request

KEY = "sk-" + "a1B2c3D4" * 5


@pytest.fixture(params=["ram", "folder"])
def wb(request, tmp_path):
    store = tmp_path / "store" if request.param == "folder" else None
    with Workbench(store=store, redact=["hunter2"]) as wb:
        yield wb


def rows(run, *columns):
    frame = run.annotations()[list(columns)].astype(object)
    return frame.where(frame.notna(), None).values.tolist()


def test_code_scores_the_current_span_or_run_and_a_score_replaces_its_last(wb):
    with wb.record("graded") as run:
        with wb.span("answer") as answer:
            wb.score("exact", np.bool_(True))
            wb.score("grade", 0.1)
            wb.note("first")
        wb.score("tone", "polite", comment="mostly")
        with wb.span("unscored"):
            pass
    run.score("grade", np.float32(0.5), span=answer.span_id)
    run.note("second", span=answer.span_id)
    assert rows(run, "span_name", "name", "value", "label", "text") == [
        ["answer", "exact", 1, None, None],
        ["answer", None, None, None, "first"],
        [None, "tone", None, "polite", "mostly"],
        ["answer", "grade", 0.5, None, None],
        ["answer", None, None, None, "second"],
    ]
    spans = wb.spans()
    assert spans.loc[0, "score_exact":].tolist() == [True, 0.5, "first\n\nsecond"]
    assert spans.loc[1, "score_exact":].isna().all()
    assert list(wb.spans(text="SECOND").match) == ["note: second"]
    run.remove_annotation(run.annotations().id[0])
    assert "score_exact" not in run.spans()


def test_a_score_alone_makes_a_run(wb):
    wb.run.score("done", True)
    assert list(wb.annotations().name) == ["done"]


def test_they_are_redacted_and_travel_in_a_bundle(wb, tmp_path):
    with wb.record("graded") as run, wb.span("answer"):
        wb.score("by hunter2", KEY, comment=f"with {KEY}")
        wb.note("the password is hunter2")
    with Workbench() as other:
        copy = other.load(run.export(tmp_path / "graded.wbrun"))
    kept = run.annotations().drop(columns="run_id")
    assert copy.annotations().drop(columns="run_id").equals(kept)
    assert len(kept) == 2
    assert KEY not in kept.to_csv()
    assert "hunter2" not in kept.to_csv()


def test_another_process_scores_a_running_run_and_it_lasts(tmp_path):
    with Workbench(store=tmp_path) as wb, wb.record("live"), wb.span("open") as span:
        wb.flush()
        run_python(
            f"from workbench import Workbench\nrun = Workbench(store={str(tmp_path)!r})"
            f".get_run('live')\nrun.score('judge', 3, span={span.span_id!r})"
        )
    with Workbench(store=tmp_path) as wb:
        assert rows(wb.get_run("live"), "span_name", "value") == [["open", 3]]


@pytest.mark.parametrize(
    ("name", "value", "span", "said"),
    [
        (" ", 1, None, "can't be empty"),
        ("a", float("nan"), None, "finite"),
        ("a", 10**400, None, "finite"),
        ("a", [1], None, "not list"),
        ("a", "x" * 201, None, "at most 200"),
        ("a", 1, "f00d", "no span"),
    ],
)
def test_a_wrong_score_is_refused(name, value, span, said):
    run = Workbench().run
    with pytest.raises(AnnotationError, match=said):
        run.score(name, value, span=span)
    assert run.annotations().empty


def test_a_failing_disk_raises_for_a_run_but_lets_the_agent_go_on(tmp_path, caplog):
    with Workbench(store=tmp_path) as wb:
        (tmp_path / "annotations.db").write_text("not a database" * 99)
        wb.score("a", 1)
        assert "was not saved" in caplog.text
        with pytest.raises(StoreError, match=r"annotations\.db"):
            wb.run.score("a", 1)


def test_a_newer_format_is_refused(tmp_path):
    with Workbench(store=tmp_path) as wb:
        with closing(sqlite3.connect(tmp_path / "annotations.db")) as db:
            db.execute("PRAGMA user_version = 99")
        with pytest.raises(NewerFormatError):
            wb.run.note("hello")


def test_a_view_saves_what_a_person_types_beside_the_scores_of_code(wb):
    with wb.span("answer") as span:
        wb.score("grade", 1)
    feed = Feed(wb.journal)
    before = feed.poll().head.annotations

    def annotate(run, name, value):
        ask = AnnotateRequest(run, span.span_id, name, value, "")
        return feed.answer(Request("1", ask)).answer

    for name, value in [("grade", " 0.5"), ("good", "False"), ("tone", "nan")]:
        assert annotate(wb.run.id, name, value) == Done()
    assert isinstance(annotate("another", "grade", "9"), Refusal)
    assert feed.poll().head.annotations != before
    assert rows(wb.run, "source", "value", "label") == [
        ["code", 1, None],
        ["human", 0.5, None],
        ["human", 0, None],
        ["human", None, "nan"],
    ]
