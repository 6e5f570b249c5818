import base64
import json
import re

import pytest

from tests.interop.otlp_documents import (
    BATCHES,
    CHILD,
    CLEAN,
    EPOCH,
    LINES,
    ROOT,
    TEXT,
    TRACE,
    document,
    pairs,
    span,
    span_id,
    used,
)
from tests.interop.reading import spans_of
from workbench import TraceFileError
from workbench.analysis.state import RunState
from workbench.analysis.summary import summarize
from workbench.interop.load import load
from workbench.journal.journal import Journal
from workbench.journal.records import Failure
from workbench.values.limits import Limits


def respelled_ids(spell):
    return re.sub(r'(?<=Id": ")\w+', lambda found: spell(found[0]), CLEAN)


def test_a_span_keeps_its_ids_status_resource_and_scope(imported):
    journal, run = imported(CLEAN)
    root, child = spans_of((journal, run))
    assert (journal.info(run).name, journal.info(run).status) == ("trace", "finished")
    assert (root.trace, root.id, root.started_at, child.parent) == (TRACE, span_id(1), EPOCH, root)
    assert root.error == Failure("Error", "boom")
    assert root.attributes == {
        "my_key": TEXT["my_key"]["stringValue"],
        "otel.scope.name": "lib",
        "otel.scope.version": "1",
        "otel.span_kind": "client",
        "otel.resource": {"service.name": "café"},
    }


SPELLINGS = {
    "byte order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "indented, CRLF": json.dumps(document(ROOT, CHILD), indent=2).replace("\n", "\r\n"),
    "lines": "\n".join(LINES),
    "lines, mark, CRLF, blanks": "\ufeff\r\n" + "\r\n \r\n".join(LINES) + "\r\n\r\n",
    "lines with metrics": "\n".join([*LINES, '{"resourceMetrics": []}']),
    "indented documents in a row": "\n".join(
        json.dumps(document(s), indent=1) for s in (ROOT, CHILD)
    ),
    "array": f"[{','.join(LINES)}]",
    "sent twice": "\n".join(LINES * 2),
    "open, then ended": [
        document(ROOT | {"endTimeUnixNano": "0", "status": None}),
        document(ROOT, CHILD),
    ],
    "upper-case hex": respelled_ids(str.upper),
    "no leading zeros": respelled_ids(lambda text: text.lstrip("0")),
    "base64": respelled_ids(lambda text: base64.b64encode(bytes.fromhex(text)).decode()),
    "URL-safe base64": respelled_ids(
        lambda text: base64.urlsafe_b64encode(bytes.fromhex(text)).decode().rstrip("=")
    ),
    "zero parent": CLEAN.replace('"parentSpanId": ""', f'"parentSpanId": "{"0" * 16}"'),
    "enum names": CLEAN.replace('"code": 2', '"code": "STATUS_CODE_ERROR"').replace(
        '"kind": 3', '"kind": "SPAN_KIND_CLIENT"'
    ),
    "numbers": re.sub(r'"(\d{19}|5)"', r"\1", CLEAN),
    "decimal points": re.sub(r'("code": 2|"kind": 3)', r"\1.0", CLEAN),
    "exponent": CLEAN.replace(f'"{EPOCH}"', "1.7e18"),
    "snake case": re.sub(
        r'"[a-zA-Z]+":', lambda key: re.sub("[A-Z]", r"_\g<0>", key[0]).lower(), CLEAN
    ),
    "nulls and unknown fields": document(
        ROOT, CHILD | {"events": None, "status": None, "new": [1]}
    ),
    "old names": CLEAN.replace("scopeSpans", "instrumentationLibrarySpans").replace(
        '"scope"', '"instrumentationLibrary"'
    ),
    "Jaeger's API 3": {"result": document(ROOT, CHILD)},
    "Tempo": {"batches": BATCHES},
    "Tempo 2": {"trace": {"resourceSpans": BATCHES}, "metrics": {}},
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_records(imported, spelling):
    def records(content):
        journal, run = imported(content)
        return list(journal.read(run, after=0))

    assert SPELLINGS[spelling] != CLEAN
    assert records(SPELLINGS[spelling]) == records(CLEAN)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"stringValue": ""}, ""),
        ({"stringValue": "one \ud83d two"}, "one \ufffd two"),
        ({"boolValue": False}, False),
        ({"intValue": "-9223372036854775808"}, -(2**63)),
        ({"intValue": 0}, 0),
        ({"doubleValue": 0.5}, 0.5),
        ({"doubleValue": "-Infinity"}, {"$wb": "float", "value": "-inf"}),
        ({"doubleValue": float("nan")}, {"$wb": "float", "value": "nan"}),
        ({"bytesValue": "/wA="}, {"$wb": "bytes", "size": 2, "base64": "/wA="}),
        ({"arrayValue": {"values": [{"intValue": 1}, {}]}}, [1, None]),
        ({"arrayValue": {}}, []),
        ({"kvlistValue": {"values": pairs({"a_b": {"boolValue": True}})}}, {"a_b": True}),
        ({}, None),
    ],
)
def test_values(imported, value, expected):
    (only,) = spans_of(imported(document(span(1, attributes={"x": value}))))
    assert only.attributes["x"] == expected
    assert type(only.attributes["x"]) is type(expected)


def test_one_span_id_in_several_traces(imported):
    second, third = ({"traceId": digit * 32} for digit in "23")
    spans = spans_of(imported(document(ROOT, CHILD, ROOT | second, CHILD | second, CHILD | third)))
    assert len(spans) == 5
    assert [each.parent.trace == each.trace for each in spans if each.parent] == [True, True]
    assert [each.trace for each in spans if each.lacks_parent] == [third["traceId"]]
    original_ids = {each.attributes.get("otel.span_id", each.id) for each in spans}
    assert original_ids == {span_id(1), span_id(2)}


def test_usage_that_an_agent_repeats_counts_once(imported):
    calls = [span(3, 2, attributes=used(100)), span(4, 2, attributes=used(50))]
    run = imported(document(*calls, span(2, 1), span(1, attributes=used(150))))
    assert summarize(*run).input_tokens == 150


def test_records_are_in_time_order_and_outcomes_come_at_the_end(imported):
    thrown = pairs({"exception.type": {"stringValue": "KeyError"}})
    event = {"name": "exception", "timeUnixNano": EPOCH + 3 * 10**9, "attributes": thrown}
    never_ended = span(3, 1, start=4, end=None)
    journal, run = imported(document(never_ended, CHILD, ROOT | {"events": [event]}))
    assert [(r.time - EPOCH) / 1e9 for r in journal.read(run, after=0)] == [0, 1, 2, 3, 4, 9]
    assert [RunState.read(journal, run, n).totals.input_tokens for n in (2, 3)] == [0, 5]
    root, _, last = spans_of((journal, run))
    assert root.error == Failure("KeyError", "boom")
    assert last.status(live=False) == "interrupted"


BAD_FILES = {
    "it is empty": " \r\n",
    "holds no spans": {"resourceSpans": []},
    "cut off at line 2": "\n".join(LINES)[:-9],
    "not valid JSON at line 3, column 1": f"{LINES[0]}\n\noops\n{LINES[1]}",
    "line 1, column 1.*formats known are OTLP": "name,start\na,1\n",
    "no known trace format.*OTLP JSON, Tempo": {"rows": []},
    "line 2 is in no known": f"{LINES[0]}\n42",
    "byte 0 is not utf-8": b"\x89PNG\r\n\x1a\n",
    r"item 2 .*resourceSpans\[0\].scopeSpans\[0\].spans\[0\].name": [
        document(ROOT),
        document(span(2, name=[])),
    ],
    "is not an id, but one that was rounded": document(span(1, traceId="1.11111E+31")),
    "an id is empty": document(span(1, spanId="")),
    "'noon' is not a time.*in span '0+fbff01'": document(span(1, startTimeUnixNano="noon")),
    "'1e999999' is not a time": document(span(1, endTimeUnixNano="1e999999")),
    "nested too deeply": "[" * 100_000,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_explained_and_imports_nothing(imported, message):
    journal = Journal()
    with pytest.raises(TraceFileError, match=rf"trace\.txt: .*{message}"):
        imported(BAD_FILES[message], journal)
    assert journal.runs() == []


def test_a_missing_or_oversized_file(imported, tmp_path):
    with pytest.raises(TraceFileError, match=r"nothing\.json: No such file"):
        load(Journal(), tmp_path / "nothing.json")
    with pytest.raises(TraceFileError, match="larger than the limit of 100 bytes"):
        imported(CLEAN, Journal(limits=Limits(import_bytes=100)))
