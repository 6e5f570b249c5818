import pytest
from anthropic.types import Message as AnthropicMessage
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, messages_to_dict
from openai.types.chat import ChatCompletionMessage
from pydantic_ai import Agent, BinaryContent, ModelRetry
from pydantic_ai.models.test import TestModel as ScriptedModel

from tests.interop.reading import (
    answered,
    as_lines,
    asked,
    calls_of,
    counts_of,
    import_value,
    outline,
    spans_of,
)
from workbench import TraceFileError
from workbench.interop.formats.detect import read_documents
from workbench.interop.formats.values import value_documents
from workbench.interop.timeline import timeline
from workbench.values.limits import Limits

HI = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]


def calling(*ids):
    function = {"name": "add", "arguments": '{"a": 1}'}
    calls = [{"id": each, "type": "function", "function": function} for each in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def results_of(run):
    return [span.exchange(run[0].resolve).output for span in calls_of(run, "tool")]


@pytest.mark.parametrize(
    ("content", "conversations"),
    [
        (HI, 1),
        (as_lines(HI), 1),
        ({"messages": HI, "reward": 1}, 1),
        ([HI, HI], 2),
        (as_lines([HI, HI]), 2),
        (as_lines([{"messages": HI}] * 3), 3),
    ],
)
def test_where_one_conversation_ends(imported, content, conversations):
    run = imported(content)
    assert outline(run) == ["conversation", " chat"] * conversations
    assert {tuple(asked(run, call)) for call in calls_of(run)} == {("user: hi",)}


def test_results_find_their_calls_when_ids_repeat_or_are_missing():
    def result(text, **about):
        return {"role": "tool", "content": text, **about}

    first = ChatCompletionMessage.model_validate(calling("x", "x"))
    chat = [first, result("a", tool_call_id="x"), result("b", tool_call_id="x"), calling("x")]
    chat += [calling("x"), result("c", tool_call_id="x"), calling(None), result("d")]
    run = import_value([*chat, result("stray", tool_call_id="y")])
    assert results_of(run) == ["a", "b", None, "c", "d"]
    assert answered(run, spans_of(run)[0])[-1] == "tool: stray"


def test_anthropics_request_with_its_replies_in_it():
    reply = AnthropicMessage(
        id="m",
        type="message",
        role="assistant",
        model="claude-haiku-4-5",
        content=[
            {"type": "redacted_thinking", "data": "cipher"},
            {"type": "tool_use", "id": "t", "name": "add", "input": {}},
        ],
        usage={"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 5},
    )
    failed = {"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True}
    messages = [HI[0], reply, {"role": "user", "content": [failed]}, HI[1]]
    run = import_value({"system": "Be brief.", "messages": messages})
    assert outline(run) == ["conversation", " chat claude-haiku-4-5", " add (error)", " chat"]
    assert asked(run, calls_of(run)[1]) == [
        "system: Be brief.",
        "user: hi",
        "assistant: add",
        "tool: no",
    ]
    assert counts_of(run)[-2:] == (120, 5)


OUTPUT = [{"type": "reasoning", "summary": []}, {"type": "message", **HI[1]}]
USAGE = {"usage": {"input_tokens": 500, "output_tokens": 2}}


@pytest.mark.parametrize(
    "reply",
    [
        {"output": OUTPUT, **USAGE},
        {"response": {"object": "response", "output": OUTPUT, "error": None, **USAGE}},
        {"choices": [{"message": HI[1]}], **USAGE},
        {"response": HI[1] | USAGE},
        {"response": "hello", **USAGE},
    ],
)
def test_a_request_with_its_reply_is_one_call(reply):
    run = import_value({"messages": [HI[0], HI[1] | {"content": "old"}, HI[0]], **reply})
    [call] = calls_of(run)
    assert (len(asked(run, call)), answered(run, call)) == (3, ["assistant: hello"])
    assert counts_of(run)[-2:] == (500, 2)


def test_the_requests_of_one_chat_are_one_conversation(imported):
    chat = [HI[0], calling("c"), {"role": "tool", "tool_call_id": "c", "content": "2"}, HI[1]]
    lines = [{"messages": chat[:at], "response": chat[at]} for at in (1, 3)]
    lines.insert(1, {"messages": HI[:1], "response": "aside"})
    lines.append({"messages": [*chat[-1:], HI[0]], "response": {"error": {"message": "Busy"}}})
    assert outline(imported(as_lines(lines))) == [
        *("conversation (error)", " chat", " add", " chat", " API error (error)"),
        *("conversation", " chat"),
    ]


def test_lines_of_several_sessions_are_a_conversation_each(imported):
    lines = [each | {"session_id": session} for each in HI for session in "ab"]
    run = imported(as_lines([{"role": "system", "content": "Help."}, *lines]))
    assert [asked(run, call) for call in calls_of(run)] == [
        ["system: Help.", "user: hi"],
        ["user: hi"],
    ]
    assert [span.attributes["session.id"] for span in calls_of(run, "agent")] == ["a", "b"]


def test_the_items_of_one_response_are_one_call():
    run = import_value(
        [
            HI[0],
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}]},
            {"type": "message", "role": "assistant", "content": "wait"},
            {"type": "function_call", "call_id": "c", "name": "add", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "2"},
            HI[1],
            HI[1],
        ]
    )
    assert outline(run) == ["conversation", " chat", " add", " chat", " chat"]
    assert answered(run, calls_of(run)[0]) == ["assistant: hm | wait | add"]


@pytest.mark.parametrize("saved", [list, messages_to_dict, dumpd])
def test_langchains_messages(saved):
    usage = {"input_tokens": 7, "output_tokens": 2, "total_tokens": 9}
    call = {"name": "add", "args": {}, "id": "c"}
    chat = [HumanMessage("hi"), AIMessage("", tool_calls=[call], usage_metadata=usage)]
    run = import_value(saved([*chat, ToolMessage("no", tool_call_id="c", status="error")]))
    assert outline(run) == ["conversation", " chat", " add (error)"]
    assert counts_of(run)[-2:] == (7, 2)


def test_pydantic_ais_messages_as_objects_and_as_json(imported):
    agent, tries = Agent(ScriptedModel(), instructions="Be brief."), []

    @agent.tool_plain
    def flaky() -> str:
        tries.append(1)
        if len(tries) == 1:
            raise ModelRetry("once more")
        return "fine"

    result = agent.run_sync(["look", BinaryContent(b"\xfb\xff\xfe", media_type="image/png")])
    for run in (import_value(result.all_messages()), imported(result.all_messages_json())):
        chat = " chat test"
        assert outline(run) == ["agent", chat, " flaky (error)", chat, " flaky", chat]
        assert counts_of(run)[-2:] == (result.usage.input_tokens, result.usage.output_tokens)
        first = calls_of(run)[0]
        assert asked(run, first) == ["system: Be brief.", "user: look | image/png"]
        assert first.exchange(run[0].resolve).input_messages[1].parts[1].base64 == "+//+"
        assert first.duration_ms(0) > 0


def test_calls_share_their_messages_and_each_message_has_the_limit_to_itself():
    chat = [{"role": role, "content": "x" * 600} for role in ("user", "assistant") * 3]
    spans = read_documents(value_documents(chat), lambda share: None)
    records = timeline(spans, Limits(value_bytes=1000))
    *_, second, third = (h for r in records if (h := r.attributes.get("gen_ai.input.messages")))
    assert all(a is b for a, b in zip(second, third, strict=False))
    assert [each["parts"][0]["content"] for each in third] == ["x" * 600] * 5


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "the list: it holds no spans"),
        ([*HI, {"colour": "red"}], "item 3 is in no known"),
        ([HI[0] | {"role": "critic"}], "item 1 .*the role 'critic' is none of system,"),
        ({"messages": [*HI, 7]}, "in `messages` item 3, '7' is not a message"),
        ([{"role": "user", "content": object()}], "an object of type object"),
        ([{"kind": "request", "parts": 7}], "item 1 .*`parts` is not an array"),
    ],
)
def test_refusals(value, message):
    with pytest.raises(TraceFileError, match=message):
        import_value(value)
