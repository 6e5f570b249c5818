import json
import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx2
import psutil
import pytest
import websocket
from tornado.websocket import WebSocketHandler

from tests.harness.sites import command
from tests.support.environment import isolated_environment
from tests.support.standalone import Standalone, request_of, span
from tests.support.waiting import TIMEOUT
from workbench import Limits, Workbench
from workbench.errors import WorkbenchError
from workbench.harness import init_site
from workbench.server.standalone.app import routes

COMMAND = [sys.executable, "-u", "-m", "workbench"]
LAST_LINE = "Ctrl-C stops it.\n"
AGENT = """
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
import os

provider = TracerProvider()
exporter = OTLPSpanExporter(endpoint=os.environ["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"])
provider.add_span_processor(BatchSpanProcessor(exporter))
provider.get_tracer("agent").start_span("hello").end()
"""


def open_socket(served, route, **options):
    address = served.address.replace("http", "ws", 1) + route
    return closing(websocket.create_connection(address, timeout=TIMEOUT, **options))


def test_every_route_and_socket_needs_the_token(served):
    table = routes(None)
    assert len(served.server.app.wildcard_router.rules) == len(table)
    paths = {re.sub(r"\(?\\w\+\)?", "traces", route[0]): route[1] for route in table}
    for path, handler in [*paths.items(), ("/elsewhere", object)]:
        for query, header in [("", ""), ("?token=", "Bearer"), ("?token=é", "Bearer wrong")]:
            headers = {"Authorization": header}
            for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
                reply = served.http.request(method, path + query, headers=headers)
                assert reply.status_code == 401, (method, path)
                assert served.token not in reply.text
        if issubclass(handler, WebSocketHandler):
            with pytest.raises(websocket.WebSocketBadStatusException, match="401"):
                open_socket(served, path)
            with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
                open_socket(served, path, header=served.headers, origin="http://other.invalid")
            with open_socket(served, f"{path}?token={served.token}") as connection:
                assert connection.connected
        else:
            assert served.http.get(path).status_code != 401


@contextmanager
def serving(tmp_path, *options):
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", *options],
        cwd=tmp_path,
        env=isolated_environment(tmp_path),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            printed = "".join(iter(lambda: process.stdout.readline() or LAST_LINE, LAST_LINE))
            yield process, dict(re.findall(r'(OTEL_\w+)="(.*)"', printed))
        finally:
            process.kill()


def test_the_printed_lines_work_and_what_was_acknowledged_survives_a_kill(tmp_path):
    def post(settings):
        endpoint = settings["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"]
        assert endpoint.startswith("http://127.0.0.1:")
        httpx2.post(f"{endpoint}?token={'t' * 16}", json=request_of(span(1))).raise_for_status()

    with serving(tmp_path, "--token", "t" * 16) as (process, settings):
        env = isolated_environment(tmp_path) | settings
        subprocess.run([sys.executable, "-c", AGENT], env=env, check=True, timeout=TIMEOUT)
        post(settings)
    with (
        Standalone(tmp_path / "downstream") as downstream,
        serving(
            tmp_path,
            *("--token", "t" * 16, "--forward", downstream.address),
            *("--header", f"Authorization: Bearer {downstream.token}"),
        ) as (process, settings),
    ):
        post(settings)
        endpoint = f"{settings['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT']}?token={'t' * 16}"
        httpx2.post(endpoint, json=request_of(span(7, trace=2))).raise_for_status()
        process.terminate()
        assert process.wait(TIMEOUT) == 0
        assert [run.name for run in downstream.runs()] == ["step 7"]
    with Workbench(store=tmp_path / ".workbench") as wb:
        stored = {run.name: run.last_seq for run in wb.runs()}
    assert stored == {"hello": 2, "step 1": 2, "step 7": 2}


def test_a_port_in_use_is_a_clear_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        done = subprocess.run(
            [*COMMAND, "serve", "--port", port],
            cwd=tmp_path,
            env=isolated_environment(tmp_path),
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: Port {port} is in use.")
    assert not (tmp_path / ".workbench").exists()


def upload(served, name, data, size=None):
    with open_socket(served, "/sockets/import", header=served.headers) as connection:
        connection.send(json.dumps({"name": name, "size": size or len(data)}))
        while (report := json.loads(connection.recv()))["stage"] in ("sending", "reading"):
            if report["stage"] == "sending":
                piece, data = data[:200], data[200:]
                connection.send_binary(piece)
    return report


def test_an_upload_is_imported_whole_or_refused_by_its_own_name(tmp_path):
    trace = json.dumps(request_of(span(1), span(2, 1))).encode()
    with Standalone(tmp_path / "store", limits=Limits(import_bytes=10_000)) as served:
        assert upload(served, "cut.json", trace[:-5])["problem"].startswith(
            "Cannot import cut.json"
        )
        assert upload(served, "none.json", b"")["problem"].startswith("Cannot import none.json")
        assert "limit of 10,000" in upload(served, "big.json", b"", 10_001)["problem"]
        assert "changed" in upload(served, "grown.json", trace, 10)["problem"]
        assert served.runs() == []
        run_id = upload(served, "../up/shop.json", trace)["run"]
        (run,) = served.runs()
        assert (run.id, run.name, run.summary().spans) == (run_id, "_up_shop", 2)


def test_in_a_new_site_it_serves_the_agents_and_stops_them(tmp_path):
    init_site(tmp_path)
    flags = ["--profile", "profiles/supervised.yaml", "--token", "t" * 16]
    flags += ["--acting-for-id", "urn:staff:ada", "--acting-for-name", "Ada"]
    with serving(tmp_path, *flags) as (process, settings):
        address = settings["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"].removesuffix("/v1/traces")
        with httpx2.Client(base_url=address, params={"token": "t" * 16}, timeout=TIMEOUT) as http:
            site, listing = http.get("/site").json(), http.get("/agents").json()
            http.post("/v1/traces", json=request_of(span(1))).raise_for_status()
        assert site["policy_bundle_ref"] == "profile:supervised@v1"
        assert site["acting_for"]["name"] == "Ada"
        agents = [psutil.Process(spec["pid"]) for spec in listing["agents"]]
        process.terminate()
        assert (len(agents), process.wait(TIMEOUT)) == (4, 0)
    assert not any(agent.is_running() for agent in agents)


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--profile", "bad.yaml"], "yaml: actions_requiring_approval"),
        (["--acting-for-name", "Ada"], "DD_PRINCIPAL_ID unset"),
        (["--host", ""], "is not an address of this machine"),
    ],
)
def test_a_bad_site_or_flag_stops_start_up(tmp_path, flags, why):
    (init_site(tmp_path) / "bad.yaml").write_text("profile_id: p\nactions_requiring_approval: x")
    with pytest.raises(WorkbenchError, match=why):
        command(tmp_path, "serve", "--port", "0", *flags)
    assert not (tmp_path / ".workbench").exists()
