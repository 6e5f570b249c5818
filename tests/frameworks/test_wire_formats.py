"""Whatever a server answers, the client gets just that, and a replay gives the same."""

import asyncio
import json

import aiohttp
import httpx2
import pytest
import requests
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.frameworks.programs import ASKED
from tests.support import model_server, other_apis
from workbench.integrations.http.framing import AmazonFrames, events_in
from workbench.integrations.http.response import Response
from workbench.integrations.wire import route_of

PATHS = [
    *("/chat/completions", "/responses", "/embeddings", "/images/generations", "/v1/messages"),
    *("/models/m:streamGenerateContent", "/models/m:embedContent", "/v1beta/interactions"),
    *("/model/m/converse-stream", "/model/m/invoke", "/api/chat"),
]
SPEAKERS = (
    *(model_server._openai, model_server._responses, model_server._anthropic),
    *(other_apis.gemini, other_apis.ollama, other_apis.converse),
)
REPLIES = [
    speak({"model": "m", "stream_options": {"include_usage": True}}, *said)
    for speak in SPEAKERS
    for said in ((["a", "b"], None), ([], ("id", "tool", {"x": 1})))
]
AMAZON = "application/vnd.amazon.eventstream"

scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
anything = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["index", "type", "text", "usage"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def damaged(draw, value):
    """With one part, at any depth, replaced by anything."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 0:
        return draw(anything)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = draw(damaged(value[key]))
    return changed


@pytest.mark.parametrize("path", PATHS)
@settings(max_examples=150)
@given(st.sampled_from(REPLIES).flatmap(lambda both: st.tuples(*map(damaged, both))))
def test_no_reply_makes_a_parser_raise(path, reply):
    whole, events = reply
    wire = route_of("POST", path).format
    wire.prompt(whole if isinstance(whole, dict) else {})
    plain, streamed = Response(wire), Response(wire)
    plain.head = {"status": 200, "headers": {}, "body": json.dumps(whole)}
    streamed.head = {"status": 200, "headers": {}}
    for event in events if isinstance(events, list) else [events]:
        streamed.add(f"data: {json.dumps({'chunk': event} if 'invoke' in path else event)}\n\n")
        assert isinstance(streamed.latest_text(), str)
    for response in (plain, streamed):
        assert response.attributes(is_paid=True)["http.response.status_code"] == 200
        assert isinstance(response.failure, str | None)
        assert response.is_over in (True, False)


pieces = st.binary(max_size=20) | st.sampled_from(
    [b"data: ", b"\n", b"\r", b"{", b"[" * 5000, b'{"a":1}', b"\xe2\x82"]
)


@settings(
    max_examples=120,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    st.sampled_from(PATHS),
    st.sampled_from(["application/json", "text/event-stream", "application/x-ndjson", AMAZON, ""]),
    st.lists(pieces, max_size=6),
)
def test_any_bytes_reach_the_client_and_replay(wb, path, kind, chunks):
    def ask():
        body = dict.fromkeys(("messages", "input", "contents", "content"), ASKED) | {"model": "m"}
        return client.post(f"http://127.0.0.1{path}", json=body).content

    def answer(_):
        return httpx2.Response(200, headers={"content-type": kind}, content=iter(chunks))

    client = httpx2.Client(transport=httpx2.MockTransport(answer))
    with wb.record("fuzzed") as run:
        assert ask() == b"".join(chunks)
    with wb.replay(run) as again:
        assert ask() == b"".join(chunks)
    assert len(again.report().served) == 1


@settings(max_examples=50)
@given(st.lists(st.text(max_size=5), min_size=1, max_size=3), st.integers(1, 40))
def test_amazons_frames_are_stored_as_text_and_come_back(texts, size):
    told = [{"contentBlockDelta": {"delta": {"text": text}}} for text in texts]
    data, framing = b"".join(other_apis.amazon_stream("", told)[1]), AmazonFrames()
    cut = [item for at in range(0, len(data), size) for item in framing.cut(data[at : at + size])]
    stored = [item.decode() for _, item in cut]
    assert b"".join(raw for raw, _ in cut) == data
    assert [event for item in stored for event in events_in(item)] == told
    assert [AmazonFrames().cut(framing.restored(item))[0][1].decode() for item in stored] == stored


@pytest.mark.parametrize(
    "path", ["/api/chat", "/model/m/converse-stream", "/models/m:streamGenerateContent"]
)
def test_a_key_that_is_split_over_any_apis_events_is_stored_nowhere(wb, server, path):
    server.pieces = ["Use sk-", "FirstHalf12", "SecondHalf34", " today."]
    with wb.record("leaky") as run:
        httpx2.post(server.url + path, json={"model": "m", "messages": ASKED, "contents": ASKED})
    assert "Half" not in repr([wb.journal.resolve(each) for each in wb.journal.read(run.id)])


async def by_aiohttp(url, body):
    async with aiohttp.request("POST", url, json=body) as response:
        return await response.read()


@pytest.mark.parametrize("kind", ["application/json", "text/event-stream"])
@pytest.mark.parametrize(
    "post",
    [
        by_aiohttp,
        lambda url, body: asyncio.to_thread(requests.post, url, json=body),
        lambda url, body: asyncio.to_thread(httpx2.post, url, json=body),
    ],
)
async def test_a_body_that_breaks_off_gives_the_clients_usual_error(wb, server, post, kind):
    async def error_of(path):
        server.replies, server.before_last_event = [(200, kind, ["{\n", "}"])], lambda: True
        with pytest.raises(Exception) as raised:  # noqa: PT011
            await post(server.url + path, {"messages": ASKED})
        return raised.type

    usual = await error_of("/other")
    with wb.record("cut") as run:
        assert await error_of("/chat/completions") is usual
    with wb.replay(run):
        assert await error_of("/chat/completions") is usual


def test_the_key_of_an_azure_data_source_is_not_stored(wb, server):
    source = {"parameters": {"authentication": {"type": "api_key", "key": "opaque"}}}
    with wb.record("azure") as run:
        body = {"model": "m", "messages": ASKED, "data_sources": [source]}
        httpx2.post(f"{server.url}/chat/completions", json=body)
    assert "opaque" not in repr(list(wb.journal.read(run.id)))
