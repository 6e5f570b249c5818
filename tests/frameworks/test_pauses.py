"""What the conformance test leaves out: stopping at a model's answer, and whole new prompts."""

import json

import openai
import pytest

from tests.frameworks.programs import ASKED, GPT, OWN_LOOPS, PROGRAMS, answer_of, spans_of
from tests.support.model_server import INPUT_TOKENS

each_program = pytest.mark.parametrize("name", PROGRAMS)
each_way = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


async def run_program(wb, name, stream):
    def weather(city: str) -> str:
        """Tell the weather."""
        return f"rain in {city}"

    return await PROGRAMS[name](wb.effect(weather) if name in OWN_LOOPS else weather, stream)


@each_program
@each_way
async def test_an_answer_is_held_retried_and_replaced(wb, server, name, stream):
    def handler(pause):
        if pause.kind == "tool":
            return pause.resume(arguments={"city": "Bergen"})
        seen.append(json.dumps(pause.result))
        return [pause.resume, pause.retry, lambda: pause.answer("Snow")][len(seen) - 1]()

    seen = []
    with (
        wb.record("held") as run,
        wb.breakpoint(tool="*weather", handler=handler),
        wb.breakpoint(model="*", on="result", handler=handler),
    ):
        assert await run_program(wb, name, stream) == "Snow"
    assert "Answer 2 to rain in Bergen" in seen[1]
    assert "Answer 3 to rain in Bergen" in seen[2]
    assert [answer_of(run, span) for span in spans_of(run, "llm")] == ["", "Snow"]
    assert run.summary().input_tokens == 3 * INPUT_TOKENS
    with wb.replay(run) as again:
        assert await run_program(wb, name, stream) == "Snow"
    assert (again.report().matched, len(server.requests)) == (True, 3)


@each_program
async def test_a_prompt_is_given_in_its_frameworks_own_form(wb, server, name):
    def handler(pause):
        stop.remove()
        pause.resume(messages=pause.messages * 2)

    with wb.breakpoint(model="*", handler=handler) as stop:
        await run_program(wb, name, False)
    assert json.dumps(server.requests[0]).count("Oslo") == 2


def test_an_edit_keeps_the_credentials_that_the_request_holds(wb, server):
    tool = {"type": "mcp", "server_url": server.url, "server_label": "a", "authorization": "abc"}
    server.turns = ["Fine"]
    with wb.breakpoint(model=GPT, handler=lambda pause: pause.resume(texts={0: "Bergen"})):
        openai.OpenAI().responses.create(model=GPT, input=ASKED, tools=[tool])
    assert server.requests[0]["tools"] == [tool]
    assert (server.requests[0]["input"][0]["content"], ASKED[0]["content"]) == ("Bergen", "Oslo")


def test_a_refused_request_can_be_retried_with_another_model(wb, server):
    server.failures = [400]
    with wb.breakpoint(on="error", handler=lambda pause: pause.retry(arguments={"model": "o3"})):
        openai.OpenAI().chat.completions.create(model=GPT, messages=ASKED)
    assert [each["model"] for each in server.requests] == [GPT, "o3"]
    assert [span.status() for span in spans_of(wb.run, "llm")] == ["ok"]
