import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analysis.building import fold, start
from workbench.analysis.conventions.meaning import FACT_KEYS, read_exchange, read_facts
from workbench.calls.message_shapes import read_messages
from workbench.calls.messages import (
    MediaPart,
    Message,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.calls.usage import Usage
from workbench.journal.records import SpanEvent

ARGUMENTS = '{"city": "Oslo"}'
CONVERSATION = [
    Message("user", [TextPart("Rain?")]),
    Message("assistant", [ToolCallPart("weather", {"city": "Oslo"}, "c1")]),
    Message("tool", [ToolResultPart("wet", id="c1")]),
]
ANSWER = [Message("assistant", [TextPart("Yes.")])]
OPENAI_CALL = {"id": "c1", "function": {"name": "weather", "arguments": ARGUMENTS}}

GENAI = {
    "gen_ai.input.messages": json.dumps(
        [
            {"role": "user", "parts": [{"type": "text", "content": "Rain?"}]},
            {
                "role": "assistant",
                "parts": [
                    {"type": "tool_call", "id": "c1", "name": "weather", "arguments": ARGUMENTS}
                ],
            },
            {
                "role": "tool",
                "parts": [{"type": "tool_call_response", "id": "c1", "response": "wet"}],
            },
        ]
    ),
    "gen_ai.output.messages": [
        {"role": "assistant", "parts": [{"type": "text", "content": "Yes."}]}
    ],
}
GENAI_EVENTS = [
    SpanEvent("gen_ai.user.message", 0, {"content": "Rain?"}),
    SpanEvent("gen_ai.assistant.message", 0, {"tool_calls": json.dumps([OPENAI_CALL])}),
    SpanEvent("gen_ai.tool.message", 0, {"content": "wet", "id": "c1"}),
    SpanEvent("gen_ai.choice", 0, {"message": '{"content": "Yes."}'}),
]
OPENLLMETRY = {
    "gen_ai.prompt.10.role": "tool",
    "gen_ai.prompt.10.content": "wet",
    "gen_ai.prompt.10.tool_call_id": "c1",
    "gen_ai.prompt.0.role": "user",
    "gen_ai.prompt.0.content": "Rain?",
    "gen_ai.prompt.2.role": "assistant",
    "gen_ai.prompt.2.tool_calls.0.id": "c1",
    "gen_ai.prompt.2.tool_calls.0.name": "weather",
    "gen_ai.prompt.2.tool_calls.0.arguments": ARGUMENTS,
    "gen_ai.completion.0.content": "Yes.",
}
OPENINFERENCE = {
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.contents.0.message_content.type": "text",
    "llm.input_messages.0.message.contents.0.message_content.text": "Rain?",
    "llm.input_messages.1.message.role": "assistant",
    "llm.input_messages.1.message.tool_calls.0.tool_call.id": "c1",
    "llm.input_messages.1.message.tool_calls.0.tool_call.function.name": "weather",
    "llm.input_messages.1.message.tool_calls.0.tool_call.function.arguments": ARGUMENTS,
    "llm.input_messages.2.message.role": "tool",
    "llm.input_messages.2.message.content": "wet",
    "llm.input_messages.2.message.tool_call_id": "c1",
    "llm.output_messages.0.message.content": "Yes.",
}
OWN_WITH_OPENAI = {
    "input": {
        "messages": [
            {"role": "user", "content": "Rain?"},
            {"role": "assistant", "content": None, "tool_calls": [OPENAI_CALL]},
            {"role": "tool", "content": "wet", "tool_call_id": "c1"},
        ]
    },
    "output": {"choices": [{"message": {"role": "assistant", "content": "Yes."}}]},
}
OWN_WITH_ANTHROPIC = {
    "input": [
        {"role": "user", "content": [{"type": "text", "text": "Rain?"}]},
        {
            "role": "assistant",
            "content": [
                {"type": "tool_use", "id": "c1", "name": "weather", "input": {"city": "Oslo"}}
            ],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "wet"}],
        },
    ],
    "output": "Yes.",
}


def exchange(attributes, events=(), kind="llm"):
    return read_exchange(kind, attributes, events, lambda value: value)


@pytest.mark.parametrize(
    ("attributes", "events"),
    [
        (GENAI, []),
        ({}, [SpanEvent("gen_ai.client.inference.operation.details", 0, GENAI)]),
        ({}, GENAI_EVENTS),
        (OPENLLMETRY, []),
        (OPENINFERENCE, []),
        (OWN_WITH_OPENAI, []),
        (OWN_WITH_ANTHROPIC, []),
    ],
)
def test_each_convention_gives_the_same_conversation(attributes, events):
    read = exchange(attributes, events)
    assert (read.input_messages, read.output_messages) == (CONVERSATION, ANSWER)


@pytest.mark.parametrize(
    "attributes",
    [
        {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "p",
            "gen_ai.request.model": "alias",
            "gen_ai.response.model": "m",
            "gen_ai.usage.input_tokens": 9,
            "gen_ai.usage.prompt_tokens": 9,
            "gen_ai.usage.output_tokens": 2,
            "gen_ai.usage.cache_read.input_tokens": 4,
        },
        {
            "llm.request.type": "chat",
            "gen_ai.system": "p",
            "gen_ai.request.model": "m",
            "gen_ai.usage.prompt_tokens": "9",
            "gen_ai.usage.completion_tokens": 2.0,
            "gen_ai.usage.cache_read_input_tokens": 4,
        },
        {
            "openinference.span.kind": "LLM",
            "llm.provider": "p",
            "llm.model_name": "m",
            "llm.token_count.prompt": 9,
            "llm.token_count.completion": 2,
            "llm.token_count.prompt_details.cache_read": 4,
        },
    ],
)
def test_each_convention_gives_the_same_facts(attributes):
    facts = read_facts(attributes)
    assert (facts.kind, facts.provider, facts.model) == ("llm", "p", "m")
    assert facts.usage == Usage(9, 2, cache_read_tokens=4)


@pytest.mark.parametrize("count", [0, -3, True, "many", "nan", 1e300, 10**400, [1], {}, None])
def test_a_senseless_token_count_is_no_usage(count):
    assert read_facts({"gen_ai.usage.input_tokens": count}).usage is None


def test_a_declared_kind_wins():
    state = fold(start("a", None, {"gen_ai.operation.name": "chat"}, kind="tool"))
    assert state.spans.by_id["a"].kind == "tool"


@pytest.mark.parametrize(
    ("block", "part"),
    [
        ({"type": "reasoning", "content": "hm"}, ThinkingPart("hm")),
        ({"type": "thinking", "thinking": "hm"}, ThinkingPart("hm")),
        ({"text": "hm", "thought": True}, ThinkingPart("hm")),
        (
            {"type": "blob", "mime_type": "image/png", "content": "AA=="},
            MediaPart("image/png", base64="AA=="),
        ),
        (
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}},
            MediaPart("image/png", base64="AA=="),
        ),
        (
            {"type": "image", "source": {"media_type": "image/png", "data": "AA=="}},
            MediaPart("image/png", base64="AA=="),
        ),
        ({"type": "audio-url", "url": "file:a.mp3"}, MediaPart("audio", "file:a.mp3")),
        ({"toolUse": {"toolUseId": "1", "name": "f", "input": {}}}, ToolCallPart("f", {}, "1")),
        ({"type": "new", "x": 1}, TextPart('{"type":"new","x":1}')),
    ],
)
def test_parts(block, part):
    assert read_messages([{"role": "user", "content": [block]}], "user")[0].parts == [part]


@pytest.mark.parametrize("answer", ['[{"city": "Oslo"}]', "[1, 2]", "[]", '{"text": "x"}', "[oops"])
def test_json_that_a_model_wrote_stays_its_text(answer):
    assert exchange({"output": answer}).output_messages == [
        Message("assistant", [TextPart(answer)])
    ]


def test_messages_cut_short_by_a_length_limit_are_shown_as_text():
    cut = GENAI["gen_ai.input.messages"][:40]
    assert exchange({"gen_ai.input.messages": cut}).input_messages[0].parts == [TextPart(cut)]


def test_deeply_nested_json_text_can_always_be_encoded_again():
    for depth in range(300, 1100, 3):
        text = "[" * depth + "]" * depth
        read = exchange({"gen_ai.input.messages": text, "input.value": text})
        assert json.dumps(msgspec.to_builtins(read))


WORDS = st.sampled_from(
    [
        "role",
        "parts",
        "content",
        "type",
        "text",
        "tool_calls",
        "tool_call",
        "function",
        "message",
        "contents",
        "image",
        "source",
        "toolUse",
        "choices",
        "messages",
        "tool_result",
        "0",
        "²",
        "user",
        "tool",
        "event.name",
        "gen_ai.choice",
        "gen_ai.tool.message",
        "config",
        "id",
        "[",
        "data:",
    ]
)
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(WORDS, inner, max_size=4)
        | inner.map(json.dumps)
    ),
    max_leaves=10,
)
KEYS = sorted(
    {*FACT_KEYS, *GENAI, *OPENLLMETRY, *OPENINFERENCE, *OWN_WITH_OPENAI}
    | {"events", "gen_ai.prompt", "gen_ai.prompt.0", "llm.input_messages", "retrieval.documents"}
    | {"pydantic_ai.all_messages", "gen_ai.system_instructions", "gcp.vertex.agent.llm_request"}
)


@settings(max_examples=150)
@given(JUNK, st.sampled_from(["llm", "tool", "agent"]))
def test_malformed_attributes_never_raise(junk, kind):
    body = junk if isinstance(junk, dict) else {"content": junk, "message": junk}
    events = [SpanEvent(event.name, 0, body) for event in GENAI_EVENTS]
    for key in KEYS:
        read = (read_facts({key: junk}), exchange({key: junk}, events, kind))
        typed = tuple[type(read[0]), type(read[1])]
        assert msgspec.json.decode(msgspec.json.encode(read), type=typed) == read
