import json

import pytest

from workbench.analysis.conventions.calls import reply_messages, request_messages
from workbench.analysis.conventions.token_counts import read_token_counts
from workbench.analysis.cost import price
from workbench.calls.messages import (
    Message,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.calls.usage import Usage


def test_a_built_in_tool_does_not_hide_the_conversation():
    summary = [{"type": "summary_text", "text": "Look first"}]
    items = [
        {"role": "user", "content": "List"},
        {"type": "reasoning", "content": [], "summary": summary},
        {"type": "shell_call", "call_id": "c", "action": {"commands": ["ls"]}},
        {"type": "shell_call_output", "call_id": "c", "output": "a.txt"},
    ]
    assert [each.parts for each in request_messages({"input": items})] == [
        [TextPart("List")],
        [ThinkingPart("Look first")],
        [ToolCallPart("shell", {"commands": ["ls"]}, "c")],
        [ToolResultPart("a.txt", None, "c")],
    ]


@pytest.mark.parametrize(
    "request_",
    [
        [["system", "Be brief"], ["human", "Hi"]],
        {"messages": [[["system", "Be brief"], ["user", "Hi"]]]},
        {"contents": "Hi", "config": {"system_instruction": "Be brief"}},
        {"contents": "Hi", "systemInstruction": {"parts": [{"text": "Be brief"}]}},
    ],
)
def test_other_spellings_of_a_request(request_):
    assert request_messages(request_) == [
        Message("system", [TextPart("Be brief")]),
        Message("user", [TextPart("Hi")]),
    ]


DATA = json.dumps([{"type": "phone_call", "to": "Ada"}])


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"role": "assistant", "content": None, "refusal": "No"}, "No"),
        ({"type": "AIMessageChunk", "content": "Streamed"}, "Streamed"),
        ({"role": "assistant", "content": DATA}, DATA),
    ],
)
def test_other_spellings_of_an_answer(message, text):
    reply = {"choices": [{"message": message}]}
    assert reply_messages(reply) == [Message("assistant", [TextPart(text, "refusal" in message)])]


@pytest.mark.parametrize(
    "counts",
    [
        {"inputTokens": 5, "outputTokens": 2, "cacheReadInputTokens": 4},
        {"prompt_token_count": 9, "candidates_token_count": 2, "cached_content_token_count": 4},
        {"input_tokens": 9, "output_tokens": 2, "input_token_details": {"cache_read": 4}},
    ],
)
def test_the_token_counts_of_bedrock_gemini_and_langchain(counts):
    plain = {"input_tokens": 9, "output_tokens": 2, "cached_tokens": 4}
    assert read_token_counts(counts) == read_token_counts(plain)


@pytest.mark.parametrize(
    "wrapped",
    [
        {"type": "text", "text": "rain", "annotations": None},
        {"type": "function_result", "call_id": "c", "result": "rain"},
    ],
)
def test_a_result_is_taken_out_of_its_block(wrapped):
    (message,) = request_messages({"role": "tool", "tool_call_id": "c", "content": wrapped})
    assert message.parts == [ToolResultPart("rain", None, "c")]


@pytest.mark.parametrize(
    ("spelling", "model", "provider"),
    [
        ("openai:gpt-4o", "gpt-4o", "openai"),
        ("models/gemini-2.0-flash", "gemini-2.0-flash", "google"),
        ("text-embedding-3-small", "text-embedding-3-small", "openai"),
    ],
)
def test_other_spellings_of_a_model_have_its_price(spelling, model, provider):
    usage, when = Usage(1000), 1_750_000_000 * 10**9
    assert price(usage, spelling, None, when) == price(usage, model, provider, when) > 0
