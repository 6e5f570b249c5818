"""The routes that a site of the harness adds, called as other programs would."""

import asyncio
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest.mock import Mock
from uuid import uuid4

import httpx2
import pytest
from a2a import types as a2a
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers import get_data_parts, new_data_message
from a2a.utils.errors import InvalidParamsError
from ag_ui.core import Event, RunAgentInput
from pydantic import TypeAdapter

from tests.harness.stranger import QUESTION, Stranger, sha, spec_of
from tests.support.served_site import served_site
from tests.support.waiting import TIMEOUT, wait_until
from workbench import Limits
from workbench.db.errors import ServerAwayError
from workbench.harness import Conductor
from workbench.harness.contract.documents import NAMESPACE
from workbench.harness.contract.ids import new_id
from workbench.harness.runtime.requests import new_request
from workbench.journal.journal import Journal
from workbench.server.standalone import harness

HELLO = {"schema_class": "Salutation", "greeted_name": "Mira"}
DEPOSIT = {"schema_class": "Deposit", "title": "Soil", "licence": "CC0-1.0"}
LIMIT = 100_000


@pytest.fixture(scope="module")
def _served(tmp_path_factory):
    with served_site(tmp_path_factory.mktemp("site"), limits=Limits(request_bytes=LIMIT)) as served:
        yield served


@pytest.fixture
def served(_served):
    _served.stranger.script = lambda turn: None
    return _served


def get(served, route):
    return served.http.get(route).raise_for_status().json()


def events(reply):
    assert reply.headers["Content-Type"] == "text/event-stream"
    *blocks, rest = reply.text.split("\n\n")
    assert rest == ""
    return [TypeAdapter(Event).validate_json(block.removeprefix("data: ")) for block in blocks]


def run_input(request, thread_id=None):
    asked = RunAgentInput(
        thread_id=thread_id or request.get("conversation_id", "thread"),
        run_id="the client's",
        state={},
        messages=[],
        tools=[],
        context=[],
        forwarded_props={"request": request},
    )
    return asked.model_dump(mode="json", by_alias=True)


def stream(served, request, thread_id=None):
    return events(served.http.post("/agui", json=run_input(request, thread_id)))


def invoke(served, agent_id, document, conversation_id=None):
    return stream(served, new_request(agent_id, document, (), conversation_id))[-1].result


def rpc(request, **metadata):
    message = {"messageId": str(uuid4()), "role": "ROLE_USER", "parts": [{"data": request}]}
    params = {"message": message, "metadata": metadata}
    return {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}


def post_as_agent(served, call, bearer=None):
    headers = {"A2A-Version": "1.0", "Authorization": f"Bearer {bearer}" if bearer else ""}
    return served.http.post("/a2a", json=call, headers=headers)


def test_every_route_needs_the_token(served):
    for pattern, _ in harness.routes():
        path = re.sub(r"\(\[.*?\)", "x", pattern).replace("(approve|deny)", "deny")
        path = re.sub(r"[\\?]", "", path)
        assert re.fullmatch(pattern, path)
        for query, header in [("", ""), ("?token=", "Bearer"), ("?token=é", "Bearer wrong")]:
            for method in ("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"):
                reply = served.http.request(method, path + query, headers={"Authorization": header})
                assert reply.status_code == 401, (method, path)
        assert served.http.get(path).status_code in (200, 404, 405), path
    request = new_request("example.hello", HELLO)
    for call in (rpc(request), rpc(request, **{"dd.delegation_token": "made-up"}), []):
        assert post_as_agent(served, call).status_code == 401
    assert not (served.site / "runs" / request["invocation_id"]).exists()


async def test_the_official_a2a_client_calls_the_harness(served):
    async with httpx2.AsyncClient(headers=served.headers, timeout=TIMEOUT) as http:
        card = await A2ACardResolver(http, served.address).get_agent_card()
        client = await create_client(card, ClientConfig(httpx_client=http))

        async def send(request):
            message = new_data_message(request, role=a2a.Role.ROLE_USER)
            (reply,) = [
                e async for e in client.send_message(a2a.SendMessageRequest(message=message))
            ]
            assert reply.task.status.state == a2a.TaskState.TASK_STATE_COMPLETED
            (artifact,) = reply.task.artifacts
            assert artifact.name == "envelope"
            return get_data_parts(artifact.parts)[0]

        requests = [new_request("example.hello", HELLO | {"greeted_name": n}) for n in "ABCDE"]
        for name, envelope in zip("ABCDE", await asyncio.gather(*map(send, requests)), strict=True):
            assert envelope["payload"]["greeting_text"] == f"Hello, {name}!"
            assert envelope == get(served, f"/invocations/{envelope['invocation_id']}")["envelope"]
        fresh = new_request("example.hello", HELLO)
        for request, why in [
            (requests[0], "already used"),
            (fresh | {"agent_id": "nobody"}, "Unknown agent nobody"),
            (fresh | {"parent_invocation_id": new_id()}, "parent"),
            (fresh | {"acting_for": "me"}, "acting_for"),
        ]:
            with pytest.raises(InvalidParamsError, match=why):
                await send(request)
    assert not (served.site / "runs" / fresh["invocation_id"]).exists()
    listing = get(served, "/agents")
    assert [skill.id for skill in card.skills] == [spec["agent_id"] for spec in listing["agents"]]
    assert (len(card.skills), listing["unavailable"]) == (6, {})
    assert re.search(r"0\.12\.0.*0\.13\.0", listing["incompatible"]["dated"])


def test_the_agui_stream_parses_and_is_replayed(served):
    request = new_request("example.hello", HELLO)
    started, finished = streamed = stream(served, request)
    assert (started.type, finished.type) == ("RUN_STARTED", "RUN_FINISHED")
    assert (finished.thread_id, finished.run_id) == ("thread", "the client's")
    stored = served.site / "runs" / request["invocation_id"] / "envelope.json"
    assert finished.result == json.loads(stored.read_text())
    assert events(served.http.get(f"/agui/runs/{request['invocation_id']}")) == streamed

    talking = new_request("example.hello", HELLO, (), new_id())
    for refused, why in [
        (stream(served, request), "already used"),
        (stream(served, talking, "another"), "threadId"),
        (stream(served, {"input": HELLO}), "agent_id"),
        (stream(served, "hello", "thread"), "forwardedProps.request"),
    ]:
        assert [event.type for event in refused] == ["RUN_STARTED", "RUN_ERROR"]
        assert why in refused[1].message
    assert served.http.get(f"/agui/runs/{talking['invocation_id']}").status_code == 404


@pytest.mark.parametrize(
    ("route", "body", "status", "why"),
    [
        ("/agui", b"{", 400, "not valid JSON"),
        ("/agui", b"{}", 400, "RunAgentInput"),
        ("/agui", b" " * (LIMIT + 1), 413, "100,000 bytes"),
        ("/a2a", [b" " * LIMIT, b" "], 413, "100,000 bytes"),
        ("/invocations/x/deny", b'{"by": "me"}', 400, "by"),
        ("/invocations/x/approve", b"", 404, "no invocation x"),
        ("/agui", None, 405, "POST"),
        ("/runs?limit=few", None, 400, "whole number"),
        ("/runs?waiting=soon", None, 400, "true or false"),
        ("/conversations/x", None, 404, "no conversation x"),
        ("/samples/..%2Fagents.yaml", None, 404, "no sample"),
        (f"/schema/sha256/{'0' * 64}", None, 404, "no stored schema"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(served, route, body, status, why):
    reply = served.http.request("GET" if body is None else "POST", route, content=body)
    assert reply.status_code == status
    assert why in reply.json()["message"]


def test_a_conversation_has_its_turns_children_and_history(served):
    talk, history = new_id(), []
    for text in ("hello world", "mumble"):
        message = {"schema_class": "Message", "message_text": text, "history": history}
        last = invoke(served, "orchestrator.stub", message, talk)
        found = get(served, f"/conversations/{talk}")
        history = found["history"]
    first, second = found["turns"]
    (child,) = first["children"]
    assert (second["envelope"], second["children"], found["version_changes"]) == (last, [], [])
    assert child["envelope"]["parent_invocation_id"] == first["envelope"]["invocation_id"]
    assert first["envelope"]["delegations"][0]["content_hash"] == sha(child["envelope"])
    assert found["inputs"][child["envelope"]["invocation_id"]]["greeted_name"] == "world"
    assert [(turn["role"], turn["turn_text"][:15]) for turn in history] == [
        ("user", "hello world"),
        ("agent", "Hello, world!"),
        ("user", "mumble"),
        ("agent", "No rule matches"),
    ]
    assert get(served, "/conversations?limit=1") == [
        {
            "conversation_id": talk,
            "agent_id": "orchestrator.stub",
            "title": "hello world",
            "turns": 2,
            "started_at": first["started_at"],
            "last_completed_at": last["completed_at"],
            "last_status": "abstained",
        }
    ]


async def test_what_another_process_stores_is_served_with_its_version_changes(served):
    talk = new_id()
    invoke(served, "stranger.retrieval", QUESTION, talk)
    site = served.server.service.conductor.site
    with (
        Stranger(spec_of("retrieval", version="1.1")).serving() as newer,
        Conductor(replace(site, agents=[])) as other,
    ):
        await other.add(newer.url)
        done = await other.invoke("stranger.retrieval", QUESTION, conversation_id=talk)
    (change,) = get(served, f"/conversations/{talk}")["version_changes"]
    assert change == {
        "invocation_id": done.id,
        "agent_id": "stranger.retrieval",
        "from_version": "1.0",
        "to_version": "1.1",
    }
    assert get(served, "/runs?limit=1")[0]["invocation_id"] == done.id
    account = get(served, f"/invocations/{done.id}")
    assert (account["input"], "run_id" in account) == (QUESTION, False)
    assert events(served.http.get(f"/agui/runs/{done.id}"))[1].result == done.envelope


def test_an_invocation_is_given_while_the_teams_store_is_away(served, monkeypatch):
    request = new_request("example.hello", HELLO)
    stream(served, request)
    route = f"/invocations/{request['invocation_id']}"
    whole = get(served, route)
    del whole["run_id"]
    monkeypatch.setattr(Journal, "info", Mock(side_effect=ServerAwayError("Connection refused")))
    assert get(served, route) == whole


def test_samples_and_stored_schemas(served):
    (served.site / "samples" / "cut.json").write_text("{")
    listed = {each.pop("name"): each for each in get(served, "/samples")}
    assert "not valid JSON" in listed["cut.json"]["problem"]
    assert listed["hello.salutation.json"] == {"schema_class": "Salutation"}
    envelope = invoke(served, "example.hello", get(served, "/samples/hello.salutation.json"))
    for digest in (envelope["input_schema"], envelope["payload_schema"]):
        assert sha(get(served, f"/schema/sha256/{digest}")) == digest


def test_an_agents_token_serves_only_to_call_back_while_it_runs(served):
    request, seen = new_request("example.hello", HELLO), {}

    def call_back(turn):
        token = seen["token"] = turn.metadata["dd.harness_token"]
        seen["url"] = turn.metadata["dd.harness_url"]
        seen["reading"] = served.http.get("/runs", headers={"Authorization": f"Bearer {token}"})
        seen["invoking"] = post_as_agent(served, rpc(request), token)

    served.stranger.script = call_back
    assert invoke(served, "stranger.retrieval", QUESTION)["outcome"]["status"] == "succeeded"
    assert (seen["url"], seen["reading"].status_code) == (f"{served.address}/a2a", 401)
    assert "token is unknown" in seen["invoking"].json()["error"]["message"]
    late = rpc(request, **{"dd.delegation_token": seen["token"]})
    assert post_as_agent(served, late, seen["token"]).status_code == 401
    assert "has ended" in post_as_agent(served, late, served.token).json()["error"]["message"]
    assert not (served.site / "runs" / request["invocation_id"]).exists()


def test_an_invocation_is_stored_though_its_caller_leaves(served):
    left = threading.Event()
    served.stranger.script = lambda turn: asyncio.to_thread(left.wait, TIMEOUT)
    request = new_request("stranger.retrieval", QUESTION)
    with served.http.stream("POST", "/agui", json=run_input(request)) as reply:
        assert "RUN_STARTED" in next(reply.iter_lines())
    left.set()
    route = f"/invocations/{request['invocation_id']}"
    account = wait_until(lambda: served.http.get(route).json().get("envelope"), "the envelope")
    assert account["outcome"]["status"] == "succeeded"


def test_an_approval_resumes_once_and_a_denial_ends_it(served):
    invalid = invoke(served, "archive.depositor", DEPOSIT | {"licence": "mine"})
    assert invalid["problem"]["type"].endswith("/input-not-accepted")
    talk = new_id()
    first, second = (
        invoke(served, "archive.depositor", DEPOSIT, talk)["invocation_id"] for _ in "12"
    )
    assert [row["invocation_id"] for row in get(served, "/runs?waiting=true")] == [second, first]

    def decide(invocation_id, verb):
        return served.http.post(f"/invocations/{invocation_id}/{verb}", json={"reason": "Read."})

    with ThreadPoolExecutor() as pool:
        replies = {r.status_code: r for r in pool.map(decide, [first] * 4, ["approve"] * 4)}
    resumed = replies.pop(200).json()
    assert list(replies) == [409]
    assert (resumed["input"], resumed["verdict"]["status"]) == (DEPOSIT, "succeeded")
    decision = get(served, f"/invocations/{first}")["decision"]
    assert decision == resumed["approval"]
    assert (decision["decided_by"]["name"], decision["reason"]) == ("Josiah Carberry", "Read.")
    assert decision["decided_at"] <= resumed["started_at"]

    assert decide(second, "deny").json()["decision"]["decision"] == "denied"
    assert "already denied" in decide(second, "approve").json()["message"]
    assert get(served, "/runs?waiting=true") == []
    history = get(served, f"/conversations/{talk}")["history"]
    assert [turn["role"] for turn in history] == ["user", "agent", "user", "agent", "agent"]


def test_no_route_gives_a_withheld_output_and_an_agents_problem_is_kept(served):
    def invent(turn):
        turn.payload["text"] = "An invented answer"
        turn.spans.clear()

    served.stranger.script = invent
    talk = new_id()
    refused = invoke(served, "stranger.retrieval", QUESTION, talk)["invocation_id"]
    folder = served.site / "runs" / refused
    assert "invented answer" in (folder / "withheld.json").read_text()
    for route in (
        f"invocations/{refused}",
        f"agui/runs/{refused}",
        f"conversations/{talk}",
        "runs",
    ):
        text = served.http.get(route).text
        assert (refused in text, "invented answer" in text) == (True, False)
    verdict = get(served, f"/invocations/{refused}")["verdict"]
    assert (verdict["withheld"], verdict["broken"]) == (True, ["G2", "G3"])
    assert [each["label"] for each in verdict["grounding"]["citations"]] == ["unsupported"]
    spans = map(json.loads, (folder / "spans.jsonl").read_text().splitlines())
    root = next(span for span in spans if span["name"] == "invoke_agent")
    assert root["attributes"]["dd.outcome"] == verdict["status"] == "failed"

    problem = {
        "type": f"{NAMESPACE}/problems/quota",
        "title": "Q",
        "http_status": 429,
        "detail": "",
    }
    served.stranger.script = lambda turn: turn.end("failed", problem)
    assert invoke(served, "stranger.retrieval", QUESTION)["problem"] == problem


def test_an_edited_record_says_so_and_a_damaged_one_spoils_no_other(served):
    talk = new_id()
    edited, damaged = (invoke(served, "example.hello", HELLO, talk)["invocation_id"] for _ in "12")
    assert get(served, f"/invocations/{edited}")["altered"] == []
    assert get(served, "/runs?limit=1")[0]["invocation_id"] == damaged
    stored = served.site / "runs" / edited / "request.json"
    stored.write_text(stored.read_text().replace("Mira", "Mara"))
    (served.site / "runs" / damaged / "envelope.json").write_text('{"outcome": {}}')
    (altered,) = get(served, f"/invocations/{edited}")["altered"]
    assert altered.startswith("I1: request.json")
    assert "is damaged" in served.http.get(f"/invocations/{damaged}").json()["message"]
    found = get(served, f"/conversations/{talk}")
    assert ([turn["envelope"]["invocation_id"] for turn in found["turns"]], found["damaged"]) == (
        [edited],
        [damaged],
    )


PUSH = {"url": "http://127.0.0.1:9/hook"}


@pytest.mark.parametrize(
    ("method", "change", "code"),
    [
        ("SendMessage", lambda p: p["message"].update(taskId="unknown"), -32001),
        ("SendStreamingMessage", lambda p: None, -32004),
        ("SubscribeToTask", lambda p: (p.clear(), p.update(id="unknown")), -32004),
        (
            "SendMessage",
            lambda p: p.update(configuration={"taskPushNotificationConfig": PUSH}),
            -32003,
        ),
        (
            "CreateTaskPushNotificationConfig",
            lambda p: (p.clear(), p.update(PUSH, taskId="a")),
            -32003,
        ),
        ("ListTaskPushNotificationConfigs", lambda p: (p.clear(), p.update(taskId="a")), -32003),
        ("SendMessage", lambda p: p["message"]["parts"].append({"raw": "aGk="}), -32005),
    ],
)
def test_what_a2a_has_and_the_harness_lacks_gets_the_specified_error(served, method, change, code):
    request = new_request("example.hello", HELLO)
    call = rpc(request) | {"method": method}
    change(call["params"])
    reply = served.http.post("/a2a", json=call, headers={"A2A-Version": "1.0"})
    assert re.search(rf'"code": ?{code}\b', reply.text), reply.text
    assert not (served.site / "runs" / request["invocation_id"]).exists()
