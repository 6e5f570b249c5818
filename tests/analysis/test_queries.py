import json
import re
from contextlib import suppress
from datetime import timedelta

import pytest

from workbench import RunNotFoundError, Workbench
from workbench.analysis.conventions.native import UNDATED


@pytest.fixture(scope="module")
def wb(tmp_path_factory):
    with Workbench(store=tmp_path_factory.mktemp("store")) as wb:
        for name, model in [("eval", "gpt-4o"), ("eval", "claude-x"), ("other", "gpt-4o-mini")]:
            with wb.record(name), wb.span("chat [1]", kind="llm") as chat:
                chat.set_attribute("gen_ai.request.model", model)
        page = {"pages": ["filler " * 9000 + 'the "Zürich" needle']}
        with wb.record("tools"):
            with wb.span("read", kind="tool", attributes={"output": page}):
                pass
            with wb.span("fetch", kind="tool", attributes={"body": json.dumps({"a": "Genève"})}):
                pass
            with suppress(OSError), wb.span("write", kind="tool", attributes={"code": 507}):
                raise OSError("disk full")
        yield wb


@pytest.mark.parametrize(
    ("runs", "where", "expected"),
    [
        (None, {"kind": "llm"}, ["eval", "eval", "other"]),
        ("eval", {}, ["eval", "eval"]),
        (["oth*", "eval"], {"model": "GPT-*"}, ["eval", "other"]),
        (None, {"model": ["gpt-4o", "claude*x"], "name": "chat [1]"}, ["eval", "eval"]),
        (None, {"status": "error"}, ["tools"]),
        ("other", {"since": timedelta(hours=1), "until": "2200-01-01"}, ["other"]),
        (None, {"until": timedelta(hours=1)}, []),
        (None, {"name": []}, []),
    ],
)
def test_filters(wb, runs, where, expected):
    frame = wb.spans(runs, **where)
    assert list(frame.run_name) == expected
    assert frame.dtypes.iloc[2:].equals(wb.get_run("tools").spans().dtypes)


def test_since_includes_its_moment_and_until_does_not(wb):
    run = wb.get_run("tools")
    moment = run.spans().started_at[1]
    assert list(run.spans(since=moment).name) == ["fetch", "write"]
    assert list(run.spans(until=moment).name) == ["read"]


@pytest.mark.parametrize(
    ("text", "name", "match"),
    [
        ('"ZÜRICH" needle', "read", 'filler the "Zürich" needle'),
        ("genève", "fetch", "body: Genève"),
        ("Disk Full", "write", "error: OSError: disk full"),
        (re.compile(r"^5\d7$"), "write", "code: 507"),
    ],
)
def test_search_reaches_large_and_escaped_values(wb, text, name, match):
    (row,) = wb.spans(text=text).itertuples()
    assert row.name == name
    assert row.match.endswith(match)


@pytest.mark.parametrize(
    ("where", "error", "said"),
    [
        ({"kind": "model"}, ValueError, "among agent, llm"),
        ({"since": "01/02/2026"}, ValueError, "2026-01-31"),
        ({"names": "x"}, TypeError, "no filter 'names'"),
        ({"runs": "evil"}, RunNotFoundError, "evil"),
    ],
)
def test_a_wrong_filter_is_explained(wb, where, error, said):
    with pytest.raises(error, match=said):
        wb.spans(**where)


def test_kinds_and_statuses_may_come_from_a_frame(wb):
    spans = wb.spans()
    found = wb.spans(kind=spans.kind, status=spans.status.to_numpy())
    assert list(found.span_id) == list(spans.span_id)


def test_a_time_of_none_keeps_the_spans_that_have_no_date():
    with Workbench(store=None) as wb, wb.record("run") as run:
        with wb.span("undated", attributes={UNDATED: True}):
            pass
        assert len(run.spans(since=None, until=None)) == 1
        assert len(run.spans(since="2000-01-01")) == 0
