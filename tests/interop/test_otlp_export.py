import json
import re
from base64 import b64encode

import pytest
from google.protobuf.json_format import Parse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.interop.otlp_documents import CHILD, ROOT, document
from tests.interop.reading import records_of, spans_of
from workbench import Workbench
from workbench.core.run import Run

KEY = "sk-" + "a1" * 20
VALUES = {"none": None, "no": False, "nan": float("nan"), "raw": b"\xff", "tree": {"a": [1, 0.5]}}


@pytest.fixture
def wb():
    wb = Workbench()

    @wb.trace(kind="tool")
    def look_up(city):
        return {"text": city * 20_000}

    with wb.span("plan", kind="agent", attributes=VALUES | {"note": KEY}):
        look_up("Oslo")
        with wb.span("ask", kind="llm", attributes={"input": "Rain?", "output": "Yes"}):
            pass
        with pytest.raises(KeyError), wb.span("step", attributes={"gen_ai.request.model": "x"}):
            raise KeyError("city")
    return wb


def parsed(path):
    """By the official schema, which refuses unknown fields. Its own JSON has ids in base64."""
    text = re.sub(
        r'(?<=Id":")\w+',
        lambda found: b64encode(bytes.fromhex(found[0])).decode(),
        path.read_text(),
    )
    request = Parse(text, ExportTraceServiceRequest())
    return ExportTraceServiceRequest.FromString(request.SerializeToString())


def test_a_live_run_comes_back_with_its_meaning(wb, tmp_path):
    def told(error):
        return error and (error.type, error.message, error.traceback)

    def meaning(run):
        resolve = wb.journal.resolve
        return [
            (
                each.id,
                each.parent_id,
                each.name,
                each.kind,
                told(each.error),
                each.exchange(resolve),
            )
            for each in spans_of((wb.journal, run.id))
        ]

    again = wb.load(wb.run.export(tmp_path / "plan.otlp.json"))
    assert meaning(again) == meaning(wb.run)
    assert list(again.spans().kind) == ["agent", "tool", "llm", "step"]
    before, after = (run.spans().attributes[0] for run in (wb.run, again))
    assert {key: after[key] for key in before} == before


def test_the_official_schema_parses_it(wb, tmp_path):
    deep = 1
    for _ in range(90):
        deep = {"in": deep}
    with wb.span("odd", attributes={"deep": deep, "huge": 2**70}):
        path = wb.run.export(tmp_path / "plan.otlp.json")
    (batch,) = parsed(path).resource_spans
    plan, _, _, failed, still_open = batch.scope_spans[0].spans
    assert batch.resource.attributes[0].value.string_value == wb.run.name
    assert (len(plan.trace_id), failed.parent_span_id) == (16, plan.span_id)
    assert (failed.status.code, failed.events[0].name) == (2, "exception")
    assert still_open.end_time_unix_nano == 0
    assert KEY not in path.read_text()


def test_imported_otlp_goes_out_as_it_came_in(imported, tmp_path):
    elsewhere = {"traceId": "2" * 32, "links": [{"traceId": "3" * 32, "spanId": "4" * 16}]}
    first = imported(document(ROOT, CHILD, ROOT | elsewhere, CHILD | elsewhere))
    path = Run(*first).export(tmp_path / "again.otlp.json")
    (batch,) = json.loads(path.read_text())["resourceSpans"]
    (group,) = batch["scopeSpans"]
    assert group["scope"] == {"name": "lib", "version": "1"}
    assert {each["spanId"] for each in group["spans"]} == {ROOT["spanId"], CHILD["spanId"]}
    assert records_of(imported(path.read_bytes())) == records_of(first)
