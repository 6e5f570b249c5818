import gzip
import json
import random
import socket
import sqlite3
from contextlib import closing
from http.client import HTTPConnection

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from tests.support.packed import all_in
from tests.support.standalone import START, Standalone, request_of, span
from tests.support.waiting import TIMEOUT, wait_until
from workbench import Limits, Run
from workbench.interop import receiver
from workbench.interop.formats.otlp_request import decode_request
from workbench.interop.otlp_http import JSON, PROTOBUF
from workbench.journal.reader import Reader
from workbench.journal.stores.ram import RamStore
from workbench.values.redaction import DEFAULT_REDACTOR

KEY = "sk-proj-" + "a1B2" * 12


def states(served):
    return [(run.name, run.status, run.summary().spans) for run in served.runs()]


def connect(served):
    return HTTPConnection(served.address.removeprefix("http://"), timeout=TIMEOUT)


def begin_post(connection, served, **headers):
    connection.putrequest("POST", "/v1/traces")
    for name, value in (served.headers | {"Content-Type": JSON} | headers).items():
        connection.putheader(name.replace("_", "-"), value)
    connection.endheaders()


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_the_sdks_exporter_delivers_a_trace_as_it_happens(served, compression):
    exporter = OTLPSpanExporter(
        endpoint=served.endpoint, headers=served.headers, compression=compression, timeout=TIMEOUT
    )
    provider = TracerProvider(resource=Resource({"service.name": "shop"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracer = provider.get_tracer("test")
    usage = {"gen_ai.request.model": "gpt-4o-mini", "gen_ai.usage.input_tokens": 120}
    with tracer.start_as_current_span("checkout"):
        with tracer.start_as_current_span("chat", attributes=usage):
            pass
        assert states(served) == [("shop", "running", 1)]
        with pytest.raises(TimeoutError), tracer.start_as_current_span("search"):
            raise TimeoutError("slow")
    provider.shutdown()

    assert states(served) == [("checkout", "finished", 3)]
    summary = served.runs()[0].summary()
    assert (summary.roots, summary.errors, summary.input_tokens) == (1, 1, 120)


@pytest.mark.parametrize("seed", range(10))
def test_any_order_batching_repeats_and_restarts_give_the_same_runs(seed):
    chance, store = random.Random(seed), RamStore()
    spans = [
        span(n, n // 2, trace=trace, name=f"{trace}.{n}") for trace in (1, 2) for n in range(1, 16)
    ]
    queue = spans + chance.sample(spans, 12)
    chance.shuffle(queue)
    taker = receiver.Receiver(store, DEFAULT_REDACTOR, Limits())
    while queue:
        size = chance.randint(1, 6)
        body, queue = json.dumps(request_of(*queue[:size])).encode(), queue[size:]
        taker.receive(decode_request(body, protobuf=False))
        if chance.random() < 0.3:
            taker.let_go(0)
    runs = [Run(Reader(store), info.id) for info in store.runs()]
    assert sorted(run.name for run in runs) == ["1.1", "2.1"]
    for run in runs:
        assert (run.status, run.last_seq, run.summary().roots) == ("finished", 30, 1)


def test_a_trace_keeps_its_run_id_from_release_to_release():
    assert receiver.run_id_of("0" * 31 + "1") == "aecc3c69ae7194a5"


def test_a_trace_goes_on_after_a_restart(tmp_path):
    with Standalone(tmp_path) as served:
        served.send(span(2, 1))
    assert states(served) == [("shop", "interrupted", 1)]
    with Standalone(tmp_path) as served:
        served.send(span(2, 1), span(3, 1))
        assert states(served) == [("shop", "running", 2)]
        served.send(span(1))
        served.send(span(4, 1))
        assert states(served) == [("step 1", "finished", 4)]


def test_a_span_sent_while_open_is_ended_by_its_later_copy(served):
    events = [{"name": name, "timeUnixNano": str(START + 10**7)} for name in "ab"]
    served.send(span(1, endTimeUnixNano="0", events=events[:1]))
    assert states(served) == [("step 1", "running", 1)]
    served.send(span(1, events=events, attributes={"late": "yes"}))
    (run,) = served.runs()
    (row,) = run.spans().itertuples()
    assert (run.status, row.status, row.attributes["late"]) == ("finished", "ok", "yes")
    stored = [e.name for record in run.reader.read(run.id) for e in getattr(record, "events", [])]
    assert stored == ["a", "b"]


def test_a_users_name_stays_and_a_deleted_trace_can_come_again(served):
    served.send(span(2, 1))
    (run,) = served.runs()
    assert served.http.patch(f"/runs/{run.id}", json={"name": "mine"}).is_success
    served.send(span(1))
    assert states(served) == [("mine", "finished", 2)]
    assert served.http.delete(f"/runs/{run.id}").is_success
    served.send(span(1))
    served.send(span(1))
    assert [(run.name, run.last_seq) for run in served.runs()] == [("step 1", 2)]


def test_only_so_many_unfinished_traces_are_held(served, monkeypatch):
    monkeypatch.setattr(receiver, "OPEN_TRACES", 3)
    served.send(*(span(2, 1, trace=n) for n in range(1, 11)))
    assert [run.status for run in served.runs()].count("running") == 3
    served.send(*(span(1, trace=n) for n in range(1, 11)))
    assert states(served) == [("step 1", "finished", 2)] * 10


def test_no_secret_reaches_the_disk(served):
    served.send(span(1, name=f"call {KEY}", attributes={"short": KEY, "long": f"{KEY} " * 2000}))
    assert served.runs()[0].name.startswith("call ")
    for file in served.server.store.folder.glob("journal.db*"):
        assert KEY.encode() not in all_in(file)


def test_a_failing_store_gives_a_retryable_status_and_the_retry_is_stored(served):
    served.send(span(2, 1))
    path = served.server.store.folder / "journal.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON segments BEGIN SELECT RAISE(ABORT, 'full'); END"
        )
        reply = served.post(span(1))
        db.execute("DROP TRIGGER full")
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
    assert "full" in reply.json()["message"]
    served.send(span(1))
    assert states(served) == [("step 1", "finished", 2)]


def test_two_servers_never_write_one_run_at_once(served):
    served.send(span(2, 1))
    with Standalone(served.server.store.folder) as other:
        assert other.post(span(3, 1)).status_code == 503
        served.send(span(1))
        other.send(span(3, 1))
    assert states(served) == [("step 1", "finished", 3)]


def test_empty_requests_succeed_in_their_own_encoding(served):
    for kind, body in ((PROTOBUF, b""), (JSON, b"{}")):
        headers = {"Content-Type": f"{kind}; charset=utf-8"}
        reply = served.http.post("/v1/traces", content=body, headers=headers)
        assert (reply.status_code, reply.headers["Content-Type"], reply.content) == (
            200,
            kind,
            body,
        )
    assert served.runs() == []


def test_failures_have_a_status_that_names_the_cause(served):
    half_bad = json.dumps(request_of(span(1), span(2, traceId="?"))).encode()
    zipped = {"Content-Encoding": "gzip"}
    for method, path, kind, body, headers, status, words in [
        ("POST", "traces", PROTOBUF, b"\x0a\xff", {}, 400, "damaged"),
        ("POST", "traces", JSON, half_bad, {}, 400, "id"),
        ("POST", "traces", JSON, b"[]", {}, 400, "JSON object"),
        ("POST", "traces", JSON, b"\xff\xfe", {}, 400, "utf-8"),
        ("POST", "traces", JSON, gzip.compress(half_bad)[:-9], zipped, 400, "cut off"),
        ("POST", "traces", PROTOBUF, b"", {"Authorization": "Bearer no"}, 401, "token"),
        ("POST", "logs", PROTOBUF, b"", {}, 404, "only traces"),
        ("GET", "traces", JSON, b"", {}, 405, "POST"),
        ("POST", "traces", "text/plain", b"{}", {}, 415, PROTOBUF),
        ("POST", "traces", JSON, b"{}", {"Content-Encoding": "br"}, 415, "gzip"),
    ]:
        headers = headers | {"Content-Type": kind}
        reply = served.http.request(method, f"/v1/{path}", content=body, headers=headers)
        assert reply.status_code == status, words
        binary = kind == PROTOBUF
        assert reply.headers["Content-Type"] == (PROTOBUF if binary else JSON)
        assert words in (
            Status.FromString(reply.content).message if binary else reply.json()["message"]
        )
    assert served.runs() == []


def test_a_body_past_the_limit_is_refused_however_it_comes(served):
    size = Limits().request_bytes + 1
    assert size == 32 * 2**20 + 1
    spaces = b" " * size
    for body, headers in [
        (spaces, {}),
        (iter([spaces]), {}),
        (gzip.compress(spaces, 1), {"Content-Encoding": "gzip"}),
    ]:
        reply = served.http.post(
            "/v1/traces", content=body, headers=headers | {"Content-Type": JSON}
        )
        assert reply.status_code == 413
    for extra in ({}, {"Expect": "100-continue"}):
        with closing(connect(served)) as connection:
            # Before any of it has been sent.
            begin_post(connection, served, Content_Length=10**12, **extra)
            reply = connection.getresponse()
            assert (reply.status, json.load(reply)["code"]) == (413, 8)
    served.send(span(1))


def test_senders_wait_their_turn_while_too_much_is_held(tmp_path):
    with Standalone(tmp_path, limits=Limits(request_bytes=1000)) as served:
        stalled = []

        def stall_another():
            stalled.append(connection := connect(served))
            begin_post(connection, served, Content_Length=1000)
            connection.send(b" " * 999)
            return served.post(span(1)).status_code

        assert [stall_another() for _ in range(3)] == [200] * 3
        # The one refused may be a stalled sender, if it comes while the other's bytes are held.
        wait_until(lambda: stall_another() == 503, "the server to be full")
        for connection in stalled:
            connection.sock.shutdown(socket.SHUT_RDWR)
            connection.close()
        wait_until(lambda: served.post(span(1)).status_code == 200, "room again")
