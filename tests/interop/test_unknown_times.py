import json

import pytest
from typer.testing import CliRunner

from tests.interop.otlp_documents import document, span
from tests.interop.reading import records_of, spans_of
from workbench import Workbench
from workbench.cli.app import app

CALL = {
    "role": "assistant",
    "tool_calls": [{"id": "c", "function": {"name": "f", "arguments": "{}"}}],
}
CHAT = [{"role": "user", "content": "hi"}, *[CALL, {"role": "tool", "content": "x"}] * 2]


@pytest.fixture
def wb(tmp_path):
    with Workbench(store=tmp_path / "store") as wb:
        yield wb


def test_no_table_total_finding_or_diff_has_a_time(wb):
    run = wb.load(CHAT)
    assert run.spans()[["started_at", "duration_ms"]].isna().all(axis=None)
    assert run.summary().duration_ms is None
    assert wb.sql("SELECT DISTINCT started_at, duration_ms FROM spans").isna().all(axis=None)
    assert wb.sql("SELECT duration_ms FROM runs WHERE run_id = ?", [run.id]).isna().all(axis=None)
    assert wb.spans(until="2020-01-01").empty
    assert [(each.kind, each.duration_ms) for each in run.findings()] == [("repeated_call", None)]
    diff = run.diff(wb.load(CHAT))
    assert (diff.duration_ms.change, diff.steps[0].a.duration_ms) == (None, None)
    assert "time unknown" in diff._repr_html_()


def test_plots_say_so(wb):
    plot = wb.load(CHAT).plot
    for figure in (plot.timeline(), plot.flame(), plot.latency()):
        assert "does not tell" in figure.to_json()


def test_the_terminal_says_so(tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(CHAT))

    def printed(*words):
        result = CliRunner().invoke(app, [*words, "--store", str(tmp_path / "store")])
        assert result.exit_code == 0, result.output
        return result.output

    printed("import", str(tmp_path / "chat.json"))
    assert "time unknown" in printed("show", "chat")
    assert " ms" not in printed("show", "chat")
    spans = json.loads(printed("show", "chat", "--json"))["spans"]
    assert {(each["started_at"], each["duration_ms"]) for each in spans} == {(None, None)}


def test_records_keep_the_order_of_the_conversations(imported):
    run = imported([CHAT, CHAT])
    names = [getattr(record, "name", None) or "end" for record in records_of(run)]
    assert names == ["conversation", *["chat", "end", "f", "end"] * 2, "end"] * 2


def test_a_span_of_a_trace_that_lacks_a_time(imported):
    spans = span(1), span(2, startTimeUnixNano=None), span(3, end=None, status={"code": 2})
    known = {
        (bool(each.known_start), each.duration_ms(0))
        for each in spans_of(imported(document(*spans)))
    }
    assert known == {(True, 9000), (False, None), (True, None)}
