"""Ids of any text, prints among spans, MLflow's CSV, and zstd."""

import io
import json

import pandas as pd
import pytest
import zstandard
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

from tests.interop.otlp_documents import document, span
from tests.interop.reading import counts_of, outline, spans_of
from workbench import TraceFileError
from workbench.journal.journal import Journal
from workbench.values.limits import Limits

SHAPES = {
    "otlp": lambda i, p: document(span(1, traceId="run-7", spanId=i, parentSpanId=p, name=i)),
    "flat": lambda i, p: {
        "trace_id": "run-7",
        "span_id": i,
        "parent_id": p,
        "name": i,
        "start_time": 1,
        "end_time": 2,
    },
    "zipkin": lambda i, p: {
        "traceId": "run-7",
        "id": i,
        "parentId": p,
        "name": i,
        "timestamp": 1,
        "duration": 1,
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_ids_that_are_not_hex(imported, shape):
    run = imported([SHAPES[shape]("span_1", None), SHAPES[shape]("span_2", "span_1")])
    assert outline(run) == ["span_1", " span_2"]
    kept = spans_of(run)[1].attributes
    assert (kept["workbench.given_trace_id"], kept["workbench.given_span_id"]) == (
        "run-7",
        "span_2",
    )


def console_dump(**options):
    out, provider = io.StringIO(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=out, **options)))
    tracer = provider.get_tracer("app")
    print("[INFO] starting, trace_id=1", file=out)
    with tracer.start_as_current_span("outer"):
        with tracer.start_as_current_span("inner"):
            print(json.dumps({"name": "Ada", "role": "user", "content": "x"}, indent=4), file=out)
        print("{'unclosed': 50%", end="", file=out)
    return out.getvalue() + "Done.\n"


@pytest.mark.parametrize("options", [{}, {"formatter": lambda s: s.to_json(indent=None) + "\n"}])
def test_prints_between_the_console_exporters_spans(imported, options):
    assert outline(imported(console_dump(**options))) == ["outer", " inner"]


@pytest.mark.parametrize("kept", [1, 9, 18, 30, 200])
def test_a_console_dump_that_is_cut_off(imported, kept):
    dump = console_dump().replace("50%", "50%\n")
    with pytest.raises(TraceFileError, match=r"cut off .*line \d\d"):
        imported(dump[: dump.rindex('{\n    "name"') + kept])


@pytest.mark.parametrize("version", [2, 3])
def test_mlflows_traces_as_csv(imported, version):
    usage = json.dumps({"input_tokens": 5, "output_tokens": 1})
    attributes = {"mlflow.traceRequestId": '"tr-1"', "mlflow.chat.tokenUsage": usage}
    record = {"name": 'say "hi",\nthen', "trace_id": "a1", "span_id": "b1", "parent_span_id": None}
    spans = [
        record | {"start_time_unix_nano": 1, "end_time_unix_nano": 2, "attributes": attributes}
    ]
    row = {"request_id": "1", "trace": "Trace(request_id=1)", "request_metadata": {}}
    if version == 3:
        whole = json.dumps({"info": {}, "data": {"spans": spans}})
        row = {"trace_id": "tr-1", "trace": whole, "trace_metadata": {}}
    table = pd.DataFrame([row | {"tags": {"env": "test"}, "spans": spans}]).to_csv()
    run = imported(table if version == 3 else f"sep=,\nLast week\n\n{table}")
    assert (outline(run), counts_of(run)[-2:]) == ([record["name"]], (5, 1))
    assert spans_of(run)[0].attributes["mlflow.trace.tags"] == {"env": "test"}


def test_zstd_frames_are_joined_and_bounded(imported):
    frames = [zstandard.compress(json.dumps(document(span(n))).encode() + b"\n") for n in (1, 2)]
    assert counts_of(imported(b"".join(frames)))[0] == 2
    with pytest.raises(TraceFileError, match="zstd stream is cut off"):
        imported(b"".join(frames)[:-5])
    with pytest.raises(TraceFileError, match="larger than the limit"):
        imported(zstandard.compress(bytes(10**6)), Journal(limits=Limits(import_bytes=10**4)))
