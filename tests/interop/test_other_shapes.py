import json

import pandas as pd
import pytest

from workbench import TraceFileError, Workbench

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
START, END = "2024-01-01T00:00:00Z", "2024-01-01T00:00:01Z"
CALL = {"gen_ai.request.model": "gpt-4o", "gen_ai.usage.input_tokens": 5}
PAIRS = [
    {"key": "gen_ai.request.model", "value": {"stringValue": "gpt-4o"}},
    {"key": "gen_ai.usage.input_tokens", "value": {"string_value": None, "int_value": "5"}},
]
OTLP_SPAN = {
    "traceId": TRACE,
    "spanId": SPAN,
    "startTimeUnixNano": "1700000000000000000",
    "endTimeUnixNano": "1700000001000000000",
    "attributes": PAIRS,
    "status": {"code": 2},
}
SDK_SPAN = {
    "context": {"trace_id": TRACE, "span_id": SPAN},
    "start_time": START,
    "end_time": END,
    "attributes": CALL,
    "status": {"status_code": "ERROR"},
}
OBSERVATION = {
    "id": "o",
    "traceId": "t",
    "type": "GENERATION",
    "startTime": START,
    "endTime": END,
    "level": "ERROR",
    "providedModelName": "gpt-4o",
    "usageDetails": '{"input": 5}',
}
SHAPES = {
    "OTLP spans on their own": {"data": [OTLP_SPAN], "next_cursor": None},
    "OTLP resources on their own": [{"scopeSpans": [{"spans": [OTLP_SPAN]}]}],
    "a list of JSON texts": [json.dumps(SDK_SPAN, indent=4)],
    "joined files": f"\ufeff{json.dumps(SDK_SPAN)}\r\n" * 2,
    "JavaScript": {
        "_spanContext": {"traceId": TRACE, "spanId": SPAN},
        "startTime": [1700000000, 0],
        "endTime": [1700000001, 0],
        "attributes": CALL,
        "status": {"code": 2},
    },
    "Go": {
        "SpanContext": {"TraceID": TRACE, "SpanID": SPAN},
        "Parent": {"TraceID": "0" * 32, "SpanID": "0" * 16},
        "StartTime": START,
        "EndTime": END,
        "Attributes": [{"Key": k, "Value": {"Type": "ANY", "Value": v}} for k, v in CALL.items()],
        "Events": None,
        "Status": {"Code": "Error", "Description": "No"},
        "Resource": [{"Key": "service.name", "Value": {"Type": "STRING", "Value": "shop"}}],
    },
    "Langfuse's newer API": {"data": [OBSERVATION]},
    "Langfuse's table": pd.DataFrame([OBSERVATION]).to_csv(index=False),
    "that table in capitals": pd.DataFrame([OBSERVATION]).rename(columns=str.upper).to_csv(),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_one_call_reads_the_same_in(tmp_path, shape):
    content, path = SHAPES[shape], tmp_path / "trace"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    columns = ["kind", "model", "input_tokens", "status", "duration_ms"]
    spans = Workbench().load(path).spans()
    assert spans[columns].to_numpy().tolist() == [["llm", "gpt-4o", 5, "error", 1000]]


def test_a_file_is_called_cut_off_wherever_it_is_cut(tmp_path):
    whole = rb'{"a": [true, false, null, -1.5e+3, "\u00e9\ud83d\ude00\n' + 'é"]}'.encode()
    wb, path = Workbench(), tmp_path / "trace"
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(TraceFileError, match="is cut off"):
            wb.load(path)
