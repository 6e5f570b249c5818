"""One model call, as each convention spells it."""

import json

import pytest

from tests.analysis.building import fold, start
from workbench.analysis.conventions.calls import reply_messages, request_messages
from workbench.calls.messages import Message, TextPart, ToolCallPart, ToolResultPart
from workbench.calls.usage import Usage

MODEL, ARGUMENTS = "gpt-4o-mini", '{"city": "Oslo"}'
ASKED = [Message("system", [TextPart("Be brief.")]), Message("user", [TextPart("Rain?")])]
ANSWERED = [Message("assistant", [ToolCallPart("weather", {"city": "Oslo"}, "c1")])]
COST = (200 * 0.15 + 800 * 0.075 + 50 * 0.6) / 10**6

PROMPT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Rain?"}]
CALLS = [{"id": "c1", "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}]
ANSWER = {"role": "assistant", "content": None, "tool_calls": CALLS}
GENAI = {
    "gen_ai.request.model": MODEL,
    "gen_ai.usage.input_tokens": 1000,
    "gen_ai.usage.output_tokens": 50,
    "gen_ai.usage.cache_read.input_tokens": 800,
}
MLFLOW = {
    "mlflow.spanType": "CHAT_MODEL",
    "mlflow.llm.model": MODEL,
    "mlflow.spanInputs": {"messages": PROMPT},
    "mlflow.spanOutputs": {"choices": [{"message": ANSWER}]},
    "mlflow.chat.tokenUsage": {
        "input_tokens": 1000,
        "output_tokens": 50,
        "cache_read_input_tokens": 800,
    },
}
LANGFUSE = {
    "langfuse.observation.type": "generation",
    "langfuse.observation.model.name": MODEL,
    "langfuse.observation.input": json.dumps(PROMPT),
    "langfuse.observation.output": json.dumps(ANSWER),
    "langfuse.observation.usage_details": json.dumps(
        {
            "prompt_tokens": 1000,
            "completion_tokens": 50,
            "prompt_tokens_details": {"cached_tokens": 800},
        }
    ),
}


def numbered(prefix):
    return {
        f"{prefix.format(index)}.{key}": value
        for index, message in enumerate(PROMPT)
        for key, value in message.items()
    }


OPENINFERENCE_CALL = "llm.output_messages.0.message.tool_calls.0.tool_call"
SPELLINGS = {
    "Workbench": GENAI | {"input": PROMPT, "output": ANSWER},
    "GenAI": GENAI
    | {
        "gen_ai.operation.name": "chat",
        "gen_ai.system_instructions": '[{"type": "text", "content": "Be brief."}]',
        "gen_ai.input.messages": [
            {"role": "user", "parts": [{"type": "text", "content": "Rain?"}]}
        ],
        "gen_ai.output.messages": [
            {
                "parts": [
                    {"type": "tool_call", "id": "c1", "name": "weather", "arguments": ARGUMENTS}
                ]
            }
        ],
    },
    "OpenLLMetry": numbered("gen_ai.prompt.{}")
    | {
        "llm.request.type": "chat",
        "gen_ai.request.model": MODEL,
        "gen_ai.usage.prompt_tokens": 1000,
        "gen_ai.usage.completion_tokens": 50,
        "gen_ai.usage.cache_read_input_tokens": 800,
        "gen_ai.completion.0.role": "assistant",
        "gen_ai.completion.0.tool_calls.0.id": "c1",
        "gen_ai.completion.0.tool_calls.0.name": "weather",
        "gen_ai.completion.0.tool_calls.0.arguments": ARGUMENTS,
    },
    "OpenInference": numbered("llm.input_messages.{}.message")
    | {
        "openinference.span.kind": "LLM",
        "llm.model_name": MODEL,
        "llm.token_count.prompt": 1000,
        "llm.token_count.completion": 50,
        "llm.token_count.prompt_details.cache_read": 800,
        "llm.output_messages.0.message.role": "assistant",
        f"{OPENINFERENCE_CALL}.id": "c1",
        f"{OPENINFERENCE_CALL}.function.name": "weather",
        f"{OPENINFERENCE_CALL}.function.arguments": ARGUMENTS,
    },
    "MLflow 3": MLFLOW,
    "MLflow 2": MLFLOW
    | {
        "mlflow.spanInputs": {},
        "mlflow.spanOutputs": {},
        "mlflow.chat.messages": [*PROMPT, ANSWER],
    },
    "MLflow over OTLP": {key: json.dumps(value) for key, value in MLFLOW.items()},
    "Langfuse": LANGFUSE,
}


def span_with(attributes):
    (span,) = fold(start("call", None, attributes)).spans
    return span


@pytest.mark.parametrize("convention", SPELLINGS)
def test_the_same_call_has_one_meaning(convention):
    span = span_with(SPELLINGS[convention])
    exchange = span.exchange(lambda value: value)
    assert (span.kind, span.facts.model, span.facts.usage) == ("llm", MODEL, Usage(1000, 50, 800))
    assert (exchange.input_messages, exchange.output_messages) == (ASKED, ANSWERED)
    assert span.cost_usd() == pytest.approx(COST)
    assert span.attributes == SPELLINGS[convention]


def test_langfuse_counts_cached_tokens_beside_the_input():
    usage = {"input": 1000, "output": 50, "input_cached_tokens": 800}
    span = span_with(LANGFUSE | {"langfuse.observation.usage_details": usage})
    assert span.cost_usd() == pytest.approx(COST + 800 * 0.15 / 10**6)


def test_a_cost_without_a_total_is_the_sum_of_its_parts():
    costs = {"langfuse.observation.cost_details": '{"input": 0.5, "output": 0.25}'}
    assert span_with(LANGFUSE | costs).cost_usd() == 0.75


@pytest.mark.parametrize(
    "request_",
    [
        {"system": "Be brief.", "messages": PROMPT[1:]},
        {"instructions": "Be brief.", "input": "Rain?"},
        [[{"type": "system", "content": "Be brief."}, {"type": "human", "content": "Rain?"}]],
    ],
    ids=["Anthropic", "OpenAI Responses", "LangChain"],
)
def test_the_messages_in_a_whole_request(request_):
    assert request_messages(request_) == ASKED


CALL = {"id": "c1", "name": "weather", "args": {"city": "Oslo"}}
LANGCHAIN = {"type": "constructor", "kwargs": {"type": "ai", "content": "", "tool_calls": [CALL]}}


@pytest.mark.parametrize(
    "reply",
    [
        {"output": [{"type": "function_call", "call_id": "c1"} | CALL]},
        {"candidates": [{"content": {"role": "model", "parts": [{"functionCall": CALL}]}}]},
        {"generations": [[{"text": "", "message": LANGCHAIN}]]},
        {"output": {"message": ANSWER}},
    ],
    ids=["OpenAI Responses", "Gemini", "LangChain", "Bedrock"],
)
def test_the_messages_in_a_whole_reply(reply):
    assert reply_messages(reply) == ANSWERED


def test_a_langchain_tool_message_and_values_that_are_no_messages():
    result = {"type": "tool", "content": "rain", "tool_call_id": "c1"}
    assert request_messages([result]) == [Message("tool", [ToolResultPart("rain", id="c1")])]
    assert request_messages({"input": [1, 2]}) == reply_messages({"score": 1}) == []
