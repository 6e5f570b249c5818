"""Tokens, cost and status, as a provider's reply tells them."""

import json

import anthropic
import httpx2
import openai
import pydantic_ai
import pytest
from langchain_anthropic import ChatAnthropic

from tests.frameworks.programs import ASKED, spans_of
from tests.support.model_server import server_sent
from tests.support.other_apis import amazon_frame
from workbench import BudgetExceeded
from workbench.calls.messages import TextPart, ThinkingPart, ToolCallPart

SONNET = "claude-sonnet-4-5"


def message(**usage):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": SONNET}
    return {
        **head,
        "content": [{"type": "text", "text": "Hi"}],
        "stop_reason": "end_turn",
        "usage": usage,
    }


def completion(model, **more):
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": "Hi"},
    }
    usage = {"prompt_tokens": 10**5, "completion_tokens": 0, "total_tokens": 10**5}
    head = {"id": "1", "object": "chat.completion", "created": 1, "model": model}
    return {**head, "choices": [choice], "usage": usage, **more}


def events(*each):
    return 200, "text/event-stream", [server_sent(event) for event in each]


async def by_sdk():
    anthropic.Anthropic().messages.create(model=SONNET, max_tokens=9, messages=ASKED)


CLAUDES = {
    "sdk": by_sdk,
    "langchain": lambda: ChatAnthropic(model=SONNET).ainvoke("Hi"),
    "pydantic-ai": lambda: pydantic_ai.Agent(f"anthropic:{SONNET}").run("Hi"),
}
pytestmark = pytest.mark.filterwarnings("ignore:The model .* is deprecated")


def anthropic_reply(server, reply):
    """Whole, or as a stream if the client asks for one."""
    begun = {"type": "message_start", "message": {**reply, "content": []}}
    block = {"type": "content_block_start", "index": 0, "content_block": reply["content"][0]}
    delta = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": reply["usage"]}
    stop = {"type": "content_block_stop", "index": 0}
    stream = events(begun, block, stop, delta, {"type": "message_stop"})
    server.replies = [lambda body: stream if body.get("stream") else reply]


@pytest.mark.parametrize("client", CLAUDES)
async def test_the_one_hour_cache_has_its_own_price(wb, server, client):
    lives = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 10**5}
    written = {"cache_creation_input_tokens": 10**5, "cache_creation": lives}
    anthropic_reply(server, message(input_tokens=1000, output_tokens=100, **written))
    await CLAUDES[client]()
    assert (wb.run.summary().input_tokens, wb.run.summary().cost_usd) == (
        101_000,
        pytest.approx(0.6045),
    )


@pytest.mark.parametrize("client", CLAUDES)
async def test_a_compaction_counts_and_is_priced_as_a_call_of_its_own(wb, server, client):
    none = {"cache_creation_input_tokens": 0, "cache_read_input_tokens": 0}
    own = {"input_tokens": 23_000, "output_tokens": 1000, **none}
    compaction = {"type": "compaction", "input_tokens": 180_000, "output_tokens": 3500, **none}
    anthropic_reply(
        server, message(**own, iterations=[compaction, {"type": "message", "model": SONNET, **own}])
    )
    await CLAUDES[client]()
    summary = wb.run.summary()
    assert (summary.input_tokens, summary.output_tokens) == (203_000, 4500)
    assert summary.cost_usd == pytest.approx(0.203 * 3 + 0.0045 * 15)


async def by_openai(model):
    openai.OpenAI().chat.completions.create(model=model, messages=ASKED)


@pytest.mark.parametrize(
    "ask", [by_openai, lambda model: pydantic_ai.Agent(f"openai-chat:{model}").run("Hi")]
)
@pytest.mark.parametrize(
    ("tier", "cost"), [("default", 0.125), ("flex", 0.0625), ("priority", 0.25)]
)
async def test_a_service_tier_has_its_own_price(wb, server, ask, tier, cost):
    server.replies = [completion("gpt-5", service_tier=tier)]
    await ask("gpt-5")
    assert wb.run.summary().cost_usd == pytest.approx(cost)


async def test_openais_cache_writes_are_priced(wb, server):
    plain, written = completion("gpt-5.6"), completion("gpt-5.6")
    written["usage"]["prompt_tokens_details"] = {"cache_write_tokens": 10**5}
    server.replies = [plain, written]
    await by_openai("gpt-5.6"), await by_openai("gpt-5.6")
    first, second = wb.run.spans().cost_usd
    assert second == pytest.approx(first * 1.25)


@pytest.mark.parametrize(
    ("host", "model", "seller", "listed"),
    [
        ("api.deepseek.com", "deepseek-chat", "deepseek", None),
        ("generativelanguage.googleapis.com", "gemini-2.5-flash", "google", None),
        ("api.groq.com", "openai/gpt-oss-120b", "groq", None),
        ("127.0.0.1", "deepseek-chat", "deepseek", None),
        ("gateway.example", "gemini-2.5-flash", "google", None),
        ("localhost", "openai/gpt-4o", "openai", "gpt-4o"),
        ("127.0.0.1", "openai/gpt-oss-120b", None, None),
        ("gpu.example", "gpt-oss-120b", None, None),
    ],
)
def test_a_model_is_priced_by_its_host_or_else_its_name(wb, host, model, seller, listed):
    import genai_prices

    answering = httpx2.MockTransport(lambda _: httpx2.Response(200, json=completion(model)))
    client = openai.OpenAI(
        base_url=f"https://{host}/v1", http_client=httpx2.Client(transport=answering)
    )
    client.chat.completions.create(model=model, messages=ASKED)
    usage = genai_prices.Usage(input_tokens=10**5, output_tokens=0)
    price = (
        seller and genai_prices.calc_price(usage, listed or model, provider_id=seller).total_price
    )
    assert wb.run.summary().cost_usd == (price and pytest.approx(float(price)))


def test_a_background_response_counts_once(wb, server):
    def ask():
        name = responses.create(model="gpt-4o", input="Hi", background=True).id
        return [responses.retrieve(name).status for _ in range(3)]

    queued = {"id": "resp_1", "model": "gpt-4o", "status": "queued", "output": [], "usage": None}
    done = queued | {"status": "completed", "usage": {"input_tokens": 1000, "output_tokens": 100}}
    server.replies, responses = [queued, queued, done, done], openai.OpenAI().responses
    with wb.record("background", max_cost_usd=1) as run:
        first = ask()
    with wb.replay(run) as again:
        assert ask() == first
    for summary in (run.summary(), again.summary()):
        assert (summary.input_tokens, summary.output_tokens, summary.unmetered_calls) == (
            1000,
            100,
            0,
        )
    assert (run.summary().cost_usd, again.summary().cost_usd) == (pytest.approx(0.0035), 0)


def test_a_stored_prompt_and_a_compaction_count(wb, server):
    usage = {"input_tokens": 1000, "output_tokens": 100}
    server.replies = [
        {"model": "gpt-4o", "output": [], "usage": usage},
        {"output": [], "usage": usage},
    ]
    openai.OpenAI().responses.create(prompt={"id": "pmpt_1"})
    openai.OpenAI().responses.compact(model="gpt-4o", input="Hi")
    assert (wb.run.summary().input_tokens, wb.run.summary().cost_usd) == (
        2000,
        pytest.approx(0.007),
    )


def test_a_stream_without_usage_is_unknown_and_not_zero(wb):
    chat = openai.OpenAI().chat.completions
    list(chat.create(model="gpt-4o", messages=ASKED, stream=True))
    summary = wb.run.summary()
    assert (summary.input_tokens, summary.output_tokens, summary.cost_usd) == (None, None, None)
    chat.create(model="gpt-4o", messages=ASKED)
    assert "input_tokens=1000" in repr(wb.run.summary())
    assert "unpriced_calls=1, unmetered_calls=1" in repr(wb.run.summary())


def test_a_stream_that_is_cut_off_stops_a_budget(wb, server):
    def ask():
        with pytest.raises(Exception, match=r"(?i)connection|peer"):
            list(chat.create(model="gpt-4o", messages=ASKED, stream=True))
        chat.create(model="gpt-4o", messages=ASKED)

    server.before_last_event, chat = lambda: True, openai.OpenAI().chat.completions
    with pytest.raises(BudgetExceeded, match="no token usage"), wb.record("cut", max_cost_usd=9):
        ask()


FAULT = {"message": "Overloaded"}
AMAZON = "application/vnd.amazon.eventstream"


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/chat/completions", events({"error": FAULT})),
        ("/chat/completions", {"error": FAULT}),
        ("/responses", events({"type": "response.failed", "response": {"error": FAULT}})),
        ("/responses", events({"type": "error", **FAULT})),
        ("/v1/messages", events({"type": "error", "error": FAULT})),
        ("/api/chat", (200, "application/x-ndjson", ['{"error": "Overloaded"}\n'])),
        (
            "/model/m/converse-stream",
            (200, AMAZON, [amazon_frame("throttlingException", FAULT, "exception")]),
        ),
    ],
)
def test_an_error_after_status_200_is_an_error(wb, server, path, reply):
    server.replies = [reply]
    httpx2.post(server.url + path, json={"model": "m", "messages": ASKED, "input": "Hi"})
    (span,) = spans_of(wb.run)
    assert (span.status(), span.error.message.endswith("Overloaded")) == ("error", True)


def said(wb, server, path, reply):
    server.replies = [reply]
    httpx2.post(server.url + path, json={"model": "m", "messages": ASKED, "input": "Hi"})
    messages = spans_of(wb.run)[-1].exchange(wb.run.reader.resolve).output_messages
    return [(each.parts, each.finish_reason) for each in messages]


def test_choices_reasoning_and_refusals_are_kept_apart(wb, server):
    deltas = [
        (0, {"reasoning_content": "Hm"}, None),
        (1, {"refusal": "I can"}, None),
        (0, {"content": "Yes, "}, None),
        (1, {"refusal": "not"}, "content_filter"),
        (0, {"content": "indeed"}, "length"),
    ]
    chunks = ({"choices": [{"index": i, "delta": d, "finish_reason": end}]} for i, d, end in deltas)
    assert said(wb, server, "/chat/completions", events(*chunks)) == [
        ([ThinkingPart("Hm"), TextPart("Yes, indeed")], "length"),
        ([TextPart("I cannot", is_refusal=True)], "content_filter"),
    ]


def test_thinking_and_hosted_tools_are_kept(wb, server):
    search = {"query": "Oslo"}
    blocks = [
        ({"type": "thinking", "thinking": ""}, {"type": "thinking_delta", "thinking": "Hm"}),
        (
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(search)},
        ),
    ]
    stream = [{"type": "message_delta", "delta": {"stop_reason": "pause_turn"}}]
    for index, (block, delta) in enumerate(blocks):
        stream.append({"type": "content_block_start", "index": index, "content_block": block})
        stream.append({"type": "content_block_delta", "index": index, "delta": delta})
    parts = [ThinkingPart("Hm"), ToolCallPart("web_search", search, "s")]
    assert said(wb, server, "/v1/messages", events(*stream)) == [(parts, "pause_turn")]
    output = [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Hm"}]},
        {"type": "web_search_call", "id": "s", "action": search},
        {"type": "message", "content": [{"type": "refusal", "refusal": "No"}]},
    ]
    reply = {"output": output, "status": "completed"}
    assert said(wb, server, "/responses", reply) == [
        ([*parts, TextPart("No", is_refusal=True)], "completed")
    ]


@pytest.mark.parametrize(
    ("model", "usage", "tokens", "cost"),
    [
        ("gemini-2.5-flash", {"total_tokens": 6100}, (1000, 5100), 0.01305),
        (SONNET, {"cache_creation_input_tokens": 10**5}, (101_000, 100), 0.3795),
    ],
)
async def test_what_an_imitation_of_openais_api_tells_apart(wb, server, model, usage, tokens, cost):
    counts = {"prompt_tokens": 1000, "completion_tokens": 100, **usage}
    server.replies = [completion(model) | {"usage": counts}]
    await by_openai(model)
    summary = wb.run.summary()
    assert ((summary.input_tokens, summary.output_tokens), summary.cost_usd) == (
        tokens,
        pytest.approx(cost),
    )
