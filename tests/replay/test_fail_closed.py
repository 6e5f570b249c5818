"""A replay never pays, never repeats a tool, and is `matched` only if it was exact."""

import asyncio
import copy
import gzip
import http.client
import io
import json
import os
import re
import socket
import string
import subprocess
import sys
import urllib.request
from dataclasses import dataclass, field

import aiohttp
import httpx
import httpx2
import openai
import pandas as pd
import pytest
import requests
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from pydantic_ai import Agent, RunContext

from tests.frameworks.programs import PROGRAMS, openai_chat, weather_tool
from workbench import BudgetExceeded, ReplayError, ReplayMiss, Workbench, WorkbenchError
from workbench.values.fingerprint import fingerprint


@pytest.fixture(autouse=True)
def _environment(server, monkeypatch, wb):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    wb.instrument()


@pytest.fixture
def empty(wb):
    with wb.record("empty") as run:
        wb.emit("begun")
    return run


def test_a_traced_tool_without_an_effect_is_refused_until_it_is_let_run(wb):
    paid, now = [], wb.effect("now")(lambda: 12)

    @wb.trace(kind="tool")
    def refund(order):
        paid.append((order, now()))
        return "refunded"

    with wb.record("shop") as run:
        refund(7)
    for options in ({}, {"on_miss": "live"}, {"tools": ["other"]}, {"tools": "serve"}):
        with pytest.raises(WorkbenchError, match=r"'refund'.*@wb.effect.*tools=\['refund'\]"):
            wb.replay(run, **options)
    with wb.replay(run, tools=["refund"]) as again:
        refund(7)
    assert paid == [(7, 12)] * 2
    assert (again.report().matched, str(again.report())) == (False, "1 served, 1 let run (refund)")


def test_a_span_around_its_own_effect_or_past_the_fork_is_not_refused(wb, ids):
    search = wb.trace("search", kind="tool")(wb.effect("fetch")(lambda: ["a page"]))
    with wb.record("search") as run:
        search()
        with wb.span("log", kind="tool"):
            pass
    with wb.replay(run, fork_at=ids(run)[0]):
        assert search() == ["a page"]
    with wb.replay(run, span=run.spans().span_id[0], tools="serve"):
        assert search() == ["a page"]
    with pytest.raises(ReplayError, match="tool 'log',"):
        wb.replay(run, fork_at=ids(run)[0], tools="serve")


def test_a_model_span_without_an_effect_is_refused(wb):
    with wb.record("local") as run, wb.span("ask", kind="llm"):
        pass
    with pytest.raises(ReplayError, match=r"model call 'ask'.*tools=\['ask'\]"):
        wb.replay(run)
    with wb.replay(run, tools=["ask"]) as again:
        pass
    assert not again.report().matched


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("name", ["openai-chat", "openai-responses"])
async def test_a_plain_function_that_a_loop_ran_for_the_model_is_refused(wb, name, stream):
    with wb.record("loop") as run:
        await PROGRAMS[name](weather_tool(), stream)
    with pytest.raises(ReplayError, match="tool 'weather'"):
        wb.replay(run)


def test_a_loop_may_name_its_effect_otherwise_and_bring_an_earlier_history(wb, server):
    dispatch = wb.effect("dispatch")(lambda tool, arguments: {"sky": "grey"})
    with wb.record("loop") as run:
        first = openai_chat(lambda **given: json.dumps(dispatch("weather", given)), False)
    with wb.replay(run):
        assert openai_chat(lambda **given: json.dumps(dispatch("weather", given)), False) == first
    with wb.record("later") as later:
        openai.OpenAI().chat.completions.create(**server.requests[1])
    assert wb.replay(later).source == later


def test_a_tool_that_is_let_run_may_write(wb, server):
    def weather(city):
        return str(httpx2.post(f"{server.url}/orders").status_code)

    with wb.record("loop") as run:
        openai_chat(weather, False)
    with wb.replay(run, tools="run") as again:
        openai_chat(weather, False)
    assert (len(server.others), len(server.requests), len(again.report().served)) == (2, 2, 2)


@pytest.mark.parametrize("tools", ["run", ["weather"]])
async def test_real_tools_can_be_tested_against_a_served_model(wb, server, tools):
    ran = []
    agent = PROGRAMS["langgraph-openai"]
    with wb.record("agent") as run:
        await agent(weather_tool(), False)
    with wb.replay(run, tools=tools) as again:
        await agent(weather_tool(lambda: ran.append(1)), False)
    assert (ran, len(server.requests)) == ([1], 2)
    assert str(again.report()) == "2 served, 1 live (execute_tool weather)"


def test_serve_runs_no_tool_even_after_a_fork(wb, server, ids):
    ran = []
    ask = wb.effect("ask", kind="llm")(lambda: ran.append("ask"))
    send = wb.effect("send")(lambda to: ran.append(to))
    with wb.record("mail") as run:
        ask(), send("ada")
    ran.clear()
    with wb.replay(run, fork_at=ids(run)[0], tools="serve"):
        ask(), send("ada")
    for new in (lambda: send("bob"), lambda: httpx2.post(f"{server.url}/orders")):
        with pytest.raises(ReplayMiss), wb.replay(run, fork_at=ids(run)[0], tools="serve"):
            ask(), new()
    assert (ran, server.others) == (["ask"] * 3, [])


@pytest.mark.parametrize(
    "options", [{"tools": "weather"}, {"tools": [1]}, {"allow_hosts": [""]}, {"allow_hosts": 3}]
)
def test_a_wrong_option_is_named(wb, empty, options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} is"):
        wb.replay(empty, **options)


def by_aiohttp(method, url):
    async def send():
        async with aiohttp.request(method, url) as response:
            return await response.text()

    return asyncio.run(send())


def by_http_client(method, url):
    host, path = url.removeprefix("http://").split("/")
    connection = http.client.HTTPConnection(host)
    connection.request(method, f"/{path}")
    return connection.getresponse().read()


SENDERS = {
    "httpx": lambda method, url: httpx.request(method, url).text,
    "httpx2": lambda method, url: httpx2.request(method, url).text,
    "requests": lambda method, url: requests.request(method, url).text,
    "aiohttp": by_aiohttp,
    "urllib": lambda method, url: urllib.request.urlopen(
        urllib.request.Request(url, method=method)
    ).read(),
    "http.client": by_http_client,
}


@pytest.mark.parametrize("library", SENDERS)
def test_a_write_is_a_miss_and_a_read_is_listed(wb, server, empty, library):
    send, url = SENDERS[library], f"{server.url}/orders"
    for method in ("POST", "PUT", "DELETE"):
        with pytest.raises(ReplayMiss, match=r"allow_hosts=\['127.0.0.1'\]"), wb.replay(empty):
            send(method, url)
    with pytest.raises(ReplayMiss), wb.replay(empty, allow_hosts=["127.0.0.1:1", "*.example.org"]):
        send("POST", url)
    assert server.others == []
    with wb.replay(empty, allow_hosts=[server.url]) as again:
        send("POST", url), send("GET", url)
    assert len(server.others) == 2
    if library == "http.client":
        again.replayer.outside.actions.pop(again.report().outside[1])  # Its connection.
    told = "0 served, 1 sent live (POST 127.0.0.1/orders), 1 read live (GET 127.0.0.1/orders)"
    assert (str(again.report()), again.report().matched, len(wb.effects(again))) == (told, False, 0)


@pytest.mark.parametrize("library", [name for name in SENDERS if name != "http.client"])
def test_other_traffic_is_stored_only_with_http(wb, server, library):
    def program():
        return [SENDERS[library](method, f"{server.url}/messages") for method in ("GET", "POST")]

    for options in ({}, {"max_cost_usd": 1}):
        with wb.record("plain", **options) as plain:
            program()
        assert len(wb.effects(plain)) == len(plain.spans()) == 0
    with wb.record("all", http=True) as run:
        first = program()
    server.stop()
    with wb.replay(run) as again:
        assert program() == first
    assert again.report().matched


def test_a_request_that_only_looks_like_a_models_is_left_alone(wb, server):
    with wb.record("chat") as run:
        server.replies = [{"ok": True}] * 2
        httpx2.post(f"{server.url}/v1/messages", json={"messages": [{"text": "Hi"}], "to": "ada"})
        httpx2.post(f"{server.url}/survey/responses", json={"input": "Yes"})
    assert len(run.spans()) == 0


def test_a_sign_in_is_never_stored(wb, server):
    with wb.record("all", http=True) as run:
        httpx2.post(f"{server.url}/oauth/token", data={"grant_type": "any"})
    with wb.replay(run):
        httpx2.post(f"{server.url}/oauth/token", data={"grant_type": "any"})
    assert (len(wb.effects(run)), len(server.others)) == (0, 2)


def test_connections_and_programs_are_listed_without_their_arguments(wb, server, empty):
    port = int(server.url.rpartition(":")[2])
    with wb.replay(empty) as again:
        socket.create_connection(("127.0.0.1", port)).close()
        subprocess.run([sys.executable, "-c", "'private'"], check=True)
        os.system("A=private true private")
    listed = [(each.kind, each.name) for each in again.report().outside]
    python = sys.executable.rpartition("/")[2]
    assert listed == [
        ("connection", f"127.0.0.1:{port}"),
        ("subprocess", python),
        ("subprocess", "true"),
    ]
    assert not again.report().matched


def test_the_users_exporter_is_left_alone(wb, server, empty):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(f"{server.url}/collect")))
    with wb.replay(empty) as again:
        provider.get_tracer("own").start_span("work").end()
    assert (server.others, again.report().matched) == ([("POST", "/collect")], True)


def test_an_app_in_the_process_is_no_outside_but_its_model_is_served(wb, server):
    def app(request):
        asked = {"model": "gpt-4o", "input": "Hi"}
        return httpx2.Response(200, text=httpx2.post(f"{server.url}/responses", json=asked).text)

    client = httpx2.Client(transport=httpx2.MockTransport(app))
    with wb.record("app") as run:
        first = client.post(f"{server.url}/ask").text
    with wb.replay(run) as again:
        assert client.post(f"{server.url}/ask").text == first
    assert (again.report().matched, len(server.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (
            "/v1beta/models/gemini-2.5-flash:generateContent",
            {"contents": [{"parts": [{"text": "Hi"}]}]},
        ),
        (
            "/model/anthropic.claude-haiku-4-5-20251001-v1%3A0/invoke",
            {"messages": [{"content": "Hi"}]},
        ),
    ],
)
def test_a_budget_holds_where_the_model_is_in_the_url(wb, server, path, body):
    with pytest.raises(BudgetExceeded, match="has spent"), wb.record("capped", max_cost_usd=0.0001):
        [requests.post(server.url + path, json=body) for _ in range(3)]
    assert len(server.requests) == 1


class LLM:
    def __init__(self, size, api_key="first"):
        self.size, self.api_key, self._client = size, api_key, None

    def ask(self, question):
        self._client = self._client or httpx2.URL("http://127.0.0.1")
        return f"{self.size} says yes"

    __call__ = ask


def test_objects_that_differ_are_told_apart(wb):
    class Recorded(LLM):
        ask = wb.effect(LLM.ask)

    ways = [
        lambda *a: Recorded(*a).ask,
        lambda *a: wb.effect(LLM(*a).ask),
        lambda *a: wb.effect(LLM(*a)),
    ]
    for asker in ways:
        with wb.record("both") as run:
            asker("small")("Why?"), asker("medium")("Why?")
        with wb.replay(run) as again:
            answers = [asker(size, "second")("Why?") for size in ("medium", "small")]
        assert (answers, again.report().matched) == (["medium says yes", "small says yes"], True)
        with pytest.raises(ReplayMiss, match=r"differs in self\.size"), wb.replay(run):
            asker("large")("Why?")
    with wb.record("any") as run:
        wb.effect(ignore=["self.size"])(LLM("small").ask)("Why?")
    with wb.replay(run):
        assert wb.effect(ignore=["self.size"])(LLM("large").ask)("Why?") == "small says yes"


@dataclass
class Cart:
    items: list = field(default_factory=list)

    def add(self, item):
        self.items.append(item)


def test_a_change_that_serving_leaves_out_is_not_matched(wb):
    agent = Agent("test", deps_type=Cart)

    @agent.tool
    def buy(context: RunContext[Cart]) -> str:
        context.deps.add("tea")
        return "bought"

    changes = [
        lambda: wb.effect("fill")(lambda items: items.append(1))([]),
        lambda: wb.effect(Cart().add)("tea"),
        lambda: asyncio.run(agent.run("Buy", deps=Cart())),
    ]
    for change in changes:
        with wb.record("change") as run:
            change()
        with wb.replay(run) as again:
            change()
        assert (again.report().matched, len(again.report().approximate)) == (False, 1)


def test_arguments_that_only_redact_alike_do_not_match(wb, monkeypatch):
    log_in = wb.effect("log_in")(lambda note, password: len(password))
    with wb.record("door") as run:
        log_in("On 2026-01-01", password="Hunter2Pass")
    with wb.replay(run, ignore="dates") as again:
        log_in("On 2026-02-02", password="Hunter2Pass")
    assert again.report().matched
    with pytest.raises(ReplayMiss, match="differs in a secret"), wb.replay(run):
        log_in("On 2026-01-01", password="Another3Pass")
    monkeypatch.setattr("workbench.replay.secret_marks._key", lambda: b"of another user")
    with wb.replay(run) as elsewhere:
        log_in("On 2026-01-01", password="Hunter2Pass")
    assert (len(elsewhere.report().approximate), elsewhere.report().matched) == (1, False)


@pytest.mark.parametrize("redact", [True, False])
def test_a_key_that_is_a_word_changes_no_answer(server, redact):
    def ask():
        client = openai.OpenAI(api_key="anything")
        return client.responses.create(model="gpt-4o", input="Hi").output_text

    server.turns = ["Is there anything else?"]
    with Workbench(redact=redact) as wb:
        with wb.record("word", http=True) as run:
            ask()
        with wb.replay(run):
            assert ask() == "Is there anything else?"


async def test_a_stream_that_is_left_at_its_last_event_replays(wb, server):
    async def listen(last):
        asked = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
        async with (
            httpx2.AsyncClient() as client,
            client.stream("POST", f"{server.url}/chat/completions", json=asked) as response,
        ):
            async for line in response.aiter_lines():
                if last in line:
                    break
        stream = await openai.AsyncOpenAI().chat.completions.create(**asked)
        return [chunk async for chunk in stream]

    server.protocol = "HTTP/1.0"
    with wb.record("old") as run:
        first = await listen("[DONE]")
    with wb.replay(run) as again:
        assert await listen("never") == first
    assert again.report().matched


def test_a_query_is_matched_but_for_its_credentials(wb, server):
    with wb.record("closed", http=True) as run:
        requests.post(f"{server.url}/close?issueKey=A-1&api_key=first")
    with wb.replay(run) as again:
        reply = requests.post(f"{server.url}/close?issueKey=A-1&api_key=second")
    assert (again.report().matched, reply.headers["server"][:4]) == (True, "Base")
    with pytest.raises(ReplayMiss, match="B-2"), wb.replay(run):
        requests.post(f"{server.url}/close?issueKey=B-2")


@pytest.mark.parametrize("path", ["/payroll/runs/batch", "/v1/logs", "/users/7/token"])
def test_a_write_of_the_users_with_an_exporters_path_is_a_miss(wb, server, empty, path):
    with pytest.raises(ReplayMiss), wb.replay(empty):
        requests.post(server.url + path, json={})


def test_a_server_of_one_model_is_known_by_its_path(wb, server):
    def ask(size):
        body = {"model": "tgi", "messages": [{"role": "user", "content": "Hi"}]}
        requests.post(f"{server.url}/{size}/v1/chat/completions", json=body)

    with wb.record("small") as run:
        ask("small")
    with pytest.raises(ReplayMiss, match="/large"), wb.replay(run):
        ask("large")


@pytest.mark.parametrize(
    "form",
    [
        lambda data: {"data": io.BytesIO(data)},
        lambda data: {"data": iter([data])},
        lambda data: {"data": gzip.compress(data), "headers": {"content-encoding": "gzip"}},
    ],
)
def test_a_budget_holds_however_the_body_is_given(wb, server, form):
    body = json.dumps({"model": "gpt-4o", "input": "Hi"}).encode()
    with pytest.raises(BudgetExceeded), wb.record("capped", max_cost_usd=0):
        requests.post(f"{server.url}/v1/responses", **form(body))
    assert server.requests == []


ROWS = [{"number": number} for number in range(300)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (str.lower, str.upper),
        (int, float),
        (re.compile("a"), re.compile("b")),
        (string.Template("French $q"), string.Template("German $q")),
        (ROWS, [*ROWS[:150], {}, *ROWS[151:]]),
        (pd.DataFrame({"a": range(20_000)}), pd.DataFrame({"a": range(20_000)}).replace(9, 0)),
        (Cart([ROWS] * 20 + [1]), Cart([ROWS] * 20 + [2])),
    ],
)
def test_a_fingerprint_tells_apart(one, other):
    assert fingerprint(one) == fingerprint(copy.deepcopy(one)) != fingerprint(other)
