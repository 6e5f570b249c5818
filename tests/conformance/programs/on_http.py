"""Hand-written clients of each API, as a library that Workbench has never met would be."""

import asyncio
import json
import re
import urllib.request

import aiohttp
import boto3
import httpx
import httpx2
import requests
import urllib3

from tests.conformance import picture
from tests.conformance.driver import ASKED
from tests.conformance.programs import BEDROCK, CLAUDE, GEMINI, GPT, only_answers, url, variant

MESSAGES = [{"role": "user", "content": ASKED}]
STREAM = {"stream": True, "stream_options": {"include_usage": True}}
CONTENTS = {"contents": [{"role": "user", "parts": [{"text": ASKED}]}]}
BLOCKS = [{"role": "user", "content": [{"text": ASKED}]}]
REQUESTS = {
    "chat": ("/v1/chat/completions", {"model": GPT, "messages": MESSAGES}),
    "chat-streamed": ("/any/chat/completions", {"model": GPT, "messages": MESSAGES, **STREAM}),
    "text": ("/v1/completions", {"model": GPT, "prompt": ASKED, **STREAM}),
    "responses": ("/v1/responses", {"model": GPT, "input": ASKED, "stream": True}),
    "anthropic": ("/v1/messages", {"model": CLAUDE, "messages": MESSAGES, "stream": True}),
    "gemini": (f"/v1beta/models/{GEMINI}:streamGenerateContent?alt=sse", CONTENTS),
    "bedrock": (f"/model/{BEDROCK}/converse", {"messages": BLOCKS}),
    "ollama": ("/api/chat", {"model": "llama3.2", "messages": MESSAGES}),
}
JSON = {"content-type": "application/json"}
PIECE = re.compile(r'"(?:content|text|delta)": "([^"]*)"')


def with_httpx(library, path, body):
    with library.Client() as client, client.stream("POST", url() + path, json=body) as response:
        return "\n".join(response.iter_lines())


async def with_async_httpx(library, path, body):
    async with library.AsyncClient() as client:
        return (await client.post(url() + path, json=body)).text


async def with_aiohttp(path, body):
    async with aiohttp.ClientSession(url()) as session, session.post(path, json=body) as response:
        return b"".join([line async for line in response.content]).decode()


def with_requests(path, body):
    with requests.post(url() + path, json=body, stream=True) as response:
        return b"\n".join(response.iter_lines()).decode()


def with_urllib3(path, body):
    return (
        urllib3.PoolManager()
        .request("POST", url() + path, body=json.dumps(body), headers=JSON)
        .data.decode()
    )


def with_urllib(path, body):
    request = urllib.request.Request(url() + path, json.dumps(body).encode(), JSON)
    with urllib.request.urlopen(request) as response:
        return response.read().decode()


def with_boto3(method):
    client = boto3.client("bedrock-runtime")
    if method == "converse_stream":
        events = client.converse_stream(modelId=BEDROCK, messages=BLOCKS)["stream"]
        return "".join(
            e["contentBlockDelta"]["delta"]["text"] for e in events if "contentBlockDelta" in e
        )
    body = getattr(client, method)(modelId=BEDROCK, body=json.dumps({"messages": MESSAGES}))["body"]
    if method == "invoke_model":
        return json.load(body)["content"][0]["text"]
    events = (json.loads(event["chunk"]["bytes"]) for event in body)
    return "".join(event.get("delta", {}).get("text", "") for event in events)


async def in_one_piece(send, *args):
    """A stream has the answer in two."""
    text = (
        await send(*args)
        if asyncio.iscoroutinefunction(send)
        else await asyncio.to_thread(send, *args)
    )
    return f"{''.join(re.findall(PIECE, text))}\n{text}"


def each_api(label, send, *args):
    return {
        f"{label}-{api}": variant(in_one_piece, send, *args, *request, turns=only_answers)
        for api, request in REQUESTS.items()
    }


BOTO3 = ("converse_stream", "invoke_model", "invoke_model_with_response_stream")
PROGRAMS = {
    "httpx": each_api("httpx", with_httpx, httpx) | each_api("async", with_async_httpx, httpx),
    "httpx2": each_api("httpx2", with_httpx, httpx2) | each_api("async2", with_async_httpx, httpx2),
    "aiohttp": each_api("aiohttp", with_aiohttp),
    "urllib3": each_api("urllib3", with_urllib3)
    | each_api("requests", with_requests)
    | {method: variant(with_boto3, method, turns=only_answers) for method in BOTO3},
    "urllib": each_api("urllib", with_urllib),
}


def shown(api, **message):
    path, body = REQUESTS[api]
    return with_urllib(path, body | {"messages": [{"role": "user", **message}]})


def shown_to_bedrock():
    content = [{"image": {"format": "png", "source": {"bytes": picture.PNG}}}]
    asked = [{"role": "user", "content": content}]
    return boto3.client("bedrock-runtime").converse(modelId=BEDROCK, messages=asked)["output"]


WITH_A_PICTURE = {
    "ollama": variant(shown, "ollama", content=ASKED, images=[picture.BASE64]),
    "bedrock": shown_to_bedrock,
}
